#pragma once

#include <fmt/format.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/format/rank_file.hpp"

struct gzFile_s;

namespace taushim {

/// Reads a file of any length piece by piece, and unzips it if it is gzipped. Only the current piece is in
/// memory, so a parser can refuse a foreign file at its first bytes. A piece is valid until the next call.
class InputStream {
 public:
  explicit InputStream(const Path& path);

  /// The next `count` bytes, or fewer at the end of the file. `peek` does not consume them.
  std::string_view peek(std::size_t count);
  std::string_view take(std::size_t count);
  /// All bytes up to and including `end`, or up to the end of the file. Throws FormatError if they are more
  /// than `limit`; `noun` is what the message calls such a piece.
  std::string_view take_through(std::string_view end, std::size_t limit, std::string_view noun);
  std::string_view take_line() { return take_through("\n", std::size_t{64} << 20, "line"); }

  [[nodiscard]] std::uint64_t position() const { return position_; }

 private:
  bool read_more();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_;
  std::string_view unread_;
  std::uint64_t position_ = 0;
};

/// Returns `parse()`, and adds `path` to the message of a FormatError that it throws.
template <class Parse>
auto naming_the_file(const Path& path, Parse parse) {
  try {
    return parse();
  } catch (const FormatError& error) {
    throw FormatError(fmt::format("{}: {}", path.native(), error.what()));
  }
}

}  // namespace taushim
