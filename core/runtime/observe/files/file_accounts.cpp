#include "core/runtime/observe/files/file_accounts.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <utility>

#include "core/base/changes.hpp"
#include "core/base/guest.hpp"
#include "core/format/record_bytes.hpp"

namespace taushim {
namespace {

Ticks ticks_after(Ticks later, Ticks earlier) { return later - std::min(later, earlier); }

std::uint64_t unless_negative(std::int64_t count) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(count, 0));
}

}  // namespace

FileAccounts::FileAccounts(Recorder& recorder, const ThreadRecorder& main)
    : recorder_(recorder),
      main_thread_(main.id()),
      main_id_(kernel_thread_id()),
      python_thread_(recorder.callers().python_thread()) {}

FileAccounts::Totals FileAccounts::update(const Look& look) {
  // Read the kernel's totals first, so that a call that ends in between does not seem to have bypassed us.
  const std::optional<kernel::Io> io = kernel::io();
  const Ticks seen_before = descriptors_.of_files().main_ticks + in_progress_;
  descriptors_.update(look.is_last);
  const FileCalls::Counts& seen = descriptors_.of_files();
  follow_main_call(look, ticks_after(seen.main_ticks, seen_before));
  if (io) add_unseen(look, *io, ticks_after(seen.main_ticks + in_progress_, seen_before));
  give_to_callers(seen.main_ticks + in_progress_);
  last_look_ = look;
  return totals_ = {seen.main_ticks + in_progress_ + unseen_ticks_, seen.other_ticks,
                    seen.bytes_read + unless_negative(sure_unseen_.bytes_read),
                    seen.bytes_written + unless_negative(sure_unseen_.bytes_written), in_progress_ != 0};
}

void FileAccounts::add_unseen(const Look& look, const kernel::Io& io, Ticks seen_in_window) {
  const FileCalls::Counts& seen = descriptors_.of_everything();
  const Unseen now{static_cast<std::int64_t>(io.bytes_read - seen.bytes_read),
                   static_cast<std::int64_t>(io.bytes_written - seen.bytes_written),
                   static_cast<std::int64_t>(io.transfers - seen.transfers)};
  const Unseen before = std::exchange(last_unseen_, now).value_or(now);
  // What the process does until MPI is used again is no part of the run.
  if (look.is_last) last_unseen_.reset();
  if (!recorder_.is_recording()) return;

  const Unseen earlier = unseen_;
  for (const auto figure : {&Unseen::bytes_read, &Unseen::bytes_written, &Unseen::transfers}) {
    unseen_.*figure += now.*figure - before.*figure;
    // A thread may be preempted between the kernel's count and ours, so trust only what two polls both show.
    const std::int64_t sure = look.is_last ? unseen_.*figure : std::min(unseen_.*figure, earlier.*figure);
    sure_unseen_.*figure = look.is_last ? sure : std::max(sure_unseen_.*figure, sure);
  }

  // Unwrapped calls get the thread's system time, but no more than that many calls and bytes can take, since
  // the system time also includes page faults.
  if (!look.thread || !last_look_.thread) return;
  const auto news = [&](std::int64_t Unseen::*figure) {
    return unless_negative(unseen_.*figure - std::max<std::int64_t>(earlier.*figure, 0));
  };
  const Ticks most = descriptors_.most_ticks_for(news(&Unseen::transfers),
                                                 news(&Unseen::bytes_read) + news(&Unseen::bytes_written));
  const double system = look.thread->system_seconds - last_look_.thread->system_seconds;
  const double on_cpu = system + look.thread->user_seconds - last_look_.thread->user_seconds;
  // Like the timed calls, they include their share of the wait for a CPU.
  const double in_kernel =
      on_cpu <= 0 ? 0 : system * (1 + (look.cpu_wait_seconds - last_look_.cpu_wait_seconds) / on_cpu);
  const auto ticks_in = [&](double seconds) {
    return static_cast<Ticks>(1000 * std::max(seconds, 0.0) *
                              static_cast<double>(recorder_.clock().ticks_per_millisecond()));
  };
  const Ticks outside_mpi =
      ticks_after(look.now - last_look_.now, ticks_after(look.in_mpi, last_look_.in_mpi));
  unseen_ticks_ += std::min(most, ticks_after(std::min(ticks_in(in_kernel), outside_mpi), seen_in_window));
}

// Whether the thread has left a call that still seems open, as after a longjmp from a signal handler.
bool FileAccounts::has_left(const FileCalls::MainCall& call, const Look& look) const {
  if (look.is_in_mpi || !look.thread) return true;
  if (last_look_.thread) {
    // The kernel tells a thread's own time in steps of 10 ms.
    constexpr double kSlackSeconds = 0.025;
    const double before_call = static_cast<double>(ticks_after(call.since, last_look_.now)) / 1000 /
                               static_cast<double>(recorder_.clock().ticks_per_millisecond());
    if (look.thread->user_seconds - last_look_.thread->user_seconds > before_call + kSlackSeconds)
      return true;
  }
  const auto waiting = look.thread->is_asleep ? kernel::system_call_of(main_id_) : std::nullopt;
  if (!waiting || waiting->number < 0 || call.operation == FileCalls::Operation::looking_up) return false;
  return call.operation == FileCalls::Operation::opening
             ? waiting->number != SYS_openat
             : static_cast<int>(waiting->arguments[0]) != call.descriptor;
}

