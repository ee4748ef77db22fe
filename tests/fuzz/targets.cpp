// One libFuzzer program for every parser. FUZZ_TARGET picks one; without it, the program lists them.
// A parser may refuse its input by std::runtime_error, and what it accepts must keep the promises checked
// here.
#include <fcntl.h>
#include <sys/mman.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "core/base/output.hpp"
#include "core/base/text.hpp"
#include "core/format/rank_file.hpp"
#include "core/format/record_walk.hpp"
#include "core/settings/sources.hpp"
#include "tests/unit/journal_events.hpp"
#include "tests/unit/made_up_traces.hpp"
#include "tools/analysis/trace/excerpt.hpp"
#include "tools/formats/tau/tau_profile.hpp"
#include "tools/formats/tau/trace_input.hpp"
#include "tools/formats/tau_records/event_table_reader.hpp"

namespace taushim::fuzz {
namespace {

void require(bool promise) {
  if (!promise) std::abort();
}

// For parsers that take a path. There is one file for each `role`, and it lies in memory.
Path file_holding(std::string_view bytes, const std::string& role) {
  static std::map<std::string, int> descriptors;
  const auto [entry, is_new] = descriptors.try_emplace(role);
  if (is_new) entry->second = memfd_create(role.c_str(), MFD_CLOEXEC);
  Path path = fmt::format("/proc/self/fd/{}", entry->second);
  File(path, O_WRONLY | O_TRUNC).write(bytes);
  return path;
}

void require_nesting(const JournalEvents& read) {
  std::vector<std::uint32_t> open;
  trace::Nanoseconds now = 0;
  for (const trace::Event& event : read.all) {
    require(std::exchange(now, event.at.time) <= event.at.time);
    if (event.kind == trace::Kind::enter) open.push_back(event.at.site);
    if (event.kind != trace::Kind::leave) continue;
    require(!open.empty() && open.back() == event.at.site);
    open.pop_back();
  }
  require(open.empty());
}

void require_sound_timeline(const trace::Trace& trace) {
  trace::Excerpt excerpt(trace, {}, "");
  std::vector<int> depths(trace.locations.size());
  trace::Nanoseconds now = 0;
  while (const trace::Event* const event = excerpt.next()) {
    require(std::exchange(now, event->at.time) <= event->at.time && event->at.site < trace.sites.size());
    if (event->kind == trace::Kind::enter) ++depths[event->at.location];
    if (event->kind == trace::Kind::leave) require(--depths[event->at.location] >= 0);
  }
  require(std::all_of(depths.begin(), depths.end(), [](int depth) { return depth == 0; }));
}

constexpr std::string_view kTable =
    "8 dynamic_trace_events\n# FunctionId Group Tag \"Name Type\" Parameters\n1 MPI 0 \"MPI_Send()  \" "
    "EntryExit\n"
    "2 TAU_USER 0 \"solve \" EntryExit\n3 TAUEVENT 0 \"depth\" TriggerValue\n4 TAUEVENT 0 \"a | b\" "
    "TriggerValue\n"
    "60000 TRACER 0 \"EV_INIT\" none\n60003 TRACER 0 \"FLUSH_CLOSE\" none\n60005 TRACER 0 \"WALL_CLOCK\" "
    "none\n"
    "60007 TAU_MESSAGE -7 \"MESSAGE_SEND\" par\n60008 TAU_MESSAGE -8 \"MESSAGE_RECV\" par\n";

std::string records_seed() {
  MemoryOutput out;
  tau::RecordWriter writer(out, tau::RecordLayout(TraceLayout::little32));
  for (const std::uint16_t node : {0, 1}) {
    const std::int64_t message = tau::pack_message({1U - node, 0, 8});
    const std::vector<std::pair<std::int32_t, std::int64_t>> records = {
        {60000, 3}, {60005, 0}, {2, 1}, {1, 1},  {60007, message}, {60008, message}, {1, -1},
        {3, 0},     {3, 5},     {3, 0}, {2, -1}, {4, 1},           {60003, 0},       {60005, 0}};
    for (const auto& [event, parameter] : records)
      writer.write({event, node, 0, parameter, writer.records()});
  }
  return out.take();
}

void tau_records(std::string_view bytes) {
  static const Path table = file_holding(kTable, "table");
  trace::TauTraces files({file_holding(bytes, "trace")}, {table});
  require_sound_timeline(trace::trace_of(files));
}

void event_table(std::string_view bytes) {
  const auto parsed = tau::parse_event_table(bytes).definitions;
  const tau::EventDefinitions definitions(parsed.begin(), parsed.end());
  MemoryOutput out;
  tau::write_event_table(out, definitions);
  const tau::ParsedEventTable again = tau::parse_event_table(out.take());
  require(again.bad_line == 0 && again.definitions.size() == definitions.size());
}

void data_file(std::string_view bytes) {
  // No mutation would get past the checksum.
  std::string block(bytes);
  format::Header header{};
  if (block.size() >= sizeof header) std::memcpy(&header, block.data(), sizeof header);
  if ((header.flags & format::sealed) != 0 && header.used >= sizeof header && header.used <= block.size()) {
    header.checksum = format::checksum_of(std::string_view(block).substr(0, header.used));
    std::memcpy(block.data(), &header, sizeof header);
  }
  const RankData rank = parse_rank_data(block);
  require(rank.time_in_mpi() <= rank.measured &&
          rank.sent_to().size() <= static_cast<std::size_t>(rank.world_size));
  for (const ThreadData& thread : rank.threads) static_cast<void>(rank.time.epoch_ns(thread.end));
  for (std::uint32_t thread = 0; thread < rank.threads.size(); ++thread)
    require_nesting({rank, thread, "no-such-journal"});
  const std::vector<IntervalData> intervals = intervals_of(rank);
  for (std::size_t i = 1; i < intervals.size(); ++i) require(intervals[i - 1].end <= intervals[i].start);
}

void journal_entries(std::string_view bytes) {
  RankData rank;
  for (std::uint32_t site = 1; site < 32; ++site) rank.sites[site];
  const std::size_t flushed = bytes.size() / 2;
  rank.threads.push_back({.journal = {flushed, std::string(bytes.substr(flushed))}});
  require_nesting({rank, 0, file_holding(bytes.substr(0, flushed), "journal")});
}

// Whatever a damaged journal could say of requests and messages, four bytes for each call.
void timeline_events(std::string_view bytes) {
  using trace::Kind;
  constexpr std::array kKinds = {
      Kind::send,      Kind::receive,   Kind::receive_posted, Kind::collective_begin,
      Kind::completed, Kind::cancelled, Kind::send,           Kind::receive};
  trace::MadeUpTrace made;
  std::array<trace::Nanoseconds, 6> clocks{};
  for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
    const auto byte = [&](std::size_t index) { return static_cast<unsigned char>(bytes[index]); };
    const int thread = byte(0) % 6;
    const trace::Nanoseconds from = clocks[thread] += byte(1);
    made.call({thread % 4, static_cast<std::uint32_t>(thread / 4)}, from, clocks[thread] += 1,
              {{.kind = kKinds[byte(2) % 8],
                .peer = byte(3) % 4 - 1,
                .tag = byte(3) / 4 % 3 - 1,
                .request = byte(2) / 8 % 4U}});
  }
  require_sound_timeline(made.finish());
}

void settings_file(std::string_view bytes) {
  // A named file would be one outside the input.
  if (upper_case(bytes).find("TAU_SELECT_FILE") != std::string::npos) return;
  const ParsedSettings parsed = load_settings({{"TAU_CONF", file_holding(bytes, "settings")}}, {});
  for (const Setting& setting : setting_table()) setting.show(parsed.settings);
}

void select_file(std::string_view bytes) {
  const ParsedSettings parsed = load_settings({{"TAU_SELECT_FILE", file_holding(bytes, "select")}}, {});
  const bool excludes =
      parsed.settings.selection.excludes("solve_aaaaaaaaaaaaaaaaaaaaaaaa [{src/solver.c} {12}]");
  require(!excludes || parsed.complaints.empty());
}

void text_profile(std::string_view bytes) {
  InputStream in(file_holding(bytes, "profile"));
  tau::rank_data_of({{0, tau::parse_text_profile(in)}}, 0, 2);
}

template <auto parse>
void job_profile(std::string_view bytes) {
  InputStream in(file_holding(bytes, "profile"));
  for (const auto& [rank, profile] : parse(in)) tau::rank_data_of(profile, 0, 2);
}

// Version 1, with one metric, no group, one timer, no event, and one thread that has one row.
std::string packed_seed() {
  using namespace std::string_literals;
  const std::string zero(4, '\0');
  const std::string one = "\0\0\0\1"s;
  return "\0P\0P\0K"s + one + one + zero + one + "\0\4TIME"s + zero + one + "\0\12MPI_Send()"s + zero + zero +
         one + zero + zero + zero + one + zero + std::string(32, '\x40') + zero;
}

struct Target {
  std::string_view name;
  void (*run)(std::string_view);
  std::string seed;
};

std::vector<Target> all_targets() {
  return {
      {"tau_records", tau_records, records_seed()},
      {"event_table", event_table, std::string(kTable)},
      {"data_file", data_file, read_file(FIXTURES "/format-1/data/rank-1.dat")},
      {"journal", journal_entries, read_file(FIXTURES "/format-1/data/rank-0.thread-0.journal")},
      {"timeline", timeline_events, "a\1\12\5a\1\22\4b\1\6\6b\1\16\6a\1\21\7a\1\11\7b\1\14\1"},
      {"settings_file", settings_file,
       "TAU_TRACE=on\nTAUSHIM_TRACE_LIMIT=1.5 GiB # size\nexport "
       "TAU_MAX_RECORDS=1e6\nTAU_METADATA=<a=b:c=d>\n"
       "TAUSHIM_VIEW_PERIOD=200ms\nTAUSHIM_VIEW_GROUPS=stride:8\nTAUSHIM_VIEWS=mpi,rhs\nTAUSHIM_TRAEC=1\n"},
      {"select_file", select_file,
       "BEGIN_EXCLUDE_LIST\n\"#_a#a?\"\nMPI_#\nEND_EXCLUDE_LIST\nBEGIN_FILE_INCLUDE_LIST\n*/"
       "s*.c\nEND_FILE_INCLUDE_LIST\n"},
      {"text_profile", text_profile,
       "3 templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls # "
       "<metadata><attribute><name>a"
       "</name><value>b</value></attribute></metadata>\n\".TAU application\" 1 4 700 1000 0 "
       "GROUP=\"TAU_UTILITY\" \n"
       "\"MPI_Send()  \" 4 0 300 300 0 GROUP=\"MPI\" \n\".TAU application => MPI_Send()  \" 4 0 300 300 0 "
       "GROUP=\"TAU_CALLPATH|MPI\" \n0 aggregates\n1 userevents\n# eventname numevents max min mean sumsqr\n"
       "\"Message size sent to node 1\" 4 8 8 8 256\n"},
      {"packed_profile", job_profile<tau::parse_packed_profile>, packed_seed()},
      {"merged_profile", job_profile<tau::parse_merged_profile>,
       "<profile_xml><definitions thread=\"*\"><metric id=\"0\"><name>TIME</name></metric><event "
       "id=\"0\"><name>"
       "MPI_Send()</name><group>MPI</group></event><userevent "
       "id=\"0\"><name>depth</name></userevent></definitions>"
       "</profile_xml><profile_xml><thread id=\"0.0.0.1\" node=\"0\" context=\"0\" thread=\"0\"></thread>"
       "<profile thread=\"0.0.0.1\"><name>final</name><interval_data metrics=\"0\">\n0 4 0 300 "
       "300\n</interval_data>"
       "<atomic_data>\n0 4 8 8 8 256\n</atomic_data></profile></profile_xml>"},
  };
}

void (*chosen)(std::string_view) = nullptr;

}  // namespace
}  // namespace taushim::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  using namespace taushim;
  const Environment environment = current_environment();
  const std::string_view wanted = value_of(environment, "FUZZ_TARGET");
  const Path corpus = value_of(environment, "FUZZ_CORPUS");
  for (const fuzz::Target& target : fuzz::all_targets()) {
    if (wanted.empty()) fmt::print("{}\n", target.name);
    if (target.name != wanted) continue;
    target.run(target.seed);  // A seed that the parser refuses would teach the fuzzer little.
    if (!corpus.empty()) write_file(corpus / "seed", target.seed);
    fuzz::chosen = target.run;
    return 0;
  }
  std::exit(wanted.empty() ? 0 : 2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    taushim::fuzz::chosen({reinterpret_cast<const char*>(data), size});
  } catch (const std::runtime_error&) {
    // A refusal with a message is the right answer to bad input.
  }
  return 0;
}
