#include "core/runtime/messages/abort_flag.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/clock.hpp"
#include "core/base/guest.hpp"

namespace taushim {

void AbortFlag::raise(int mpi_error) noexcept {
  if (is_raised_.exchange(true)) return;
  const GuestScope guest;
  const int file = open(file_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0 && errno == EEXIST) return;
  if (file >= 0) close(file);
  unless_it_throws([&] {
    say(
        fmt::format("one of taushim's own messages failed with MPI error {}, so each rank keeps its results "
                    "to itself; `taushim report` puts them together",
                    mpi_error));
    return true;
  });
}

bool AbortFlag::is_raised_while_waiting(std::uint64_t since_ns) noexcept {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  const std::uint64_t now = monotonic_nanoseconds();
  const std::uint64_t last_look = std::clamp<std::uint64_t>(last_look_ns_, since_ns, now);
  if (is_raised_ || now - last_look < std::clamp(last_look - since_ns, kSecond, 30 * kSecond))
    return is_raised_;
  last_look_ns_ = now;
  if (access(file_.c_str(), F_OK) == 0) is_raised_ = true;
  return is_raised_;
}

}  // namespace taushim
