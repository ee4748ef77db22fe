#include "tools/trace/run_trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <tuple>

#include "core/base/text.hpp"
#include "core/data/communicator_reader.hpp"
#include "core/data/journal_reader.hpp"
#include "core/data/run_layout.hpp"
#include "core/tau/names.hpp"
#include "tools/trace/numbering.hpp"
#include "tools/trace/spool.hpp"

namespace taushim::trace {
namespace {

// From one rank's ids to the trace's.
struct RankIds {
  Timebase time;
  int world_size = 0;
  std::vector<std::uint32_t> sites;
  std::map<std::uint32_t, std::uint32_t> communicators;
  std::map<std::uint32_t, std::uint32_t> counters;
};

class JournalCursor final : public Cursor {
 public:
  JournalCursor(JournalReader reader, std::shared_ptr<const RankIds> ids)
      : reader_(std::move(reader)), ids_(std::move(ids)) {}

  bool next(Event& event) override {
    while (const JournalEvent* const read = reader_.next()) {
      event = {.kind = read->kind == JournalEvent::Kind::leave ? Kind::leave : Kind::enter,
               .at = {.site = ids_->sites[read->site], .time = ids_->time.epoch_ns(read->time)}};
      if (read->kind != JournalEvent::Kind::detail || describe(read->detail, event)) return true;
    }
    return false;
  }

  [[nodiscard]] std::unique_ptr<Cursor> clone() const override {
    return std::make_unique<JournalCursor>(*this);
  }
  [[nodiscard]] std::string damage() const override { return reader_.damage(); }
  [[nodiscard]] bool is_corrupt() const override { return reader_.is_corrupt(); }

 private:
  bool describe(const journal::Detail& detail, Event& event) const {
    using journal::Type;
    event.peer = detail.peer >= 0 && detail.peer < ids_->world_size ? detail.peer : kNoRank;
    event.tag = detail.tag;
    event.request = detail.request;
    event.sent = detail.sent;
    event.received = detail.received;
    event.tau_size_plus_one = detail.tau_size_plus_one;
    if (const auto known = ids_->communicators.find(detail.communicator); known != ids_->communicators.end())
      event.communicator = known->second;
    switch (detail.type) {
      case Type::send: event.kind = Kind::send; return true;
      case Type::receive: event.kind = Kind::receive; return true;
      case Type::receive_posted: event.kind = Kind::receive_posted; return true;
      case Type::collective: event.kind = Kind::collective_begin; return true;
      case Type::transfer: event.kind = Kind::transfer; return true;
      case Type::completed: event.kind = Kind::completed; return true;
      case Type::cancelled: event.kind = Kind::cancelled; return true;
      case Type::polls:
        event.kind = Kind::polls;
        event.count = detail.polls;
        event.busy =
            static_cast<Nanoseconds>(std::min(ids_->time.seconds(detail.ticks_in_polls) * 1e9, 0x1p62));
        return true;
      case Type::event: {
        const auto known = ids_->counters.find(detail.event);
        if (known == ids_->counters.end()) return false;
        event.kind = Kind::counter;
        event.counter = known->second;
        event.value = std::bit_cast<double>(detail.value_bits);
        return true;
      }
      default: return false;
    }
  }

  JournalReader reader_;
  std::shared_ptr<const RankIds> ids_;
};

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

bool has_gaps(const RankData& rank) {
  const bool lost_a_thread =
      rank.threads.size() > 1 && std::any_of(rank.threads.begin(), rank.threads.end(),
                                             [](auto& each) { return each.journal.truncated; });
  return rank.paused != 0 || lost_a_thread || rank.dropped != 0 || rank.outgrew_file;
}

class RunLoader {
 public:
  RunLoader(Run& run, Trace& trace, std::size_t ranks) : run_(run), trace_(trace), ranks_(ranks) {}

  void add(const RankData& rank) {
    const auto ids = std::make_shared<const RankIds>(ids_of(rank));
    const auto instant = [&](Ticks ticks) { return ticks == 0 ? 0 : rank.time.epoch_ns(ticks); };
    const auto host = rank.metadata.find("Hostname");
    trace_.processes[rank.rank] = {host == rank.metadata.end() ? "" : host->second, instant(rank.init_end),
                                   instant(rank.finalize_begin), has_gaps(rank)};
    for (std::uint32_t thread = 0; thread < rank.threads.size(); ++thread) {
      const ThreadData& data = rank.threads[thread];
      const auto tail = [tails = tails_, start = tails_->append(data.journal.bytes)](
                            std::uint64_t offset, char* buffer, std::size_t size) {
        tails->read(start + offset, buffer, size);
      };
      JournalReader reader(rank, thread, layout::journal_file(run_.folder(), rank.rank, thread), tail,
                           buffer_share(ranks_ * rank.threads.size()));
      trace_.locations.push_back({rank.rank, thread, rank.time.epoch_ns(data.start),
                                  rank.time.epoch_ns(data.end), data.journal.truncated,
                                  std::make_unique<JournalCursor>(std::move(reader), ids)});
    }
  }

 private:
  RankIds ids_of(const RankData& rank) {
    RankIds ids{.time = rank.time, .world_size = rank.world_size, .sites = {0}};
    const bool wants_call_sites = settings_of(rank).callsite;
    for (const auto& [id, site] : rank.sites) {
      ids.sites.push_back(
          sites_({site.timer, site.group, site.is_mpi, place_of(site, run_.symbols()), tau::timer_name(site),
                  wants_call_sites ? tau::call_site_name(site, run_.symbols()) : ""}));
    }
    for_each_communicator(rank, run_.folder(), [&](const CommunicatorData& data) {
      if (data.local.empty()) return;
      Communicator shared{data.facts.key, data.local, data.remote};
      if (!shared.second.empty() && std::is_lt(compare_groups(shared.second, shared.first)))
        std::swap(shared.first, shared.second);
      ids.communicators[data.facts.id] = communicators_(shared);
    });
    for (const EventData& event : rank.events) {
      if (event.values.context == 0) ids.counters[event.values.id] = counters_({event.name});
    }
    return ids;
  }

  Run& run_;
  Trace& trace_;
  std::size_t ranks_;
  // Together, the tails of a large job's journals would not fit in memory.
  std::shared_ptr<Spool> tails_ = std::make_shared<Spool>();
  Numbering<Site> sites_{trace_.sites};
  Numbering<Counter> counters_{trace_.counters};
  Numbering<Communicator, ByKeyAndMembers> communicators_{trace_.communicators};
};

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
  Trace trace;
  RunLoader loader(run, trace, ranks.size());
  trace.metadata_of = [&run](int rank) { return run.read_rank(rank).metadata; };
  std::vector<int> cut_short;
  for (const int number : ranks) {
    const RankData rank = run.read_rank(number);
    if (is_traced(rank)) loader.add(rank);
  }
  trace.start = trace.locations.empty() ? 0 : UINT64_MAX;
  for (const Location& location : trace.locations) {
    trace.start = std::min(trace.start, location.start);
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
