#pragma once

#include "tools/analysis/verdict/findings.hpp"

namespace taushim {

/// Every percentage in these texts is a share of all ranks' time, as in the budget and the tables.
struct FindingText {
  /// As the JSON names it.
  std::string_view kind;
  std::string text;
  std::string evidence;
  std::string next_step;
  /// What following the advice gains; empty if there is none, or if the cause costs no time.
  std::string gain;

  /// The kind's section of the manual.
  [[nodiscard]] std::string manual() const { return "findings.md#" + std::string(kind); }
};

FindingText text_of(const Finding& finding, const JobSummary& job, const Budget& budget);

std::string_view name_of(Confidence confidence);
std::string_view name_of(Remedy remedy);

/// A sentence or two on the whole run.
std::string verdict_text(const Diagnosis& diagnosis, const JobSummary& summary);

/// What no finding accounts for, and which run would tell more. Empty if that is too little to matter.
std::string unexplained_text(const Diagnosis& diagnosis);

/// "62.0% computing, 30.1% waiting for other ranks, ...", without the parts that are next to nothing.
std::string budget_text(const Budget& budget);

}  // namespace taushim
