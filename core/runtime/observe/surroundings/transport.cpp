#include "core/runtime/observe/surroundings/transport.hpp"

#include <fmt/format.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "core/base/files.hpp"
#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/runtime/observe/surroundings/libraries.hpp"

namespace taushim {

namespace {

// Devices for InfiniBand, Omni-Path or RoCE whose first port is up.
std::string active_fabric_devices() {
  const Path folder = "/sys/class/infiniband";
  if (std::error_code ignored; !is_directory(folder, ignored)) return {};
  std::set<std::string> devices = names_in(folder);
  std::erase_if(devices, [&](const std::string& name) {
    return !try_read_file(folder / name / "ports/1/state").value_or("").starts_with("4: ACTIVE");
  });
  return fmt::to_string(fmt::join(devices, ", "));
}

}  // namespace

Metadata mpi_channels() {
  constexpr auto kSigns =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"vader_segment", "shared memory"},
                                                                    {"sm_segment", "shared memory"},
                                                                    {"mpich_shar", "shared memory"},
                                                                    {"mpich_shm", "shared memory"},
                                                                    {"ucx_shm", "shared memory"},
                                                                    {"/SYSV", "shared memory"},
                                                                    {"Intel_MPI", "shared memory"},
                                                                    {"/dev/infiniband/", "InfiniBand verbs"},
                                                                    {"/dev/hfi1", "Omni-Path"},
                                                                    {"/dev/cxi", "Slingshot"},
                                                                    {"/dev/kgni", "Aries"}});
  std::set<std::string_view> channels;
  for (const std::string& path : mapped_files()) {
    for (const auto& [sign, channel] : kSigns) {
      if (path.find(sign) != std::string::npos) channels.insert(channel);
    }
  }
  return channels.empty() ? Metadata()
                          : Metadata{{"MPI Channels", fmt::to_string(fmt::join(channels, ", "))}};
}

double tcp_bytes_sent() {
  double bytes = 0;
  for (const std::string& name : names_in(fmt::format("/proc/self/task/{}/fd", kernel_thread_id()))) {
    tcp_info socket{};
    socklen_t size = sizeof socket;
    if (getsockopt(integer_in(name).value_or(-1), IPPROTO_TCP, TCP_INFO, &socket, &size) == 0)
      bytes += static_cast<double>(socket.tcpi_bytes_acked);
  }
  return bytes;
}

Metadata mpi_transport(const RankData& rank) {
  // Even an empty message has a header, and the launcher's own TCP traffic is less than the least.
  constexpr double kHeaderBytes = 16, kLeastBytes = 16 << 10;
  double sent = 0;
  for (const auto& [id, site] : rank.sites) {
    for (const auto& [peer, messages] : site.sent_to)
      sent += peer == rank.rank
                  ? 0
                  : static_cast<double>(messages.sum) + kHeaderBytes * static_cast<double>(messages.count);
    if (site.is_mpi && kind_of_call(site.timer).is_collective())
      sent += static_cast<double>(site.bytes_sent()) + kHeaderBytes * static_cast<double>(site.calls);
  }
  const double by_tcp = value_of(rank.recorded_metrics, metrics::kTcpBytesSent);
  if (rank.world_size == 1 || sent < kLeastBytes || !(by_tcp >= 0)) return {};
  const std::string channels(rank.metadata_value("MPI Channels"));
  // A collective's bytes include the rank's own share, which may be half.
  if (by_tcp >= 0.4 * sent) {
    // Asking a device for its state is slow, so only a job that leaves the devices unused does it.
    Metadata pairs = {{"MPI Transport", "TCP"}};
    if (const std::string devices = active_fabric_devices(); !devices.empty())
      pairs["Fabric Devices"] = devices;
    return pairs;
  }
  if (channels.empty()) return {};
  return {{"MPI Transport", by_tcp >= std::max(sent / 100, kLeastBytes) ? channels + ", TCP" : channels}};
}

}  // namespace taushim
