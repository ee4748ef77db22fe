#include "core/base/text.hpp"
#include "core/runtime/job/start/run_folder.hpp"
#include "core/runtime/job/start/store_folder.hpp"
#include "core/runtime/observe/surroundings/secrets.hpp"
#include "core/settings/sources.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ParsedSettings with_site_file(std::string_view text, const Environment& environment) {
  const ScratchFolder folder;
  write_file(folder.path() / "taushim.conf", text);
  return load_settings(environment, {}, folder.path() / "taushim.conf");
}

TEST(SiteDefaults, LieBeneathTheUsersSettings) {
  const auto parsed =
      with_site_file("TAU_TRACE=on\nTAUSHIM_SUMMARY=off\nTAU_CALLPATH_DEPTH=5\nTAUSHIM_DIR=/a\n",
                     {{"TAU_TRACE", "0"}, {"TAU_CALLPATH_DEPTH", "deep"}, {"TAUSHIM_DIR", ""}});
  EXPECT_FALSE(parsed.settings.trace || parsed.settings.track_message || parsed.settings.summary);
  EXPECT_EQ(parsed.settings.dir, "/a");
  EXPECT_THAT(parsed.complaints, ElementsAre(HasSubstr("using 5")));
}

TEST(SiteDefaults, MistakesNameTheFile) {
  EXPECT_THAT(
      with_site_file("TAU_CONF=/a\nTAUSHIM_DIR=/a/{usr}\nTAU_TRACE=maybe\n", {}).complaints,
      ElementsAre(HasSubstr("taushim.conf: TAU_CONF"), HasSubstr("taushim.conf: TAUSHIM_DIR keeps {usr}"),
                  HasSubstr("taushim.conf: TAU_TRACE=maybe")));
  EXPECT_THAT(with_site_file("TAUSHIM_DIR=/a/{date}/{user}", {}).complaints,
              ElementsAre(HasSubstr("{user} before the date")));
}

TEST(SiteDefaults, AreInTheTreeOrInEtc) {
  EXPECT_EQ(site_file_for("/opt/t/bin/taushim"), "/opt/t/etc/taushim.conf");
  EXPECT_EQ(site_file_for("/usr/bin/taushim"), "/etc/taushim.conf");
}

constexpr std::time_t kMidnight = 1'709'251'200;  // The end of 29 February 2024.

TEST(Store, FillsInItsFields) {
  const ScratchFolder folder;
  make_folders(folder.path() / "of-me");
  const Store store(folder.path(), Store::clean_pattern("of-{USER}/runs/{Year}/{month}{day}-{date}/"),
                    {{"USER", "me"}});
  EXPECT_EQ(store.folder_at(kMidnight - 1), folder.path() / "of-me/runs/2024/0229-2024-02-29");
  EXPECT_EQ(store.top(), folder.path() / "of-me/runs");
  EXPECT_EQ(Store("/{date}", "runs", {}).folder_at(0), "/{date}/runs");
  EXPECT_EQ(Store({}, ".", {}).top(), ".");
}

TEST(Store, ALaunchAtMidnightHasOneFolder) {
  const ScratchFolder folder;
  const Store store(folder.path(), "{date}", {});
  const auto date_for = [&](const Launch& launch, std::time_t time) {
    const Path parent =
        make_store_folder(store, launch, SharedFiles::real(), std::chrono::system_clock::from_time_t(time));
    find_run_folder(SharedFiles::real(), {parent, launch, unique_number(), std::nullopt});
    return parent.filename();
  };
  EXPECT_EQ(date_for({"first", "a"}, kMidnight - 1), "2024-02-29");
  EXPECT_EQ(date_for({"first", "a"}, kMidnight + 30), "2024-02-29");
  EXPECT_EQ(date_for({"second", "a"}, kMidnight + 30), "2024-03-01");
  EXPECT_EQ(date_for({"third", "b", false, kMidnight - 1}, kMidnight + 9000), "2024-02-29");
}

Launch launch_in(const Environment& environment) { return identify_launch(environment).value_or(Launch()); }

