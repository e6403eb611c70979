#include "advise/switch/congestion.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "advise/figures.h"
#include "record/samples.h"

namespace convoy {
namespace {

constexpr double kSaturated = 0.9;
constexpr double kLeastEvents = 10;  // A stray drop is no congestion.
constexpr double kDeepQueue = 100'000;
constexpr size_t kPortsDescribed = 3;

PortLoad measure(SwitchPort port, double start, double end) {
  PortLoad load;
  std::map<std::string, std::pair<double, double>> queues;  // Events, and then depth.
  for (const PortSeries& series : port.series) {
    double count = 0;
    double peak = 0;
    for (size_t i = 0; i < series.values.size(); ++i) {
      const double seconds = std::min(series.times[i + 1], end) - std::max(series.times[i], start);
      if (seconds <= 0 || std::isnan(series.values[i])) continue;
      count += series.values[i] * seconds;
      peak = std::max(peak, series.values[i]);
    }
    switch (series.counter) {
      case PortCounter::sent:
        load.peak_sent = std::max(load.peak_sent, peak);
        continue;
      case PortCounter::received:
        continue;
      case PortCounter::queued:
        load.peak_queue = std::max(load.peak_queue, peak);
        queues[series.queue].second = peak;
        continue;
      case PortCounter::dropped:
        load.dropped += count;
        break;
      case PortCounter::marked:
        load.marked += count;
        break;
      case PortCounter::paused:
        load.paused += count;
        break;
      case PortCounter::pausing:
        load.pausing += count;
        break;
    }
    queues[series.queue].first += count;
  }
  queues.erase("");
  const auto worst = std::ranges::max_element(queues, {}, [](const auto& queue) { return queue.second; });
  if (worst != queues.end() && worst->second != std::pair(0.0, 0.0)) load.queue = worst->first;
  load.port = std::move(port);
  return load;
}

bool is_saturated(const PortLoad& load) { return load.utilization().value_or(0) >= kSaturated; }

/// Congestion is where packets wait to leave. A switch sends its pause frames through the ports that feed that one, so
/// those weigh least. Counts weigh by their orders of magnitude, since they are of different things.
double strain_of(const PortLoad& load, double deepest_queue) {
  const auto orders = [](double count) { return std::log10(1 + count); };
  return 3 * orders(load.dropped) + 2 * orders(load.marked) + orders(load.paused) + 0.5 * orders(load.pausing) +
         (is_saturated(load) ? 3 : 0) + (load.peak_queue > 0 ? 3 * load.peak_queue / deepest_queue : 0);
}

std::string list_signs(const PortLoad& load) {
  std::vector<std::string> signs;
  const auto add = [&](double count, std::string_view what) {
    if (count >= 0.5) signs.push_back(fmt::format("{:.0f} {}", count, what));
  };
  add(load.dropped, "packets dropped");
  add(load.marked, "ECN marks");
  add(load.paused, "pause frames received");
  add(load.pausing, "pause frames sent");
  if (load.peak_queue > 0) signs.push_back(fmt::format("a queue of up to {:.0f}", load.peak_queue));
  if (load.peak_sent > 0) {
    const std::optional<double> share = load.utilization();
    signs.push_back(fmt::format("up to {:.3g} Gbit/s out{}", load.peak_sent / kGigabit,
                                share ? fmt::format(", {} of its speed", percent(*share)) : ""));
  }
  return fmt::format("{}{}: {}.", load.port.label(), load.queue.empty() ? "" : ", in queue " + load.queue,
                     fmt::join(signs, ", "));
}

}  // namespace

std::optional<double> PortLoad::utilization() const {
  return port.bytes_per_second > 0 ? std::optional(peak_sent / port.bytes_per_second) : std::nullopt;
}

bool PortLoad::is_congested() const {
  return dropped + marked + paused + pausing >= kLeastEvents || peak_queue >= kDeepQueue || is_saturated(*this);
}

double PortLoad::if_logged(PortCounter counter, double figure) const {
  return std::ranges::count(port.series, counter, &PortSeries::counter) > 0 ? figure : kUnknown;
}

Congestion find_congestion(SwitchLog log, double start, double end) {
  Congestion congestion{.is_during_run = log.start < end && start < log.end};
  if (!congestion.is_during_run) std::tie(start, end) = std::pair(log.start, log.end);
  congestion.ports.reserve(log.ports.size());
  for (SwitchPort& port : log.ports) congestion.ports.push_back(measure(std::move(port), start, end));
  const double deepest = std::ranges::max_element(congestion.ports, {}, &PortLoad::peak_queue)->peak_queue;
  std::ranges::stable_sort(congestion.ports, std::ranges::greater(), [&](const PortLoad& load) {
    return std::tuple(load.is_congested(), strain_of(load, deepest), load.peak_sent);
  });
  return congestion;
}

std::vector<std::string> describe(const Congestion& congestion) {
  std::vector<std::string> sentences;
  if (const PortLoad* worst = congestion.congested()) {
    sentences.push_back("The congested switch port is " + list_signs(*worst));
    if (worst->dropped + worst->marked < kLeastEvents && !is_saturated(*worst)) {
      if (worst->paused >= kLeastEvents) sentences.emplace_back("Its neighbour pauses it: the cause may lie there.");
      if (worst->pausing >= kLeastEvents)
        sentences.emplace_back("It pauses its neighbour: see where that traffic goes.");
    }
    for (const PortLoad& load : std::span(congestion.ports).subspan(1)) {
      if (load.is_congested() && sentences.size() < kPortsDescribed) sentences.push_back("Also " + list_signs(load));
    }
  } else {
    sentences.push_back(fmt::format("None of the switch's {} port(s) shows congestion.", congestion.ports.size()));
  }
  if (!congestion.is_during_run) {
    sentences.emplace_back("The switch's log has no time in common with the run: check its clock and its time zone.");
  }
  return sentences;
}

}  // namespace convoy
