#include "tools/render/text/ending_text.hpp"

#include <fmt/format.h>

#include <array>
#include <csignal>

#include "core/base/text.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/text/hang_text.hpp"
#include "tools/render/text/status_text.hpp"
#include "tools/render/wording.hpp"

namespace taushim::status {
namespace {

using Kind = Ending::Kind;
using Sign = Ending::Sign;

std::string signal_name(int signal) {
  constexpr auto kNames =
      std::to_array<std::pair<int, const char*>>({{SIGSEGV, "SIGSEGV, a bad address"},
                                                  {SIGBUS, "SIGBUS, a bad address or a lost file"},
                                                  {SIGFPE, "SIGFPE, an arithmetic error"},
                                                  {SIGILL, "SIGILL, an illegal instruction"},
                                                  {SIGABRT, "SIGABRT, a call of abort"},
                                                  {SIGKILL, "SIGKILL"},
                                                  {SIGTERM, "SIGTERM"},
                                                  {SIGINT, "SIGINT"},
                                                  {SIGHUP, "SIGHUP"}});
  const auto* const found = std::ranges::find(kNames, signal, &std::pair<int, const char*>::first);
  return found != kNames.end() ? found->second : fmt::format("signal {}", signal);
}

std::string bytes_text(double bytes) { return readable_value(Unit::bytes, bytes); }

class Teller {
 public:
  explicit Teller(const JobStatus& status)
      : status_(status),
        ending_(status.ending),
        rank_(ending_.rank ? &status.job.rank(*ending_.rank) : nullptr) {}

  [[nodiscard]] std::string text() const {
    switch (ending_.kind) {
      case Kind::finished:
        return !ending_.code
                   ? kFinishedText
                   : fmt::format("The job finished MPI_Finalize, and then {} exited with status {}.",
                                 rank_ != nullptr ? fmt::format("rank {}", rank_->rank) : "its launcher",
                                 *ending_.code);
      case Kind::running: return "The job is still running." + stall();
      case Kind::deadlock:
        return fmt::format("The job {} deadlocked.{}", ending_.ended_by ? "was" : "is", stall_and_end());
      case Kind::stuck:
        return fmt::format("The job {} stuck: {}.{}", ending_.ended_by ? "was" : "is", why_stuck(),
                           stall_and_end());
      case Kind::left_early: return left_early();
      case Kind::aborted:
        return ending_.sign == Sign::abort ? fmt::format("{} aborted the job with code {}{}.", who(),
                                                         ending_.code.value_or(0), where())
               : rank_ != nullptr
                   ? fmt::format("MPI aborted the job after an error on rank {}{}.", rank_->rank, where())
                   : fmt::format(
                         "The job was aborted with status {}, though no rank called exit or MPI_Abort. MPI "
                         "does that after an error in a call. A rank's _exit looks the same.",
                         ending_.code.value_or(0));
      case Kind::crashed:
        return fmt::format("{} crashed{}{}{}.{}", ending_.is_rank_inferred ? "A rank" : who(), signal_text(),
                           after_finalize(), ending_.is_place_exact ? where() : "",
                           ending_.is_place_exact ? "" : last_seen());
      case Kind::out_of_memory: return out_of_memory();
      case Kind::time_limit:
        return ending_.sign == Sign::cpu_limit
                   ? fmt::format("{} used up its {:.0f} s of CPU time (ulimit -t).", who(),
                                 rank_->limits.cpu_seconds)
                   : fmt::format("The job reached its time limit{}.{}", after_finalize(), stall());
      case Kind::killed: break;
    }
    if (ending_.is_from_handler)
      return fmt::format("{} got a signal{}, and its handler exited with status {}.", who(), interrupted_at(),
                         ending_.code.value_or(0));
    return fmt::format(
        "{} was killed{}{}{}.{}{}{}", rank_ == nullptr || ending_.is_rank_inferred ? "The job" : who(),
        rank_ == nullptr || ending_.is_rank_inferred || status_.job.ranks.size() == 1 ? "" : " first",
        signal_text(), after_finalize(), last_seen(), rising_memory(),
        rank_ == nullptr || ending_.is_rank_inferred ? stall() : "");
  }

