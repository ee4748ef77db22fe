#pragma once

#include "tools/analysis/status/ending.hpp"

namespace taushim::status {

/// As in the JSON.
std::string_view name_of(Ending::Kind kind);

constexpr const char* kFinishedText = "The job finished.";

/// All of these are safe for a terminal.
struct EndingText {
  /// One or two sentences.
  std::string text;
  /// Where the ranks were and what they waited for, cut to fit a screen.
  std::vector<std::string> details;
  /// Empty if there is nothing to do.
  std::string next_step;

  [[nodiscard]] std::vector<std::string> lines() const;
};

EndingText text_of(const JobStatus& status);

/// What `taushim status` prints below its heading: all ranks, who is waited for, and the ending.
std::vector<std::string> status_lines(const JobStatus& status, bool fold);

}  // namespace taushim::status
