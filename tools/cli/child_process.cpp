#include "tools/cli/child_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "core/base/files.hpp"
#include "core/base/guest.hpp"

namespace taushim {
namespace {

[[noreturn]] void die_of(int signal) {
  // Our core file would replace the command's.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
  _exit(128 + signal);
}

ChildEnd wait_for_child(pid_t child, const sigset_t& signals) {
  for (ChildEnd end;;) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&signals, &info);
    if (signal == SIGCHLD && waitpid(child, &end.wait_status, WNOHANG) == child) return end;
    if (signal == SIGTERM || signal == SIGINT || signal == SIGHUP) end.signal_received = signal;
    // The terminal signals the command too, and a launcher takes a second Ctrl-C as an order to end at once.
    // Only a hang-up goes to the session's leader alone.
    const bool has_reached_child = info.si_code == SI_KERNEL && (signal != SIGHUP || getsid(0) != getpid());
    if (signal > 0 && signal != SIGCHLD && !has_reached_child) kill(child, signal);
  }
}

}  // namespace

void become(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int cause = errno;
  say(fmt::format("cannot run {}: {}", command[0], std::strerror(cause)));
  _exit(cause == ENOENT ? kNotFound : kNotExecutable);
}

int ChildEnd::status() const {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void ChildEnd::imitate() const {
  if (WIFSIGNALED(wait_status)) die_of(WTERMSIG(wait_status));
  std::exit(WEXITSTATUS(wait_status));
}

std::string output_of(const std::vector<std::string>& command, unsigned seconds) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  File answer(ends[0], "a pipe");
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    alarm(seconds);
    become(command);
  }
  close(ends[1]);
  std::string text(4096, '\0');
  text.resize(answer.read(text.data(), text.size()));
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0 ? text : "";
}

ChildEnd run_to_end(const std::vector<std::string>& command) {
  sigset_t signals;
  sigset_t inherited_mask;
  sigfillset(&signals);
  // A shell learns that its job has stopped only if we stop too.
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, &inherited_mask);
  const auto inherited_action = std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child <= 0) {
    // SIGKILL cannot be passed on, so the kernel has to.
    if (child == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() != parent) raise(SIGKILL);
    std::signal(SIGCHLD, inherited_action);
    sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
    become(command);
  }
  // Outside the command's process group, we do not repeat a signal that was sent to the whole group.
  if (getpgrp() != parent && setpgid(0, 0) == 0) std::signal(SIGTTOU, SIG_IGN);
  return wait_for_child(child, signals);
}

}  // namespace taushim
