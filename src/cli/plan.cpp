#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "advise/figures.h"
#include "advise/report_files.h"
#include "cli/command.h"
#include "cli/printable.h"
#include "core/bytes.h"
#include "core/names.h"
#include "storage/uri.h"

namespace convoy::cli {
namespace {

using plan::Forecast;
using plan::Outlook;

Json::Members forecast_members(const Forecast& forecast) {
  Json::Members parts;
  for (size_t i = 0; i < forecast.parts.size(); ++i)
    parts.emplace_back(name_of(plan::Part(i)), 1e3 * forecast.parts[i]);
  const auto range = [&](double figure) {
    return Json::array<double>(
        {figure * forecast.step / forecast.most_step, figure * forecast.step / forecast.least_step});
  };
  return {
      {"step_ms", 1e3 * forecast.step},
      {"samples_per_s", forecast.samples_per_second},
      {"efficiency", forecast.efficiency},
      {"bottleneck", name_of(forecast.bottleneck)},
      {"nodes", forecast.nodes},
      {"workers", forecast.ranks},
      {"batch", forecast.batch > 0 ? Json(forecast.batch) : Json()},
      {"epoch_s", forecast.epoch_seconds},
      {"price_per_million", forecast.price_per_million},
      {"step_split_ms", Json::object(parts)},
      {"range", Json::object({{"step_ms", Json::array<double>({1e3 * forecast.least_step, 1e3 * forecast.most_step})},
                              {"samples_per_s", range(forecast.samples_per_second)},
                              {"efficiency", range(forecast.efficiency)}})}};
}

Json outlook_as_json(const Outlook& outlook) {
  const auto upgrade_as_json = [](const plan::Upgrade& upgrade) {
    return Json::object({{"name", upgrade.name},
                         {"change", upgrade.change},
                         {"speedup", upgrade.speedup},
                         {"price_ratio", upgrade.price_ratio}});
  };
  return Json::object(forecast_members(outlook.forecast))
      .add("cluster", outlook.cluster.name)
      .add("assumed", Json::array(outlook.cluster.assumed))
      .add("scaling", array_of(outlook.curve, [](const Forecast& f) { return Json::object(forecast_members(f)); }))
      .add("upgrades", array_of(outlook.upgrades, upgrade_as_json));
}

std::string outlook_as_text(const Outlook& outlook) {
  const Forecast& forecast = outlook.forecast;
  std::string text = fmt::format(
      "on     {}\nstep   {}, likely {} to {}\nspeed  {}{} efficiency\n", describe(outlook.cluster),
      duration(forecast.step), duration(forecast.least_step), duration(forecast.most_step),
      forecast.batch > 0 ? format_speed(forecast.samples_per_second) + " at " : "", percent(forecast.efficiency));
  if (forecast.epoch_seconds > 0) text += fmt::format("epoch  {}\n", duration(forecast.epoch_seconds));
  if (forecast.price_per_million > 0)
    text += fmt::format("price  {:.4g} a million samples\n", forecast.price_per_million);
  text += fmt::format("why    {}\n", describe(forecast));
  for (const plan::Upgrade& upgrade : outlook.upgrades | std::views::take(4)) {
    text += fmt::format("{:6} {:.2f}× with {}{}\n", &upgrade == outlook.upgrades.data() ? "buy" : "", upgrade.speedup,
                        upgrade.change,
                        upgrade.price_ratio > 1 ? fmt::format(", at {:.2f}× the price", upgrade.price_ratio) : "");
  }
  if (!outlook.cluster.assumed.empty()) text += fmt::format("guess  {}\n", fmt::join(outlook.cluster.assumed, ", "));
  return text;
}

/// A row for each size, with the clusters side by side.
std::string curves_as_text(const std::vector<Outlook>& outlooks) {
  const int width = outlooks.size() > 1 ? 10 : 30;
  std::map<int64_t, std::vector<std::string>> rows;
  std::string text = "nodes";
  for (size_t i = 0; i < outlooks.size(); ++i) {
    text += fmt::format("  {:>10}  {:{}}  {:9}", "samples/s", "efficiency", width + 5, "bound by");
    for (const Forecast& point : outlooks[i].curve) {
      const auto filled = static_cast<int>(std::lround(width * std::min(1.0, point.efficiency)));
      const double speed = point.samples_per_second;
      rows[point.nodes].resize(outlooks.size());
      rows[point.nodes][i] =
          fmt::format("{:>10}  {:>4} {:█<{}}{:·<{}}  {}",
                      std::isnan(speed) ? "" : fmt::format("{:.{}f}", speed, speed < 100 ? 2 : 0),
                      percent(point.efficiency), "", filled, "", width - filled, name_of(point.bottleneck));
    }
  }
  for (const auto& [nodes, cells] : rows) {
    text.erase(text.find_last_not_of(' ') + 1);
    text += fmt::format("\n{:5}", nodes);
    for (const std::string& cell : cells) text += fmt::format("  {:{}}", cell, width + 28);
  }
  return text.erase(text.find_last_not_of(' ') + 1) + '\n';
}

Report run(const Arguments& arguments, Collective& /*ranks*/, Console& console) {
  plan::PlanRequest request = arguments.plan;
  request.bucket_mb = arguments.tuning.bucket_megabytes;
  const Notify notify = [tell = console.notifier()](const std::string& note) { tell(printable(note)); };
  const auto [plan, folder] = run_planner(request, arguments.request, notify);
  const std::vector<Outlook>& outlooks = plan.outlooks;
  const std::string& out = arguments.request.out;
  std::optional<std::filesystem::path> page;
  if (!out.empty() || folder) page = write_plan_page(plan, out.empty() ? *folder : path_of(out), !out.empty(), notify);

  Json json = outlook_as_json(outlooks.back());
  json.add("gradient_mb", mebibytes(std::llround(plan.workload.gradient_bytes())));
  std::string text = fmt::format("job    {}\n", describe(plan.workload));
  for (const Outlook& outlook : outlooks) text += outlook_as_text(outlook) + '\n';
  text += curves_as_text(outlooks);
  if (outlooks.size() > 1) {
    const double speedup = speedup_of(plan);
    json.add("speedup", speedup).add("clusters", array_of(outlooks, outlook_as_json));
    text += fmt::format("\n{} gives {:.2f}× the speed of {}.\n", outlooks[1].cluster.name, speedup,
                        outlooks[0].cluster.name);
  }
  if (page) text += fmt::format("\npage   {}\n", page->string());
  return {.json = json.add("page", page), .text = printable(text)};
}

}  // namespace

Command plan_command() {
  return {.name = "plan",
          .summary = "Predict a job's speed on a cluster, from 1 to 8,192 nodes, and what an upgrade would give",
          .example = "--net resnet50 --batch 128 --step-ms 350 --nodes 4 --devices-per-node 8 --link-gbps 100",
          .flags = {"PLAN", "--net", "--model", "--size", "--batch", "--global-batch", "--compress", "--bucket-mb"},
          .starts_workers = false,
          .run = run};
}

}  // namespace convoy::cli
