#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/format/trace/event.hpp"
#include "tools/analysis/trace/spool.hpp"

namespace taushim::trace {

/// Sorts events into streams, to be read one stream at a time. It stores only the fields that a `Cursor`
/// fills in, and `origin.site`.
class EventStore {
 public:
  /// Time must not run backwards in a stream. Streams count from zero.
  void append(std::size_t stream, const Event& event);
  /// Frees the stream's buffer until the next `append`.
  void flush(std::size_t stream);
  /// Nothing may be appended to the stream afterwards. The cursor may outlive the store.
  std::unique_ptr<Cursor> open(std::size_t stream);

  struct Chunk {
    std::uint64_t offset;
    std::size_t size;
  };

 private:
  struct Stream {
    std::string buffer;
    std::vector<Chunk> chunks;
    Nanoseconds time = 0;
  };

  std::shared_ptr<Spool> spool_ = std::make_shared<Spool>();
  std::vector<Stream> streams_;
};

}  // namespace taushim::trace
