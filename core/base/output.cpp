#include "core/base/output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

namespace taushim {
namespace {

constexpr std::size_t kBufferBytes = std::size_t{256} * 1024;

// Renaming over a device, a pipe or a link such as /dev/stdout would replace it.
bool can_replace(const Path& path) {
  std::error_code ignored;
  const auto status = std::filesystem::symlink_status(path, ignored);
  return !exists(status) || is_regular_file(status);
}

// Errors name the file that the user asked for, not its draft.
template <class Step>
void on_behalf_of(const Path& path, Step step) {
  try {
    step();
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot write " + path.native());
  }
}

}  // namespace

FileOutput::FileOutput(Path path) : Output(kBufferBytes), path_(std::move(path)) {
  if (can_replace(path_))
    draft_ = path_.parent_path() / fmt::format(".{}.{}", path_.filename().native(), getpid());
  on_behalf_of(path_, [&] { file_.emplace(draft_.empty() ? path_ : draft_, O_WRONLY | O_CREAT | O_TRUNC); });
}

FileOutput::~FileOutput() {
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void FileOutput::drain() {
  on_behalf_of(path_, [&] { file_->write(buffer()); });
  buffer().clear();
}

void FileOutput::finish() {
  drain();
  on_behalf_of(path_, [&] { file_->close(); });
  if (!draft_.empty() && ::rename(draft_.c_str(), path_.c_str()) != 0) throw_file_error("write", path_);
  draft_.clear();
}

StandardOutput::StandardOutput() : Output(kBufferBytes) {}

void StandardOutput::drain() {
  if (std::fwrite(buffer().data(), 1, buffer().size(), stdout) != buffer().size() ||
      std::fflush(stdout) != 0) {
    throw_file_error("write", "standard output");
  }
  buffer().clear();
}

void write_file(const Path& path, std::string_view bytes) {
  FileOutput out(path);
  out.write(bytes);
  out.finish();
}

}  // namespace taushim
