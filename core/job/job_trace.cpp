#include "core/job/job_trace.hpp"

#include "core/tau/trace_export.hpp"

namespace taushim {

void write_job_trace(const RankData& rank, const SymbolTable& symbols, const Settings& settings,
                     const Destinations& destinations, Transport& /*peers*/, Notices& notices,
                     bool /*is_collective*/) noexcept {
  if (!settings.trace || destinations.traces.empty()) return;
  notices.attempt("no TAU trace", [&] {
    for (const std::string& warning :
         tau::export_trace(rank, symbols, settings, destinations.run, destinations.traces))
      notices.add(warning);
  });
}

}  // namespace taushim
