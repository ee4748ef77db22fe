#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/report/survey.hpp"
#include "tools/report/waits/wait_states.hpp"

namespace taushim {

/// One reason why the job is slow.
struct Finding {
  std::string_view kind;
  std::string text;
  std::string evidence;
  std::string next_step;
  /// Summed over ranks.
  double seconds = 0;
  bool is_estimate = false;
  /// Those that lose the time.
  std::vector<int> ranks;
  std::uint32_t site = kNoSite;
  std::optional<int> late_rank;
};

struct Diagnosis {
  /// At most five, the most time first.
  std::vector<Finding> findings;
  /// One sentence on the whole.
  std::string verdict;
  bool is_healthy = false;
};

/// `waits` are the trace's or the same as `estimate`.
Diagnosis diagnose(const Survey& survey, const WaitStates& estimate, const WaitStates& waits);

}  // namespace taushim
