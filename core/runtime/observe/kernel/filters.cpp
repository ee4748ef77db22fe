#include "core/runtime/observe/kernel/filters.hpp"

#include <atomic>

#include "core/base/guest.hpp"
#include "core/runtime/helpers/helper_program.hpp"
#include "core/runtime/observe/kernel/kernel_accounts.hpp"

namespace taushim {

bool filter_may_kill(RiskyCall call) {
  // Filters are only ever added, so a call stays safe until their number changes.
  static constinit std::array<std::atomic<int>, kRiskyCallWords.size()> harmless_filters{};
  const auto index = static_cast<std::size_t>(call);
  const int filters = kernel::system_call_filters();
  if (filters == harmless_filters[index]) return false;
  if (!unless_it_throws([&] { return ask_helper(kRiskyCallWords[index], "", std::chrono::seconds(1)); }))
    return true;
  harmless_filters[index] = filters;
  return false;
}

}  // namespace taushim
