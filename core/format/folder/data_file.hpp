#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/files.hpp"
#include "core/format/folder/node_file.hpp"
#include "core/format/records.hpp"

namespace taushim {

/// Reads the ranks' blocks in a data file of any layout. A file without a `NodeIndex` is treated as one slot
/// with one lane, in which blocks lie end to end.
class DataFile {
 public:
  struct Block {
    std::uint32_t lane = 0;
    std::uint64_t offset = 0;
    format::Header header{};
    bool is_mapped = false;

    /// Of two blocks of one rank, whether this one has the later data.
    [[nodiscard]] bool supersedes(const Block& other) const;
  };

  explicit DataFile(Path path);

  /// All blocks, but for any that follow a damaged one in their lane.
  std::vector<Block> blocks();
  /// The bytes of the latest whole block of `rank`, which was seen at `place`. The job may be writing the
  /// file. If the file is damaged there, this throws or gives bytes that `parse_rank_data` refuses.
  std::string read_latest(int rank, const Block& place);

 private:
  std::optional<Block> block_at(std::uint32_t lane, std::uint64_t offset);
  std::vector<Block> blocks_in_slot(std::uint32_t slot);
  std::string read(std::uint32_t lane, std::uint64_t offset, std::uint64_t size);
  std::optional<std::string> read_if_whole(const Block& block);

  File file_;
  format::NodeIndex index_{};
  bool has_index_ = false;
};

}  // namespace taushim
