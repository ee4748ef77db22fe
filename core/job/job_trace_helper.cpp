#include "core/job/job_trace_helper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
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

namespace taushim {
namespace {

class HelperPipe {
 public:
  HelperPipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  }
  HelperPipe(const HelperPipe&) = delete;
  HelperPipe& operator=(const HelperPipe&) = delete;
  ~HelperPipe() {
    close(ends_[0]);
    close_input();
  }

  [[nodiscard]] int output() const { return ends_[0]; }
  [[nodiscard]] int input() const { return ends_[1]; }
  void close_input() {
    if (ends_[1] >= 0) close(std::exchange(ends_[1], -1));
  }

 private:
  std::array<int, 2> ends_{};
};

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

class HelperSpawn {
 public:
  HelperSpawn(std::vector<std::string> words, int errors) : words_(std::move(words)) {
    for (const auto& [name, value] : current_environment()) {
      if (name == "TMPDIR" || name == "LD_LIBRARY_PATH" || name == "ASAN_OPTIONS")
        variables_.push_back(std::string(name).append("=").append(value));
    }
    arguments_ = pointers_to(words_);
    environment_ = pointers_to(variables_);

    posix_spawn_file_actions_init(&actions_);
    posix_spawn_file_actions_adddup2(&actions_, errors, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions_, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions_, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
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
    const pid_t between = clone(&go_between, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, this);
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

}  // namespace

std::string run_helper(std::vector<std::string> words, std::chrono::milliseconds patience) {
  using std::chrono::steady_clock;
  constexpr std::size_t kKept = 8192;
  const std::string program = words.front();
  HelperPipe errors;
  const pid_t process = HelperSpawn(std::move(words), errors.input()).start();
  errors.close_input();

  std::string said;
  for (const auto deadline = steady_clock::now() + patience; steady_clock::now() < deadline;) {
    pollfd wanted{errors.output(), POLLIN, 0};
    if (poll(&wanted, 1, static_cast<int>(std::min<std::int64_t>(patience.count(), 1000))) <= 0) continue;
    std::array<char, 4096> buffer{};
    const ssize_t got = TEMP_FAILURE_RETRY(read(errors.output(), buffer.data(), buffer.size()));
    if (got <= 0) return said;
    said.append(buffer.data(), static_cast<std::size_t>(got));
    said.erase(0, said.size() - std::min(said.size(), kKept));
  }
  kill(process, SIGKILL);
  throw std::runtime_error(program + " took too long and was stopped");
}

}  // namespace taushim
