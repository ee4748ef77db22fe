#include "core/runtime/messages/abort_flag.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/clock.hpp"
#include "core/base/guest.hpp"

namespace taushim {

template <class Cause>
void AbortFlag::raise_because(Cause cause) noexcept {
  if (is_raised_.exchange(true)) return;
  const GuestScope guest;
  try {
    if (!file_.empty()) File(file_, O_WRONLY | O_CREAT | O_EXCL).close();
  } catch (const std::system_error& error) {
    if (error.code().value() == EEXIST) return;
  } catch (const std::exception&) {
    // Without the file, the other ranks give up when their own waits time out.
  }
  unless_it_throws([&] {
    return say(cause() + ", so each rank keeps its results to itself; `taushim report` puts them together"),
           true;
  });
}

void AbortFlag::raise(int mpi_error) noexcept {
  raise_because(
      [&] { return fmt::format("one of taushim's own messages failed with MPI error {}", mpi_error); });
}

bool AbortFlag::is_raised_while_waiting(std::uint64_t since_ns) noexcept {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  const std::uint64_t now = monotonic_nanoseconds();
  if (const std::uint64_t limit = limit_ns_; limit != 0 && now - since_ns > limit)
    raise_because([&] { return fmt::format("a rank has not answered taushim for {} s", limit / kSecond); });
  const std::uint64_t last_look = std::clamp<std::uint64_t>(last_look_ns_, since_ns, now);
  if (is_raised_ || now - last_look < std::clamp(last_look - since_ns, kSecond, 30 * kSecond))
    return is_raised_;
  last_look_ns_ = now;
  const GuestScope guest;
  if (!file_.empty() && files::access(file_, F_OK) == 0) is_raised_ = true;
  return is_raised_;
}

}  // namespace taushim
