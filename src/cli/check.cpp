#include <algorithm>

#include "cli/command.h"
#include "cli/gpu_table.h"
#include "core/bytes.h"
#include "train/dry_run.h"

namespace convoy::cli {
namespace {

std::string as_text(const DryRun& result, const GpuTopology& topology) {
  size_t width = 0;
  for (const auto& [name, shape] : result.blobs) width = std::max(width, name.size());
  std::string text;
  for (const auto& [name, shape] : result.blobs) text += fmt::format("{:{}}  {}\n", name, width, shape);
  if (result.parameters) text += count_of(*result.parameters, "parameter") + '\n';
  if (result.memory_bytes) text += format_bytes(*result.memory_bytes) + " of memory a rank\n";
  text += gpus_as_text(topology);
  for (const std::string& problem : result.problems) text += fmt::format("problem: {}\n", problem);
  return text + (result.problems.empty() ? "no problems" : count_of(std::ssize(result.problems), "problem")) + '\n';
}

Report run(const Arguments& arguments, Collective& ranks, Console& console) {
  const DryRun result = dry_run(arguments.file, arguments.request, ranks_asked_for(arguments).value_or(ranks.size()),
                                context_request(arguments), console.notifier());
  const std::unique_ptr<Nvml> driver = Nvml::open();
  const GpuTopology topology = read_gpu_topology(driver ? driver->gpus() : std::vector<Nvml::Gpu>());
  Json::Members blobs;
  for (const auto& [name, shape] : result.blobs) blobs.emplace_back(name, Json::array(shape.dims()));
  return {.status = result.problems.empty() ? kDone : kBadInput,
          .json = Json::object({{"ok", result.problems.empty()},
                                {"problems", Json::array(result.problems)},
                                {"parameters", result.parameters},
                                {"memory_mb", result.memory_bytes ? Json(mebibytes(*result.memory_bytes)) : Json()},
                                {"blobs", Json::object(blobs)},
                                {"gpus", gpus_as_json(topology)}}),
          .text = as_text(result, topology)};
}

}  // namespace

Command check_command() {
  std::vector<std::string_view> flags = train_command().flags;
  std::erase(flags, "SOLVER");
  flags.insert(flags.begin(), "FILE");
  return {.name = "check",
          .summary = "Find what would stop a run: shapes, memory, data, labels, destination",
          .example = "examples/fashion-mnist/solver.prototxt --workers 2",
          .flags = flags,
          .starts_workers = false,
          .run = run};
}

}  // namespace convoy::cli
