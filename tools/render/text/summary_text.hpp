#pragma once

#include <string>
#include <vector>

#include "core/base/output.hpp"
#include "core/summary/job_summary.hpp"
#include "tools/analysis/verdict/findings.hpp"

// The parts of the end-of-job summary, which `taushim report` shows at greater length.
namespace taushim {

std::map<std::string, MetricTotals, std::less<>> metrics_shown_everywhere(const JobSummary& summary);

/// Four lines: the job, its time in MPI, its efficiency and its budget. Then one for each metric that is
/// shown everywhere.
void write_overview(Output& out, const JobSummary& summary, const Diagnosis& diagnosis);

/// A line each on the threads and the memory, where the run has them.
void write_resources(Output& out, const JobSummary& summary);

/// A heading, then at most `rows` rows, costliest first.
void write_top_calls(Output& out, const JobSummary& summary, std::size_t rows);
void write_top_sites(Output& out, const JobSummary& summary, std::size_t rows);
void write_top_timers(Output& out, const JobSummary& summary, std::size_t rows);
void write_top_events(Output& out, const JobSummary& summary, std::size_t rows);

/// A timer's name, marked if it is not the application's.
std::string label_of_timer(const std::string& name, const TimerTotals& totals);

/// At most 20 lines. `files` says where the results are.
void write_summary(Output& out, const JobSummary& summary, const Diagnosis& diagnosis,
                   std::string_view files);

}  // namespace taushim
