#include "core/status/rank_state.hpp"

#include <algorithm>
#include <array>

namespace taushim::status {
namespace {

// A rank that has not polled for this long is computing.
constexpr double kPollGapSeconds = 1;

template <std::size_t Count>
bool starts_with_any(std::string_view name, const std::array<std::string_view, Count>& starts) {
  return std::any_of(starts.begin(), starts.end(), [&](auto start) { return name.starts_with(start); });
}

bool is_poll(const SiteData& site) {
  constexpr std::array<std::string_view, 6> kPolls = {
      "MPI_Test", "MPI_Iprobe", "MPI_Improbe", "MPI_Request_get_status", "MPI_Win_test", "MPI_Parrived"};
  return site.failed_polls != 0 ||
         (starts_with_any(site.timer, kPolls) && site.timer != "MPI_Test_cancelled");
}

bool may_have_open_receive(const SiteData& site) {
  constexpr std::array<std::string_view, 2> kPersistent = {"MPI_Recv_init", "MPI_Precv_init"};
  constexpr std::array<std::string_view, 3> kPosting = {"MPI_Irecv", "MPI_Imrecv", "MPI_Isendrecv"};
  if (starts_with_any(site.timer, kPersistent)) return true;
  // An excluded site counts no call.
  return starts_with_any(site.timer, kPosting) &&
         (site.calls == 0 || site.calls != site.bytes(format::Channel::message_received).count);
}

// What one pass over a thread's sites finds.
struct ThreadSites {
  const SiteData* open_call = nullptr;
  const SiteData* open_timer = nullptr;
  const SiteData* last_call = nullptr;
  Ticks last_other_than_poll = 0;
  std::uint64_t failed_polls = 0;
  std::uint64_t good_polls = 0;

  void add(const SiteData& site) {
    const SiteData*& open = site.is_mpi ? open_call : open_timer;
    if (site.open_since != 0 && (open == nullptr || site.open_since >= open->open_since)) open = &site;
    if (!site.is_mpi) return;
    if (site.last_left > (last_call == nullptr ? 0 : last_call->last_left)) last_call = &site;
    if (site.failed_polls != 0) {
      failed_polls += site.failed_polls;
      good_polls += site.calls - std::min(site.calls, site.failed_polls + (site.open_since != 0 ? 1 : 0));
    } else if (site.timer != "MPI_Wtime") {  // Loops that poll often read the time as well.
      last_other_than_poll = std::max(last_other_than_poll, site.last_left);
    }
  }
};

class StateReader {
 public:
  StateReader(const RankData& data, Ticks now) : data_(data), now_(now) {}

  [[nodiscard]] double instant(Ticks ticks) const {
    return static_cast<double>(data_.time.epoch_ns(ticks)) / 1e9;
  }

  [[nodiscard]] ThreadState finalizing() const {
    ThreadState state{.activity = Activity::finalizing, .function = "MPI_Finalize"};
    for (const auto& [id, site] : data_.sites) {
      if (site.timer == state.function) locate(state, site);
    }
    begin(state, data_.finalize_begin != 0 ? data_.finalize_begin : data_.last_known);
    return state;
  }

  [[nodiscard]] ThreadState thread(std::uint32_t id, const ThreadSites& sites,
                                   const ThreadState* earlier) const {
    const ThreadData& thread = data_.threads[id];
    const auto described = data_.sites.find(thread.waiting.site);
    const SiteData* const waiter = described == data_.sites.end() ? nullptr : &described->second;
    ThreadState state{.thread = id, .failed_polls = sites.failed_polls, .good_polls = sites.good_polls};
    if (sites.open_timer != nullptr) state.timer = sites.open_timer->timer;

    const SiteData* const open = sites.open_call;
    const bool is_in_long_call =
        open != nullptr && (!is_poll(*open) || age(open->open_since) > kPollGapSeconds);
    // Most failed polls are only counted, so the last one that was timed may be long ago.
    state.may_be_polling = !is_in_long_call && waiter != nullptr && waiter->failed_polls != 0;
    const bool has_polled_since = earlier != nullptr && earlier->failed_polls != sites.failed_polls;
    if (state.may_be_polling && (has_polled_since || age(waiter->last_left) <= kPollGapSeconds)) {
      state.activity = Activity::polling;
      locate(state, *waiter);
      const bool has_succeeded_since = earlier != nullptr && earlier->good_polls != sites.good_polls;
      begin(state, has_succeeded_since ? now_ : std::max(thread.start, sites.last_other_than_poll));
      if (earlier != nullptr && earlier->since > state.since) {
        state.seconds = std::max(0.0, state.seconds - (earlier->since - state.since));
        state.since = earlier->since;
      }
      add_waits(state, thread.waiting, false);
    } else if (open != nullptr) {
      state.activity = is_poll(*open) ? Activity::polling : Activity::in_call;
      locate(state, *open);
      begin(state, open->open_since);
      if (waiter == open)
        add_waits(state, thread.waiting, !is_poll(*open) && !open->timer.starts_with("MPI_Wait"));
    } else {
      if (sites.last_call != nullptr) locate(state, *sites.last_call);
      begin(state, sites.last_call != nullptr ? sites.last_call->last_left : thread.start);
    }
    return state;
  }

