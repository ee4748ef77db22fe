#include "tests/unit/support.hpp"
#include "tools/analysis/devices/device_use.hpp"
#include "tools/analysis/devices/drivers.hpp"

namespace taushim {
namespace {

using testing::ElementsAre;

// The files and their forms are those of the kernel's amdgpu and amdkfd drivers.
TEST(AmdDevices, AreReadFromSysfsWithoutTheCpusAndThoseOfOtherJobs) {
  const ScratchFolder system;
  const auto put = [&](const std::string& name, std::string_view text) {
    make_folders((system.path() / name).parent_path());
    FileOutput out(system.path() / name);
    out.write(text);
    out.finish();
  };
  const std::string nodes = "class/kfd/kfd/topology/nodes/", first = "class/drm/renderD128/device/";
  put(nodes + "0/gpu_id", "0\n");
  put(nodes + "0/properties", "cpu_cores_count 64\ndrm_render_minor 0\n");
  put(nodes + "2/gpu_id", "51567\n");
  put(nodes + "2/properties", "cpu_cores_count 0\ndrm_render_minor 128\n");
  put(nodes + "3/name", "another job's\n");
  put(nodes + "10/gpu_id", "8466\n");
  put(nodes + "10/properties", "drm_render_minor 129\n");
  put(first + "gpu_busy_percent", "75\n");
  put(first + "mem_info_vram_used", "4096\n");
  put(first + "local_cpulist", "48-55\n");
  put(first + "hwmon/hwmon3/power1_average", "90000000\n");
  put("class/kfd/kfd/proc/700/queues/0/gpuid", "51567");
  put("class/kfd/kfd/proc/700/queues/1/gpuid", "51567");

  const std::vector<DeviceReading> devices = read_amd_devices(system.path());
  ASSERT_EQ(devices.size(), 2U);
  EXPECT_EQ(
      std::tuple(devices[0].busy_share, devices[0].memory_bytes, devices[0].watts, devices[0].near_cpus),
      std::tuple(0.75, 4096.0, 90.0, "48-55"));
  EXPECT_THAT(devices[0].pids, ElementsAre(700));
  EXPECT_TRUE(std::isnan(devices[1].busy_share) && std::isnan(devices[1].watts) && devices[1].pids.empty());
  EXPECT_TRUE(read_amd_devices(system.path() / "none").empty());
}

TEST(DeviceUse, NamesRanksByHostAndProcessAndThoseWhoseCpusAreFar) {
  JobSummary job;
  const auto key = [&](const std::string& text) {
    return job.texts.emplace(key_of_text(text), text).first->first;
  };
  job.facts = {{.rank = 0, .pid = 10, .host = key("a"), .cpus = key("0-3")},
               {.rank = 1, .pid = 11, .host = key("a"), .cpus = key("8-11")},
               {.rank = 2, .pid = 12, .host = key("b"), .cpus = key("0-3")}};
  job.devices = {
      {.host = "a", .name = "GPU 0", .near_cpus = "0-7", .lists_processes = true, .pids = {11, 12, 10}}};
  const std::vector<DeviceUse> uses = device_uses_of(job);
  EXPECT_THAT(uses.at(0).ranks, ElementsAre(0, 1));
  EXPECT_THAT(uses.at(0).far_ranks, ElementsAre(1));
}

}  // namespace
}  // namespace taushim
