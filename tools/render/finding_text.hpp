#pragma once

#include "tools/analysis/findings/findings.hpp"

namespace taushim {

/// Every percentage in these texts is a share of all ranks' time, as in the budget and the tables.
struct FindingText {
  /// As the JSON names it.
  std::string_view kind;
  std::string text;
  std::string evidence;
  std::string next_step;
  /// What fixing it gains; empty if it costs no time.
  std::string gain;
};

FindingText text_of(const Finding& finding, const JobSummary& job, const Budget& budget);

/// One sentence on the whole run.
std::string verdict_text(const Diagnosis& diagnosis, const JobSummary& summary);

/// "62.0% computing, 30.1% waiting for other ranks, ...", without the parts that are next to nothing.
std::string budget_text(const Budget& budget);

}  // namespace taushim