  [[nodiscard]] std::string next_step() const {
    switch (ending_.kind) {
      case Kind::finished: return ending_.code ? "Read the program's last messages." : "";
      case Kind::running: return "";
      case Kind::deadlock: return advice_on_deadlock();
      case Kind::stuck:
        return ending_.sign == Sign::stopped
                   ? fmt::format("Let it go on with `kill -CONT {}` on {}, or end its debugger.",
                                 rank_->process.pid, rank_->host)
               : ending_.sign == Sign::locked
                   ? "Find who should have released that lock, or finished that thread."
                   : "Find which rank should have sent what the polls look for.";
      case Kind::left_early:
        return rank_->is_python && !has_skipped_exit_handlers()
                   ? "Look for that rank's traceback in the job's error output. With `python -m "
                     "mpi4py script.py`, an uncaught exception ends the whole job."
               : ending_.sign == Sign::exit ? "Read that rank's last messages."
                                            : "Read that rank's last messages. If it has none, it skipped "
                                              "the call that the others wait for.";
      case Kind::aborted: return "Read the reason in the job's error output.";
      case Kind::crashed:
        return ending_.is_place_exact || ending_.sign == Sign::after_finalize
                   ? ""
                   : "Run it again with TAUSHIM_CRASH_SITE=on, to get the faulting line.";
      case Kind::out_of_memory:
        return ending_.sign == Sign::address_space
                   ? "Raise `ulimit -v`. If the memory only ever grows, look for a leak."
                   : "Ask for more memory, or spread the ranks over more hosts. If the memory only ever "
                     "grows, look for a leak.";
      case Kind::time_limit:
        return ending_.stalled_seconds >= kNotableStallSeconds
                   ? "See first whether that wait would ever have ended: more time may not help."
                   : "Ask for more time, or make the job shorter as `taushim report` advises.";
      case Kind::killed: break;
    }
    if (ending_.signal || ending_.is_from_handler) return "";
    return status_.job.command
               ? fmt::format(
                     "The command's status was {}, and nothing more is known. See the job's error output.",
                     status_.job.command->status)
               : "Nothing more is known. The job's error output may name the cause, as may a run under "
                 "`taushim run`.";
  }

 private:
  static constexpr double kNotableStallSeconds = 2;

  [[nodiscard]] bool has_skipped_exit_handlers() const {
    return ending_.sign == Sign::exit && !rank_->departure;
  }
  [[nodiscard]] std::string who() const {
    return rank_ != nullptr ? fmt::format("Rank {}", rank_->rank) : "A rank";
  }
  [[nodiscard]] std::string signal_text() const {
    return ending_.signal ? fmt::format(" ({})", signal_name(*ending_.signal)) : "";
  }
  [[nodiscard]] std::string after_finalize() const {
    return ending_.sign == Sign::after_finalize ? " after MPI_Finalize" : "";
  }

  [[nodiscard]] std::string interrupted_at() const {
    if (!ending_.call.empty() && ending_.sign != Sign::abort)
      return " in " +
             call_text({ending_.call, ending_.place.caller.empty() ? std::nullopt : std::optional(Frame()),
                        ending_.place});
    return ending_.place.caller.empty() ? "" : " in " + ending_.place.brief();
  }
  [[nodiscard]] std::string where() const {
    return (ending_.is_from_handler ? ", on a signal that came" : "") + interrupted_at();
  }

  [[nodiscard]] std::string last_seen() const {
    if (rank_ == nullptr) return {};
    if (!ending_.is_rank_inferred) return where().empty() ? "" : fmt::format(" It was last seen{}.", where());
    return fmt::format(" The others were waiting for rank {}{}.", rank_->rank,
                       where().empty() ? "" : ", last seen" + where());
  }

  [[nodiscard]] std::string rising_memory() const {
    // Every program's memory rises quickly while it starts.
    constexpr double kLeastBytes = 100e6, kLeastRate = 10e6, kLeastShare = 0.02;
    if (rank_ == nullptr) return {};
    const format::Vitals::Memory& memory = rank_->vitals.resident;
    if (memory.bytes < kLeastBytes || memory.rate < std::max(kLeastRate, kLeastShare * memory.bytes))
      return {};
    return fmt::format(" Its memory had risen to {}, and was rising by {} a second.",
                       bytes_text(memory.bytes), bytes_text(memory.rate));
  }

  [[nodiscard]] std::string stall() const {
    if (ending_.stalled_seconds < kNotableStallSeconds) return {};
    return fmt::format(" No rank {} finished a call for {} s, from {} after MPI_Init.",
                       status_.job.is_live() ? "has" : "had", rounded_seconds(ending_.stalled_seconds),
                       readable_seconds(ending_.advanced_until));
  }

  [[nodiscard]] std::string stall_and_end() const {
    return stall() + (!ending_.ended_by                      ? ""
                      : ending_.ended_by == Kind::time_limit ? " Then it reached its time limit."
                                                             : " Then it was killed.");
  }

