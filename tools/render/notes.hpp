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

}  // namespace taushim
