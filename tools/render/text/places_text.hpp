#pragma once

#include "core/base/output.hpp"
#include "tools/analysis/survey/survey.hpp"

// The parts of the text report that say where in the code the time went, and in what surroundings.
namespace taushim {

/// The process's life outside the run, the allocation, the transport and the numerical libraries.
void write_surroundings(Output& out, const Survey& survey);
/// The program's own hottest functions, and one tree of callers for all time.
void write_places(Output& out, const Survey& survey, std::size_t top);
/// The library, the build and the kinds of instruction of the hottest functions.
void write_code_traits(Output& out, const SampleProfile& samples, std::size_t top);

/// How a leaf of the tree is named after its path, as in `[asleep in futex]`. Empty for computing with a
/// place.
std::string label_of(const TimeLeaf& leaf);

}  // namespace taushim