  [[nodiscard]] std::string why_stuck() const {
    if (ending_.sign == Sign::polling)
      return fmt::format("{} only poll or wait for one another, and no poll finds anything",
                         rank_list(status_.diagnosis.polling_in_vain));
    if (ending_.sign == Sign::stopped)
      return fmt::format("rank {} is stopped, by a signal or a debugger", rank_->rank);
    return fmt::format("rank {} waits on a lock{}, and has no thread that could release it", rank_->rank,
                       where());
  }

  [[nodiscard]] std::string left_early() const {
    const std::string status = ending_.code ? fmt::format(" with status {}", *ending_.code) : "";
    if (has_skipped_exit_handlers())
      return fmt::format("{} left the program early: it exited{}, without MPI_Finalize or exit handlers.{}",
                         who(), status, last_seen());
    if (ending_.sign == Sign::exit)
      return fmt::format("{} left the program early: it exited{}{}, without MPI_Finalize.", who(), status,
                         where());
    return fmt::format(
        "{} left the program early{}: it went on to {}, and left other ranks waiting for it.{}", who(),
        status, call_text({ending_.call, Frame(), ending_.place}), stall_and_end());
  }

  [[nodiscard]] std::string out_of_memory() const {
    const std::string used = bytes_text(ending_.memory_bytes), limit = bytes_text(ending_.limit_bytes);
    if (ending_.sign == Sign::address_space)
      return fmt::format(
          "{} ran out of memory{}: its address space had risen to {} when last seen, and `ulimit -v` allows "
          "{}.",
          who(), where(), used, limit);
    return fmt::format(
        "The job ran out of memory on {}{}: its ranks there had {} when last seen, of a limit of {}. {} {}, "
        "with {}{}.",
        rank_->host, ending_.sign == Sign::oom_kill ? ", and the kernel killed a process" : ", it seems",
        used, limit, who(), ending_.is_rank_inferred ? "was the largest" : "went first",
        bytes_text(rank_->vitals.resident.bytes), where());
  }

  [[nodiscard]] std::string advice_on_deadlock() const {
    const Diagnosis& diagnosis = status_.diagnosis;
    if (std::ranges::any_of(diagnosis.collectives,
                            [](const auto& entry) { return entry.second.mismatch() != Mismatch::none; }))
      return "Make all members call the same collectives in the same order, with the same root and size.";
    if (!diagnosis.unmatched.empty())
      return "Make the send and the receive agree on tag, rank and communicator.";
    return diagnosis.collectives.empty()
               ? "Let one side of each pair send first, or use MPI_Sendrecv or nonblocking calls. More time "
                 "will not help."
               : "Find the branch by which some ranks skip the collective. More time will not help.";
  }

  const JobStatus& status_;
  const Ending& ending_;
  const RankState* const rank_;
};

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr std::array<std::string_view, 10> kNames = {"finished",   "running", "deadlock", "stuck",
                                                       "left_early", "aborted", "crashed",  "out_of_memory",
                                                       "time_limit", "killed"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::vector<std::string> status_lines(const JobStatus& status, bool fold) {
  std::vector<std::string> lines = state_lines(status.job.ranks, status.diagnosis.collectives, fold);
  std::ranges::move(hang_lines(status), std::back_inserter(lines));
  // The lines above have told of a deadlock already.
  if (status.ending.is_failure() && status.ending.kind != Kind::deadlock)
    lines.push_back(printable(Teller(status).text()));
  return lines;
}

EndingText text_of(const JobStatus& status) {
  constexpr std::size_t kMostStateLines = 12;
  const Ending& ending = status.ending;
  EndingText words{.text = printable(Teller(status).text()),
                   .next_step = printable(Teller(status).next_step())};
  if (ending.kind == Kind::finished || ending.sign == Sign::after_finalize) return words;
  std::vector<std::string> states = state_lines(status.job.ranks, status.diagnosis.collectives, true);
  // Where one rank is known to have ended the job, only its stack matters.
  if (ending.is_place_exact) {
    std::erase_if(states, [](const std::string& line) { return line.starts_with(kStackLabel); });
    if (const std::string path = brief_path(ending.path, 0, 0); path.find(" > ") != std::string::npos)
      words.details.push_back("its stack: " + printable(path));
  }
  for (const std::string& line : first_of(states, kMostStateLines)) words.details.push_back(line);
  if (states.size() > kMostStateLines) words.details.emplace_back("and more, which `taushim status` shows");
  for (std::string& line : hang_lines(status)) words.details.push_back(std::move(line));
  return words;
}

std::vector<std::string> EndingText::lines() const {
  std::vector<std::string> all = {text};
  for (const std::string& line : details) all.push_back("   " + line);
  if (!next_step.empty()) all.push_back("   Next: " + next_step);
  return all;
}

}  // namespace taushim::status
