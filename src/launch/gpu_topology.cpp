#include "launch/gpu_topology.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <system_error>
#include <utility>

#include "core/names.h"
#include "launch/network.h"
#include "record/host/kernel_file.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

std::vector<Nvml::Gpu> gpus_on_the_bus(const fs::path& root) {
  std::vector<Nvml::Gpu> gpus;
  std::error_code absent;
  for (const fs::path& device : fs::directory_iterator(root / "sys/bus/pci/devices", absent)) {
    if (read_kernel_file(device / "vendor") != "0x10de" || !read_kernel_file(device / "class").starts_with("0x03"))
      continue;
    gpus.push_back({.name = "NVIDIA, without a driver", .bus_id = device.filename()});
  }
  std::ranges::sort(gpus, {}, &Nvml::Gpu::bus_id);
  return gpus;
}

/// What lets a network card's driver map a GPU's memory.
std::optional<std::string> peer_memory(const fs::path& root) {
  if (!read_kernel_file(root / "sys/module/nvidia_peermem/version").empty()) return "nvidia-peermem";
  if (!read_kernel_file(root / "sys/kernel/mm/memory_peers/nv_mem/version").empty()) return "nv_peer_mem";
  std::pair<int, int> linux_version;
  char dot = 0;
  std::ifstream(root / "proc/sys/kernel/osrelease") >> linux_version.first >> dot >> linux_version.second;
  const bool is_open = read_kernel_file(root / "proc/driver/nvidia/version").find("Open Kernel") != std::string::npos;
  if (is_open && linux_version >= std::pair(5, 12)) return "DMA-BUF";
  return std::nullopt;
}

PciPlace place_of_port(const std::string& port, const fs::path& root) {
  std::error_code absent;  // RoCE in software has no device.
  const fs::path card = root / "sys/class/infiniband" / port.substr(0, port.find(':')) / "device";
  return find_pci_device(fs::canonical(card, absent).filename(), root);
}

DirectRdma judge_rdma(const GpuTopology::Gpu& gpu, const std::vector<std::string>& ports, const fs::path& root) {
  if (ports.empty()) return {.reason = "no InfiniBand or RoCE port is active"};
  const auto distance = [&](const std::string& port) { return path_between(gpu.place, place_of_port(port, root)); };
  DirectRdma rdma = {.port = std::ranges::min(ports, {}, distance)};
  rdma.path = distance(rdma.port);

  const std::optional<std::string> means = peer_memory(root);
  if (gpu.device.name.find("GeForce") != std::string::npos) {
    rdma.reason = "a GeForce has no GPUDirect RDMA";
  } else if (!means) {
    rdma.reason = "nvidia-peermem is not loaded, and DMA-BUF needs NVIDIA's open kernel module on Linux 5.12 or later";
  } else if (rdma.path > PciPath::switches) {
    rdma.reason = fmt::format(
        "{} is there, but no card is seen to share a PCIe switch with the GPU, so NCCL uses it "
        "only if NCCL_NET_GDR_LEVEL says so",
        *means);
  } else {
    rdma.is_direct = true;
    rdma.reason = "through " + *means;
  }
  return rdma;
}

}  // namespace

std::string GpuTopology::path(size_t from, size_t to) const {
  if (from == to) return "X";
  const auto links = [&](size_t gpu, std::string_view end) {
    return std::ranges::count(gpus[gpu].device.nvlinks, end);
  };
  const auto count =
      links(from, gpus[to].device.bus_id) + std::min(links(from, Nvml::kSwitch), links(to, Nvml::kSwitch));
  return count > 0 ? fmt::format("NV{}", count) : std::string(name_of(path_between(gpus[from].place, gpus[to].place)));
}

std::vector<size_t> GpuTopology::sharing_uplink(size_t gpu) const {
  std::vector<size_t> sharing;
  for (size_t other = 0; other < gpus.size(); ++other) {
    if (other == gpu || path_between(gpus[gpu].place, gpus[other].place) <= PciPath::switches) sharing.push_back(other);
  }
  return sharing;
}

GpuTopology read_gpu_topology(std::vector<Nvml::Gpu> listed, const fs::path& root) {
  if (listed.empty()) listed = gpus_on_the_bus(root);
  const std::vector<std::string> ports = own_ports(root).rdma;
  GpuTopology topology;
  for (const Nvml::Gpu& device : listed) {
    GpuTopology::Gpu& gpu = topology.gpus.emplace_back(device, find_pci_device(device.bus_id, root));
    gpu.rdma = judge_rdma(gpu, ports, root);
  }
  return topology;
}

}  // namespace convoy