TEST(Launch, FluxIdsAreTheSameInEveryLocaleAndDifferBetweenInstances) {
  const auto job = [](const char* id, const char* path) {
    return launch_in({{"FLUX_JOB_ID", id}, {"FLUX_JOB_ID_PATH", path}, {"FLUX_TASK_RANK", "0"}}).id;
  };
  EXPECT_EQ(job("ƒ2", "/ƒ1/ƒ2"), job("f2", "/f1/f2"));
  EXPECT_NE(job("f2", "/f1/f2"), job("f2", "/f3/f2"));
}

TEST(Launch, SlurmKeepsItsNameWhereItSetsTheIdOfPals) {
  Environment environment = {{"SLURM_JOB_ID", "7"}, {"SLURM_STEP_ID", "1"}, {"SLURM_RESTART_COUNT", "2"}};
  environment["PALS_APID"] = "7.1";
  EXPECT_EQ(launch_in(environment).name, "7.1.2");
  environment["PALS_APID"] = "of a launcher inside the step";
  EXPECT_NE(launch_in(environment).name, "7.1.2");
}

TEST(Launch, AJobThatIntelsHydraSpawnsIsAnother) {
  Environment environment = {{"I_MPI_HYDRA_UUID", "u"}, {"PMI_RANK", "0"}, {"MPI_LOCALNRANKS", "1"}};
  const Launch parent = launch_in(environment);
  environment["PMI_SPAWNED"] = "1";
  EXPECT_NE(launch_in(environment).id, parent.id);
  EXPECT_TRUE(launch_in(environment).id_repeats && !parent.id_repeats);
}

TEST(Secrets, AreKnownByTheirNames) {
  const Environment environment = {{"AWS_SECRET_ACCESS_KEY", "abcdef-ghi"}, {"PGPASSWORD", "abcdef"},
                                   {"GIT_AUTHOR_NAME", "nobody"},           {"PWD", "/folder"},
                                   {"TOKENIZERS_PARALLELISM", "enabled"},   {"USE_TOKEN", "1"}};
  EXPECT_EQ(without_secrets("/folder/app abcdef-ghi -pabcdef nobody enabled 1", environment),
            "/folder/app $AWS_SECRET_ACCESS_KEY -p$PGPASSWORD nobody enabled 1");
}

TEST(Secrets, AmongTheArgumentsAreKnownByTheirOptionsAndPlaces) {
  const auto kept = [](const char* words) {
    return replace_all(without_secrets(replace_all(words, "|", {"\0", 1}), {}), {"\0", 1}, "|");
  };
  for (const auto& [typed, stored] : std::initializer_list<std::pair<const char*, const char*>>{
           {"app|--password|a b|-n|4", "app|--password|***|-n|4"},
           {"-passwd|-x1|--API-Key=a&b|db.password=x y", "-passwd|***|--API-Key=***|db.password=***"},
           {"--password=//x|--token|--y|--dbpass='a'b|--token1=z",
            "--password=***|--token|***|--dbpass='***|--token1=***"},
           {R"(me:x@tcp(host:1)/db|{"password": "a\"b"})", R"(me:***@tcp(host:1)/db|{"password": "***"})"},
           {"--no-auth|--steps|5", "--no-auth|--steps|5"},
           {"s3://id:se/cr@et@bucket/a|https://ghp_x@host/a@b", "s3://id:***@bucket/a|https://***@host/a@b"},
           {"https://host:80/a?n=1&token=x&X-Amz-Signature=y&m=2",
            "https://host:80/a?n=1&token=***&X-Amz-Signature=***&m=2"},
           {R"({"secret": "x", "n": 1})", R"({"secret": "***", "n": 1})"},
           {"-H|Authorization: Bearer x|-c|run --token x", "-H|Authorization: ***|-c|run --token ***"},
           {"pw.x|-in|pw.in|--author|me|--tokens|8|key|", "pw.x|-in|pw.in|--author|me|--tokens|8|key|"}})
    EXPECT_EQ(kept(typed), stored);
}

}  // namespace
}  // namespace taushim
