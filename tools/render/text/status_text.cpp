#include "tools/render/text/status_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>
#include <tuple>

#include "core/base/text.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/wording.hpp"

namespace taushim::status {
namespace {

// If more lines than this differ only in their peers and tags, they are merged into one.
constexpr std::size_t kMostVariants = 8;
constexpr std::size_t kMostStepsShown = 12;

struct Sighting {
  const RankState* rank;
  /// Null if it has no thread to show.
  const ThreadState* thread;
};
using Sightings = std::vector<Sighting>;

std::string rank_list(const std::vector<int>& ranks) {
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", number_ranges(ranks));
}

std::string rank_list(const std::set<int>& ranks) {
  return rank_list(std::vector(ranks.begin(), ranks.end()));
}

std::string rounded(double seconds) {
  return fmt::format("{:.{}f}", std::max(seconds, 0.0), seconds < 9.95 ? 1 : 0);
}

template <class Seconds>
std::string span_of(const Sightings& all, Seconds seconds_of) {
  const auto [least, most] = std::minmax_element(
      all.begin(), all.end(),
      [&](const Sighting& a, const Sighting& b) { return seconds_of(a) < seconds_of(b); });
  const double low = seconds_of(*least), high = seconds_of(*most);
  // Ranks report at different instants, so a small spread means nothing.
  const double noise = std::max(1.0, most->rank->process.beat_ms / 1e3);
  return high - low <= noise ? rounded(high) + " s" : fmt::format("{}-{} s", rounded(low), rounded(high));
}

std::string call_text(const ThreadState& thread) {
  const Place& place = thread.place;
  if (place.line != 0)
    return fmt::format("{} at {}:{}", thread.function, Path(place.file).filename().native(), place.line);
  return thread.address ? fmt::format("{} at {}", thread.function, place.brief()) : thread.function;
}

std::string peers_text(const Sightings& all, std::size_t slot) {
  std::set<int> peers;
  std::set<std::int64_t> offsets;
  const Wait& first = all.front().thread->waits[slot];
  if (first.peer == Wait::kAny) return "any rank";
  for (const Sighting& each : all) {
    const Wait& wait = each.thread->waits[slot];
    peers.insert(wait.world_peer.value_or(wait.peer));
    // The peer's offset from the rank, the shorter way round a ring of all ranks.
    const std::int64_t size = wait.group.key == format::kWorldKey ? std::max(wait.group_size, 1) : INT32_MAX;
    offsets.insert((std::int64_t{wait.world_peer.value_or(0)} - each.rank->rank + size + size / 2) % size -
                   size / 2);
  }
  if (!first.world_peer) return "the communicator's " + rank_list(peers);
  return peers.size() > 1 && offsets.size() == 1 ? fmt::format("own rank{:+}", *offsets.begin())
                                                 : rank_list(peers);
}

std::string tags_text(const Sightings& all, std::size_t slot) {
  const int tag = all.front().thread->waits[slot].tag;
  if (std::any_of(all.begin(), all.end(),
                  [&](const Sighting& each) { return each.thread->waits[slot].tag != tag; }))
    return "various tags";
  return tag == Wait::kAny ? "any tag" : fmt::format("tag {}", tag);
}

std::string communicators_text(const Sightings& all, std::size_t slot) {
  std::set<std::uint64_t> keys;
  for (const Sighting& each : all) keys.insert(each.thread->waits[slot].group.key);
  if (keys.size() > 1) return counted(keys.size(), "communicator");
  return *keys.begin() == 0 ? "an unknown communicator" : communicator_name(*keys.begin());
}

std::string collective_text(const Sightings& all, std::size_t slot, const Collectives& collectives) {
  std::set<const Collective*> open;
  std::set<std::uint64_t> numbers;
  for (const Sighting& each : all) {
    open.insert(collective_of(each.thread->waits[slot], collectives));
    numbers.insert(each.thread->waits[slot].number);
  }
  const bool is_numbered = numbers.size() == 1 && *numbers.begin() != 0;
  std::string text =
      fmt::format("{} on {}", is_numbered ? fmt::format("collective {}", *numbers.begin()) : "a collective",
                  communicators_text(all, slot));
  if (open.contains(nullptr)) return text;
  std::set<int> missing;
  bool has_unknown = false, has_mismatch = false;
  for (const Collective* collective : open) {
    missing.insert(collective->missing.begin(), collective->missing.end());
    has_unknown |= collective->unknown != 0;
    has_mismatch |= collective->inside.size() > 1;
  }
  if (!missing.empty())
    return fmt::format("{}, which {} {} not entered", text, rank_list(missing),
                       missing.size() == 1 ? "has" : "have");
  return text + (has_unknown    ? ", of which some members are unknown"
                 : has_mismatch ? ""
                                : ", which all have entered");
}

std::string waits_text(const Sightings& all, const Collectives& collectives) {
  const ThreadState& thread = *all.front().thread;
  std::vector<std::pair<std::string, int>> parts;
  for (std::size_t slot = 0; slot < thread.waits.size(); ++slot) {
    const Wait& wait = thread.waits[slot];
    std::string text = "another kind of request";
    if (wait.what == Wait::What::collective) text = collective_text(all, slot, collectives);
    if (wait.is_message()) {
      text = fmt::format("{} {}, {}, on {}", wait.what == Wait::What::send ? "send to" : "receive from",
                         peers_text(all, slot), tags_text(all, slot), communicators_text(all, slot));
    }
    if (parts.empty() || parts.back().first != text) parts.emplace_back(std::move(text), 0);
    ++parts.back().second;
  }
  std::string text;
  for (const auto& [part, times] : parts) {
    text +=
        (parts.size() > 1 ? "\n    " : "; ") + part + (times > 1 ? fmt::format(" ({} times)", times) : "");
  }
  if (thread.unlisted_waits != 0)
    text += fmt::format("\n    and {}", counted(thread.unlisted_waits, "more request"));
  return text;
}

std::string activity_text(const Sightings& all, const Collectives& collectives) {
  const ThreadState& thread = *all.front().thread;
  const std::string time = span_of(all, [](const Sighting& each) {
    // Measurement has ended by then, so the file does not tell how long the call lasts.
    const bool goes_on =
        each.thread->activity == Activity::finalizing && each.rank->presence == Presence::running;
    return each.thread->seconds + (goes_on ? std::max(each.rank->silence, 0.0) : 0);
  });
  const std::string timer = thread.timer.empty() ? "" : fmt::format(" in \"{}\"", printable(thread.timer));
  const std::string call = printable(call_text(thread));
  if (thread.file_call) {
    const auto has_other_file = [&](const Sighting& each) {
      return each.thread->file_call->path != thread.file_call->path;
    };
    return fmt::format("{} {}{}{} for {}{}", verb_of(thread.file_call->operation),
                       printable(name_of_file(thread.file_call->path)),
                       std::ranges::any_of(all, has_other_file) ? " and other files" : "", timer,
                       span_of(all, [](const Sighting& each) { return each.thread->file_seconds; }),
                       call.empty() ? "" : ", after " + call);
  }
  if (thread.activity == Activity::computing)
    return fmt::format("computing{} for {}{}", timer, time, call.empty() ? "" : ", after " + call);
  return fmt::format("{}{}{} for {}{}", thread.activity == Activity::polling ? "polling with " : "", call,
                     timer, time, waits_text(all, collectives));
}

bool shows_thread_numbers(const RankState& rank) {
  return rank.threads.size() > 1 || (!rank.threads.empty() && rank.threads.front().thread != 0);
}

std::string line_of(const Sightings& all, const Collectives& collectives) {
  const auto [rank, thread] = all.front();
  std::set<int> ranks;
  for (const Sighting& each : all) ranks.insert(each.rank->rank);
  std::string line = rank_list(ranks);
  if (thread != nullptr && shows_thread_numbers(*rank)) line += fmt::format(", thread {}", thread->thread);
  std::vector<std::string> parts;
  if (rank->presence == Presence::finished) parts.emplace_back("finished");
  if (rank->presence == Presence::unknown) parts.emplace_back("no data");
  if (rank->presence == Presence::gone) parts.emplace_back("gone");
  if (rank->presence == Presence::stopped) parts.emplace_back("stopped");
  if (rank->presence == Presence::silent)
    parts.push_back("silent for " + span_of(all, [](const Sighting& each) { return each.rank->silence; }));
  if (const std::string trouble = trouble_text(*rank); !trouble.empty()) parts.push_back(printable(trouble));
  if (thread != nullptr)
    parts.push_back((parts.empty() ? "" : "last seen: ") + activity_text(all, collectives));
  if (parts.empty()) parts.emplace_back("computing");
  return fmt::format("{}: {}", line, fmt::join(parts, "; "));
}

// Threads can share a line of the status only if they agree in all of this.
auto outline_of(const Sighting& each) {
  const ThreadState none;
  const ThreadState& thread = each.thread != nullptr ? *each.thread : none;
  std::vector<std::tuple<Wait::What, bool, bool>> kinds;
  kinds.reserve(thread.waits.size());
  for (const Wait& wait : thread.waits)
    kinds.emplace_back(wait.what, wait.peer == Wait::kAny, wait.world_peer.has_value());
  return std::tuple(each.rank->presence, trouble_text(*each.rank), each.thread != nullptr,
                    shows_thread_numbers(*each.rank), thread.thread, thread.activity, thread.function,
                    thread.place, thread.timer, thread.unlisted_waits, std::move(kinds),
                    thread.file_call ? verb_of(thread.file_call->operation) : "");
}

std::vector<Sightings> folded(const Sightings& all) {
  std::map<decltype(outline_of(all.front())), Sightings> alike;
  for (const Sighting& each : all) alike[outline_of(each)].push_back(each);
  std::vector<Sightings> lines;
  for (auto& [outline, similar] : alike) {
    std::map<std::vector<Wait>, Sightings> same;
    for (const Sighting& each : similar) {
      std::vector<Wait> waits = each.thread != nullptr ? each.thread->waits : std::vector<Wait>();
      for (Wait& wait : waits) wait.peer = wait.world_peer.value_or(wait.peer);
      same[std::move(waits)].push_back(each);
    }
    if (same.size() > kMostVariants) {
      lines.push_back(std::move(similar));
    } else {
      for (auto& [waits, line] : same) lines.push_back(std::move(line));
    }
  }
  const auto position = [](const Sightings& line) {
    return std::pair(line.front().rank->rank,
                     line.front().thread != nullptr ? line.front().thread->thread : 0);
  };
  std::sort(lines.begin(), lines.end(), [&](auto& a, auto& b) { return position(a) < position(b); });
  return lines;
}

std::string path_text(std::span<const int> path) {
  const auto shown = first_of(path, kMostStepsShown);
  return fmt::format("{} -> {}{}", fmt::join(shown, " -> "), shown.size() < path.size() ? "... -> " : "",
                     path.front());
}

std::string cycle_text(const JobState& job, const Cycle& cycle) {
  const std::string what =
      cycle.ranks.size() == 1
          ? fmt::format("{} has waited for itself for {} s", rank_list(cycle.ranks), rounded(cycle.seconds))
          : fmt::format("{} have waited for each other for {} s ({})", rank_list(cycle.ranks),
                        rounded(cycle.seconds), path_text(cycle.path));
  if (cycle.doubt) return fmt::format("undecided: {}, but {}", what, doubt_text(*cycle.doubt));
  std::vector<int> with_mail;
  std::copy_if(cycle.ranks.begin(), cycle.ranks.end(), std::back_inserter(with_mail),
               [&](int rank) { return job.ranks[static_cast<std::size_t>(rank)].undelivered_messages != 0; });
  if (with_mail.empty()) return "deadlock: " + what;
  return fmt::format("deadlock: {}; messages sent to {} were never received: check tags and sources", what,
                     rank_list(with_mail));
}

}  // namespace

std::string_view verb_of(format::FileOperation operation) {
  constexpr std::array<std::string_view, 6> kVerbs = {"opening", "reading", "writing",
                                                      "syncing", "closing", "looking up"};
  return kVerbs.at(static_cast<std::size_t>(operation));
}

std::string communicator_name(std::uint64_t key) {
  if (key == 0) return {};
  if (key == format::kWorldKey) return "MPI_COMM_WORLD";
  return fmt::format("communicator {:08x}", static_cast<std::uint32_t>(key ^ key >> 32));
}

std::string trouble_text(const RankState& rank) {
  return rank.lacks_later_records ? "its file lacks later records" : rank.read_error;
}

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
    case Doubt::Kind::collective_running: break;
  }
  return "the collective may still be exchanging messages";
}

