#include "cli/host_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "advise/figures.h"
#include "cli/console.h"
#include "cli/json.h"
#include "cli/printable.h"
#include "core/bytes.h"
#include "core/names.h"
#include "record/bursts.h"
#include "record/fields.h"
#include "record/record.h"
#include "record/samples.h"
#include "record/statistics.h"

namespace convoy::cli {
namespace {

constexpr size_t kLinksShown = 3;
constexpr size_t kBurstsListed = 100;
constexpr double kBytesWorthALine = 1 << 20;

/// A link's traffic, as a monitor of averages and as this one see it.
struct LinkSummary {
  explicit LinkSummary(const Link& link) : bursts(find_bursts(link)), peak(plateau_rate(link)) {
    Traffic all = {.begin = link.traffic.empty() ? 0 : link.traffic.front().begin};
    for (const Traffic& traffic : link.traffic) merge(all, traffic);
    mean = rate_of(all);
    std::vector<std::pair<double, double>> lengths;
    lengths.reserve(bursts.size());
    for (const Burst& burst : bursts) lengths.emplace_back(burst.end - burst.begin, burst.bytes);
    length = bursts.empty() ? kUnknown : weighted_quantile(lengths, 0.5);
  }

  std::string text() const {
    const bool is_bursty = peak > 1.5 * mean;
    return bit_rate(mean) + (is_bursty ? fmt::format(", in bursts of {} at {}", duration(length), bit_rate(peak)) : "");
  }

  std::vector<Burst> bursts;
  double peak;
  double mean = 0;
  double length = 0;
};

/// The last two seconds. Each bar is the highest rate in its time, as a share of `top`.
std::string bars(const Link& link, double now, double top) {
  constexpr auto kBars = std::to_array<std::string_view>({"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"});
  constexpr double kSecondsInBar = 1.0 / 12;
  std::array<double, 24> rates{};  // The latest first.
  for (const Traffic& traffic : link.traffic) {
    const auto bar_at = [&](double time) { return static_cast<size_t>(std::max(0.0, now - time) / kSecondsInBar); };
    for (size_t bar = bar_at(traffic.end); bar <= std::min(bar_at(traffic.begin), rates.size() - 1); ++bar) {
      rates[bar] = std::max(rates[bar], rate_of(traffic));
    }
  }
  std::string text;
  for (const double rate : rates | std::views::reverse) {
    text += kBars[top > 0 ? std::lround(std::min(rate / top, 1.0) * (kBars.size() - 1)) : 0];
  }
  return text;
}

std::string pressure(double share) { return std::isnan(share) ? "" : ", pressure " + percent(share); }

std::string command_as_text(const Usage& usage, double since) {
  const auto mean = [&](double ProcessSample::* field) { return or_zero(mean_of(usage.samples, field, since)); };
  const double throttled = mean(&ProcessSample::throttled_periods);
  return fmt::format("command {:.1f} cores, {} resident{}", mean(&ProcessSample::cpu),
                     byte_size(mean(&ProcessSample::resident)),
                     throttled > 0 ? fmt::format(", throttled in {} of periods", percent(throttled)) : "");
}

}  // namespace

std::vector<std::string> view_of(const HostRecord& host, double now, double elapsed) {
  const double since = now - 1;
  const auto mean = [&](double HostSample::* field) { return mean_of(host.use.samples, field, since); };
  const auto size = [&](double HostSample::* field) { return byte_size(or_zero(mean(field))); };
  std::vector<std::string> lines = {
      fmt::format("── {}, {} {:─<200}", printable(host.name), format_duration(elapsed), ""),
      fmt::format("cpu     {:.1f} of {} cores{}", or_zero(mean(&HostSample::cpu)), host.use.cores,
                  pressure(mean(&HostSample::cpu_pressure))),
      fmt::format("memory  {} available{}", size(&HostSample::memory_available),
                  pressure(mean(&HostSample::memory_pressure))),
      fmt::format("disks   {}/s read, {}/s written{}", size(&HostSample::disk_read), size(&HostSample::disk_written),
                  pressure(mean(&HostSample::io_pressure)))};
  if (host.command) lines.push_back(command_as_text(*host.command, since));
  for (const Link& link : host.use.links | std::views::take(kLinksShown)) {
    const LinkSummary summary(link);
    lines.push_back(fmt::format("{:7} {} {}", printable(link.name), bars(link, now, std::max(link.rate, summary.peak)),
                                summary.text()));
  }
  std::string gpus;
  for (const GpuUse& gpu : host.use.gpus) gpus += ' ' + percent(or_zero(mean_of(gpu.samples, &GpuSample::busy, since)));
  if (!gpus.empty()) lines.push_back("gpus   " + gpus + " busy");
  return lines;
}

std::string links_as_text(const std::vector<Link>& links) {
  std::string text;
  for (const Link& link : links | std::views::take(kLinksShown)) {
    if (link.sent + link.received < kBytesWorthALine) continue;
    text += fmt::format("{:6} {}{}\n", printable(link.name), LinkSummary(link).text(),
                        link.resolution > 0 ? "; resolution " + duration(link.resolution) : "");
  }
  return text;
}

Json links_as_json(const std::vector<Link>& links) {
  const auto burst_as_json = [](const Burst& burst) {
    return Json::object({{"start_s", burst.begin},
                         {"ms", 1000 * (burst.end - burst.begin)},
                         {"mb", mebibytes(std::llround(burst.bytes))},
                         {"peak_gbps", burst.peak / kGigabit}});
  };
  return array_of(links, [&](const Link& link) {
    const LinkSummary summary(link);
    const std::span latest = std::span(summary.bursts).last(std::min(kBurstsListed, summary.bursts.size()));
    return Json::object({{"name", link.name},
                         {"kind", name_of(link.kind)},
                         {"mean_gbps", summary.mean / kGigabit},
                         {"peak_gbps", summary.peak / kGigabit},
                         {"bursts", summary.bursts.size()},
                         {"burst_ms", 1000 * summary.length},
                         {"latest_bursts", array_of(latest, burst_as_json)},
                         {"resolution_ms", link.resolution > 0 ? 1000 * link.resolution : kUnknown}});
  });
}

}  // namespace convoy::cli
