#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/base/files.hpp"
#include "core/format/rank_data.hpp"

namespace taushim {

/// Thrown for data that is incomplete, damaged or of an unknown version.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The parts of a rank's data that take long to read. A pass over a large job names those that it needs.
struct Details {
  enum Part : std::uint16_t {
    sizes = 1,
    peers = 2,
    durations = 4,
    paths = 8,
    samples = 16,
    intervals = 32,
    metadata = 64,
    /// Verify the checksum. Only the first pass needs to.
    checksum = 128,
    instances = 256,
  };

  unsigned parts = ~0U;

  [[nodiscard]] bool has(unsigned any_of) const { return (parts & any_of) != 0; }
};

/// Reads a live or sealed block. Throws FormatError.
RankData parse_rank_data(std::string_view block, Details details = {});

/// Returns the final form of `live_block` for the run `run_id`. The result has a checksum, and its metadata,
/// notes and symbols come from `data` instead of from `live_block`.
std::string seal(std::string_view live_block, const RankData& data, std::uint64_t run_id);

}  // namespace taushim
