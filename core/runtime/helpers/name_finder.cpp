#include "core/runtime/helpers/name_finder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <stdexcept>

#include "core/base/guest.hpp"
#include "core/runtime/helpers/helper_program.hpp"
#include "core/summary/job_requests.hpp"

namespace taushim {

SymbolTable NameFinder::find(const std::set<Frame>& addresses) {
  using std::chrono::steady_clock;
  constexpr const char* kOutOfTime = "finding them takes longer than TAUSHIM_SYMBOL_TIMEOUT";
  if (addresses.empty()) return {};
  if (left_.count() <= 0) throw std::runtime_error(kOutOfTime);
  const auto deadline = steady_clock::now() + left_;
  try {
    const std::string answer =
        ask_helper(NamesRequest{addresses, fmt::format("/proc/{}/task/{}/exe", getpid(), kernel_thread_id())},
                   std::chrono::ceil<std::chrono::milliseconds>(left_));
    left_ = deadline - steady_clock::now();
    return decode_value<SymbolTable>(answer);
  } catch (const std::runtime_error&) {
    left_ = deadline - steady_clock::now();
    if (left_.count() <= 0) throw std::runtime_error(kOutOfTime);
    throw;
  }
}

std::optional<SymbolTable> NameFinder::find_in_half_the_time(const std::set<Frame>& addresses) {
  NameFinder half(std::chrono::duration_cast<std::chrono::microseconds>(left_ / 2));
  left_ -= half.left_;
  try {
    SymbolTable symbols = half.find(addresses);
    left_ += half.left_;
    return symbols;
  } catch (const std::runtime_error&) {
    if (half.left_.count() > 0) throw;
    return std::nullopt;
  }
}

SymbolTable NameFinder::try_to_find(const std::set<Frame>& addresses) noexcept {
  return unless_it_throws([&] { return find(addresses); }).value_or(SymbolTable());
}

}  // namespace taushim
