#pragma once

#include <string>
#include <vector>

#include "tools/analysis/survey/blind_spots.hpp"
#include "tools/analysis/verdict/report.hpp"

// Why the numbers may not be the whole story, a sentence each.
namespace taushim {

std::string sentence_for(const BlindSpot& spot);

/// The blind spots, and all else that the measurement lost or only estimated.
std::vector<std::string> losses_of(const JobSummary& summary);

/// All of `losses_of`, and notes on missing ranks and on how far the waits can be trusted.
std::vector<std::string> notes_of(const Report& report);

/// Why the budget's waiting is not the sum of the list of waits. Empty if it is, near enough.
std::string waiting_beyond_sites(const Report& report);

/// Empty unless the samples miss much of the CPU time.
std::string unsampled_text(const Survey& survey);

/// What the shares of the critical path are of.
double critical_seconds(const Report& report);

/// The verdict, and which part of the run it is about.
std::string verdict_text(const Report& report);

}  // namespace taushim
