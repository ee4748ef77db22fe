#pragma once

#include "core/base/text.hpp"
#include "tools/render/findings/finding_text.hpp"
#include "tools/render/findings/launch_lines.hpp"
#include "tools/render/wording.hpp"

namespace taushim {

/// A finding, with the phrases that the texts of all causes share.
struct Subject {
  const Finding& finding;
  const JobSummary& job;
  /// All ranks' time.
  double total;
  LaunchLines lines{job};

  /// "Ranks 0-2 wait" or "Rank 0 waits".
  [[nodiscard]] std::string ranks_that(std::string_view verb) const;
  /// The sentence that ends a finding's text.
  [[nodiscard]] std::string cost() const;
  /// "1.20 s of 4.00 s"
  [[nodiscard]] std::string amount() const;
  /// The same, and how much of it is the cause itself and not the waiting that it causes.
  [[nodiscard]] std::string amount(double own, std::string_view what) const;
  /// The MPI call and its place.
  [[nodiscard]] std::string site(std::size_t other_sites = 0) const;
  /// " in solve (cg.c:8)", or nothing if the finding has no place.
  [[nodiscard]] std::string in_place() const;
  [[nodiscard]] std::string others_wait() const;
  [[nodiscard]] std::string hosts() const;
  [[nodiscard]] std::string on_hosts() const { return finding.hosts.empty() ? "" : " on " + hosts(); }
  /// Most users run a program that someone else wrote, so what needs no source comes first. Either may be
  /// empty.
  [[nodiscard]] std::string advice(const std::string& for_user, const std::string& for_developer) const;
};

/// The function without a template's arguments, or "pw.x" for code without names.
std::string brief_name(const Place& place);
/// "solve (cg.c:8)", or the name alone where there is no line.
std::string name_and_line(const Place& place);

// launch_text.cpp
FindingText words_for(const causes::SeparateJobs& cause, const Subject& subject);
FindingText words_for(const causes::UnusedCpus& cause, const Subject& subject);
FindingText words_for(const causes::SlowStart& cause, const Subject& subject);
FindingText words_for(const causes::SharedCores& cause, const Subject& subject);
FindingText words_for(const causes::SpinningThreads& cause, const Subject& subject);
FindingText words_for(const causes::CpuContention& cause, const Subject& subject);

// devices_text.cpp
FindingText words_for(const causes::SharedDevice& cause, const Subject& subject);
FindingText words_for(const causes::IdleDevice& cause, const Subject& subject);
FindingText words_for(const causes::DeviceWait& cause, const Subject& subject);

// outside_text.cpp
FindingText words_for(const causes::FileIo& cause, const Subject& subject);
FindingText words_for(const causes::Sleeping& cause, const Subject& subject);
FindingText words_for(const causes::KernelTime& cause, const Subject& subject);
FindingText words_for(const causes::UnoptimisedCode& cause, const Subject& subject);
FindingText words_for(const causes::SlowLibrary& cause, const Subject& subject);
FindingText words_for(const causes::Interpreter& cause, const Subject& subject);
FindingText words_for(const causes::IdleThreads& cause, const Subject& subject);
FindingText words_for(const causes::GrowingMemory& cause, const Subject& subject);

// waiting_text.cpp
FindingText words_for(const causes::IdleRanks& cause, const Subject& subject);
FindingText words_for(const causes::ManagerBottleneck& cause, const Subject& subject);
FindingText words_for(const causes::BadOrder& cause, const Subject& subject);
FindingText words_for(const causes::SerialPhase& cause, const Subject& subject);
FindingText words_for(const causes::Imbalance& cause, const Subject& subject);
FindingText words_for(const causes::UnevenGroups& cause, const Subject& subject);
FindingText words_for(const causes::SlowHost& cause, const Subject& subject);
FindingText words_for(const causes::MovingImbalance& cause, const Subject& subject);
FindingText words_for(const causes::UnevenSpeed& cause, const Subject& subject);

// calls_text.cpp
FindingText words_for(const causes::NoProgress& cause, const Subject& subject);
FindingText words_for(const causes::Polling& cause, const Subject& subject);
FindingText words_for(const causes::SlowTransport& cause, const Subject& subject);
FindingText words_for(const causes::SlowIo& cause, const Subject& subject);
FindingText words_for(const causes::TinyMessages& cause, const Subject& subject);
FindingText words_for(const causes::Communication& cause, const Subject& subject);

}  // namespace taushim
