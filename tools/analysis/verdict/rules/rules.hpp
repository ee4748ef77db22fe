// Each rule looks for the evidence of one cause or of a few related ones, and adds what it finds to the
// inquiry.
#pragma once

#include "tools/analysis/verdict/inquiry.hpp"

namespace taushim::rules {

// launch.cpp
void separate_jobs(Inquiry& inquiry);
void slow_start(Inquiry& inquiry);
void unused_cpus(Inquiry& inquiry);

// cpus.cpp
void shared_cores(Inquiry& inquiry);
void cpu_contention(Inquiry& inquiry);
/// Whether the job's own launcher took most of the CPU time that the worst rank lacked.
bool is_lost_to_launcher(const JobSummary& job, const ByRank& cpu_wait);

// outside_mpi.cpp
void file_io(Inquiry& inquiry);
void devices(Inquiry& inquiry);
void sleeping(Inquiry& inquiry);
void kernel_time(Inquiry& inquiry);
void slow_code(Inquiry& inquiry);

// inside_ranks.cpp
void idle_threads(Inquiry& inquiry);
void growing_memory(Inquiry& inquiry);

// roles.cpp
void idle_ranks(Inquiry& inquiry);
void manager_bottleneck(Inquiry& inquiry);

// order.cpp
void no_progress(Inquiry& inquiry);
void bad_order(Inquiry& inquiry);

// imbalance.cpp
void late_ranks(Inquiry& inquiry);
void uneven_groups(Inquiry& inquiry);

// even_totals.cpp
void changing_lateness(Inquiry& inquiry);

// costly_calls.cpp
void slow_io(Inquiry& inquiry);
void slow_transport(Inquiry& inquiry);
void tiny_messages(Inquiry& inquiry);
void polling(Inquiry& inquiry);
void communication(Inquiry& inquiry);

}  // namespace taushim::rules
