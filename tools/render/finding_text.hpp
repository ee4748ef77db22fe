#pragma once

#include <string>
#include <string_view>

#include "tools/analysis/report.hpp"

namespace taushim {

struct FindingText {
  /// As the JSON names it.
  std::string_view kind;
  std::string text;
  std::string evidence;
  std::string next_step;
};

FindingText text_of(const Finding& finding, const Survey& survey);

/// One sentence on the whole run.
std::string verdict_text(const Report& report);

}  // namespace taushim
