#include "core/settings/selection.hpp"
#include "core/settings/sources.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Settings, ProfilesAreMergedByDefaultAbove4096Ranks) {
  const auto format_for = [](const Environment& environment, int ranks) {
    return parse_settings(environment).settings.profile_format_for(ranks);
  };
  EXPECT_EQ(format_for({}, 4096), ProfileFormat::profile);
  EXPECT_EQ(format_for({}, 4097), ProfileFormat::merged);
  EXPECT_EQ(format_for({{"TAU_PROFILE_FORMAT", "profile"}}, 100'000), ProfileFormat::profile);
  EXPECT_EQ(format_for({{"TAU_PROFILE", "0"}}, 100'000), ProfileFormat::none);
}

TEST(Settings, ValuesMayBeTypedLoosely) {
  const auto parsed = parse_settings({{"TAU_TRACE", " Yes\r"},
                                      {"TAUSHIM_TRACE_LIMIT", "\"0.5 gb\""},
                                      {"TAU_MAX_RECORDS", "1e6"},
                                      {"TAUSHIM_TRACE_LAYOUT", "64-BIG"},
                                      {"TAU_METADATA", "<a=1: b = 2>"}});
  EXPECT_THAT(parsed.complaints, testing::IsEmpty());
  EXPECT_TRUE(parsed.settings.trace && parsed.settings.track_message && parsed.settings.profile);
  EXPECT_EQ(parsed.settings.trace_limit, 512U << 20);
  EXPECT_EQ(parsed.settings.max_records, 1000000U);
  EXPECT_EQ(parsed.settings.trace_layout, TraceLayout::big64);
  EXPECT_THAT(parsed.settings.metadata, ElementsAre(testing::Pair("a", "1"), testing::Pair("b", "2")));
}

TEST(Settings, ABadValueIsNamedAndLeavesTheDefault) {
  for (const char* value : {"-1", "nan", "1e99", "12 apples", "1"}) {
    const auto parsed = parse_settings({{"TAUSHIM_TRACE_LIMIT", value}});
    EXPECT_THAT(parsed.complaints, ElementsAre(HasSubstr(std::string("TAUSHIM_TRACE_LIMIT=") + value)));
    EXPECT_EQ(parsed.settings.trace_limit, Settings{}.trace_limit);
  }
}

TEST(Settings, EveryDefaultReadsBackAsItself) {
  for (const Setting& setting : setting_table()) {
    const std::string shown = setting.show(Settings{});
    const auto parsed = parse_settings({{std::string(setting.name), shown}});
    EXPECT_THAT(parsed.complaints, testing::IsEmpty());
    EXPECT_EQ(setting.show(parsed.settings), shown);
  }
}

TEST(Settings, TauVariablesThatAskForWhatWeDoAreNoSurprise) {
  EXPECT_THAT(
      parse_settings({{"TAU_THROTTLE", "0"}, {"TAU_MAKEFILE", "x"}, {"TAU_METRICS", "time"}}).complaints,
      testing::IsEmpty());
  EXPECT_THAT(parse_settings({{"TAU_THROTTLE", "1"}}).complaints, ElementsAre(HasSubstr("TAU_THROTTLE")));
}

TEST(Settings, TheFileBesideTheProgramOverridesTheEnvironmentAndItsFirstValueWins) {
  const ScratchFolder folder;
  write_file(folder.path() / "tau.conf", "TAU_CALLPATH_DEPTH=5\nTAU_CALLPATH_DEPTH=6\n");
  EXPECT_EQ(load_settings({{"TAU_CALLPATH_DEPTH", "4"}}, folder.path()).settings.callpath_depth, 5U);
}

TEST(Settings, AFileWithoutEndIsRefused) {
  EXPECT_THAT(load_settings({{"TAU_CONF", "/dev/zero"}}, {}).complaints, ElementsAre(HasSubstr("/dev/zero")));
}

TEST(Selection, PatternsAreTaus) {
  const Selection selection(
      "BEGIN_EXCLUDE_LIST\nMPI_Comm_#\nMPI_?send\nint f(char*)\nEND_EXCLUDE_LIST\n"
      "BEGIN_FILE_EXCLUDE_LIST\nio_*.c\nEND_FILE_EXCLUDE_LIST\n");
  for (const char* timer :
       {"MPI_Comm_rank", "MPI_Isend", "int f(char*) [{a.c} {1}]", "g [{/src/io_hdf.c} {1}]"}) {
    EXPECT_TRUE(selection.excludes(timer)) << timer;
  }
  for (const char* timer : {"MPI_Send", "MPI_Issend", "int f(char const*)", "g [{/io_x/a.c} {1}]"}) {
    EXPECT_FALSE(selection.excludes(timer)) << timer;
  }
}

TEST(Selection, MistakesNameTheirLine) {
  const auto fails_with = [](const char* cause) {
    return testing::ThrowsMessage<std::invalid_argument>(HasSubstr(cause));
  };
  EXPECT_THAT([] { Selection("\nMPI_Send\n"); }, fails_with("line 2"));
  EXPECT_THAT([] { Selection("BEGIN_EXCLUDE_LIST\nx\nEND_INCLUDE_LIST"); },
              fails_with("line 3: expected END_EXCLUDE_LIST"));
  EXPECT_THAT([] { Selection("BEGIN_EXCLUDE_LIST\nx"); }, fails_with("END_EXCLUDE_LIST is missing"));
}

}  // namespace
}  // namespace taushim
