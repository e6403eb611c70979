#include "run/context.h"

#include <fmt/ranges.h>

#include <ranges>

#include "core/environment.h"
#include "core/names.h"
#include "launch/gpu_assignment.h"
#include "launch/hosts.h"
#include "launch/pci.h"

namespace convoy {
namespace {

/// A line for each. The instances of a divided GPU share its bus id, and are told apart by how they were chosen.
std::string identify(const std::vector<Gpu>& gpus) {
  const std::string chosen = environment::variable("CUDA_VISIBLE_DEVICES");
  const auto name = [&](const Gpu& gpu) { return chosen.starts_with("MIG-") ? gpu.bus_id + chosen : gpu.bus_id; };
  return fmt::to_string(fmt::join(gpus | std::views::transform(name), "\n"));
}

/// Collective. Returns an index into `own`.
int choose_gpu(Collective& ranks, const std::vector<Gpu>& own, const std::vector<int>& listed) {
  const std::vector<std::string> hosts = ranks.gather_all(host_name());
  const std::vector<std::string> names = ranks.gather_all(identify(own));
  std::vector<VisibleGpus> host;
  size_t index = 0;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (hosts[rank] != hosts[ranks.rank()]) continue;
    if (rank == ranks.rank()) index = host.size();
    VisibleGpus& visible = host.emplace_back();
    for (const auto name : std::views::split(names[rank], '\n')) visible.emplace_back(name.begin(), name.end());
  }
  return assign_gpus(host, listed)[index];
}

}  // namespace

Context claim_context(Collective& ranks, const ContextRequest& request, const Notify& notify) {
  BackendOptions backend = request.backend;
  if (backend.kind != BackendKind::native && backend.convolutions != Convolutions::fastest)
    notify("--convolutions has no effect on the torch back end");

  std::optional<Gpu> gpu;
  if (backend.device == Device::gpu) {
    const std::vector<Gpu> visible = list_gpus();
    backend.gpu = choose_gpu(ranks, visible, request.gpus);
    gpu = visible[backend.gpu];
  }
  const int near_node = gpu ? find_pci_device(gpu->bus_id).numa_node.value_or(0) : 0;
  return {.ranks = ranks,
          .resources = claim_resources(ranks, request.threads, notify, near_node),
          .notify = notify,
          .backend = backend,
          .profile = request.profile,
          .gpu = gpu,
          .tuning = request.tuning};
}

std::string describe_device(const Context& context) {
  const BackendOptions& backend = context.backend;
  return fmt::format(
      "{}, {} back end, {}{}", context.gpu ? fmt::format("GPU {} ({})", backend.gpu, context.gpu->name) : "CPU",
      name_of(backend.kind), name_of(backend.precision), context.gpu && backend.deterministic ? ", deterministic" : "");
}

}  // namespace convoy
