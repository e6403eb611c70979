#include "advise/plan/outlook.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "advise/figures.h"
#include "core/plural.h"

namespace convoy::plan {
namespace {

constexpr double kLargestShown = 8192;
/// A loss of this share of the step is the bottleneck.
constexpr double kBottleneckBar = 0.15;
/// An assumed figure may be so many times as large, or as small.
constexpr double kDoubtOfAssumed = 1.5;
/// Of any step: the same job on the same host differs by so much.
constexpr double kLeastDoubt = 0.02;

/// A job on a cluster of one size.
struct Case {
  Workload workload;
  Cluster cluster;
  std::optional<int64_t> global_batch;

  bool is_possible() const {
    return (cluster.nodes == 1 || cluster.link_rate() > 0) && (!global_batch || *global_batch >= cluster.ranks());
  }
  /// Of a rank that has the largest share.
  Workload share() const {
    return global_batch ? with_batch(workload, std::ceil(*global_batch / cluster.ranks())) : workload;
  }
  /// The work of a step, in the workload's own batches.
  double batches() const { return global_batch ? *global_batch / workload.batch : cluster.ranks(); }
  double speed() const { return batches() / simulate_step(share(), cluster); }
};

/// With all that is in doubt at its worst for a `sign` of 1, and at its best for −1.
double step_at_edge(const Case& given, double sign) {
  Workload workload = given.share();
  Stack& stack = workload.stack;
  for (double* figure : {&stack.jitter, &stack.local_cost, &stack.network_cost}) {
    *figure *= std::pow(stack.doubt, sign);
  }
  return simulate_step(workload, with_assumptions_scaled(given.cluster, std::pow(kDoubtOfAssumed, -sign))) *
         (1 + sign * kLeastDoubt);
}

Forecast forecast_of(const Case& given) {
  const Workload share = given.share();
  Forecast forecast{.nodes = std::llround(given.cluster.nodes),
                    .ranks = std::llround(given.cluster.ranks()),
                    .batch = share.batch,
                    .least_step = step_at_edge(given, -1),
                    .most_step = step_at_edge(given, 1)};
  for (size_t i = 0; i < forecast.parts.size(); ++i) {
    forecast.parts[i] = std::max(0.0, simulate_step(share, given.cluster, static_cast<Part>(i)) - forecast.step);
    forecast.step += forecast.parts[i];
  }
  const auto* loss = std::max_element(forecast.parts.begin() + 1, forecast.parts.end());
  if (*loss >= kBottleneckBar * forecast.step) forecast.bottleneck = static_cast<Part>(loss - forecast.parts.begin());

  Cluster alone = given.cluster;
  alone.nodes = alone.devices = 1;
  forecast.efficiency = given.batches() / forecast.step * simulate_step(given.workload, alone) / given.cluster.ranks();
  if (share.batch > 0) forecast.samples_per_second = given.batches() * given.workload.batch / forecast.step;
  if (share.epoch_samples > 0) forecast.epoch_seconds = share.epoch_samples / forecast.samples_per_second;
  if (given.cluster.price() > 0)
    forecast.price_per_million = 1e6 / forecast.samples_per_second / 3600 * given.cluster.price();
  return forecast;
}

std::vector<Forecast> curve_of(Case given) {
  std::set<double> sizes{given.cluster.nodes};
  for (int nodes = 1; nodes <= kLargestShown; nodes *= 2) sizes.insert(nodes);
  std::vector<Forecast> curve;
  for (const double nodes : sizes) {
    given.cluster.nodes = nodes;
    if (given.is_possible()) curve.push_back(forecast_of(given));
  }
  return curve;
}

/// What is doubled is paid for twice.
std::vector<Upgrade> upgrades_of(const Case& given) {
  const double speed = given.speed();
  std::vector<Upgrade> upgrades;
  const auto consider = [&](std::string name, std::string change,
                            const std::function<void(Workload&, Cluster&)>& make) {
    Case changed = given;
    make(changed.workload, changed.cluster);
    const double speedup = changed.is_possible() ? changed.speed() / speed : 0;
    if (speedup < 1.005) return;
    const double price = given.cluster.price();
    upgrades.push_back(
        {std::move(name), std::move(change), speedup, price > 0 ? changed.cluster.price() / price : kUnknown});
  };
  consider("nodes", "twice the nodes", [](Workload&, Cluster& c) { c.nodes *= 2; });
  consider("devices", "devices twice as fast", [](Workload& w, Cluster& c) {
    w = on_faster_devices(w, 2);
    c.device_price *= 2;
  });
  consider("network", "network links twice as fast", [](Workload&, Cluster& c) { c.ports *= 2; });
  consider("spine", "a spine that is neither oversubscribed nor shared", [](Workload&, Cluster& c) {
    c.oversubscription = 1;
    c.other_traffic = 0;
  });
  consider("rdma", "RDMA in place of TCP", [](Workload&, Cluster& c) { c.has_rdma = true; });
  consider("local", "links within a node twice as fast", [](Workload&, Cluster& c) { c.local_rate *= 2; });
  consider("pcie", "a PCIe link for each device", [](Workload&, Cluster& c) { c.devices_per_pcie = 1; });
  consider("storage", "storage twice as fast, on links of its own and without stalls", [](Workload&, Cluster& c) {
    c.storage_rate *= 2;
    c.storage_link_rate = c.storage_link_rate > 0 ? 2 * c.storage_link_rate : c.storage_rate > 0 ? c.link_rate() : 0;
    c.stall_share = 0;
    c.storage_price *= 2;
  });
  consider("loader", "twice the cores for the loader", [](Workload& w, Cluster&) { w.loading /= 2; });
  consider("compress", "gradients in fp16, which rounds them",
           [](Workload& w, Cluster&) { w.stack.compression = Compression::fp16; });
  std::ranges::stable_sort(upgrades, std::greater(), [](const Upgrade& upgrade) {
    return upgrade.speedup / (std::isnan(upgrade.price_ratio) ? 1 : upgrade.price_ratio);
  });
  return upgrades;
}

void expect_possible(const Case& given) {
  if (given.is_possible()) return;
  if (given.global_batch && *given.global_batch < given.cluster.ranks()) {
    throw InputError("a global batch of {} leaves some of the {} ranks without a sample", *given.global_batch,
                     given.cluster.ranks());
  }
  throw InputError("{} nodes need a network: give --link-gbps, or network.gbps in a cluster file", given.cluster.nodes);
}

}  // namespace

Plan make_plan(Workload workload, const std::vector<Cluster>& clusters, std::optional<int64_t> global_batch) {
  Plan plan{std::move(workload), global_batch};
  for (const Cluster& cluster : clusters) {
    const double speedup = cluster.flops > 0 && clusters.front().flops > 0 ? cluster.flops / clusters.front().flops : 1;
    Case given{on_faster_devices(with_changes(plan.workload, cluster.software), speedup), cluster, global_batch};
    if (plan.workload.is_whole_node) given.cluster.devices = 1;
    in_context(cluster.name, [&] { expect_possible(given); });
    plan.outlooks.push_back({given.cluster, forecast_of(given), curve_of(given), upgrades_of(given)});
  }
  return plan;
}

double speedup_of(const Plan& plan) {
  const auto speed = [&](const Forecast& forecast) { return (plan.global_batch ? 1 : forecast.ranks) / forecast.step; };
  return speed(plan.outlooks.back().forecast) / speed(plan.outlooks.front().forecast);
}

std::string describe(const Workload& workload) {
  return fmt::format("{}{}{} a step{}, with {} of gradients", workload.name, workload.name.empty() ? "" : ": ",
                     duration(workload.compute + workload.update),
                     workload.batch > 0 ? fmt::format(" at a batch of {:g}", workload.batch) : "",
                     byte_size(workload.gradient_bytes()));
}

std::string describe(const Cluster& cluster) {
  return fmt::format("{}{}{} of {}{}", cluster.name, cluster.name.empty() ? "" : ": ",
                     count_of(std::llround(cluster.nodes), "node"), count_of(std::llround(cluster.devices), "device"),
                     cluster.link_rate() > 0 ? fmt::format(", {} a node", bit_rate(cluster.link_rate())) : "");
}

std::string describe(const Forecast& forecast) {
  constexpr auto kWordings = std::to_array<std::string_view>(
      {"Compute-bound: {} of each step is computing.", "Straggler-bound: {} of each step is spent on the slowest rank.",
       "Network-bound: {} of each step is lost to summing gradients.",
       "Input-bound: {} of each step is spent waiting for batches.",
       "Storage-bound: {} of each step is spent waiting for reads."});
  const auto part = static_cast<size_t>(forecast.bottleneck);
  return fmt::format(fmt::runtime(kWordings[part]), percent(forecast.parts[part] / forecast.step));
}

}  // namespace convoy::plan
