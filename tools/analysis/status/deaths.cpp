#include "tools/analysis/status/deaths.hpp"

#include <algorithm>
#include <csignal>

namespace taushim::status {
namespace {

using Kind = Ending::Kind;
using Sign = Ending::Sign;
using format::Departure;

// Our thread may be this late on a busy host, so ranks that were last seen within it may have died together.
constexpr double kLateSeconds = 0.3;
// A launcher ends the other ranks within this long of the first.
constexpr double kCleanUpSeconds = 30;

bool is_fault(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL || signal == SIGABRT;
}

bool has_just_called(const RankState& rank) {
  return rank.is_in_mpi() && rank.foremost_thread()->seconds < 2 && !rank.is_finalizing();
}

bool may_be_bare_signal(const JobState& job) {
  const int status = job.command->status;
  return (is_fault(status) || status == SIGKILL || status == SIGTERM) &&
         std::ranges::any_of(job.ranks, &RankState::has_hydra);
}

// Shells, Open MPI and Slurm add 128 to the signal that ended a rank. MPICH's launcher gives the bare number,
// and the class of an MPI error in the same way. Such an error needs a rank that has just called MPI, and the
// one with the number of SIGSEGV is about a grid's dimensions.
std::optional<int> signal_of_command(const JobState& job) {
  if (!job.command) return std::nullopt;
  const int status = job.command->status;
  if (job.command->signal_received != 0) return job.command->signal_received;
  if (status > 128 && status < 128 + 32) return status - 128;
  if (!may_be_bare_signal(job)) return std::nullopt;
  const bool may_be_error = std::ranges::any_of(job.ranks, [&](const RankState& rank) {
    if (!has_just_called(rank)) return false;
    const std::string& function = rank.foremost_thread()->function;
    return status != SIGSEGV || function.starts_with("MPI_Dims") || function.starts_with("MPI_Cart");
  });
  return may_be_error ? std::nullopt : std::optional(status);
}

double time_of_death(const RankState& rank) {
  return rank.departure ? rank.departure->time : rank.known_until;
}

double latest_death(const RankState& rank) {
  return rank.departure ? rank.departure->time : rank.known_until + rank.resolution + kLateSeconds;
}

// A rank that told of its end comes before those that did not, unless one of them was surely dead by then.
const RankState* first_to_die(const JobState& job) {
  const RankState* first = nullptr;
  for (const RankState& rank : job.ranks) {
    if (rank.has_died() && (first == nullptr || latest_death(rank) < latest_death(*first))) first = &rank;
  }
  if (first == nullptr || first->departure) return first;
  const auto outlived_it = [&](const RankState& rank) {
    return &rank == first || rank.presence == Presence::unknown || !rank.has_died() ||
           time_of_death(rank) > latest_death(*first);
  };
  // A rank in MPI_Finalize has no heartbeat, so that alone shows no order.
  const bool has_witness =
      job.is_live() || std::ranges::count_if(job.ranks, &RankState::has_died) > 1 || job.ranks.size() == 1;
  return has_witness && std::ranges::all_of(job.ranks, outlived_it) ? first : nullptr;
}

// The only rank that was outside MPI.
const RankState* only_one_awaited(const JobState& job, const Diagnosis& diagnosis) {
  return diagnosis.waited_for.size() == 1 && std::ranges::count(job.ranks, false, &RankState::is_in_mpi) == 1
             ? &job.rank(diagnosis.waited_for.front())
             : nullptr;
}

// Memory is read now and then, so allow for what it may have gained since.
double memory_at_death(const RankState& rank, const format::Vitals::Memory& memory) {
  return memory.bytes + 2 * memory.rate * std::max(rank.resolution, kLateSeconds / 2);
}

// The limit also covers the launcher, the kernel's own tables and shared files, which we do not see.
constexpr double kFullShare = 0.9;

std::optional<Ending> out_of_address_space(const RankState& rank) {
  const format::Vitals::Memory& space = rank.vitals.address_space;
  const double limit = rank.limits.address_space_bytes;
  if (limit <= 0 || space.rate <= 0 || memory_at_death(rank, space) < limit) return std::nullopt;
  Ending ending{.kind = Kind::out_of_memory,
                .sign = Sign::address_space,
                .memory_bytes = space.bytes,
                .limit_bytes = limit};
  ending.locate(rank);
  return ending;
}

// The kernel kills the process with the most memory, and with a signal that no rank can tell of.
std::optional<Ending> killed_for_memory(const JobState& job, const RankState* first) {
  struct Host {
    double bytes = 0;
    double at_death = 0;
    bool saw_kill = false;
    const RankState* largest = nullptr;
  };
  std::map<std::string_view, Host> hosts;
  for (const RankState& rank : job.ranks) {
    Host& host = hosts[rank.host];
    host.bytes += rank.vitals.resident.bytes;
    host.at_death += memory_at_death(rank, rank.vitals.resident);
    host.saw_kill |= rank.vitals.oom_kills != 0;
    if (rank.has_died() &&
        (host.largest == nullptr || rank.vitals.resident.bytes > host.largest->vitals.resident.bytes))
      host.largest = &rank;
  }
  const auto fullness = [](const auto& entry) {
    const Host& host = entry.second;
    const double limit = host.largest != nullptr ? host.largest->limits.memory_bytes : 0;
    return std::pair(host.saw_kill, limit > 0 ? host.at_death / limit : 0);
  };
  const auto entry =
      first != nullptr ? hosts.find(first->host) : std::ranges::max_element(hosts, {}, fullness);
  const Host& host = entry->second;
  const bool saw_kill = host.saw_kill || (job.command && job.command->saw_oom_kill);
  const bool is_full = fullness(*entry).second >= kFullShare && host.at_death > host.bytes;
  if (host.largest == nullptr || !(saw_kill || is_full)) return std::nullopt;
  Ending ending{.kind = Kind::out_of_memory,
                .sign = saw_kill ? Sign::oom_kill : Sign::memory_limit,
                .is_rank_inferred = first == nullptr,
                .signal = saw_kill ? std::optional(SIGKILL) : std::nullopt,
                .memory_bytes = host.bytes,
                .limit_bytes = host.largest->limits.memory_bytes};
  ending.locate(first != nullptr ? *first : *host.largest);
  return ending;
}

Ending told_by(const RankState& rank, const DepartureState& departure) {
  Ending ending;
  ending.locate(rank);
  if (departure.how == Departure::signal) {
    std::tie(ending.kind, ending.signal) = std::pair(Kind::crashed, departure.code);
    return ending;
  }
  const bool has_aborted = departure.how == Departure::abort;
  ending.code = departure.code;
  ending.sign = has_aborted                                     ? Sign::abort
                : ending.call.empty() || ending.is_from_handler ? Sign::exit
                                                                : Sign::mpi_error;
  ending.kind = ending.sign != Sign::exit ? Kind::aborted
                : ending.is_from_handler  ? Kind::killed
                                          : Kind::left_early;
  return ending;
}

// After an error in a call, MPI has the launcher end all ranks at once, with the error's class as its status.
bool is_mpi_error(const JobState& job) {
  if (!job.command || !job.command->is_launcher || signal_of_command(job) || job.command->status == 0)
    return false;
  // A signal that the program did not send itself can strike anywhere.
  const bool may_be_signal =
      may_be_bare_signal(job) &&
      (!is_fault(job.command->status) || !std::ranges::all_of(job.ranks, &RankState::is_in_mpi));
  return !may_be_signal && std::ranges::any_of(job.ranks, has_just_called);
}

// A launcher passes on the status of the first rank to go, and `_exit` leaves no other trace. Launchers and
// wrapper scripts give 1 and 255 for any failure, and shells give 126 and 127 of their own.
bool has_exited_unseen(const JobState& job, const RankState& first) {
  return job.command && job.command->is_launcher && job.command->status > 1 && job.command->status < 126 &&
         !may_be_bare_signal(job) && !first.is_in_mpi();
}

}  // namespace

// Batch systems check their limits every half minute or so, and give a job as long again to end.
bool is_out_of_time(const JobState& job) {
  constexpr double kGraceSeconds = 180, kWholeShare = 0.97;
  if (job.command && job.command->is_out_of_time) return true;
  const auto lived_to_limit = [&](const RankState& rank) {
    const Limits& limits = rank.limits;
    const double late = latest_death(rank) - limits.end;
    return limits.end > 0
               ? late >= 0 && late <= kGraceSeconds
               : limits.seconds > 0 && latest_death(rank) - rank.began >= kWholeShare * limits.seconds;
  };
  return std::ranges::any_of(job.ranks, &RankState::has_died) &&
         std::ranges::all_of(job.ranks,
                             [&](const RankState& rank) { return !rank.has_died() || lived_to_limit(rank); });
}

Ending death_of(const JobState& job, const Diagnosis& diagnosis) {
  if (is_out_of_time(job)) return {.kind = Kind::time_limit};
  const RankState* const first = first_to_die(job);
  const std::optional<int> signal = signal_of_command(job);
  for (const RankState& rank : job.ranks) {
    if (!rank.has_died() || (first != nullptr && first != &rank)) continue;
    if (const std::optional<Ending> ending = out_of_address_space(rank)) return *ending;
    // The metric is up to a second old.
    if (rank.limits.cpu_seconds > 0 && rank.cpu_seconds + 2 >= kFullShare * rank.limits.cpu_seconds &&
        !rank.departure) {
      Ending ending{.kind = Kind::time_limit, .sign = Sign::cpu_limit};
      ending.locate(rank);
      return ending;
    }
  }
  const bool is_interrupted = job.command && job.command->signal_received != 0;
  if (first != nullptr && first->departure &&
      !(is_interrupted && first->departure->time > job.command->time - kCleanUpSeconds))
    return told_by(*first, *first->departure);
  if (signal.value_or(SIGKILL) == SIGKILL) {
    if (const std::optional<Ending> ending = killed_for_memory(job, first)) return *ending;
  }
  if (first == nullptr && is_mpi_error(job))
    return {.kind = Kind::aborted, .sign = Sign::mpi_error, .code = job.command->status};
  if (first != nullptr && !signal && has_exited_unseen(job, *first)) {
    Ending ending{.kind = Kind::left_early, .sign = Sign::exit, .code = job.command->status};
    ending.locate(*first);
    return ending;
  }
  Ending ending{.kind = is_fault(signal.value_or(0)) ? Kind::crashed : Kind::killed, .signal = signal};
  const RankState* const suspect =
      first != nullptr || is_interrupted ? first : only_one_awaited(job, diagnosis);
  if (suspect != nullptr) ending.locate(*suspect);
  ending.is_rank_inferred = suspect != first;
  return ending;
}

Ending finish_of(const JobState& job) {
  Ending ending{.kind = Kind::finished};
  if (const auto failed =
          std::ranges::find_if(job.ranks, [](const RankState& rank) { return rank.exit_status.has_value(); });
      failed != job.ranks.end())
    return {.kind = Kind::finished,
            .sign = Sign::after_finalize,
            .rank = failed->rank,
            .code = failed->exit_status};
  if (!job.command || !job.command->is_launcher || job.command->status == 0) return ending;
  ending.sign = Sign::after_finalize;
  if ((ending.signal = signal_of_command(job))) {
    ending.kind = job.command->is_out_of_time ? Kind::time_limit
                  : is_fault(*ending.signal)  ? Kind::crashed
                                              : Kind::killed;
  } else {
    ending.code = job.command->status;
  }
  return ending;
}

}  // namespace taushim::status
