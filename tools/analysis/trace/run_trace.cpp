#include "tools/analysis/trace/run_trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <tuple>

#include "core/base/numbering.hpp"
#include "core/base/text.hpp"
#include "core/format/folder/communicator_reader.hpp"
#include "core/format/tau/trace_builder.hpp"
#include "tools/analysis/trace/spool.hpp"

namespace taushim::trace {
namespace {

std::weak_ordering compare_groups(const std::vector<format::RankRun>& a,
                                  const std::vector<format::RankRun>& b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(), [](auto x, auto y) {
    return std::tie(x.first, x.stride, x.count) <=> std::tie(y.first, y.stride, y.count);
  });
}

struct ByKeyAndMembers {
  bool operator()(const Communicator& a, const Communicator& b) const {
    if (a.key != b.key) return a.key < b.key;
    const std::weak_ordering order = compare_groups(a.first, b.first);
    return std::is_lt(std::is_neq(order) ? order : compare_groups(a.second, b.second));
  }
};

using Communicators = Numbering<Communicator, ByKeyAndMembers>;

// Maps the rank's communicator ids to indices in the trace, where index 0 means an unknown communicator.
std::map<std::uint32_t, std::uint32_t> number_communicators(const RankData& rank, const Path& run,
                                                            Communicators& all) {
  std::map<std::uint32_t, std::uint32_t> indices;
  for_each_communicator(rank, run, [&](const CommunicatorData& data) {
    if (data.local.empty()) return;
    Communicator shared{data.facts.key, data.local, data.remote};
    if (!shared.second.empty() && std::is_lt(compare_groups(shared.second, shared.first)))
      std::swap(shared.first, shared.second);
    indices[data.facts.id] = 1 + all.id_of(shared);
  });
  return indices;
}

}  // namespace

Settings settings_of(const RankData& rank) {
  Environment saved;
  for (const Setting& setting : setting_table()) {
    const auto value = rank.metadata.find(std::string(setting.name));
    if (value != rank.metadata.end()) saved.insert(*value);
  }
  return parse_settings(saved).settings;
}

bool is_traced(const RankData& rank) {
  return std::any_of(rank.threads.begin(), rank.threads.end(), [](const ThreadData& thread) {
    return thread.journal.flushed != 0 || !thread.journal.bytes.empty() || thread.journal.truncated;
  });
}

Trace trace_of(Run& run, const std::vector<int>& ranks) {
  // Together, the tails of a large job's journals would not fit in memory.
  const auto tails = std::make_shared<Spool>();
  TraceBuilder builder(run.folder(), ranks.size(), [&](const std::string& bytes) {
    return [tails, start = tails->append(bytes)](std::uint64_t offset, char* buffer, std::size_t size) {
      tails->read(start + offset, buffer, size);
    };
  });
  Communicators communicators;
  for (const int number : ranks) {
    const RankData rank = run.read_rank(number);
    if (is_traced(rank))
      builder.add(rank, run.symbols(), settings_of(rank),
                  number_communicators(rank, run.folder(), communicators));
  }
  Trace trace = builder.finish();
  communicators.append_to(trace.communicators);
  trace.metadata_of = [&run](int rank) { return run.read_rank(rank).metadata; };
  std::vector<int> cut_short;
  for (const Location& location : trace.locations) {
    if (location.truncated && (cut_short.empty() || cut_short.back() != location.rank))
      cut_short.push_back(location.rank);
  }
  if (!cut_short.empty()) {
    trace.warnings.push_back(fmt::format(
        "the trace ends early on {} {}: it met TAUSHIM_TRACE_LIMIT, a full disk or a lack of memory",
        cut_short.size() == 1 ? "rank" : "ranks", number_ranges(cut_short)));
  }
  return trace;
}

}  // namespace taushim::trace
