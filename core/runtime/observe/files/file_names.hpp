#pragma once

#include <array>
#include <string>
#include <unordered_map>

#include "core/runtime/observe/files/file_calls.hpp"

namespace taushim {

/// The time and bytes of each file, by its path. The costliest have records in the live block.
class FileNames {
 public:
  struct Totals {
    Ticks ticks = 0;
    std::uint64_t bytes_read = 0;
    std::uint64_t bytes_written = 0;
    std::uint64_t opens = 0;
  };

  struct Entry : Totals {
    /// The number of descriptors that refer to the file. The entry is kept while there are any.
    int descriptors = 0;
    format::File* record = nullptr;
  };
  using Named = std::pair<const std::string, Entry>;

  /// Each `hold` needs a `release`.
  Named& hold(const std::string& path);
  void release(Named& file);

  /// Writes the records. The part of `all` that they do not cover is shown as other files.
  void publish(LiveBlock& block, const Totals& all);

 private:
  void forget_cheapest();

  std::unordered_map<std::string, Entry> files_;
  std::size_t unheld_ = 0;
  std::vector<format::File*> spare_records_;
  format::File* other_files_ = nullptr;
};

}  // namespace taushim
