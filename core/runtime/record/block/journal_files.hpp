#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "core/base/files.hpp"
#include "core/runtime/record/block/journal_writer.hpp"

namespace taushim {

/// A rank's journal files, one for each thread, which together stay within a limit.
class JournalFiles final : public JournalStore {
 public:
  explicit JournalFiles(std::uint64_t limit) : limit_(limit) {}

  /// Writes what was stored before there was a folder. If that fails it throws, and every journal ends.
  void open_in(const Path& run, int rank);

  /// Counts a thread's buffer against the limit, since what it holds is kept too.
  void reserve(std::uint64_t bytes) { taken_ += bytes; }

  /// In place of a thread, for the file of freed communicators.
  static constexpr std::uint32_t kCommunicators = UINT32_MAX;
  bool store(std::uint32_t thread, std::uint64_t offset, std::string_view bytes) noexcept override;

  /// Ends every journal at its next flush, for `cause`.
  void close(std::string cause);

  /// Why a journal ended early, if not for the limit.
  std::optional<std::string> failure();

 private:
  void hold(std::uint32_t thread, std::string_view bytes);
  void write(std::uint32_t thread, std::uint64_t offset, std::string_view bytes) const;

  std::uint64_t limit_;
  std::atomic<std::uint64_t> taken_ = 0;
  std::mutex mutex_;
  Path run_;
  int rank_ = 0;
  /// By thread, what came before MPI_Init gave us a folder.
  std::map<std::uint32_t, std::string> held_;
  std::size_t held_bytes_ = 0;
  bool is_closed_ = false;
  std::optional<std::string> failure_;
};

}  // namespace taushim
