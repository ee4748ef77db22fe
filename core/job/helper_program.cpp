#include "core/job/helper_program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "core/base/environment.hpp"
#include "core/base/files.hpp"
#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/record/loaded_modules.hpp"

// glibc's other name for clone. ThreadSanitizer takes a call of the usual one for a fork, and breaks.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __clone(int (*function)(void*), void* stack, int flags, void* argument, ...);

namespace taushim {
namespace {

// Above 2, or it might be replaced before the helper has it: an application may close its standard streams.
File descriptor_for_helper(int descriptor, const char* what) {
  const File low = File::adopt(descriptor, what);
  return File::adopt(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), what);
}

// A file in memory, which unlike a pipe never makes its writer wait.
File memory_file() { return descriptor_for_helper(memfd_create("taushim", MFD_CLOEXEC), "a file in memory"); }

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

class HelperSpawn {
 public:
  HelperSpawn(std::vector<std::string> words, const std::array<const File*, 3>& streams)
      : words_(std::move(words)) {
    for (const auto& [name, value] : current_environment()) {
      if (name == "TMPDIR" || name == "LD_LIBRARY_PATH" || name == "ASAN_OPTIONS")
        variables_.push_back(std::string(name).append("=").append(value));
    }
    arguments_ = pointers_to(words_);
    environment_ = pointers_to(variables_);

    posix_spawn_file_actions_init(&actions_);
    for (int stream = STDIN_FILENO; const File* file : streams)
      posix_spawn_file_actions_adddup2(&actions_, file->descriptor(), stream++);
#if __GLIBC_PREREQ(2, 34)
    posix_spawn_file_actions_addclosefrom_np(&actions_, STDERR_FILENO + 1);
#endif
    posix_spawnattr_init(&attributes_);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes_, &signals);
    posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSIGMASK);
  }
  HelperSpawn(const HelperSpawn&) = delete;
  HelperSpawn& operator=(const HelperSpawn&) = delete;
  ~HelperSpawn() {
    posix_spawnattr_destroy(&attributes_);
    posix_spawn_file_actions_destroy(&actions_);
  }

  // A child that runs a program always signals its end. So a go-between, which has no exit signal and which
  // the application's `wait` cannot see, starts the program and leaves it an orphan.
  pid_t start() {
    std::vector<std::max_align_t> stack((std::size_t{256} << 10) / sizeof(std::max_align_t));
    const SignalsBlocked blocked;
    const pid_t between = __clone(&go_between, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, this);
    if (between < 0) throw_file_error("run", words_.front());
    waitpid(between, nullptr, static_cast<int>(__WCLONE));
    errno = error_;
    if (error_ != 0) throw_file_error("run", words_.front());
    return process_;
  }

 private:
  static int go_between(void* self) {
    HelperSpawn& spawn = *static_cast<HelperSpawn*>(self);
    spawn.error_ = posix_spawn(&spawn.process_, spawn.arguments_.front(), &spawn.actions_, &spawn.attributes_,
                               spawn.arguments_.data(), spawn.environment_.data());
    return 0;
  }

  std::vector<std::string> words_;
  std::vector<std::string> variables_;
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
  pid_t process_ = 0;
  int error_ = ECHILD;
};

// Returns the last of what came through the pipe before its writer ended; nothing if that took too long.
std::optional<std::string> read_to_end(const File& pipe, std::chrono::milliseconds patience) {
  using std::chrono::steady_clock;
  constexpr std::size_t kKept = 8192;
  std::string said;
  for (const auto deadline = steady_clock::now() + patience; steady_clock::now() < deadline;) {
    pollfd wanted{pipe.descriptor(), POLLIN, 0};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
    if (poll(&wanted, 1, static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 1000))) <= 0) continue;
    std::array<char, 512> buffer{};
    const ssize_t got = TEMP_FAILURE_RETRY(read(pipe.descriptor(), buffer.data(), buffer.size()));
    if (got <= 0) return said;
    said.append(buffer.data(), static_cast<std::size_t>(got));
    said.erase(0, said.size() - std::min(said.size(), kKept));
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> HelperOutput::messages() const {
  std::vector<std::string> lines;
  for (std::string_view line : lines_of(errors)) {
    if (line.starts_with("taushim: ")) line.remove_prefix(line.find(' ') + 1);
    if (!line.empty()) lines.emplace_back(line);
  }
  return lines;
}

HelperOutput run_helper(std::vector<std::string> words, std::chrono::milliseconds patience,
                        std::string_view input) {
  const std::string program = words.front();
  File input_file = memory_file(), output_file = memory_file();
  input_file.write(input);
  input_file.seek(0);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_file_error("make", "a pipe");
  const File errors = File::adopt(ends[0], "a pipe");
  File helpers_end = descriptor_for_helper(ends[1], "a pipe");
  const pid_t process = HelperSpawn(std::move(words), {&input_file, &output_file, &helpers_end}).start();
  helpers_end.close();

  std::optional<std::string> said = read_to_end(errors, patience);
  if (!said) {
    kill(process, SIGKILL);
    throw std::runtime_error(program + " took too long and was stopped");
  }
  // An orphan comes back to an application that is the first process of its container.
  waitpid(process, nullptr, 0);
  std::string output(
      static_cast<std::size_t>(std::max<off_t>(0, lseek(output_file.descriptor(), 0, SEEK_END))), '\0');
  output_file.seek(0);
  output.resize(output_file.read(output.data(), output.size()));
  return {std::move(output), std::move(*said)};
}

// This library is <prefix>/lib/taushim/libtaushim-core.so.
Path command_path() {
  const Path library = locate_code(reinterpret_cast<const void*>(&read_to_end)).module;
  return library.parent_path().parent_path().parent_path() / "bin" / "taushim";
}

}  // namespace taushim
