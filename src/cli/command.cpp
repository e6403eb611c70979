#include "cli/command.h"

#include "backend/gpus.h"
#include "core/names.h"
#include "launch/hosts.h"

namespace convoy::cli {

ContextRequest context_request(const Arguments& arguments) {
  const DeviceFlags& flags = arguments.devices;
  return {.threads = arguments.threads,
          .backend = {.convolutions = arguments.convolutions.value_or(Convolutions::fastest),
                      .precision = flags.precisions.empty() ? Precision::fp32 : flags.precisions.front(),
                      .kind = flags.kind(),
                      .device = flags.use_gpu() ? Device::gpu : Device::cpu,
                      .deterministic = flags.deterministic,
                      .timeout = arguments.launch.timeout.value_or(kDefaultTimeout)},
          .gpus = flags.gpus.value_or(std::vector<int>()),
          .profile = arguments.profile,
          .tuning = arguments.tuning};
}

Context make_context(const Arguments& arguments, Collective& ranks, Console& console) {
  return claim_context(ranks, context_request(arguments), console.notifier());
}

std::optional<int> ranks_asked_for(const Arguments& arguments) {
  const std::optional<std::vector<int>>& gpus = arguments.devices.gpus;
  if (arguments.launch.workers || !gpus) return arguments.launch.workers;
  const auto total = [&](size_t each) {
    const Host last = deal_ranks(arguments.launch.hosts, std::nullopt, static_cast<int>(each)).back();
    return last.first_rank + last.ranks;
  };
  if (!gpus->empty()) return total(gpus->size());
  if (total(1) == total(2)) return total(1);  // Each host has its count, so this one need have no GPU.
  return total(in_context("counting this host's GPUs", list_gpus).size());
}

Json::Members device_members(const Context& context) {
  const BackendOptions& backend = context.backend;
  return {{"device", name_of(backend.device)},
          {"gpu", context.gpu ? context.gpu->name : Json()},
          {"backend", name_of(backend.kind)},
          {"precision", name_of(backend.precision)}};
}

}  // namespace convoy::cli
