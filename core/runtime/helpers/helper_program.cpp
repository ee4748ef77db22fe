#include "core/runtime/helpers/helper_program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/socket.h>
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
#include "core/runtime/record/loaded_modules.hpp"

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

// Appends what has come, and returns false once no more can.
bool read_some(int descriptor, std::string& text) {
  constexpr std::size_t kPiece = 1 << 16;
  const std::size_t before = text.size();
  text.resize(before + kPiece);
  const ssize_t got = TEMP_FAILURE_RETRY(read(descriptor, text.data() + before, kPiece));
  text.resize(before + static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return got > 0;
}

// Feeds the helper and reads from it until it has closed both streams. Nothing if that takes too long.
std::optional<HelperOutput> converse(const File& socket, const File& errors, std::string_view input,
                                     std::chrono::milliseconds patience) {
  using std::chrono::steady_clock;
  constexpr std::size_t kKeptErrors = 8192;
  HelperOutput done;
  std::array<pollfd, 2> streams = {
      {{socket.descriptor(), POLLIN | POLLOUT, 0}, {errors.descriptor(), POLLIN, 0}}};
  for (const auto deadline = steady_clock::now() + patience; steady_clock::now() < deadline;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
    if (poll(streams.data(), streams.size(),
             static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 1000))) <= 0)
      continue;
    auto& [data, messages] = streams;
    if ((data.revents & POLLOUT) != 0) {
      const ssize_t sent = send(data.fd, input.data(), input.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent > 0) input.remove_prefix(static_cast<std::size_t>(sent));
      if (input.empty() || (sent < 0 && errno != EAGAIN)) {
        shutdown(data.fd, SHUT_WR);
        data.events = POLLIN;
      }
    }
    // `poll` ignores a negative descriptor.
    if ((data.revents & ~POLLOUT) != 0 && !read_some(data.fd, done.output)) data.fd = -1;
    if (messages.revents != 0 && !read_some(messages.fd, done.errors)) messages.fd = -1;
    done.errors.erase(0, done.errors.size() - std::min(done.errors.size(), kKeptErrors));
    if (data.fd < 0 && messages.fd < 0) return done;
  }
  return std::nullopt;
}

// This library is <prefix>/lib/taushim/libtaushim-core.so.
Path library_folder() {
  return Path(locate_code(reinterpret_cast<const void*>(&read_some)).module).parent_path();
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
  // A file, even one in memory, would fall under the job's limit on file sizes.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_file_error("make", "a socket");
  const File socket = File::adopt(ends[0], "a socket");
  File helpers_socket = descriptor_for_helper(ends[1], "a socket");
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_file_error("make", "a pipe");
  const File errors = File::adopt(ends[0], "a pipe");
  File helpers_errors = descriptor_for_helper(ends[1], "a pipe");
  const pid_t process =
      HelperSpawn(std::move(words), {&helpers_socket, &helpers_socket, &helpers_errors}).start();
  helpers_socket.close();
  helpers_errors.close();
  std::optional<HelperOutput> done = converse(socket, errors, input, patience);
  if (!done) {
    kill(process, SIGKILL);
    throw std::runtime_error(program + " took too long and was stopped");
  }
  // An orphan comes back to an application that is the first process of its container.
  waitpid(process, nullptr, 0);
  return std::move(*done);
}

std::string ask_helper(std::string_view word, std::string_view request, std::chrono::milliseconds patience) {
  HelperOutput done = run_helper({library_folder() / "taushim-helper", std::string(word)}, patience, request);
  if (!done.output.empty()) return std::move(done.output);
  const std::vector<std::string> messages = done.messages();
  throw std::runtime_error(messages.empty() ? "taushim-helper died" : messages.back());
}

Path command_path() { return library_folder().parent_path().parent_path() / "bin" / "taushim"; }

}  // namespace taushim