void FileAccounts::follow_main_call(const Look& look, Ticks seen_in_window) {
  const FileCalls::MainCall call = calls_.main_call();
  if (call.since != 0 && call.since != abandoned_ && has_left(call, look)) abandoned_ = call.since;
  const bool is_in_call = call.since != 0 && call.since != abandoned_;
  const bool keeps_busy = last_look_.now != 0 && 4 * seen_in_window >= look.now - last_look_.now;

  std::string path;
  if (call.operation == FileCalls::Operation::opening || call.operation == FileCalls::Operation::looking_up) {
    if (is_in_call) {
      const std::string typed =
          OwnMemory().copy(reinterpret_cast<std::uintptr_t>(call.path), sizeof(format::PathText));
      path = descriptors_.whole_path(call.descriptor, typed.substr(0, typed.find('\0')),
                                     calls_.folder_changes());
    }
    if (calls_.main_call().since != call.since || !FileCalls::is_file(path)) path.clear();
  } else if (const auto* file = is_in_call || keeps_busy ? descriptors_.file_of(call.descriptor) : nullptr) {
    path = file->first;
  }
  in_progress_ = is_in_call && !path.empty() ? std::max<Ticks>(ticks_after(look.now, call.since), 1) : 0;

  const format::PathText text = format::path_text(path);
  if (path.empty()) {
    busy_with_.since = 0;
  } else if (busy_with_.since == 0 || text != busy_with_.path) {
    busy_with_.since = is_in_call ? call.since : look.now;
  }
  busy_with_.path = text;
  busy_with_.operation = call.operation;
}

// Not a call on a pipe or a socket, in which the thread merely sleeps.
bool FileAccounts::is_on_file(const FileCalls::MainCall& call) {
  if (call.path != nullptr) return true;
  // A file that was opened since the last update is not known yet.
  return descriptors_.file_of(call.descriptor) != nullptr || !descriptors_.is_no_file(call.descriptor);
}

// Glances are independent of the calls, so a call's chance of being seen grows with its length.
bool FileAccounts::glance(double seconds, const OwnMemory& memory) {
  const FileCalls::MainCall call = calls_.main_call();
  if (call.since == 0 || call.since == abandoned_) return false;
  if (note_change(unloads_, recorder_.unloads().count())) paths_.forget_addresses();
  // The stack comes first, since the call may end at any moment.
  format::Path* const path = paths_.path_to_file_call(call.registers, memory, python_thread_,
                                                      [&] { return calls_.main_call().since == call.since; });
  if (!is_on_file(call)) return false;
  if (path != nullptr) seen_[path] += seconds;
  return true;
}

// Divides the file time since the last paths were seen among those that have been seen since.
void FileAccounts::give_to_callers(Ticks seen) {
  double sum = 0;
  for (const auto& [path, weight] : seen_) sum += weight;
  if (sum <= 0) return;
  const auto due = static_cast<double>(ticks_after(seen, std::exchange(with_callers_, seen)));
  for (const auto& [path, weight] : std::exchange(seen_, {})) {
    path->sampled.ticks += static_cast<Ticks>(due * weight / sum);
    ++path->sampled.calls;
  }
}

void FileAccounts::publish() {
  Annotations& annotations = recorder_.annotations();
  annotations.set_metric(metrics::kIoBytesRead, static_cast<double>(totals_.bytes_read));
  annotations.set_metric(metrics::kIoBytesWritten, static_cast<double>(totals_.bytes_written));
  annotations.set_metric(metrics::kNameCalls, static_cast<double>(calls_.name_calls()));
  if (note_change(published_opens_, calls_.opens())) {
    annotations.set_metric(metrics::kFileOpens, static_cast<double>(calls_.opens()));
    annotations.set_metric(metrics::kFilesOpened, calls_.paths_opened());
  }

  // Include the call in progress, since the rank may be killed inside it.
  FileNames::Named* const file = in_progress_ != 0 ? &names_.hold(busy_with_.path.data()) : nullptr;
  if (file != nullptr) file->second.ticks += in_progress_;
  unless_it_throws([&] {
    names_.publish(recorder_.block(), {totals_.main + totals_.others, totals_.bytes_read,
                                       totals_.bytes_written, calls_.opens()});
    return true;
  });
  if (file != nullptr) {
    file->second.ticks -= in_progress_;
    names_.release(*file);
  }

  if (busy_record_ == nullptr && busy_with_.since != 0)
    busy_record_ =
        static_cast<format::FileCall*>(recorder_.block().append(format::encode(format::FileCall{})));
  if (busy_record_ == nullptr) return;
  busy_record_->thread = main_thread_;
  busy_record_->operation = busy_with_.operation;
  busy_record_->path = busy_with_.path;
  busy_record_->since = busy_with_.since;
}

}  // namespace taushim
