#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/base/files.hpp"
#include "core/format/tau/trace_record.hpp"

namespace taushim::tau {

/// Reads a trace of any layout, which may still be growing. It never waits. Failures throw an error that
/// names the file.
class RecordReader {
 public:
  /// Opening the file for each read lets thousands of readers live under a low limit of descriptors.
  enum class Descriptor : std::uint8_t { kept, per_read };

  RecordReader(Path path, Descriptor descriptor);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] std::uint64_t file_size() const;

  /// Returns nothing until the file begins with a whole EV_INIT record.
  std::optional<RecordLayout> layout();

  /// Replaces `records` with up to `most` whole ones, from the one numbered `first`.
  void read(std::uint64_t first, std::size_t most, std::vector<TraceRecord>& records);

 private:
  [[nodiscard]] std::shared_ptr<File> open() const;
  [[nodiscard]] std::string bytes_at(std::uint64_t offset, std::size_t most) const;

  Path path_;
  std::shared_ptr<File> kept_;
  std::optional<RecordLayout> layout_;
};

}  // namespace taushim::tau
