#include <algorithm>
#include <cmath>

#include "advise/plan/collectives.h"
#include "advise/plan/traffic_cycle.h"
#include "advise/plan/workload.h"
#include "record/statistics.h"

// A data-parallel step shows on a link as a silence, which is the update and the forward pass, and then as bursts,
// which begin when their buckets are ready. The step ends with the last burst.

namespace convoy::plan {
namespace {

/// DistributedDataParallel's. A longer burst is taken for several buckets.
constexpr double kBucketBytes = 25 << 20;

const Link& busiest_link(const HostRecord& host) {
  const auto link = std::ranges::find_if(host.use.links, [](const Link& l) { return l.kind != LinkKind::loopback; });
  if (link == host.use.links.end()) throw InputError("it has no traffic between hosts; watch a job of two or more");
  return *link;
}

/// The silence that begins a step is about a third of its computing. A job that ran to its end shows which it is.
void rotate_to_start(TrafficCycle& cycle, double computing, bool has_finished) {
  const size_t count = cycle.parts.size();
  const auto unlikeliness = [&](const TrafficCycle::Part& part) {
    const bool follows_end = cycle.parts[(&part - cycle.parts.data() + count - 1) % count].ends_record;
    return std::abs(std::log(3 * part.pause / computing)) - (has_finished && follows_end ? 1 : 0);
  };
  std::ranges::rotate(cycle.parts, std::ranges::min_element(cycle.parts, {}, unlikeliness));
}

/// The cores that the job keeps busy while it computes, which it does whenever its link is silent.
double cores_at_work(const std::vector<ProcessSample>& samples, const TrafficCycle& cycle, int most) {
  std::vector<std::pair<double, double>> cores;
  double silent = 0;
  for (const TrafficCycle::Part& part : cycle.parts) silent += part.pause / cycle.seconds;
  for (const ProcessSample& sample : samples) {
    if (sample.begin >= cycle.begin && sample.end <= cycle.end) cores.emplace_back(or_zero(sample.cpu), 1);
  }
  // Samples are too coarse to show short steps' silences, but a thread takes a whole core.
  return std::clamp<double>(std::round(weighted_quantile(std::move(cores), 1 - silent / 2)), 1, std::max(1, most));
}

}  // namespace

Workload workload_of_watched(const Record& record, std::optional<double> gradient_bytes) {
  if (record.hosts.empty()) throw InputError("it is Spark's log, which shows no steps; plan needs a record of `watch`");
  const HostRecord& host = record.hosts.front();
  const Cluster hosts = cluster_of(record);
  const double nodes = std::max(2.0, hosts.nodes);
  const double sent_share = 2 * (1 - 1 / nodes);  // Of the gradients, by each node of a ring.
  const Link& link = busiest_link(host);
  std::optional<TrafficCycle> cycle =
      find_cycle(find_bursts(link), gradient_bytes ? std::optional(*gradient_bytes * sent_share) : std::nullopt);
  if (!cycle) {
    throw InputError("the traffic on {} shows no steps{}; watch at least five, or give --step-ms and --gradient-mb",
                     link.name, gradient_bytes ? " of that size" : "");
  }

  // A GPU counts as busy while NCCL waits, so only a CPU tells how much of a step is spent on the link alone.
  const auto is_used = [&](const GpuUse& gpu) { return mean_of(gpu.samples, &GpuSample::busy) > 0.2; };
  const bool is_gpu = std::ranges::any_of(host.use.gpus, is_used);
  Workload workload{.name = record.job.title, .is_whole_node = true, .stack = typical_gpu_stack()};
  double busy = std::min(cycle->seconds, 3 * std::ranges::max(cycle->parts, {}, &TrafficCycle::Part::pause).pause);
  if (!is_gpu && host.command) {
    const double cores = cores_at_work(host.command->samples, *cycle, host.command->cores);
    const double used = mean_of(host.command->samples, &ProcessSample::cpu, cycle->begin, cycle->end);
    workload.stack = cpu_stack(cores);
    workload.stack.algorithm = Algorithm::ring;
    if (used > 0) busy = cycle->seconds * used / cores;
  }
  workload.stack.bucket_megabytes.reset();
  workload.stack.jitter = 0;  // The recorded step has waited for its slowest rank.
  rotate_to_start(*cycle, busy, host.exit_status == 0);

  // What sending has cost so far is left out of the times, since the simulation adds it.
  const double cost = cost_of_sending(0, 1, workload.stack, hosts);  // Of a byte.
  double now = 0;
  for (const TrafficCycle::Part& part : cycle->parts) {
    now += part.pause;
    const bool is_last = &part == &cycle->parts.back();
    // Computing went on through the last burst for as long as the job was busy.
    const double beside =
        is_last ? std::clamp(busy - (cycle->seconds - part.seconds), 0.0, part.seconds) : part.seconds;
    const double computed = std::max(0.0, beside - cost * part.bytes);
    const int buckets = std::clamp(static_cast<int>(std::round(part.bytes / sent_share / kBucketBytes)), 1, 256);
    for (int i = 0; i < buckets; ++i) {
      // A bucket was ready before the link began on it, and the last one before computing ended.
      const double served = std::max(0.0, part.seconds - cost * part.bytes) * i / buckets;
      const double ready = now + std::min(served, computed * i / std::max(1, buckets - 1));
      workload.gradients.push_back({.values = std::llround(part.bytes / sent_share / 4 / buckets), .ready = ready});
    }
    now += computed;
  }
  workload.compute = now;
  for (GradientProfile& gradient : workload.gradients) gradient.ready /= now;
  return workload;
}

}  // namespace convoy::plan
