#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "core/base/guest.hpp"
#include "core/runtime/observe/files/file_names.hpp"

namespace taushim {

/// Tracks which file each of the program's descriptors refers to, and adds its counts to that file. Counts
/// whose file is uncertain go to no file rather than a wrong one. Only the observer's thread uses it.
class DescriptorAccounts {
 public:
  using Counts = FileCalls::Counts;

  /// Call this on the main thread.
  DescriptorAccounts(const FileCalls& calls, FileNames& names, const Recorder& recorder)
      : calls_(calls),
        names_(names),
        recorder_(recorder),
        thread_folder_(fmt::format("/proc/self/task/{}/", kernel_thread_id())) {}

  /// Adds the counts since the last call to their files. With `is_last`, nothing is deferred.
  void update(bool is_last);

  /// Totals of all files, including those whose path is unknown.
  [[nodiscard]] const Counts& of_files() const { return of_files_; }
  /// Totals of all wrapped calls, including sockets, pipes and terminals, and MPI's calls and ours.
  [[nodiscard]] const Counts& of_everything() const { return of_everything_; }

  /// Null unless the descriptor is known to be a file.
  FileNames::Named* file_of(int descriptor);
  /// Whether the descriptor is known to be something else.
  [[nodiscard]] bool is_no_file(int descriptor) const;
  /// Resolves a path that the program gave to an absolute one. Empty if that is not possible.
  [[nodiscard]] std::string whole_path(int folder, std::string_view typed, std::uint32_t folder_changes);

  /// An upper bound on the time for this many calls and bytes, if none of them blocks.
  [[nodiscard]] Ticks most_ticks_for(std::uint64_t transfers, std::uint64_t bytes) const;

 private:
  enum class Kind : std::uint8_t { unknown, file, no_file };

  struct Account {
    std::uint32_t generation = 0;
    Kind kind = Kind::unknown;
    /// Whether we saw the open, so that the path is the one that the program gave.
    bool was_seen_opened = false;
    /// At the last update the descriptor had changed, but the `Change` had not been read yet.
    bool is_behind = false;
    FileNames::Named* file = nullptr;
    Counts booked;
  };

  void apply(const FileCalls::Change& change);
  void sweep(int descriptor, bool may_wait);
  /// False if the descriptor has changed meanwhile.
  bool look_up(int descriptor);
  void set_path(Account& account, const std::string& path);
  void book(Account& account, const Counts& counts);

  const FileCalls& calls_;
  FileNames& names_;
  const Recorder& recorder_;
  /// The main thread's folder in /proc, which shows the program's descriptors and not the observer's.
  const std::string thread_folder_;
  std::vector<Account> accounts_;
  Account on_names_;
  std::uint64_t next_change_ = 0;
  int look_ups_left_ = 0;
  int checks_left_ = 0;
  /// The working directory at the last two updates, each with the number of chdir calls before it.
  std::array<std::pair<std::uint32_t, std::string>, 2> folders_;
  Counts of_files_;
  Counts of_everything_;
};

}  // namespace taushim
