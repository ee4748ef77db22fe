// Faults in the use of accelerators.
#include <algorithm>

#include "tools/analysis/devices/device_use.hpp"
#include "tools/analysis/survey/allocation.hpp"
#include "tools/analysis/verdict/rules/rules.hpp"

namespace taushim {
namespace {

struct DeviceHost {
  std::vector<const DeviceUse*> used;
  std::size_t free = 0;
};

std::map<std::string_view, DeviceHost> hosts_with(const std::vector<DeviceUse>& uses, const JobSummary& job) {
  std::map<std::string_view, DeviceHost> hosts;
  for (const DeviceUse& use : uses) {
    DeviceHost& host = hosts[use.device->host];
    if (!use.ranks.empty()) host.used.push_back(&use);
    if (use.is_free() && use.device->seconds >= thresholds::kWatchedDeviceShareOfRun * job.measured().most)
      ++host.free;
  }
  return hosts;
}

// Ranks on one device take turns. Spread out, each would wait only for its own part of the time in which the
// device is busy. Returns whether that is a finding.
bool shared_device(Inquiry& inquiry, const std::map<std::string_view, DeviceHost>& hosts, bool is_allocated) {
  const JobSummary& job = inquiry.job;
  const ByRank waits = inquiry.seconds_of({WorkKind::device_wait});
  ByRank saved(waits.size());
  causes::SharedDevice cause;
  double shorter_turns = 0;
  for (const auto& [name, host] : hosts) {
    const auto crowded =
        std::ranges::max_element(host.used, {}, [](const DeviceUse* use) { return use->ranks.size(); });
    if (host.free == 0 || crowded == host.used.end() || (*crowded)->ranks.size() < 2) continue;
    const DeviceUse& use = **crowded;
    const auto devices = static_cast<double>(std::min(use.ranks.size(), host.free + 1));
    const double busy = std::isnan(use.busy_share()) ? HUGE_VAL : use.busy_share() * job.measured().most;
    for (const int rank : use.ranks) {
      const auto index = static_cast<std::size_t>(inquiry.facts_of(rank) - job.facts.data());
      saved[index] = std::min(waits[index], busy) * (1 - 1 / devices);
    }
    if (std::isfinite(busy)) shorter_turns = std::max(shorter_turns, busy * (1 - 1 / devices));
    ++cause.crowded_hosts;
    if (use.ranks.size() > cause.ranks.size())
      cause = {std::string(name), use.device->name, use.ranks,
               use.busy_share(),  host.free,        cause.crowded_hosts};
  }
  // The rank that is served first spends the rest of the turn in MPI.
  const double in_mpi = std::max(0.0, shorter_turns - saved[index_of_most(saved)]);
  Finding* const finding =
      inquiry.claim_delay({WorkKind::device_wait}, saved, thresholds::kLeastShare, in_mpi);
  if (finding == nullptr) return false;
  finding->cause = cause;
  finding->remedy = Remedy::launch;
  if (!std::isnan(cause.busy_share)) finding->gain = finding->gain_limit;
  // Without an allocation, the free device may not be the job's to use.
  finding->confidence = is_allocated ? Confidence::measured : Confidence::likely;
  return true;
}

// It costs no time, but a share of the allocation. So its gain is unknown, and at most that of more devices.
void idle_device(Inquiry& inquiry, const std::map<std::string_view, DeviceHost>& hosts, std::size_t devices,
                 double allocated) {
  std::size_t free = 0;
  for (const auto& [name, host] : hosts) free += host.free;
  // Free devices beyond the allocation are not the job's.
  const double idle = std::min(static_cast<double>(free), allocated - static_cast<double>(devices - free));
  if (idle < 1) return;
  const ByRank waits = inquiry.seconds_of({WorkKind::device_wait});
  Finding finding{
      .cause = causes::IdleDevice{static_cast<std::size_t>(idle), static_cast<std::size_t>(allocated)},
      .confidence = Confidence::measured,
      .remedy = Remedy::launch,
      .gain_limit = waits[index_of_most(waits)] * idle / allocated,
      .ranks = inquiry.worst_ranks(ByRank(waits.size(), 1))};
  for (const auto& [name, host] : hosts) {
    if (host.free != 0) finding.hosts.emplace_back(name);
  }
  inquiry.findings.push_back(std::move(finding));
}

void device_wait(Inquiry& inquiry, const std::vector<DeviceUse>& uses) {
  const Kinds kinds = {WorkKind::device_wait};
  const ByRank waits = inquiry.seconds_of(kinds);
  causes::DeviceWait cause{{sum_of(waits), names_in(inquiry.job, kinds)}, {}, busy_share_of(uses)};
  Finding* const finding = inquiry.claim_delay(kinds, waits, thresholds::kDeviceWaitShare);
  if (finding == nullptr) return;
  const auto [least, most] = std::ranges::minmax(waits);
  std::tie(cause.least_seconds, cause.most_seconds) = std::pair(least, most);
  cause.is_uneven = finding->seconds > cause.seconds && most >= thresholds::kLargeRatio * least;
  if (cause.is_uneven) finding->late_rank = inquiry.job.facts[index_of_most(waits)].rank;
  for (const DeviceUse& use : uses)
    cause.far_ranks.insert(cause.far_ranks.end(), use.far_ranks.begin(), use.far_ranks.end());
  std::ranges::sort(cause.far_ranks);
  if (!cause.names.empty() && cause.names[0].second > cause.seconds / 2) cause.action = cause.names[0].first;
  const bool may_be_at_work = cause.action.empty() || cause.action == device_actions::kWaiting;
  if (cause.is_uneven) {
    finding->remedy = Remedy::input;
  } else if (!(cause.busy_share >= thresholds::kBusyDeviceShare) &&
             !(may_be_at_work && std::isnan(cause.busy_share))) {
    finding->remedy = Remedy::code;
  }
  // A blocking copy also waits for the kernels before it, and only the driver tells those apart.
  if (cause.action == device_actions::kCopying && std::isnan(cause.busy_share) && !cause.is_uneven)
    finding->confidence = Confidence::possible;
  finding->cause = cause;
  Inquiry::locate(*finding, culprit_of(inquiry.job, kinds));
  finding->dates = dates_of(inquiry.job, &TimeSeries::Bin::device_wait);
}

}  // namespace

void rules::devices(Inquiry& inquiry) {
  const std::vector<DeviceUse> uses = device_uses_of(inquiry.job);
  const auto hosts = hosts_with(uses, inquiry.job);
  const double allocated = positive_number(inquiry.job.metadata_value("Allocated GPUs")).value_or(0);
  const auto in_use = static_cast<double>(std::ranges::count(uses, false, &DeviceUse::is_free));
  const bool is_shared =
      (allocated == 0 || allocated > in_use) && shared_device(inquiry, hosts, allocated > 0);
  if (!is_shared) idle_device(inquiry, hosts, uses.size(), allocated);
  device_wait(inquiry, uses);
}

}  // namespace taushim
