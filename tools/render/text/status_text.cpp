#include "tools/render/text/status_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>
#include <tuple>

#include "core/base/text.hpp"
#include "core/summary/own_code.hpp"
#include "tools/render/findings/sleep_words.hpp"
#include "tools/render/wording.hpp"

namespace taushim::status {
namespace {

// If more lines than this differ only in their peers and tags, they are merged into one.
constexpr std::size_t kMostVariants = 8;
constexpr double kLongPollingSeconds = 60;

struct Sighting {
  const RankState* rank;
  /// Null if it has no thread to show.
  const ThreadState* thread;

  /// Null if it is unknown.
  [[nodiscard]] const StackState* stack() const {
    return thread != nullptr && thread->stack ? &*thread->stack : nullptr;
  }
};
using Sightings = std::vector<Sighting>;

std::string list_of(const std::set<int>& ranks) { return rank_list(std::vector(ranks.begin(), ranks.end())); }

template <class Seconds>
std::string span_of(const Sightings& all, Seconds seconds_of) {
  const auto [least, most] = std::minmax_element(
      all.begin(), all.end(),
      [&](const Sighting& a, const Sighting& b) { return seconds_of(a) < seconds_of(b); });
  const double low = seconds_of(*least), high = seconds_of(*most);
  // Ranks report at different instants, so a small spread means nothing.
  const double noise = std::max(1.0, most->rank->process.beat_ms / 1e3);
  return high - low <= noise ? rounded_seconds(high) + " s"
                             : fmt::format("{}-{} s", rounded_seconds(low), rounded_seconds(high));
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
  if (!first.world_peer) return "the communicator's " + list_of(peers);
  return peers.size() > 1 && offsets.size() == 1 ? fmt::format("own rank{:+}", *offsets.begin())
                                                 : list_of(peers);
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
    has_mismatch |= collective->mismatch() != Mismatch::none;
  }
  if (!missing.empty())
    return fmt::format("{}, which {} {} not entered", text, list_of(missing),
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

// The outer steps that all of the threads have. Where they part within one function, that has no line.
CallPath common_path(const Sightings& all) {
  std::optional<CallPath> common;
  std::set<const CallPath*> seen;
  for (const Sighting& each : all) {
    if (each.stack() == nullptr || !seen.insert(each.stack()->steady.get()).second) continue;
    const CallPath& path = *each.stack()->steady;
    if (!common) common = path;
    auto [ours, theirs] = std::ranges::mismatch(*common, path);
    if (ours != common->end() && theirs != path.end() && ours->place.function() == theirs->place.function()) {
      const std::string name = ours->place.function();
      ours->place = {name, ours->place.file};
      ++ours;
    }
    common->erase(ours, common->end());
  }
  return common.value_or(CallPath());
}

// Empty if all that is known is an address in a runtime such as OpenMP's.
std::string place_text(const CallPath& path) {
  if (path.empty()) return {};
  const PathStep& step = path[step_to_name(path)];
  return is_named(step) || !is_in_runtime(step)
             ? "; in " + printable(step.place.line == 0 && step.place.address.empty() ? step.place.caller
                                                                                      : step.place.brief())
             : "";
}

// Inside MPI the line has the place already.
std::string stack_text(const CallPath& path, bool is_in_mpi) {
  if (path.empty()) return {};
  const std::string whole = brief_path(path, 0, 0);
  return (is_in_mpi ? "" : place_text(path)) +
         (whole.find(" > ") != std::string::npos ? fmt::format("\n{}{}", kStackLabel, printable(whole)) : "");
}

// Pools of threads that sleep until there is work, as a BLAS has, are left out.
std::string other_threads_text(const RankState& rank) {
  std::string text;
  for (const StackState& stack : rank.other_threads) {
    if (stack.is(format::Stack::asleep) && !stack.is(format::Stack::in_openmp)) continue;
    const std::string wait = wait_text(stack);
    text += fmt::format("\n    {}: {}{}", counted(stack.threads, "other thread"),
                        wait.empty() ? "computing" : wait, place_text(*stack.steady));
  }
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
  if (thread.activity == Activity::computing) {
    const std::string wait = thread.stack ? wait_text(*thread.stack) : "";
    const auto waited = [](const Sighting& each) {
      return std::min(each.stack()->seconds, each.thread->seconds);
    };
    return fmt::format("{}{} for {}{}", wait.empty() ? "computing" : wait, timer,
                       wait.empty() ? time : span_of(all, waited), call.empty() ? "" : ", after " + call);
  }
  const bool polls = thread.activity == Activity::polling;
  return fmt::format("{}{}{} for {}{}{}", polls ? "polling with " : "", call, timer, time,
                     polls && thread.seconds >= kLongPollingSeconds ? " without finding anything" : "",
                     waits_text(all, collectives));
}

bool shows_thread_numbers(const RankState& rank) {
  return rank.threads.size() > 1 || (!rank.threads.empty() && rank.threads.front().thread != 0);
}

std::string line_of(const Sightings& all, const Collectives& collectives) {
  const auto [rank, thread] = all.front();
  std::set<int> ranks;
  for (const Sighting& each : all) ranks.insert(each.rank->rank);
  std::string line = list_of(ranks);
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
  return fmt::format(
      "{}: {}{}{}", line, fmt::join(parts, "; "),
      thread != nullptr ? stack_text(common_path(all), thread->activity != Activity::computing) : "",
      thread == rank->threads.data() && ranks.size() == 1 ? other_threads_text(*rank) : "");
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
                    thread.file_call ? verb_of(thread.file_call->operation) : "",
                    thread.stack && thread.activity == Activity::computing ? wait_text(*thread.stack) : "");
}

// Divides threads by the functions on their stacks. If that would make too many lines, it goes only as deep
// as it can, as in a tree of stacks whose twigs are folded.
std::vector<Sightings> divided_by_stack(const Sightings& all) {
  std::map<const CallPath*, Sightings> by_path;
  for (const Sighting& each : all)
    by_path[each.stack() != nullptr ? each.stack()->steady.get() : nullptr].push_back(each);
  std::vector<Sightings> lines = {all};
  for (std::size_t depth = 1, deepest = 1; depth <= deepest; ++depth) {
    std::map<std::vector<std::string>, Sightings> by_functions;
    for (const auto& [path, some] : by_path) {
      std::vector<std::string> functions;
      for (std::size_t step = 0; path != nullptr && step < std::min(depth, path->size()); ++step)
        functions.push_back((*path)[step].place.function());
      deepest = std::max(deepest, path != nullptr ? path->size() : 0);
      Sightings& line = by_functions[std::move(functions)];
      line.insert(line.end(), some.begin(), some.end());
    }
    // Inside MPI, a thread whose stack has not been sampled yet is no different from the others.
    const bool is_in_mpi =
        all.front().thread != nullptr && all.front().thread->activity != Activity::computing;
    if (is_in_mpi && by_functions.size() > 1 && by_functions.begin()->first.empty()) {
      Sightings& next = std::next(by_functions.begin())->second;
      if (by_functions.size() == 2) next = all, by_functions.erase(by_functions.begin());
    }
    if (by_functions.size() > kMostVariants) break;
    lines.clear();
    for (auto& [functions, line] : by_functions) {
      std::ranges::stable_sort(line, {}, [](const Sighting& each) { return each.rank->rank; });
      lines.push_back(std::move(line));
    }
  }
  return lines;
}

std::vector<Sightings> folded(const Sightings& all) {
  std::map<decltype(outline_of(all.front())), Sightings> alike;
  for (const Sighting& each : all) alike[outline_of(each)].push_back(each);
  std::vector<Sightings> lines;
  for (auto& [outline, similar] : alike) {
    std::map<std::vector<Wait>, Sightings> same;
    for (const Sighting& each : similar) {
      std::vector<Wait> waits = each.thread != nullptr ? each.thread->waits : std::vector<Wait>();
      for (Wait& wait : waits)
        std::tie(wait.peer, wait.arguments) = std::pair(wait.world_peer.value_or(wait.peer), Arguments());
      same[std::move(waits)].push_back(each);
    }
    if (same.size() > kMostVariants) same = {{{}, similar}};
    for (const auto& [waits, some] : same)
      std::ranges::move(divided_by_stack(some), std::back_inserter(lines));
  }
  const auto position = [](const Sightings& line) {
    return std::pair(line.front().rank->rank,
                     line.front().thread != nullptr ? line.front().thread->thread : 0);
  };
  std::sort(lines.begin(), lines.end(), [&](auto& a, auto& b) { return position(a) < position(b); });
  return lines;
}

}  // namespace

std::string rank_list(const std::vector<int>& ranks) {
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", number_ranges(ranks));
}

std::string rounded_seconds(double seconds) {
  return fmt::format("{:.{}f}", std::max(seconds, 0.0), seconds < 9.95 ? 1 : 0);
}

std::string call_text(const CallState& call) {
  const Place& place = call.place;
  if (place.line != 0) return fmt::format("{} at {}", call.function, place.where());
  // mpi4py calls it once the script has ended, so the place means nothing to the user.
  if (call.function == "MPI_Finalize" &&
      (place.address.starts_with("python") || place.address.starts_with("libpython") ||
       place.address.starts_with("MPI.")))
    return "MPI_Finalize at Python's exit";
  return call.address ? fmt::format("{} at {}", call.function, place.brief()) : call.function;
}

std::string wait_text(const StackState& stack) {
  if (stack.is(format::Stack::in_openmp)) return "waiting in OpenMP for other threads";
  if (!stack.is(format::Stack::asleep)) return {};
  const std::string_view reason = sleep_words(stack.system_call).reason;
  return reason.empty() ? "asleep in " + printable(stack.system_call) : fmt::format("asleep{}", reason);
}

std::string_view verb_of(format::FileOperation operation) {
  constexpr std::array<std::string_view, 6> kVerbs = {"opening", "reading", "writing",
                                                      "syncing", "closing", "looking up"};
  return kVerbs.at(static_cast<std::size_t>(operation));
}

std::string communicator_name(std::uint64_t key) {
  if (key == 0) return {};
  if (key == format::kWorldKey) return "MPI_COMM_WORLD";
  const std::uint64_t type = key >> format::SharedObject::kTypeShift;
  return fmt::format("{} {:08x}",
                     type == format::SharedObject::kWindow ? "window"
                     : type == format::SharedObject::kFile ? "file"
                                                           : "communicator",
                     static_cast<std::uint32_t>(key ^ key >> 32));
}

std::string trouble_text(const RankState& rank) {
  return rank.lacks_later_records ? "its file lacks later records" : rank.read_error;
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

}  // namespace taushim::status
