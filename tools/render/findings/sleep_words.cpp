#include "tools/render/findings/sleep_words.hpp"

#include <algorithm>

namespace taushim {

SleepWords sleep_words(std::string_view call) {
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, call) != 0;
  };
  if (is({"nanosleep", "clock_nanosleep"}))
    return {" in a timer", "", "remove the pause, or wait for the event itself and not for a fixed time."};
  if (is({"wait4", "waitid", "waitpid"}))
    return {" until a child process ends",
            "The child's own work is not measured, so time that command by itself.",
            "give the ranks' children equal work, or work on while they run."};
  if (is({"futex", "flock", "fcntl", "semop", "semtimedop"}))
    return {" on a lock", "", "hold the lock for less time, or give each thread or rank its own data."};
  if (is({"read", "recvfrom", "recvmsg", "connect", "accept", "accept4", "sendto", "sendmsg", "write"}))
    return {" on a pipe or a socket", "Look at the process or server at its other end.",
            "ask for more at a time, or work on meanwhile."};
  if (is({"poll", "ppoll", "select", "pselect6", "epoll_wait", "epoll_pwait"}))
    return {" on a pipe, a socket or a timer", "", "wait less often, or work on meanwhile."};
  return {"", "", "see what the rank waits for there. `--table sleeps` lists the places."};
}

}  // namespace taushim