std::string_view job_phase(const JobState& job) {
  if (job.is_live()) return "running";
  const bool has_lost = std::any_of(job.ranks.begin(), job.ranks.end(),
                                    [](const RankState& rank) { return rank.presence == Presence::gone; });
  return has_lost ? "ended early" : "finished";
}

std::vector<std::string> state_lines(const std::vector<RankState>& ranks, const Collectives& collectives,
                                     bool fold) {
  Sightings all;
  for (const RankState& rank : ranks) {
    if (rank.threads.empty() || rank.presence == Presence::finished) {
      all.push_back({&rank, nullptr});
    } else {
      for (const ThreadState& thread : rank.threads) all.push_back({&rank, &thread});
    }
  }
  std::vector<std::string> lines;
  const auto add = [&](const Sightings& together) {
    const std::string text = line_of(together, collectives);
    for (const std::string_view line : split(text, '\n')) lines.emplace_back(line);
  };
  if (fold) {
    for (const Sightings& together : folded(all)) add(together);
  } else {
    for (const Sighting& each : all) add({each});
  }
  return lines;
}

std::vector<std::string> finding_lines(const JobState& job, const Diagnosis& diagnosis) {
  std::vector<std::string> lines;
  if (!diagnosis.waited_for.empty()) {
    std::string line = "waited for: " + rank_list(diagnosis.waited_for);
    const RankState& first = job.ranks[static_cast<std::size_t>(diagnosis.waited_for.front())];
    if (diagnosis.waited_for.size() == 1 && !first.host.empty())
      line += fmt::format(" (process {} on {})", first.process.pid, printable(first.host));
    lines.push_back(std::move(line));
  }
  for (const auto& [id, collective] : diagnosis.collectives) {
    if (collective.inside.size() < 2) continue;
    std::vector<std::string> calls;
    calls.reserve(collective.inside.size());
    for (const auto& [function, ranks] : collective.inside)
      calls.push_back(printable(function) + " on " + rank_list(ranks));
    lines.push_back(fmt::format("mismatch: collective {} on {} is {}", id.second, communicator_name(id.first),
                                fmt::join(calls, " but ")));
  }
  for (const Cycle& cycle : first_of(diagnosis.cycles, kMostVariants))
    lines.push_back(cycle_text(job, cycle));
  if (diagnosis.cycles.size() > kMostVariants)
    lines.push_back(fmt::format("and {}", counted(diagnosis.cycles.size() - kMostVariants, "more cycle")));
  return lines;
}

}  // namespace taushim::status
