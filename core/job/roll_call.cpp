#include "core/job/roll_call.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <thread>

#include "core/data/run_layout.hpp"
#include "core/job/launch.hpp"

namespace taushim {
namespace {

using std::chrono::microseconds;

Path open_roll(const Path& run) { return layout::data_folder(run) / "roll"; }
Path full_roll(const Path& run) { return layout::data_folder(run) / "roll.all"; }
Path short_roll(const Path& run) { return layout::data_folder(run) / "roll.some"; }

bool is_there(const Path& path) { return access(path.c_str(), F_OK) == 0; }

// Counting lists the whole folder, so rank 0 gets a head start, then rank 1, then ranks 2 and 3, and so on.
microseconds patience_of(int rank, int world_size) {
  return std::bit_width(static_cast<unsigned>(rank)) * microseconds(5000 + 20LL * world_size);
}

}  // namespace

RollCall::RollCall(const Path& run) : run_(run), signature_(unique_launch().id) {
  if (mkdir(open_roll(run).c_str(), 0777) != 0 && errno != EEXIST)
    throw_file_error("make the folder", open_roll(run));
  File(open_roll(run) / signature_, O_WRONLY | O_CREAT | O_EXCL).close();
}

RollCall::Verdict RollCall::verdict_in(const Path& run) {
  if (is_there(full_roll(run))) return Verdict::all;
  return is_there(short_roll(run)) ? Verdict::some : Verdict::open;
}

bool RollCall::is_open() const { return is_there(open_roll(run_) / signature_); }

void RollCall::close(int world_size) const {
  std::error_code error;
  std::int64_t signatures = 0;
  for (std::filesystem::directory_iterator entry(open_roll(run_), error), end; !error && entry != end;
       entry.increment(error)) {
    ++signatures;
  }
  const Path verdict = !error && signatures == world_size ? full_roll(run_) : short_roll(run_);
  std::rename(open_roll(run_).c_str(), verdict.c_str());
}

bool RollCall::everyone_signed(int rank, int world_size) {
  const auto deadline = std::chrono::steady_clock::now() + patience_of(rank, world_size);
  for (microseconds pause(100); is_open() && std::chrono::steady_clock::now() < deadline;
       pause += pause / 2) {
    std::this_thread::sleep_for(pause);
  }
  if (is_open()) close(world_size);
  // If the rename failed and the roll is still open, withdrawing keeps a later count from finding everyone.
  if (unlink((open_roll(run_) / signature_).c_str()) == 0) {
    rmdir(open_roll(run_).c_str());
    return false;
  }
  if (unlink((short_roll(run_) / signature_).c_str()) == 0) return false;
  // NFS may remember that `roll.all` was missing when we chose the folder. Opening its parent makes it ask
  // again.
  ::close(open(layout::data_folder(run_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const Path signature = full_roll(run_) / signature_;
  const bool is_on_full_roll = is_there(signature);
  unlink(signature.c_str());
  return is_on_full_roll;
}

}  // namespace taushim
