#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>

#include "core/base/output.hpp"
#include "core/format/folder/rank_files.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/runtime/record/recorder.hpp"

namespace taushim {

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "taushim-test-XXXXXX";
    path_ = mkdtemp(pattern.data());
    make_folders(path_ / "data");
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const Path& path() const { return path_; }
  /// Makes the live file of a node of one rank.
  [[nodiscard]] NodeSlot mapped_slot() const {
    return NodeSlot::make_file(layout::node_file(path_, 1), 0, 1, true);
  }

 private:
  Path path_;
};

constexpr Timer kSend{1, "MPI_Send", "MPI"};
constexpr Timer kWait{2, "MPI_Wait", "MPI"};

/// A made-up return address.
inline const void* caller(std::uintptr_t number) {
  return reinterpret_cast<const void*>(number);  // NOLINT(performance-no-int-to-ptr)
}

/// Records one whole call, as a wrapper does.
inline Site& record_call(ThreadRecorder& thread, const Timer& timer, std::uintptr_t from = 1) {
  Site* const known = thread.known_site(timer.id, caller(from));
  Site& site = known != nullptr ? *known : thread.site(timer, caller(from));
  thread.leave(site, thread.enter(site, 0));
  return site;
}

inline RankData data_of(Recorder& recorder) { return parse_rank_data(recorder.block().copy()); }

}  // namespace taushim
