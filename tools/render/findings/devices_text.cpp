// The words for causes that lie in the use of accelerators.
#include "tools/render/findings/subject.hpp"

namespace taushim {
namespace {

std::string actions_text(const causes::DeviceWait& cause) {
  double all = 0;
  for (const auto& [name, seconds] : cause.names) all += seconds;
  all = std::max(all, cause.seconds);
  std::vector<std::string> parts;
  for (const auto& [name, seconds] : cause.names) {
    if (seconds >= all / 20) parts.push_back(fmt::format("{} {}", readable_share(seconds / all), name));
  }
  return parts.empty() ? "" : fmt::format(" By the names of the calls: {}.", fmt::join(parts, ", "));
}

std::string advice_on_device(const causes::DeviceWait& cause, const Subject& subject) {
  using namespace device_actions;
  const std::string_view action = cause.action;
  if (cause.is_uneven)
    return subject.advice("Check that all ranks have devices of one kind, and equal parts of the domain.",
                          "move work from the slowest rank's device to the others.");
  if (!subject.finding.remedy && action.empty() && std::isnan(cause.busy_share))
    return "We cannot tell kernels from copies here. If that call copies, keep the data on the device; if it "
           "waits, look at the kernels with the vendor's profiler.";
  if (!subject.finding.remedy)
    return "Change nothing on the hosts. The kernels set the pace: look at them with the vendor's profiler, "
           "or use more devices.";
  const std::string near = cause.far_ranks.empty()
                               ? ""
                               : fmt::format("Bind {} to CPUs near the device; `--table devices` lists them.",
                                             name_ranks(cause.far_ranks));
  if (action == kCopying && std::isnan(cause.busy_share))
    return "If these calls move much data, keep it on the device between steps. If they move little, they "
           "are waiting for the kernels before them: look at those with the vendor's profiler.";
  if (action == kCopying)
    return subject.advice(near,
                          "keep the data on the device between steps, and copy only what the host needs.");
  if (action == kCompiling)
    return subject.advice("Keep the runtime's cache of compiled kernels between runs.",
                          "build each kernel once.");
  if (action == kAllocating)
    return subject.advice("", "allocate the device's buffers once, outside the steps.");
  if (action == kCollectives)
    return subject.advice("NCCL_DEBUG=INFO shows which links the collectives use.",
                          "use fewer and larger collectives.");
  return subject.advice(
      near.empty() ? "Give each device more work, with fewer ranks or a larger problem." : near,
      "launch fewer and larger kernels, and wait for them less often.");
}

}  // namespace

FindingText words_for(const causes::SharedDevice& cause, const Subject& subject) {
  const bool is_amd = cause.device.ends_with("(AMD)");
  return {"shared_device",
          fmt::format("{} share {} on {}, where {} free. {}", capitalized(name_ranks(cause.ranks)),
                      cause.device, cause.host,
                      cause.free_devices == 1 ? "another device is"
                                              : fmt::format("{} other devices are", cause.free_devices),
                      subject.cost()),
          fmt::format(
              "{} is the part of their waiting that more devices could take.{}{}", subject.amount(),
              std::isnan(cause.busy_share)
                  ? ""
                  : fmt::format(" The device is busy for {} of the time.", readable_share(cause.busy_share)),
              cause.crowded_hosts > 1 ? fmt::format(" It is so on {} hosts.", cause.crowded_hosts) : ""),
          fmt::format(
              "Give each rank a device of its own: {}. With more ranks than devices, take that number modulo "
              "theirs.",
              subject.lines.device_for_each_rank(is_amd ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES"))};
}

FindingText words_for(const causes::IdleDevice& cause, const Subject& subject) {
  const bool uses_none = cause.idle == cause.all;
  return {"idle_device",
          uses_none ? fmt::format("The job was given {} and uses none.", counted(cause.all, "GPU"))
                    : fmt::format("The job was given {} and leaves {} idle.", counted(cause.all, "GPU"),
                                  cause.idle),
          fmt::format("The driver shows no process and no work on {}{}.", cause.idle == 1 ? "it" : "them",
                      subject.on_hosts()),
          uses_none ? "Use the program's GPU build and turn on its GPU option, or ask for no GPUs."
                    : fmt::format("Start a rank for each device, or ask for only {}.",
                                  counted(cause.all - cause.idle, "GPU"))};
}

FindingText words_for(const causes::DeviceWait& cause, const Subject& subject) {
  const bool copies = cause.action == device_actions::kCopying;
  const std::string text =
      cause.is_uneven ? fmt::format(
                            "The load on the devices is uneven: rank {} waits {} for its device{}, and "
                            "another rank only {}.",
                            subject.finding.late_rank.value_or(0), readable_seconds(cause.most_seconds),
                            subject.in_place(), readable_seconds(cause.least_seconds))
                      : fmt::format("{} for a device{}{}.", subject.ranks_that("wait"),
                                    copies ? ", mostly in calls that copy," : "", subject.in_place());
  return {
      "device_wait", fmt::format("{} {}", text, subject.cost()),
      fmt::format("{}.{} {}", subject.amount(cause.seconds, "in the device's runtime"), actions_text(cause),
                  std::isnan(cause.busy_share) ? "How busy the device is cannot be seen."
                                               : fmt::format("The devices are busy for {} of the time.",
                                                             readable_share(cause.busy_share))),
      advice_on_device(cause, subject)};
}

}  // namespace taushim
