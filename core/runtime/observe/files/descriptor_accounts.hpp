#pragma once

#include <string>
#include <vector>

#include "core/runtime/observe/files/file_names.hpp"

namespace taushim {

/// Finds out which file each of the program's descriptors has meant, and books its counts there. What cannot
/// be told goes to no file's name, and never to a wrong one. For the observer's thread.
class DescriptorAccounts {
 public:
  using Counts = FileCalls::Counts;

  DescriptorAccounts(const FileCalls& calls, FileNames& names, const Recorder& recorder)
      : calls_(calls), names_(names), recorder_(recorder) {}

  /// Books what has been counted since the last time. With `is_last`, nothing is left for later.
  void update(bool is_last);

  /// Of all files, named or not.
  [[nodiscard]] const Counts& of_files() const { return of_files_; }
  /// All that the stand-ins have seen: with sockets, pipes and terminals, and with MPI's calls and ours.
  [[nodiscard]] const Counts& of_everything() const { return of_everything_; }

  /// Null unless the descriptor is known to be a file.
  FileNames::Named* file_of(int descriptor);
  /// The whole path that the program means by `typed`. Empty if that cannot be told.
  [[nodiscard]] std::string whole_path(int folder, std::string_view typed, std::uint32_t folder_changes);

  /// The longest that so many calls and bytes take if they wait for nothing.
  [[nodiscard]] Ticks most_ticks_for(std::uint64_t transfers, std::uint64_t bytes) const;

  /// By the name alone, since fstat makes some network file systems write the file out.
  static bool is_file(std::string_view path);

 private:
  enum class Kind : std::uint8_t { unknown, file, no_file };

  struct Account {
    std::uint32_t generation = 0;
    Kind kind = Kind::unknown;
    /// Its path is then the one that the program gave.
    bool was_seen_opened = false;
    /// At the last update, a change of it had yet to arrive.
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
  std::vector<Account> accounts_;
  std::uint64_t next_change_ = 0;
  int look_ups_left_ = 0;
  int checks_left_ = 0;
  /// The working directory at the last two updates, by how often the program had changed it.
  std::array<std::pair<std::uint32_t, std::string>, 2> folders_;
  Counts of_files_;
  Counts of_everything_;
};

}  // namespace taushim
