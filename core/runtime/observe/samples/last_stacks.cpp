#include "core/runtime/observe/samples/last_stacks.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <tuple>

#include "core/runtime/observe/kernel/kernel_accounts.hpp"
#include "core/runtime/observe/kernel/system_calls.hpp"

namespace taushim {
namespace {

using format::Stack;

// A loop in Python changes its line, but stays in its function.
bool is_same_call(const format::Frame& one, const format::Frame& other) {
  return one.module == other.module && (one.kind == FrameKind::interpreted || one.offset == other.offset);
}

// A wait without a time-out, on a word that no other process can wake. pthread_join waits on a shared word,
// but that holds the id of the awaited thread.
bool needs_other_thread(const kernel::SystemCall& call, ThreadAccounts& threads) {
  const auto [word, operation, value, time_out] = call.arguments;
  const std::uint64_t command = operation & static_cast<std::uint32_t>(FUTEX_CMD_MASK);
  return call.number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
         time_out == 0 &&
         ((operation & FUTEX_PRIVATE_FLAG) != 0 || threads.all().contains(static_cast<pid_t>(value)));
}

void overwrite(Stack& record, Stack stack) {
  stack.header = record.header;
  record = stack;
}

void note(pid_t thread, Stack& known, const StackReader::Stack& stack, std::uint32_t flags, Ticks now) {
  flags |= (stack.is_in_mpi ? Stack::in_mpi : 0U) | (stack.is_idle ? Stack::in_openmp : 0U);
  // Threads spin for a while before they sleep, which is all one wait.
  const bool goes_on =
      known.since != 0 && (known.flags == flags || (known.flags & flags & Stack::in_openmp) != 0);
  Stack next{.kernel_id = static_cast<std::uint32_t>(thread),
             .flags = flags,
             .seen = now,
             .since = goes_on ? known.since : now};
  const auto before = std::span(known.entries).first(known.frames);
  for (const Code& code : std::span(stack.codes).first(std::min(stack.codes.size(), next.entries.size()))) {
    const auto same = std::find_if(before.rbegin(), before.rend(), [&](const Stack::Entry& entry) {
      return is_same_call(entry.frame, code.frame);
    });
    next.entries[next.frames++] = {code.frame, same != before.rend() ? same->since : now};
  }
  known = next;
}

}  // namespace

void LastStacks::note_sample(pid_t thread, const StackReader::Stack& stack, std::uint64_t time_ns) {
  const ClockPair now = recorder_.clock().read_both_clocks();
  const Ticks age = (now.monotonic_ns - std::min(time_ns, now.monotonic_ns)) / 1000 *
                    recorder_.clock().ticks_per_millisecond() / 1000;
  Sighting& sighting = sightings_[thread];
  sighting.was_sampled = true;
  sighting.knows_origin |= stack.is_whole;
  note(thread, sighting.stack, stack, stack.is_idle ? Stack::parked : 0U,
       now.ticks - std::min(now.ticks - 1, age));
}

void LastStacks::examine(pid_t thread, Sighting& sighting, ThreadAccounts& threads) {
  const std::optional<kernel::SystemCall> call = kernel::system_call_of(thread);
  const auto stack = call ? stacks_.of_sleeper(thread, *call, thread == threads.main_id()) : std::nullopt;
  if (!call || !stack) {
    // It runs, and without samples we cannot tell where.
    if (!call && (sighting.stack.flags & Stack::asleep) != 0) sighting.stack = {};
    return;
  }
  sighting.knows_origin |= stack->is_whole;
  if (stack->is_of_device && thread != threads.main_id())
    threads.all().at(thread).owner = ThreadAccount::Owner::other;
  const bool is_parked =
      !stack->is_in_mpi && !stack->is_in_device && (stack->is_idle || needs_other_thread(*call, threads));
  // A thread that has run meanwhile may be in a new wait, however like the last one.
  if (is_parked && !stack->is_idle) sighting.stack.since = 0;
  note(thread, sighting.stack, *stack, Stack::asleep | (is_parked ? Stack::parked : 0U),
       recorder_.clock().now());
  kernel::name_of_system_call(call->number)
      .copy(sighting.stack.system_call.data(), sighting.stack.system_call.size());
  sighting.has_run_since_seen = false;
}

void LastStacks::update(ThreadAccounts& threads, double now) {
  constexpr double kMainQuietSeconds = 0.25, kOtherQuietSeconds = 1;
  // Bounds the cost where a large pool of threads falls asleep.
  int examinations_left = 4;
  std::erase_if(sightings_, [&](const auto& entry) {
    const auto thread = threads.all().find(entry.first);
    return thread == threads.all().end() || thread->second.owner == ThreadAccount::Owner::other;
  });
  for (const auto& [id, thread] : threads.all()) {
    if (thread.owner == ThreadAccount::Owner::other) continue;
    Sighting& sighting = sightings_[id];
    if (std::exchange(sighting.was_sampled, false)) sighting.seen = now;
    if (thread.recent_cpu > 0) {
      std::tie(sighting.ran, sighting.has_run_since_seen) = std::pair(now, true);
      if ((sighting.stack.flags & Stack::asleep) != 0) sighting.stack.flags &= ~Stack::parked;
    }
    const bool is_due = id == threads.main_id()
                            ? now - sighting.seen >= kMainQuietSeconds
                            : now - std::max(sighting.ran, sighting.seen) >= kOtherQuietSeconds;
    // Kernels that run on the host have no unwind tables, so only its sleep shows that a thread is a
    // runtime's.
    const bool may_be_of_device =
        stacks_.has_seen_device() && !sighting.knows_origin && id != threads.main_id();
    if (!(is_due || may_be_of_device) || !sighting.has_run_since_seen || examinations_left-- <= 0) continue;
    examine(id, sighting, threads);
    sighting.seen = now;
  }
  publish(threads.main_id());
}

// Threads that call MPI get a record each. The others share one with those that do the same.
void LastStacks::publish(pid_t main_id) {
  constexpr std::size_t kMostRecords = 12;
  std::map<std::tuple<bool, pid_t, std::uint32_t, decltype(Stack::system_call)>, Stack> alike;
  for (const auto& [id, sighting] : sightings_) {
    const Stack& stack = sighting.stack;
    if (stack.since == 0) continue;
    const bool stands_alone = id == main_id || recorder_.threads().sampled_thread(id, false).has_value();
    Stack& shared =
        alike.try_emplace({id != main_id, stands_alone ? id : 0, stack.flags, stack.system_call}, stack)
            .first->second;
    ++shared.threads;
    shared.since = std::max(shared.since, stack.since);
  }
  std::size_t slot = 0;
  for (auto entry = alike.begin(); entry != alike.end() && slot < kMostRecords; ++entry)
    write(slot++, entry->second);
  for (; slot < records_.size(); ++slot) records_[slot]->threads = 0;
}

void LastStacks::write(std::size_t slot, const Stack& stack) {
  if (slot < records_.size()) return overwrite(*records_[slot], stack);
  if (Stack* const record = recorder_.block().add(stack)) records_.push_back(record);
}

void LastStacks::note_departure(pid_t thread, bool is_main, const Registers& registers) {
  const std::optional<Registers> interrupted = stacks_.interrupted_by_signal(registers);
  Stack stack{};
  note(thread, stack, stacks_.of_waiter(interrupted.value_or(registers), is_main),
       Stack::departing | (interrupted ? Stack::in_handler : 0U), recorder_.clock().now());
  stack.threads = 1;
  if (departure_ != nullptr) return overwrite(*departure_, stack);
  departure_ = recorder_.block().add(stack);
}

}  // namespace taushim
