#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "core/base/text.hpp"
#include "core/format/tau/names.hpp"
#include "core/runtime/api/api.hpp"
#include "core/runtime/api/this_thread.hpp"

namespace taushim {

using TimersByName = std::unordered_map<std::string_view, Timer*>;

struct ThreadTimers {
  /// This thread's cache of the process's tables, so that a name needs no lock after its first use.
  TimersByName timers;
  TimersByName events;
  /// Starts that were not recorded, counted so that their stops are not reported as mismatched.
  std::unordered_map<const Timer*, std::uint64_t> unrecorded;
  std::unordered_map<std::string, std::uint64_t> ended_phases;
};

namespace api {
namespace {

// The stack position given to timers, so that they outlive the function that started them.
constexpr std::uintptr_t kOutermostFrame = UINTPTR_MAX;

// One word, or several between bars, as TAU's event tables need it.
std::string group_name(const char* typed) {
  std::vector<std::string> words;
  for (const std::string_view word : split(typed != nullptr ? typed : "", '|')) {
    if (!trim(word).empty()) words.push_back(replace_all(tau::safe_name(trim(word)), " ", "_"));
  }
  return words.empty() ? "TAU_DEFAULT" : fmt::format("{}", fmt::join(words, "|"));
}

// The process's timers, or its events. A handle is the address of one.
class Names {
 public:
  /// A name keeps the type and group of its first use. The timer is null if the table is full.
  TimersByName::value_type find_or_add(std::string_view name, const char* type, const char* group) {
    constexpr std::size_t kMostBytes = 32 << 20;
    const std::lock_guard lock(mutex_);
    if (const auto known = by_name_.find(name); known != by_name_.end()) return *known;
    if (bytes_ + name.size() > kMostBytes) return {{}, nullptr};
    const std::string_view suffix = trim(type != nullptr ? type : "");
    Entry& entry = entries_.emplace_back(
        Entry{fmt::format("{}{}{}", name, suffix.empty() ? "" : " ", suffix), group_name(group), {}});
    // The first id is reserved for the timer of the periodic views.
    entry.timer = {format::kFirstApplicationTimer + static_cast<std::uint32_t>(entries_.size()), entry.name,
                   entry.group};
    bytes_ += sizeof entry + entry.name.size();
    return *by_name_.emplace(entry.timer.name.substr(0, name.size()), &entry.timer).first;
  }

  std::string full_name_of(std::string_view name) {
    const std::lock_guard lock(mutex_);
    const auto known = by_name_.find(name);
    return std::string(known != by_name_.end() ? known->second->name : name);
  }

