#include "tools/analysis/run/input_stream.hpp"

#include <fcntl.h>
#include <zlib.h>

#include "core/base/text.hpp"

namespace taushim {

InputStream::InputStream(const Path& path)
    : file_(gzdopen(fcntl(File(path, O_RDONLY).descriptor(), F_DUPFD_CLOEXEC, 0), "rb"), gzclose) {
  if (!file_) throw_file_error("read", path);
}

bool InputStream::read_more() {
  constexpr unsigned kStep = 1 << 16;
  const std::size_t kept = unread_.size();
  buffer_.erase(0, buffer_.size() - kept).resize(kept + kStep);
  const int got = gzread(file_.get(), &buffer_[kept], kStep);
  int status = Z_OK;
  // zlib's message begins with its own name for the file, such as `<fd:3>: `.
  const std::string_view cause = gzerror(file_.get(), &status);
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status != Z_OK) throw FormatError(fmt::format("cannot read it:{}", cause.substr(cause.find(": ") + 1)));
  buffer_.resize(kept + static_cast<std::size_t>(got));
  unread_ = buffer_;
  return got != 0;
}

std::string_view InputStream::peek(std::size_t count) {
  while (unread_.size() < count && read_more()) continue;
  return unread_.substr(0, count);
}

std::string_view InputStream::take(std::size_t count) {
  const std::string_view piece = peek(count);
  unread_.remove_prefix(piece.size());
  position_ += piece.size();
  return piece;
}

std::string_view InputStream::take_through(std::string_view end, std::size_t limit, std::string_view noun) {
  std::size_t found = unread_.find(end);
  for (std::size_t searched = unread_.size();
       found == std::string_view::npos && searched <= limit && read_more(); searched = unread_.size())
    found = unread_.find(end, searched - std::min(searched, end.size()));
  const std::size_t size = found == std::string_view::npos ? unread_.size() : found + end.size();
  if (size <= limit) return take(size);
  throw FormatError(fmt::format("the {} at byte {} is longer than the limit of {}", noun, position_,
                                readable_bytes(limit)));
}

}  // namespace taushim