 private:
  [[nodiscard]] double age(Ticks ticks) const { return data_.time.seconds(now_ - std::min(now_, ticks)); }

  void begin(ThreadState& state, Ticks start) const {
    state.since = instant(start);
    state.seconds = age(start);
  }

  static void locate(ThreadState& state, const SiteData& site) {
    state.function = site.timer;
    if (!site.frames.empty()) state.address = site.frames.front();
  }

  [[nodiscard]] Wait wait_for(const format::Need& need, bool is_direct) const {
    Wait wait{.what = need.what <= Wait::What::other ? need.what : Wait::What::other, .is_direct = is_direct};
    if (wait.is_message()) std::tie(wait.peer, wait.tag) = std::pair(need.peer, need.tag);
    const auto found = std::find_if(data_.communicators.begin(), data_.communicators.end(), [&](auto& each) {
      return each.second.facts.handle != 0 && each.second.facts.handle == need.communicator;
    });
    if (found == data_.communicators.end()) return wait;
    const format::Communicator& facts = found->second.facts;
    const bool is_inter = facts.remote_size > 0;
    wait.group = {facts.key, is_inter ? facts.side ^ 1 : facts.side};
    wait.group_size = is_inter ? facts.remote_size : facts.size;
    if (__builtin_add_overflow(facts.size, facts.remote_size, &wait.members)) wait.members = 0;
    if (wait.what == Wait::What::collective) {
      const auto later = static_cast<std::uint32_t>(facts.collectives) - need.number;
      // A persistent collective has no number.
      wait.number = is_direct ? facts.collectives + 1 : need.number == 0 ? 0 : facts.collectives - later;
    } else if (!is_inter && wait.peer == facts.rank) {
      wait.world_peer = data_.rank;
    } else if (facts.key == format::kWorldKey && wait.peer >= 0 && wait.peer < data_.world_size) {
      wait.world_peer = wait.peer;
    }
    return wait;
  }

  void add_waits(ThreadState& state, const WaitingData& waiting, bool is_direct) const {
    state.unlisted_waits = waiting.count - static_cast<std::uint32_t>(waiting.needs.size());
    for (const format::Need& need : waiting.needs) {
      const Wait wait = wait_for(need, is_direct);
      if (!wait.is_message() || need.peer != format::Need::kNobody) state.waits.push_back(wait);
    }
  }

  const RankData& data_;
  Ticks now_;
};

const ThreadState* same_thread(const RankState* rank, std::uint32_t id) {
  if (rank == nullptr) return nullptr;
  const auto found = std::find_if(rank->threads.begin(), rank->threads.end(),
                                  [&](const ThreadState& each) { return each.thread == id; });
  return found == rank->threads.end() ? nullptr : &*found;
}

}  // namespace

RankState state_of(const RankData& data, Ticks now, const RankState* earlier) {
  const auto pair = [&](const char* key) {
    const auto found = data.metadata.find(key);
    return found == data.metadata.end() ? std::string() : found->second;
  };
  const StateReader reader(data, now);
  const std::string level = pair("MPI Thread Level");
  RankState rank{.rank = data.rank,
                 .host = pair("Hostname"),
                 .process = data.process,
                 .known_until = reader.instant(now),
                 .is_concurrent = level.empty() || level == "MPI_THREAD_MULTIPLE",
                 .dropped_records = data.dropped != 0 || data.outgrew_file};
  if (data.outgrew_file) rank.trouble = "its file lacks later records";
  for (const auto& [id, communicator] : data.communicators) {
    if (communicator.facts.key != 0) rank.communicators.push_back(communicator.facts);
  }
  if (data.finalized) {
    rank.threads.push_back(reader.finalizing());
    return rank;
  }
  std::vector<ThreadSites> sites(data.threads.size());
  for (const auto& [id, site] : data.sites) {
    sites[site.thread].add(site);
    rank.may_have_posted |= may_have_open_receive(site);
  }
  for (std::uint32_t id = 0; id < data.threads.size(); ++id) {
    if (data.threads[id].end >= data.last_known)
      rank.threads.push_back(reader.thread(id, sites[id], same_thread(earlier, id)));
  }
  return rank;
}

void name_places(RankState& rank, SymbolTable& symbols, const FindNames& find_names) {
  for (ThreadState& thread : rank.threads) {
    if (!thread.address) continue;
    if (find_names && !symbols.contains(*thread.address)) symbols.merge(find_names({*thread.address}));
    symbols.try_emplace(*thread.address);
    thread.place = place_of(*thread.address, symbols);
  }
}

}  // namespace taushim::status
