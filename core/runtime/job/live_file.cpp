#include "core/runtime/job/live_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "core/base/file_requests.hpp"
#include "core/base/output.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/format/process.hpp"
#include "core/runtime/observe/hang_watch.hpp"
#include "core/runtime/record/block/live_copy.hpp"

namespace taushim {
namespace {

// How often a mapped file's heartbeat is updated. Everything else in such a file is always current.
constexpr std::chrono::milliseconds kMappedBeat(1000);

std::uint32_t count_threads_but_ours() {
  const std::uint32_t all = status::count_threads();
  return all - std::min(all, OwnThread::count());
}

}  // namespace

LiveFile::LiveFile(Recorder& recorder, Path run, const Settings& settings, std::uint32_t application_threads,
                   const std::optional<NodeGroup>& group)
    : recorder_(recorder),
      run_(std::move(run)),
      world_size_(recorder.block().header().world_size),
      launch_(group && !group->launch_file.empty() ? group->launch_file
                                                   : try_read_file(layout::launch_file(run_))) {
  format::Process process = status::this_process();
  process.application_threads = application_threads;
  process.beat_ms = static_cast<std::uint32_t>(pace_.least().count());
  process_ = static_cast<format::Process*>(recorder.block().append(format::encode(process)));
  const std::uint32_t threads = count_threads_but_ours();
  if (application_threads != 0 && threads >= application_threads)
    other_threads_ = threads - application_threads;

  const std::optional<NodeSlot> shared = group ? group->slot : std::nullopt;
  if (shared && !shared->index.is_mapped()) {
    snapshots_.emplace(*shared);
    path_ = shared->path;
  }
  const bool should_map = shared ? shared->index.is_mapped() : should_map_in(run_, settings.live);
  // Under a limit on file sizes, a later slot may be out of reach while a file of one slot is not.
  if (!should_map || !((shared && map(*shared)) || map_own_file())) write_snapshot();
  if (settings.verbose) {
    say(fmt::format("rank {} records to {} ({})", recorder.block().header().rank, path_.native(),
                    snapshots_ ? "snapshots" : "mapped"));
  }
  start_helper(settings);
}

// If mapping fails, a snapshot may still fit, since it needs less disk space.
bool LiveFile::map(const NodeSlot& slot) {
  path_ = slot.path;
  return unless_it_throws([&] { return recorder_.block().map_to(slot), true; }).has_value();
}

bool LiveFile::map_own_file() {
  const std::optional<NodeSlot> slot = unless_it_throws([&] { return make_own_file(true); });
  is_own_file_ = slot.has_value();
  return slot && map(*slot);
}

void LiveFile::start_helper(const Settings& settings) {
  if (process_ != nullptr) {
    process_->beat_ms = static_cast<std::uint32_t>(beat().count());
    process_->is_mapped = snapshots_ ? 0 : 1;
  }
  // Ranks take turns, so that a file server sees an even load.
  const double turn = (recorder_.block().header().rank + 1.0) / world_size_;
  std::vector<HelperThread::Chore> chores;
  chores.push_back({beat() * turn, [this]() -> HelperThread::Seconds {
                      bring_up_to_date();
                      const std::lock_guard lock(mutex_);
                      return beat();
                    }});
  try {
    helper_ = std::make_unique<HelperThread>(std::move(chores));
  } catch (const std::system_error&) {
    if (snapshots_) throw;
    if (process_ != nullptr) process_->beat_ms = 0;
  }
  if (settings.hang_after.count() == 0) return;
  try {
    status::HangWatch watch(recorder_, run_, settings.hang_after, settings.symbol_timeout);
    chores = {{settings.hang_after, [watch = std::move(watch)]() mutable { return watch.look(); }}};
    hang_watch_ =
        std::make_unique<HelperThread>(std::move(chores), "taushim-hangs", OwnThread::Descriptors::shared);
  } catch (const std::system_error&) {
    recorder_.annotations().add_note("no thread could be started to watch for a hang");
  }
}

std::chrono::milliseconds LiveFile::beat() const { return snapshots_ ? pace_.interval() : kMappedBeat; }

void LiveFile::bring_up_to_date() noexcept {
  const std::lock_guard lock(mutex_);
  if (is_handed_over_) return;
  try {
    recorder_.clock().try_stamp();
    note_process();
    recorder_.block().count_unsaved_calls();
    // If a mapped file was removed or cannot grow, we switch to snapshots as soon as one can be written.
    if (snapshots_ || recorder_.block().has_outgrown_file() || is_absent(path_)) write_snapshot();
  } catch (const std::exception&) {
    // The file records how many calls it lacks. If the fault persists, the final write reports it.
  }
}

void LiveFile::bring_up_to_date_for_exit() noexcept {
  // If there is no helper thread, the file is mapped, and only its heartbeat is out of date.
  helper_ ? helper_->hurry(kExitPatience) : recorder_.clock().try_stamp();
}

Path LiveFile::hand_over() noexcept {
  bring_up_to_date();
  const std::lock_guard lock(mutex_);
  is_handed_over_ = true;
  return is_own_file_ ? std::move(path_) : Path();
}

void LiveFile::note_process() {
  if (pace_.is_slowed_by_cost())
    recorder_.annotations().add_note(
        "live data was saved less often, to keep its cost under 1% of the run and to spare the file server");
  if (process_ == nullptr) return;
  if (process_->beat_ms != 0)
    std::atomic_ref(process_->beat_ms).store(static_cast<std::uint32_t>(beat().count()));
  const std::uint32_t threads = count_threads_but_ours();
  const std::uint32_t others = std::min(threads, other_threads_.value_or(threads));
  std::atomic_ref(process_->application_threads).store(threads - others);
}

void LiveFile::write_snapshot() {
  pace_.begin();
  if (process_ != nullptr) std::atomic_ref(process_->is_mapped).store(0);
  std::string block = recorder_.block().copy();
  const std::uint64_t calls = calls_in_records(std::string_view(block).substr(sizeof(format::Header)));
  try {
    if (!snapshots_ || !write_to_slot(std::move(block))) write_to_new_file();
  } catch (const std::system_error&) {
    if (calls_in_snapshot_) snapshots_->mark_as_behind(calls - std::min(calls, *calls_in_snapshot_));
    throw;
  }
  calls_in_snapshot_ = calls;
  pace_.end();
}

// Returns false if a new file would help: this one is gone, or our slot lies past the limit on file sizes.
bool LiveFile::write_to_slot(std::string block) {
  try {
    snapshots_->write(std::move(block));
    return true;
  } catch (const std::system_error& error) {
    const int cause = error.code().value();
    if (cause == ENOENT || cause == ESTALE || (cause == EFBIG && !is_own_file_)) return false;
    throw;
  }
}

void LiveFile::write_to_new_file() {
  if (path_.empty() ? launch_ && is_absent(layout::launch_file(run_)) : is_absent(path_)) restore_folder();
  if (const auto launch = try_read_file(layout::launch_file(run_)); launch && launch_ && launch != launch_)
    throw std::runtime_error(fmt::format("another launch has taken {}", run_.native()));
  NodeSlot slot = make_own_file(false);
  SnapshotWriter snapshots(slot);
  try {
    snapshots.write(recorder_.block().copy());
  } catch (const std::exception&) {
    files::unlink(slot.path);
    throw;
  }
  if (std::exchange(is_own_file_, true)) files::unlink(path_);
  path_ = std::move(slot.path);
  snapshots_ = std::move(snapshots);
}

NodeSlot LiveFile::make_own_file(bool is_mapped) {
  return NodeSlot::make_file(layout::node_file(run_, unique_number()), recorder_.block().header().run_id, 1,
                             is_mapped);
}

void LiveFile::restore_folder() {
  recorder_.journal_files().close(fmt::format("{} was removed", layout::data_folder(run_).native()));
  recorder_.block().disown_journals();
  // Parent folders are not recreated: whoever removed them wants no results there.
  files::mkdir(run_);
  files::mkdir(layout::data_folder(run_));
  const Path launch = layout::launch_file(run_);
  if (launch_ && is_absent(launch)) write_file(launch, *launch_);
}

}  // namespace taushim
