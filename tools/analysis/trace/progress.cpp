#include "tools/analysis/trace/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/clock.hpp"
#include "core/base/guest.hpp"

namespace taushim::trace {
namespace {

constexpr std::uint64_t kRedrawNs = 250'000'000;

}  // namespace

Progress::Progress(std::string activity, std::uint64_t total)
    : activity_(std::move(activity)),
      total_(std::max<std::uint64_t>(total, 1)),
      is_terminal_(!activity_.empty() && isatty(STDERR_FILENO) != 0),
      due_ns_(monotonic_nanoseconds() + kRedrawNs) {}

Progress::~Progress() {
  if (is_shown_) write_to_stderr("\r\x1b[K");
}

void Progress::show(std::uint64_t done) {
  const std::uint64_t now = monotonic_nanoseconds();
  if (now < due_ns_) return;
  due_ns_ = now + kRedrawNs;
  is_shown_ = true;
  const double share = static_cast<double>(std::min(done, total_)) / static_cast<double>(total_);
  write_to_stderr(fmt::format("\rtaushim: {} {:3.0f}%", activity_, 100 * share));
}

}  // namespace taushim::trace
