#include "core/job/name_finder.hpp"

#include <stdexcept>

#include "core/job/exchange.hpp"
#include "core/job/helper_program.hpp"

namespace taushim {

SymbolTable NameFinder::find(const std::set<CodeAddress>& addresses) {
  using std::chrono::steady_clock;
  constexpr const char* kOutOfTime = "finding them takes longer than TAUSHIM_SYMBOL_TIMEOUT";
  if (addresses.empty()) return {};
  if (left_.count() <= 0) throw std::runtime_error(kOutOfTime);
  const auto deadline = steady_clock::now() + left_;
  try {
    const HelperOutput done =
        run_helper({command_path(), "symbols"}, std::chrono::ceil<std::chrono::milliseconds>(left_),
                   encode_value(addresses));
    left_ = deadline - steady_clock::now();
    if (!done.output.empty()) return decode_value<SymbolTable>(done.output);
    const std::vector<std::string> messages = done.messages();
    throw std::runtime_error(messages.empty() ? "the look-up died" : messages.back());
  } catch (const std::runtime_error&) {
    left_ = deadline - steady_clock::now();
    if (left_.count() <= 0) throw std::runtime_error(kOutOfTime);
    throw;
  }
}

SymbolTable NameFinder::try_to_find(const std::set<CodeAddress>& addresses) noexcept {
  return unless_it_throws([&] { return find(addresses); }).value_or(SymbolTable());
}

}  // namespace taushim