 private:
  struct Entry {
    std::string name;
    std::string group;
    Timer timer;
  };
  std::mutex mutex_;
  std::deque<Entry> entries_;
  TimersByName by_name_;
  std::size_t bytes_ = 0;
};

template <TimersByName ThreadTimers::*Kind>
Names& names_of() {
  static auto* const names = new Names;
  return *names;
}

// Runs `step` on this thread's state, unless measurement has ended. Lack of memory counts as a drop.
template <class Step>
void with_this_thread(Step step) noexcept {
  Recorder& recorder = measurement().recorder();
  ThreadRecorder* const thread = recorder.is_stopped() ? nullptr : recorder_of_this_thread(recorder);
  if (thread == nullptr) return;
  const ErrnoScope keep_errno;
  try {
    if (!thread->timers) thread->timers = std::make_shared<ThreadTimers>();
    step(*thread, *thread->timers);
  } catch (const std::exception&) {
    recorder.annotations().count_drop();
  }
}

template <TimersByName ThreadTimers::*Kind>
Timer* handle_of(const char* typed, const char* type, const char* group) {
  Timer* found = nullptr;
  with_this_thread([&](ThreadRecorder&, ThreadTimers& own) {
    const std::string_view name = typed != nullptr && *typed != '\0' ? typed : "unnamed";
    auto known = (own.*Kind).find(name);
    if (known == (own.*Kind).end()) {
      const auto entry = names_of<Kind>().find_or_add(name, type, group);
      if (entry.second == nullptr) throw std::bad_alloc();
      known = (own.*Kind).insert(entry).first;
    }
    found = known->second;
  });
  return found;
}

[[gnu::noinline]] void start_slowly(const Timer* timer, const void* caller, const void* stack) noexcept {
  if (timer == nullptr) return;
  with_this_thread([&](ThreadRecorder& thread, ThreadTimers& own) {
    thread.close_abandoned_calls(reinterpret_cast<std::uintptr_t>(stack));
    Site& site = thread.site(*timer, caller);
    if (!site.is_timed()) ++own.unrecorded[timer];
    thread.enter(site, kOutermostFrame);
  });
}

[[gnu::noinline]] void stop_slowly(const Timer* timer, const void* stack) noexcept {
  constexpr std::string_view kTopic = "mismatched timers";
  if (timer == nullptr) return;
  with_this_thread([&](ThreadRecorder& thread, ThreadTimers& own) {
    if (const auto starts = own.unrecorded.find(timer); starts != own.unrecorded.end()) {
      if (--starts->second == 0) own.unrecorded.erase(starts);
      return;
    }
    thread.close_abandoned_calls(reinterpret_cast<std::uintptr_t>(stack));
    const Site* running = thread.open_site();
    while (running != nullptr && !running->timer.is_mpi() && running->timer.id != timer->id)
      running = running->parent;
    if (running == nullptr || running->timer.is_mpi())
      return measurement().complain(
          kTopic, fmt::format("\"{}\" is not running here, so its stop is ignored", timer->name));
    if (running != thread.open_site()) {
      measurement().complain(kTopic, fmt::format(R"("{}" is stopped while "{}" runs inside it, so both end)",
                                                 timer->name, thread.open_site()->timer.name));
    }
    while (thread.open_site() != running->parent)
      thread.leave(*thread.open_site(), thread.open_site()->record->entered);
  });
}

}  // namespace

void* timer(const char* name, const char* type, const char* group) noexcept {
  return handle_of<&ThreadTimers::timers>(name, type, group);
}

void* event(const char* name) noexcept { return handle_of<&ThreadTimers::events>(name, "", ""); }

std::string full_name_of(std::string_view timer) {
  return names_of<&ThreadTimers::timers>().full_name_of(timer);
}

void start(const void* timer, const void* caller) noexcept {
  ThreadRecorder* const thread = this_thread_recorder();
  // A null handle matches an empty slot, so it gives a null site.
  Site* const site = thread != nullptr ? thread->known_site(0, timer) : nullptr;
  if (site == nullptr || !site->is_timed()) [[unlikely]] {
    return start_slowly(static_cast<const Timer*>(timer), caller, __builtin_dwarf_cfa());
  }
  thread->enter(*site, kOutermostFrame);
}

void stop(const void* timer) noexcept {
  const auto* const stopped = static_cast<const Timer*>(timer);
  ThreadRecorder* const thread = this_thread_recorder();
  Site* const open = thread != nullptr ? thread->open_site() : nullptr;
  if (open == nullptr || stopped == nullptr || open->timer.id != stopped->id) [[unlikely]] {
    return stop_slowly(stopped, __builtin_dwarf_cfa());
  }
  thread->leave(*open, open->record->entered);
}

void stop_innermost() noexcept {
  with_this_thread([](ThreadRecorder& thread, ThreadTimers& own) {
    // The order of starts is not kept, but timers started while paused lie inside the recorded ones.
    if (!own.unrecorded.empty()) return stop_slowly(own.unrecorded.begin()->first, nullptr);
    if (Site* const open = thread.open_site(); open != nullptr && !open->timer.is_mpi())
      thread.leave(*open, open->record->entered);
  });
}

void* phase(const char* name, bool ends) noexcept {
  void* handle = nullptr;
  with_this_thread([&](ThreadRecorder&, ThreadTimers& own) {
    const std::string prefix = name != nullptr ? name : "";
    std::uint64_t& ended = own.ended_phases[prefix];
    handle = timer(fmt::format("{}[{}]", prefix, ends ? ended++ : ended).c_str(), "", "TAU_USER");
  });
  return handle;
}

void add_value(const void* event, double value, bool has_context) noexcept {
  // For larger values the sum of squares would overflow, and might trap.
  constexpr double kLargest = 1e140;
  if (event == nullptr) return;
  const auto& named = *static_cast<const Timer*>(event);
  with_this_thread([&](ThreadRecorder& thread, ThreadTimers&) {
    if (std::islessequal(std::fabs(value), kLargest)) return thread.add_event(named, value, has_context);
    measurement().recorder().annotations().count_drop();
    measurement().complain("an event's value is left out",
                           fmt::format("\"{}\" got one that is no number, or is past 1e140", named.name));
  });
}

}  // namespace api
}  // namespace taushim
