#pragma once

#include <gmock/gmock.h>

#include "core/summary/summary_builder.hpp"
#include "tests/unit/simulated_job.hpp"
#include "tools/analysis/verdict/traced.hpp"
#include "tools/render/findings/finding_text.hpp"

namespace taushim {

struct Verdicts {
  JobSummary summary;
  Diagnosis by_default;
  Diagnosis traced;
};

inline Verdicts verdicts_on(SimulatedJob& job) {
  SummaryBuilder builder;
  for (const RankData& rank : job.finish()) builder.add(rank, job.symbols);
  Verdicts verdicts{builder.summary()};
  const TraceEvidence evidence = evidence_of(traced_waits(job.trace(), builder.index()), builder.index());
  verdicts.by_default = diagnose(verdicts.summary);
  verdicts.traced = diagnose(verdicts.summary, &evidence);

  for (const Diagnosis* diagnosis : {&verdicts.by_default, &verdicts.traced}) {
    EXPECT_NEAR(diagnosis->budget().total(), job.seconds() * job.size(), 1e-5 * job.size());
    double in_findings = 0;
    for (const Finding& finding : diagnosis->findings) in_findings += finding.seconds;
    EXPECT_LE(in_findings, diagnosis->budget().total());
    EXPECT_NEAR(diagnosis->efficiency.serialisation * diagnosis->efficiency.transfer,
                diagnosis->efficiency.communication, 1e-9);
  }
  return verdicts;
}

inline std::vector<std::string> kinds_in(const Diagnosis& diagnosis, const JobSummary& summary) {
  std::vector<std::string> kinds;
  kinds.reserve(diagnosis.findings.size());
  for (const Finding& finding : diagnosis.findings)
    kinds.emplace_back(text_of(finding, summary, diagnosis.budget()).kind);
  return kinds;
}

}  // namespace taushim
