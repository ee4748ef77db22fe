#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "core/base/files.hpp"
#include "core/record/journal_writer.hpp"

namespace taushim {

/// A rank's journal files, one for each thread, which together stay within a limit.
class JournalFiles final : public JournalStore {
 public:
  explicit JournalFiles(std::uint64_t limit) : limit_(limit) {}

  void open_in(const Path& run, int rank);

  /// Counts a thread's buffer against the limit, since what it holds is kept too.
  void reserve(std::uint64_t bytes) { taken_ += bytes; }

  bool store(std::uint32_t thread, std::uint64_t offset, std::string_view bytes) noexcept override;

  /// Ends every journal at its next flush, for `cause`.
  void close(std::string cause);

  /// Why a journal ended early, if not for the limit.
  std::optional<std::string> failure();

 private:
  std::uint64_t limit_;
  std::atomic<std::uint64_t> taken_ = 0;
  std::mutex mutex_;
  Path run_;
  int rank_ = 0;
  bool is_closed_ = false;
  std::optional<std::string> failure_;
};

}  // namespace taushim
