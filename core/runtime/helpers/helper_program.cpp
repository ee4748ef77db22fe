#include "core/runtime/helpers/helper_program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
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
#include "core/base/file_requests.hpp"
#include "core/base/files.hpp"
#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"

// glibc's other name for clone. ThreadSanitizer takes a call of the usual one for a fork, and breaks.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __clone(int (*function)(void*), void* stack, int flags, void* argument, ...);

namespace taushim {
namespace {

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

  pid_t start() {
    pid_t process = 0;
    errno = posix_spawn(&process, arguments_.front(), &actions_, &attributes_, arguments_.data(),
                        environment_.data());
    if (errno != 0) throw_file_error("run", words_.front());
    return process;
  }

 private:
  std::vector<std::string> words_;
  std::vector<std::string> variables_;
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
};

// Appends the available bytes to `text`. Returns false at the end of the stream or on an error.
bool read_some(int descriptor, std::string& text) {
  constexpr std::size_t kPiece = 1 << 16;
  const std::size_t before = text.size();
  text.resize(before + kPiece);
  const ssize_t got = TEMP_FAILURE_RETRY(read(descriptor, text.data() + before, kPiece));
  text.resize(before + static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return got > 0;
}

// Sends the helper its input, and reads until it closes both streams. Returns nothing on a timeout.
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

std::optional<HelperOutput> run_and_converse(std::vector<std::string> words,
                                             std::chrono::milliseconds patience, std::string_view input) {
  // A file, even one in memory, would fall under the job's limit on file sizes.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_file_error("make", "a socket");
  const File socket = File::adopt(ends[0], "a socket");
  File helpers_socket = File::adopt(ends[1], "a socket");
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_file_error("make", "a pipe");
  const File errors = File::adopt(ends[0], "a pipe");
  File helpers_errors = File::adopt(ends[1], "a pipe");
  const pid_t process =
      HelperSpawn(std::move(words), {&helpers_socket, &helpers_socket, &helpers_errors}).start();
  std::optional<HelperOutput> done = unless_it_throws([&] {
                                       helpers_socket.close();
                                       helpers_errors.close();
                                       return converse(socket, errors, input, patience);
                                     }).value_or(std::nullopt);
  if (!done) kill(process, SIGKILL);
  waitpid(process, nullptr, 0);
  return done;
}

void run_in_clone(int (*work)(void*), void* argument) {
  using Stack = std::array<std::max_align_t, (std::size_t{256} << 10) / sizeof(std::max_align_t)>;
  // NOLINTNEXTLINE(modernize-make-unique): that would touch every page.
  const std::unique_ptr<Stack> stack(new Stack);
  const SignalsBlocked blocked;
  const pid_t child = __clone(work, stack->data() + stack->size(), CLONE_VM | CLONE_VFORK, argument);
  if (child < 0) throw_file_error("run", "a helper");
  waitpid(child, nullptr, static_cast<int>(__WCLONE));
}

// A child that execs always raises SIGCHLD, and an orphan may be reparented to the application. So the
// helper's parent is a go-between: a clone that outlives it, has no exit signal, and is invisible to the
// application's `wait`. It shares this process's memory, and the calling thread is suspended meanwhile.
template <class Work>
std::optional<HelperOutput> in_go_between(Work work) {
  struct Errand {
    Work& work;
    std::optional<HelperOutput> output;
    std::exception_ptr failure;
    bool is_done = false;
  } errand{work};
  const auto perform = [](void* argument) {
    Errand& own = *static_cast<Errand*>(argument);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    use_private_descriptors();
    // With SIGCHLD ignored, the kernel adds none of the helper's time and I/O to the application's. This is a
    // raw system call, since libraries that watch signals would take it for the application's.
    const std::array<std::uintptr_t, 4> ignore = {reinterpret_cast<std::uintptr_t>(SIG_IGN)};
    syscall(SYS_rt_sigaction, SIGCHLD, &ignore, nullptr, sizeof(std::uint64_t));
    try {
      own.output = own.work();
    } catch (const std::exception&) {
      own.failure = std::current_exception();
    }
    own.is_done = true;
    return 0;
  };
  // valgrind runs such a clone as a fork, so its result never arrives, and valgrind reports its exit.
  if (!has_module([](std::string_view path) { return path.find("/vgpreload_") != std::string_view::npos; }))
    run_in_clone(perform, &errand);
  if (errand.failure) std::rethrow_exception(errand.failure);
  if (!errand.is_done) throw std::runtime_error("no helper can be run here, as under valgrind");
  return std::move(errand.output);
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

// This is a file request, since the helper's executable may lie on a server that has stalled.
HelperOutput run_helper(std::vector<std::string> words, std::chrono::milliseconds patience,
                        std::string_view input) {
  return request_files(
      [words = std::move(words), patience, input = std::string(input)] {
        auto done = in_go_between([&] { return run_and_converse(words, patience, input); });
        if (!done) throw std::runtime_error(words.front() + " took too long and was stopped");
        return std::move(*done);
      },
      patience);
}

std::string ask_helper(std::string_view word, std::string_view request, std::chrono::milliseconds patience) {
  HelperOutput done = run_helper({library_folder() / "taushim-helper", std::string(word)}, patience, request);
  if (!done.output.empty()) return std::move(done.output);
  const std::vector<std::string> messages = done.messages();
  throw std::runtime_error(messages.empty() ? "taushim-helper died" : messages.back());
}

Path command_path() { return library_folder().parent_path().parent_path() / "bin" / "taushim"; }

}  // namespace taushim
