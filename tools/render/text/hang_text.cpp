#include "tools/render/text/hang_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "core/base/text.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/text/status_text.hpp"

namespace taushim::status {
namespace {

constexpr std::size_t kMostCycles = 8;
constexpr std::size_t kMostCalls = 4;
constexpr std::size_t kMostMessages = 2;
constexpr std::size_t kMostStepsShown = 12;

std::string loop_text(std::span<const int> path) {
  const auto shown = first_of(path, kMostStepsShown);
  return fmt::format("{} -> {}{}", fmt::join(shown, " -> "), shown.size() < path.size() ? "... -> " : "",
                     path.front());
}

std::string cycle_text(const Cycle& cycle) {
  const std::string what =
      cycle.ranks.size() == 1
          ? fmt::format("{} has waited for itself for {} s", rank_list(cycle.ranks),
                        rounded_seconds(cycle.seconds))
          : fmt::format("{} have waited for each other for {} s ({})", rank_list(cycle.ranks),
                        rounded_seconds(cycle.seconds), loop_text(cycle.path));
  return cycle.doubt ? fmt::format("undecided: {}, but {}", what, doubt_text(*cycle.doubt))
                     : "deadlock: " + what;
}

std::string mismatch_text(const CollectiveId& id, const Collective& collective) {
  const Mismatch mismatch = collective.mismatch();
  // Calls that differ only in what is not at fault belong together.
  std::map<std::string, Collective::Callers> by_words;
  for (const auto& [call, callers] : collective.calls) {
    const auto& [root, bytes] = call.arguments;
    if (mismatch == Mismatch::size && !bytes) continue;
    Collective::Callers& all =
        by_words
            .try_emplace(printable(call.function) +
                             (mismatch == Mismatch::root   ? fmt::format(" with root {}", root.value_or(-1))
                              : mismatch == Mismatch::size ? fmt::format(" of {} bytes", bytes.value_or(0))
                                                           : ""),
                         Collective::Callers{.place = callers.place})
            .first->second;
    all.ranks.insert(all.ranks.end(), callers.ranks.begin(), callers.ranks.end());
  }
  std::vector<std::string> calls;
  for (auto& [words, callers] : by_words) {
    std::ranges::sort(callers.ranks);
    const std::string where =
        callers.place.caller.empty() ? "" : fmt::format(" ({})", printable(callers.place.where()));
    if (calls.size() < kMostCalls)
      calls.push_back(fmt::format("{} on {}{}", words, rank_list(callers.ranks), where));
  }
  return fmt::format("mismatch: collective {} on {} is {}{}", id.second, communicator_name(id.first),
                     fmt::join(calls, " but "), calls.size() < by_words.size() ? ", and so on" : "");
}

std::string unmatched_text(const UnmatchedMessage& message) {
  const Wait& receive = message.receive;
  const std::optional<Wait>& send = message.send.wait;
  const std::string differs =
      receive.world_peer.value_or(message.send.rank) != message.send.rank ? "from another rank"
      : !send                                                             ? "with another tag or communicator"
      : send->group.key != receive.group.key ? "on " + communicator_name(send->group.key)
      : send->tag != receive.tag             ? fmt::format("with tag {}", send->tag)
                                             : "with another tag or communicator";
  return printable(
      fmt::format("mismatch: rank {} waits in {} for {}, but a message {} is there; rank {} "
                  "last sent to it in {}",
                  message.receiver, call_text(message.receive_call),
                  receive.tag == Wait::kAny ? "any tag" : fmt::format("tag {}", receive.tag), differs,
                  message.send.rank, call_text(message.send)));
}

}  // namespace

std::string doubt_text(const Doubt& doubt) {
  switch (doubt.kind) {
    case Doubt::Kind::dropped_records: return fmt::format("rank {} could not record everything", doubt.rank);
    case Doubt::Kind::other_thread:
      return fmt::format("another thread of rank {} may yet call MPI", doubt.rank);
    case Doubt::Kind::large_send:
      return fmt::format("rank {} may be sending a large message that rank {} has a receive for", doubt.rank,
                         doubt.peer);
    case Doubt::Kind::large_arrival:
      return fmt::format("a message of up to {} may be on its way to rank {}", readable_bytes(doubt.bytes),
                         doubt.rank);
    case Doubt::Kind::undelivered:
      return fmt::format("{} sent to rank {} ({}) may still be on the way",
                         counted(doubt.messages, "message"), doubt.rank, readable_bytes(doubt.bytes));
    case Doubt::Kind::file_busy: return "the call may be waiting for the file system";
    case Doubt::Kind::collective_running: break;
  }
  return "the collective may still be exchanging messages";
}

std::vector<std::string> hang_lines(const JobStatus& status) {
  const Diagnosis& diagnosis = status.diagnosis;
  std::vector<std::string> lines;
  if (!diagnosis.waited_for.empty()) {
    std::string line = "waited for: " + rank_list(diagnosis.waited_for);
    const RankState& first = status.job.rank(diagnosis.waited_for.front());
    if (diagnosis.waited_for.size() == 1 && !first.host.empty())
      line += fmt::format(" (process {} on {})", first.process.pid, printable(first.host));
    lines.push_back(std::move(line));
  }
  for (const auto& [id, collective] : diagnosis.collectives) {
    if (collective.mismatch() != Mismatch::none && lines.size() < kMostCycles)
      lines.push_back(mismatch_text(id, collective));
  }
  for (const UnmatchedMessage& message : first_of(diagnosis.unmatched, kMostMessages))
    lines.push_back(unmatched_text(message));
  // The ending says it better, since the program's messages are not at fault.
  if (status.ending.kind == Ending::Kind::left_early) return lines;
  for (const Cycle& cycle : first_of(diagnosis.cycles, kMostCycles)) lines.push_back(cycle_text(cycle));
  if (diagnosis.cycles.size() > kMostCycles)
    lines.push_back(fmt::format("and {}", counted(diagnosis.cycles.size() - kMostCycles, "more cycle")));
  return lines;
}

}  // namespace taushim::status
