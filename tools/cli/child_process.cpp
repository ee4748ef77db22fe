#include "tools/cli/child_process.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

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

int wait_for_child(pid_t child, const sigset_t& signals) {
  for (int status = 0;;) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&signals, &info);
    if (signal == SIGCHLD && waitpid(child, &status, WNOHANG) == child) return status;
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

int run_to_end(const std::vector<std::string>& command) {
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
  const int status = wait_for_child(child, signals);
  if (WIFSIGNALED(status)) die_of(WTERMSIG(status));
  return WEXITSTATUS(status);
}

}  // namespace taushim
