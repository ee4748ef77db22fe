#include "core/runtime/job/live_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "core/base/guest.hpp"
#include "core/base/output.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/format/folder/snapshot_file.hpp"
#include "core/format/process.hpp"
#include "core/runtime/observe/hang_watch.hpp"

namespace taushim {
namespace {

// A mapped file is always current but for its last known time.
constexpr std::chrono::milliseconds kMappedBeat(1000);

std::uint32_t count_threads_but_ours() {
  const std::uint32_t all = status::count_threads();
  return all - std::min(all, OwnThread::count());
}

bool is_absent(const Path& path) { return files::access(path, F_OK) != 0 && errno == ENOENT; }

}  // namespace

LiveFile::LiveFile(Recorder& recorder, const Path& path, const Settings& settings,
                   std::uint32_t application_threads, const NodeGroup* group)
    : recorder_(recorder),
      path_(path),
      run_(path.parent_path().parent_path()),
      world_size_(recorder.block().header().world_size),
      launch_(group != nullptr && !group->launch_file.empty() ? group->launch_file
                                                              : try_read_file(layout::launch_file(run_))) {
  bool is_mapped = settings.live == LiveMode::mapped;
  if (settings.live == LiveMode::automatic)
    is_mapped = group != nullptr ? group->is_safe_to_map : is_safe_to_map(path.parent_path());
  if (!is_mapped && group != nullptr) node_.emplace(recorder.block(), run_, *group, pace_);
  format::Process process = status::this_process();
  process.application_threads = application_threads;
  process.beat_ms = static_cast<std::uint32_t>((is_mapped ? kMappedBeat : pace_.least()).count());
  process_ = static_cast<format::Process*>(recorder.block().append(format::encode(process)));
  const std::uint32_t threads = count_threads_but_ours();
  if (application_threads != 0 && threads >= application_threads)
    other_threads_ = threads - application_threads;

  try {
    if (is_mapped) recorder.block().map_to(path);
    is_mapped_ = is_mapped;
  } catch (const std::system_error&) {
    is_mapped = false;  // A snapshot needs less room.
  }
  if (!is_mapped && !(node_ && node_->write([] { return true; }))) write_own_snapshot();
  if (settings.verbose) {
    say(fmt::format("rank {} records to {} ({})", recorder.block().header().rank,
                    (has_own_file() ? path : node_->path()).native(), is_mapped ? "mapped" : "snapshots"));
  }
  start_helper(settings);
}

void LiveFile::start_helper(const Settings& settings) {
  // Ranks take turns, so that a file server sees an even load.
  const double turn = (recorder_.block().header().rank + 1.0) / world_size_;
  std::vector<HelperThread::Chore> chores;
  chores.push_back({until_next_beat() * (node_ ? 1 : turn), [this] {
                      // A rank that is about to end cannot wait for the others.
                      save(is_exiting_ ? Saving::alone : Saving::with_node);
                      const std::lock_guard lock(mutex_);
                      return until_next_beat();
                    }});
  try {
    helper_ = std::make_unique<HelperThread>(std::move(chores));
  } catch (const std::system_error&) {
    if (takes_snapshots()) throw;
    if (process_ != nullptr) process_->beat_ms = 0;
  }
  if (settings.hang_after.count() == 0) return;
  try {
    status::HangWatch watch(recorder_, run_, settings.hang_after, settings.symbol_timeout);
    chores = {{settings.hang_after, [watch = std::move(watch)]() mutable { return watch.look(); }}};
    hang_watch_ =
        std::make_unique<HelperThread>(std::move(chores), "taushim-hangs", OwnThread::Descriptors::shared);
  } catch (const std::system_error&) {
    recorder_.add_note("no thread could be started to watch for a hang");
  }
}

LiveFile::~LiveFile() { hand_over(); }

std::chrono::milliseconds LiveFile::beat() const {
  return takes_snapshots() ? pace_.interval() : kMappedBeat;
}

HelperThread::Seconds LiveFile::until_next_beat() const {
  return node_ ? HelperThread::Seconds(node_->until_next()) : beat();
}

void LiveFile::save(Saving saving) noexcept {
  const std::lock_guard lock(mutex_);
  try {
    if (!is_handed_over_) keep_current(saving);
  } catch (const std::exception&) {
    // The file tells what it lacks, and the final write reports a lasting fault.
  }
}

void LiveFile::bring_up_to_date_for_exit() noexcept {
  is_exiting_ = true;
  // Without a helper the file is mapped, and lacks only the time.
  helper_ ? helper_->hurry(kExitPatience) : recorder_.stamp_clock();
  is_exiting_ = false;
}

void LiveFile::hand_over() noexcept {
  save(Saving::with_node);
  const std::lock_guard lock(mutex_);
  is_handed_over_ = true;
}

void LiveFile::note_process() {
  if (pace_.is_slowed_by_cost())
    recorder_.add_note(
        "live data was saved less often, to keep its cost under 1% of the run and to spare the file server");
  if (process_ == nullptr) return;
  if (process_->beat_ms != 0)
    std::atomic_ref(process_->beat_ms).store(static_cast<std::uint32_t>(beat().count()));
  const std::uint32_t threads = count_threads_but_ours();
  const std::uint32_t others = std::min(threads, other_threads_.value_or(threads));
  std::atomic_ref(process_->application_threads).store(threads - others);
}

void LiveFile::keep_current(Saving saving) {
  recorder_.stamp_clock();
  note_process();
  LiveBlock& block = recorder_.block();
  block.count_unsaved_calls();
  if (node_ && saving == Saving::with_node && node_->write([this] { return prepare_folder(); })) return;
  // A mapped file that is gone or full gives way to snapshots, as soon as one can be written.
  if (takes_snapshots() || block.has_outgrown_file() || is_absent(path_)) write_own_snapshot();
}

void LiveFile::write_own_snapshot() {
  LiveBlock& block = recorder_.block();
  try {
    pace_.begin();
    SnapshotWriter out(path_, block.header().run_id);
    if (out.is_new() && !prepare_folder()) return;
    out.add(block.copy());
    out.finish();
    pace_.end();
    has_own_snapshots_ = true;
  } catch (const std::system_error&) {
    if (has_own_snapshots_) mark_snapshot_as_behind(path_, block);
    if (node_) mark_snapshot_as_behind(node_->path(), block);
    throw;
  }
}

// Before a new file is made. Returns false if a later launch has taken the folder's name.
bool LiveFile::prepare_folder() {
  const bool had_file = has_own_snapshots_ || is_mapped_;
  if (had_file ? is_absent(path_) : launch_ && is_absent(layout::launch_file(run_))) restore_folder();
  const auto launch = try_read_file(layout::launch_file(run_));
  return !launch || !launch_ || launch == launch_;
}

void LiveFile::restore_folder() {
  recorder_.journal_files().close(fmt::format("{} was removed", path_.parent_path().native()));
  recorder_.block().disown_journals();
  // Not the folders above it: whoever removed those wants no results there.
  files::mkdir(run_);
  files::mkdir(layout::data_folder(run_));
  const Path launch = layout::launch_file(run_);
  if (launch_ && is_absent(launch)) write_file(launch, *launch_);
}

}  // namespace taushim
