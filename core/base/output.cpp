#include "core/base/output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "core/base/file_requests.hpp"

namespace taushim {
namespace {

constexpr std::size_t kBufferBytes = std::size_t{256} * 1024;

// Errors name the file that the user asked for, not the temporary one.
template <class Step>
void on_behalf_of(const Path& path, Step step) {
  try {
    step();
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot write " + path.native());
  }
}

}  // namespace

Path draft_of(const Path& path) {
  return path.parent_path() / fmt::format(".{}.{}", path.filename().native(), getpid());
}

bool can_replace(const Path& path) {
  struct stat status {};
  if (files::lstat(path, status) == 0) return S_ISREG(status.st_mode);
  if (errno == kStalled || errno == ENOMEM) throw_file_error("write", path);
  return true;
}

FileOutput::FileOutput(Path path) : Output(kBufferBytes), path_(std::move(path)) {
  if (can_replace(path_)) draft_ = draft_of(path_);
  on_behalf_of(path_, [&] { file_.emplace(draft_.empty() ? path_ : draft_, O_WRONLY | O_CREAT | O_TRUNC); });
}

FileOutput::~FileOutput() {
  if (!draft_.empty()) files::unlink(draft_);
}

void FileOutput::drain() {
  on_behalf_of(path_, [&] { file_->write(buffer()); });
  buffer().clear();
}

void FileOutput::finish() {
  drain();
  on_behalf_of(path_, [&] { file_->close(); });
  if (!draft_.empty() && files::rename(draft_, path_) != 0) throw_file_error("write", path_);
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
