#include "advise/plan/cluster.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "advise/figures.h"
#include "advise/toml_table.h"

namespace convoy::plan {
namespace {

/// A number of the file.
struct Figure {
  enum Kind : uint8_t { count, plain, gain, loss };  ///< More of a gain speeds a job up, and more of a loss slows it.

  std::string_view table;
  std::string_view key;
  double Cluster::* member;
  Kind kind;
  double unit;
  double least;
  double most;

  std::string name() const { return fmt::format("{}.{}", table, key); }
};

using enum Figure::Kind;
constexpr auto kFigures = std::to_array<Figure>({
    {"node", "devices", &Cluster::devices, count, 1, 1, kMaxDevices},
    {"node", "tflops", &Cluster::flops, plain, 1e12, 1e-3, 1e6},
    {"node", "local_gbps", &Cluster::local_rate, gain, kGigabit, 1e-3, 1e6},
    {"node", "pcie_gbps", &Cluster::pcie_rate, gain, kGigabit, 1e-3, 1e6},
    {"node", "devices_per_pcie", &Cluster::devices_per_pcie, count, 1, 1, kMaxDevices},
    {"node", "cores", &Cluster::cores, count, 1, 1, 4096},
    {"node", "memory_gb", &Cluster::memory, plain, 1 << 30, 1, 1e6},
    {"network", "ports", &Cluster::ports, count, 1, 1, 256},
    {"network", "gbps", &Cluster::port_rate, gain, kGigabit, 1e-3, 1e6},
    {"network", "latency_us", &Cluster::latency, loss, 1e-6, 0, 1e7},
    {"network", "nodes_per_leaf", &Cluster::nodes_per_leaf, count, 1, 1, kMaxNodes},
    {"network", "oversubscription", &Cluster::oversubscription, loss, 1, 1, 1000},
    {"network", "other_traffic", &Cluster::other_traffic, loss, 1, 0, 0.95},
    {"storage", "gbps", &Cluster::storage_rate, gain, kGigabit, 1e-3, 1e9},
    {"storage", "link_gbps", &Cluster::storage_link_rate, gain, kGigabit, 1e-3, 1e6},
    {"storage", "stall_share", &Cluster::stall_share, loss, 1, 0, 1},
    {"storage", "stall_ms", &Cluster::stall_seconds, loss, 1e-3, 0, 1e7},
    {"prices", "node", &Cluster::node_price, plain, 1, 0, 1e12},
    {"prices", "device", &Cluster::device_price, plain, 1, 0, 1e12},
    {"prices", "port", &Cluster::port_price, plain, 1, 0, 1e12},
    {"prices", "storage", &Cluster::storage_price, plain, 1, 0, 1e12},
});

StackChanges read_software(const TomlTable& table) {
  table.expect_only(
      {"collective", "compress", "overlap", "prefetch", "bucket_mb", "jitter", "local_ms_per_gb", "network_ms_per_gb"});
  const auto seconds_a_byte = [&](std::string_view key) {
    const std::optional<double> value = table.number(key, 0, 1e6);
    return value ? std::optional(*value * 1e-12) : std::nullopt;
  };
  return {.algorithm = table.choice<Algorithm>("collective"),
          .compression = table.choice<Compression>("compress"),
          .overlaps = table.truth("overlap"),
          .prefetches = table.truth("prefetch"),
          .bucket_megabytes = table.number("bucket_mb", 1.0 / 16, 4096),
          .jitter = table.number("jitter", 0, 0.5),
          .local_cost = seconds_a_byte("local_ms_per_gb"),
          .network_cost = seconds_a_byte("network_ms_per_gb")};
}

void read_figures(const TomlTable& root, Cluster& cluster) {
  std::map<std::string_view, std::vector<std::string_view>> keys = {{"node", {"disks"}},
                                                                    {"network", {"scattered", "rdma"}}};
  for (const Figure& figure : kFigures) {
    keys[figure.table].push_back(figure.key);
    const auto value = root.table(figure.table).number(figure.key, figure.least, figure.most, figure.kind == count);
    if (value) cluster.*figure.member = *value * figure.unit;
  }
  for (const auto& [table, known] : keys) root.table(table).expect_only(known);
}

}  // namespace

Cluster read_cluster(const std::filesystem::path& file) {
  const TomlTable root(file);
  root.expect_only({"name", "nodes", "assumed", "node", "network", "storage", "prices", "software"});
  Cluster cluster{.name = root.word("name").value_or(file.stem().string()),
                  .nodes = root.number("nodes", 1, kMaxNodes, /*is_whole=*/true).value_or(1),
                  .is_scattered = root.table("network").truth("scattered").value_or(false),
                  .has_rdma = root.table("network").truth("rdma").value_or(false),
                  .disks = root.table("node").words("disks"),
                  .software = read_software(root.table("software")),
                  .assumed = root.words("assumed")};
  read_figures(root, cluster);
  for (const std::string& name : cluster.assumed) {
    if (std::ranges::count(kFigures, name, &Figure::name) != 0) continue;
    root.refuse("assumed", fmt::format(R"(has {:?}, which is no figure; write such as "network.latency_us")", name));
  }
  return cluster;
}

Cluster with_assumptions_scaled(Cluster cluster, double factor) {
  for (const Figure& figure : kFigures) {
    double& value = cluster.*figure.member;
    if (value == 0 || std::ranges::count(cluster.assumed, figure.name()) == 0) continue;
    const double scale = figure.kind == gain ? factor : figure.kind == loss ? 1 / factor : 1;
    value = std::clamp(value * scale, figure.least * figure.unit, figure.most * figure.unit);
  }
  return cluster;
}

}  // namespace convoy::plan
