#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "core/base/files.hpp"
#include "core/format/rank_data.hpp"

namespace taushim {

/// Bytes that are not a whole file of a version that we know.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Reads a live or sealed block. Throws FormatError.
RankData parse_rank_data(std::string_view block);

/// As above; the error names the file.
RankData read_rank_file(const Path& path);

/// The final form of `live_block`: with the metadata and symbols of `data` in place of its own, and a
/// checksum.
std::string seal(std::string_view live_block, const RankData& data);

}  // namespace taushim
