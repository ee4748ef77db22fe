#include "core/runtime/views/pace.hpp"

#include <cmath>

namespace taushim::views {

bool LogBudget::admit(std::uint64_t round, std::uint64_t bytes, bool is_final) {
  // Reserve twice a round's size for the last round, whose numbers have more digits.
  const double room = static_cast<double>(limit_) - (is_final ? 0 : 2.0 * static_cast<double>(bytes));
  const auto needed = static_cast<double>(written_ + bytes);
  if (halfway_round_ == 0 && needed > (is_final ? room : room / 2)) halfway_round_ = round;
  const double share =
      is_final || halfway_round_ == 0
          ? 1
          : 1 - std::pow(static_cast<double>(halfway_round_) / static_cast<double>(round), 0.25) / 2;
  if (needed > share * room) return false;
  written_ += bytes;
  return true;
}

}  // namespace taushim::views
