#include "core/runtime/job/start/shared_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <thread>

#include "core/base/file_requests.hpp"

namespace taushim {
namespace {

int error_of(int result) { return result == 0 ? 0 : errno; }

template <class Step>
int error_thrown_by(Step step) {
  try {
    step();
    return 0;
  } catch (const std::system_error& error) {
    return error.code().value();
  }
}

class RealFiles final : public SharedFiles {
 public:
  int make_folder(const Path& path) override { return error_of(files::mkdir(path)); }
  int remove_folder(const Path& path) override { return error_of(files::rmdir(path)); }
  int remove(const Path& path) override { return error_of(files::unlink(path)); }
  int rename(const Path& from, const Path& to) override { return error_of(files::rename(from, to)); }
  Owner owner(const Path& path) override {
    return request_files([path] { return owner_of_path(path); });
  }
  void sleep(std::chrono::microseconds time) override { std::this_thread::sleep_for(time); }

  int create(const Path& path, std::string_view contents) override {
    return error_thrown_by([&] {
      File file(path, O_WRONLY | O_CREAT | O_EXCL);
      file.write(contents);
      file.close();
    });
  }

  int list(const Path& folder, std::set<std::string>& names) override {
    return error_thrown_by([&] { names.merge(names_in(folder)); });
  }

  int read(const Path& path, std::string& contents) override {
    return error_thrown_by([&] { contents = read_file(path); });
  }
};

}  // namespace

SharedFiles& SharedFiles::real() {
  // Not on the heap, since a rank without memory still has to learn the result.
  alignas(RealFiles) static std::array<std::byte, sizeof(RealFiles)> place;
  static auto* const files = new (place.data()) RealFiles;
  return *files;
}

}  // namespace taushim
