#include "tools/analysis/devices/drivers.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <stdexcept>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"

namespace taushim {
namespace {

std::string text_in(const Path& file) { return std::string(trim(try_read_file(file).value_or(""))); }
double number_in(const Path& file) { return number_after(text_in(file), "").value_or(NAN); }

std::set<std::string> names_if_any(const Path& folder) {
  return unless_it_throws([&] { return names_in(folder); }).value_or(std::set<std::string>());
}

// NVML comes with the driver, so it is loaded by name. These follow nvml.h, whose versioned functions keep
// their layouts.
class Nvml {
 public:
  using Device = void*;
  struct Process {
    std::uint32_t pid;
    std::uint64_t memory;
    std::array<std::uint32_t, 2> instances;
  };
  struct Pci {
    std::array<char, 16> legacy_id;
    std::uint32_t domain, bus, device;
    std::array<std::uint32_t, 2> ids;
    std::array<char, 32> id;
  };
  static constexpr int kNoFunction = 13;

  [[nodiscard]] bool is_there() const { return library_ != nullptr; }

  /// Returns zero or NVML's error.
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    void* const function = dlsym(library_, name);
    return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                               : kNoFunction;
  }

  template <class... Arguments>
  void need(const char* name, Arguments... arguments) const {
    const int error = call(name, arguments...);
    if (error == 0) return;
    const auto describe = reinterpret_cast<const char* (*)(int)>(dlsym(library_, "nvmlErrorString"));
    throw std::runtime_error(
        fmt::format("{} failed: {}", name, describe != nullptr ? describe(error) : "no cause given"));
  }

 private:
  void* library_ = dlopen("libnvidia-ml.so.1", RTLD_NOW);
};

// Under MPS the ranks are clients of a server, and have a list of their own.
void add_processes(const Nvml& nvml, Nvml::Device device, DeviceReading& reading) {
  const auto add = [&](const std::string& function) {
    std::vector<Nvml::Process> processes(1024);
    auto count = static_cast<std::uint32_t>(processes.size());
    int error = nvml.call((function + "_v3").c_str(), device, &count, processes.data());
    if (error == Nvml::kNoFunction)
      error = nvml.call((function + "_v2").c_str(), device, &count, processes.data());
    processes.resize(error == 0 ? std::min<std::size_t>(count, processes.size()) : 0);
    for (const Nvml::Process& process : processes)
      reading.pids.push_back(static_cast<std::int32_t>(process.pid));
    return error == 0;
  };
  reading.lists_processes = add("nvmlDeviceGetComputeRunningProcesses");
  add("nvmlDeviceGetMPSComputeRunningProcesses");
}

// Any query may be unsupported: with MIG, for one, there is no utilisation.
DeviceReading reading_of(const Nvml& nvml, Nvml::Device device, std::uint32_t index, const Path& system) {
  std::array<char, 96> model{};
  nvml.call("nvmlDeviceGetName", device, model.data(), static_cast<std::uint32_t>(model.size() - 1));
  DeviceReading reading{.name = fmt::format("GPU {} ({})", index, model[0] != 0 ? model.data() : "NVIDIA")};
  if (std::array<std::uint32_t, 2> percent{};
      nvml.call("nvmlDeviceGetUtilizationRates", device, percent.data()) == 0)
    reading.busy_share = percent[0] / 100.0;
  if (std::array<std::uint64_t, 3> total_free_used{};
      nvml.call("nvmlDeviceGetMemoryInfo", device, total_free_used.data()) == 0)
    reading.memory_bytes = static_cast<double>(total_free_used[2]);
  if (std::uint64_t millijoules = 0;
      nvml.call("nvmlDeviceGetTotalEnergyConsumption", device, &millijoules) == 0)
    reading.joules = static_cast<double>(millijoules) / 1e3;
  if (std::uint32_t milliwatts = 0; nvml.call("nvmlDeviceGetPowerUsage", device, &milliwatts) == 0)
    reading.watts = milliwatts / 1e3;
  if (Nvml::Pci pci{}; nvml.call("nvmlDeviceGetPciInfo_v3", device, &pci) == 0)
    reading.near_cpus = text_in(system / fmt::format("bus/pci/devices/{:04x}:{:02x}:{:02x}.0/local_cpulist",
                                                     pci.domain, pci.bus, pci.device));
  add_processes(nvml, device, reading);
  return reading;
}

}  // namespace

std::vector<DeviceReading> read_nvidia_devices(const Path& system) {
  const Nvml nvml;
  if (!nvml.is_there()) return {};
  std::uint32_t count = 0;
  nvml.need("nvmlInit_v2");
  nvml.need("nvmlDeviceGetCount_v2", &count);
  std::vector<DeviceReading> readings;
  for (std::uint32_t index = 0; index < count; ++index) {
    // The count includes devices that are lost, and those of other jobs.
    if (Nvml::Device device = nullptr; nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &device) == 0)
      readings.push_back(reading_of(nvml, device, index, system));
  }
  nvml.call("nvmlShutdown");
  return readings;
}

std::vector<DeviceReading> read_amd_devices(const Path& system) {
  const Path driver = system / "class/kfd/kfd";
  std::map<std::string, std::set<std::int32_t>> pids_by_gpu;
  for (const std::string& pid : names_if_any(driver / "proc")) {
    for (const std::string& queue : names_if_any(driver / "proc" / pid / "queues"))
      pids_by_gpu[text_in(driver / "proc" / pid / "queues" / queue / "gpuid")].insert(
          integer_in(pid).value_or(0));
  }
  // The nodes are CPUs too, whose id is zero. Those of other jobs cannot be read.
  std::map<int, DeviceReading> by_node;
  for (const std::string& node : names_if_any(driver / "topology/nodes")) {
    const Path folder = driver / "topology/nodes" / node;
    const std::string id = text_in(folder / "gpu_id");
    const std::optional<double> minor = number_after(text_in(folder / "properties"), "drm_render_minor ");
    if (id.empty() || id == "0" || !minor) continue;
    const Path device = system / fmt::format("class/drm/renderD{:.0f}/device", *minor);
    DeviceReading& reading =
        by_node[integer_in(node).value_or(0)] = {.near_cpus = text_in(device / "local_cpulist"),
                                                 .busy_share = number_in(device / "gpu_busy_percent") / 100,
                                                 .memory_bytes = number_in(device / "mem_info_vram_used"),
                                                 .lists_processes = !is_absent(driver / "proc"),
                                                 .pids = {pids_by_gpu[id].begin(), pids_by_gpu[id].end()}};
    for (const std::string& monitor : names_if_any(device / "hwmon")) {
      for (const char* microwatts : {"power1_input", "power1_average"})
        reading.watts = std::fmax(reading.watts, number_in(device / "hwmon" / monitor / microwatts) / 1e6);
    }
  }
  std::vector<DeviceReading> readings;
  for (auto& [node, reading] : by_node) {
    reading.name = fmt::format("GPU {} (AMD)", readings.size());
    readings.push_back(std::move(reading));
  }
  return readings;
}

}  // namespace taushim
