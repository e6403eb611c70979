#include "cli/gpu_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "core/bytes.h"
#include "core/names.h"

namespace convoy::cli {
namespace {

std::vector<std::string> paths_from(size_t gpu, const GpuTopology& topology) {
  std::vector<std::string> paths;
  paths.reserve(topology.gpus.size());
  for (size_t other = 0; other < topology.gpus.size(); ++other) paths.push_back(topology.path(gpu, other));
  return paths;
}

Json link_as_json(const std::optional<PciLink>& link) {
  if (!link) return {};
  return Json::object(
      {{"generation", link->generation}, {"width", link->width}, {"gb_per_s", link->bytes_per_second() / 1e9}});
}

std::string link_as_text(const std::optional<PciLink>& link) {
  if (!link) return "?";
  return fmt::format("PCIe {} ×{}, {:.1f} GB/s", link->generation, link->width, link->bytes_per_second() / 1e9);
}

std::string devices_as_text(const GpuTopology& topology) {
  size_t width = 4;
  for (const GpuTopology::Gpu& gpu : topology.gpus) width = std::max(width, gpu.device.name.size());
  const auto line = [&](const auto&... cells) {
    return fmt::format("{1:>3}  {2:{0}}  {3:>9}  {4:12}  {5:>4}  {6:22}  {7}\n", width, cells...);
  };
  std::string text = line("GPU", "name", "memory", "bus", "NUMA", "link", "uplink to the processor");
  for (size_t i = 0; i < topology.gpus.size(); ++i) {
    const auto& [device, place, rdma] = topology.gpus[i];
    std::string uplink = link_as_text(place.uplink);
    if (const std::vector<size_t> sharing = topology.sharing_uplink(i); sharing.size() > 1)
      uplink += fmt::format(", shared by GPUs {}", fmt::join(sharing, ", "));
    text += line(i, device.name, device.memory_bytes > 0 ? format_bytes(device.memory_bytes) : "?", device.bus_id,
                 place.numa_node ? std::to_string(*place.numa_node) : "?", link_as_text(place.link), uplink);
  }
  return text;
}

std::string paths_as_text(const GpuTopology& topology) {
  std::string text = "GPU";
  for (size_t i = 0; i < topology.gpus.size(); ++i) text += fmt::format("{:6}", i);
  for (size_t i = 0; i < topology.gpus.size(); ++i)
    text += fmt::format("\n{:3}{:>6}", i, fmt::join(paths_from(i, topology), ""));
  return text +
         "\nNV4: four NVLinks. PIX: one PCIe switch. PXB: several. PHB: a host bridge. NODE: two of them. "
         "SYS: two NUMA nodes.\n";
}

/// One line for all GPUs of which the same is true.
std::string rdma_as_text(const GpuTopology& topology) {
  std::vector<std::pair<std::string, std::vector<size_t>>> verdicts;
  for (size_t i = 0; i < topology.gpus.size(); ++i) {
    const DirectRdma& rdma = topology.gpus[i].rdma;
    std::string verdict = fmt::format("{}, {}", rdma.is_direct ? "yes" : "no", rdma.reason);
    if (!rdma.port.empty()) verdict += fmt::format("; the nearest port is {} ({})", rdma.port, name_of(rdma.path));
    if (verdicts.empty() || verdicts.back().first != verdict) verdicts.push_back({verdict, {}});
    verdicts.back().second.push_back(i);
  }
  std::string text;
  for (const auto& [verdict, gpus] : verdicts)
    text += fmt::format("RDMA straight to GPU {}: {}\n", fmt::join(gpus, ", "), verdict);
  return text;
}

}  // namespace

Json gpus_as_json(const GpuTopology& topology) {
  std::vector<Json> gpus;
  gpus.reserve(topology.gpus.size());
  for (size_t i = 0; i < topology.gpus.size(); ++i) {
    const auto& [device, place, rdma] = topology.gpus[i];
    const Json direct = Json::object({{"direct", rdma.is_direct},
                                      {"reason", rdma.reason},
                                      {"port", rdma.port.empty() ? Json() : rdma.port},
                                      {"path", rdma.port.empty() ? Json() : name_of(rdma.path)}});
    gpus.push_back(Json::object({{"name", device.name},
                                 {"bus_id", device.bus_id},
                                 {"memory_mb", device.memory_bytes > 0 ? mebibytes(device.memory_bytes) : Json()},
                                 {"numa_node", place.numa_node},
                                 {"link", link_as_json(place.link)},
                                 {"uplink", link_as_json(place.uplink)},
                                 {"uplink_gpus", Json::array(topology.sharing_uplink(i))},
                                 {"paths", Json::array(paths_from(i, topology))},
                                 {"rdma", direct}}));
  }
  return Json::array(gpus);
}

std::string gpus_as_text(const GpuTopology& topology) {
  if (topology.gpus.empty()) return {};
  return fmt::format("\n{}{}\n{}\n", devices_as_text(topology),
                     topology.gpus.size() > 1 ? '\n' + paths_as_text(topology) : "", rdma_as_text(topology));
}

}  // namespace convoy::cli
