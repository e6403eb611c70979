#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <span>

#include "advise/plan/collectives.h"
#include "advise/plan/workload.h"
#include "advise/record_queries.h"
#include "core/names.h"
#include "graph/factor_exchange.h"
#include "record/statistics.h"

namespace convoy::plan {
namespace {

/// All but the first, which fills the caches.
std::span<const StepWindow> warm_windows(const RankRecord& rank) {
  return std::span(rank.steps.windows).subspan(rank.steps.windows.size() > 1 ? 1 : 0);
}

/// Among the single steps of all ranks. None if there are too few.
std::optional<double> measure_jitter(const Record& record) {
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (const RankRecord& rank : record.ranks) {
    for (const StepWindow& window : warm_windows(rank)) {
      if (window.time.iterations != 1) continue;
      const double seconds = window.time[Activity::compute];
      count += 1;
      sum += seconds;
      squares += seconds * seconds;
    }
  }
  if (count < 4 || !(sum > 0)) return std::nullopt;
  return std::min(0.5, std::sqrt(std::max(0.0, squares - sum * sum / count) / (count - 1)) / (sum / count));
}

/// For each count of bytes at which a bucket ends, the median time from then until the last bucket was ready.
std::map<int64_t, double> leads_of(const std::vector<Bucket>& buckets) {
  std::map<int64_t, std::vector<std::pair<double, double>>> samples;
  for (const std::vector<Bucket>& step : buckets_by_step(buckets)) {
    int64_t bytes = 0;
    for (const Bucket& bucket : step) samples[bytes += bucket.bytes].emplace_back(step.back().ready - bucket.ready, 1);
  }
  std::map<int64_t, double> leads;
  for (auto& [bytes, seconds] : samples) leads[bytes] = weighted_quantile(std::move(seconds), 0.5);
  return leads;
}

/// Puts the times of the recorded buckets, where there are any, in place of the shares of the arithmetic. Returns the
/// bytes that were summed.
double time_gradients(Workload& workload, const Record& record) {
  const std::map<int64_t, double> leads = leads_of(record.ranks.front().steps.buckets);
  const auto batches = static_cast<double>(workload.accumulation);
  int64_t bytes = 0;
  double latest = 0;
  for (GradientProfile& gradient : workload.gradients) {
    if (!travels_as_factors(gradient, record.workers, workload.accumulation)) bytes += 4 * gradient.values;
    const auto lead = leads.lower_bound(bytes);
    const double ready =
        lead != leads.end() ? 1 - lead->second / workload.compute : (batches - 1 + gradient.ready) / batches;
    gradient.ready = latest = std::clamp(ready, latest, 1.0);
  }
  return static_cast<double>(bytes);
}

Stack stack_of(const Record& record) {
  const bool is_gpu = is_on_gpu(record);
  Stack stack = is_gpu ? typical_gpu_stack() : cpu_stack(std::max(1, record.ranks.front().threads));
  stack.algorithm = is_gpu ? Algorithm::fastest : Algorithm::levels;
  stack.compression = value_named<Compression>(setting_of(record, "compress")).value_or(Compression::none);
  stack.prefetches = stack.is_convoy = true;
  stack.bucket_megabytes.reset();
  // A GPU's steps overlap on the host's clock, so their single times say little.
  if (!is_gpu) stack.jitter = measure_jitter(record).value_or(stack.jitter);
  return stack;
}

int64_t accumulation_of(const Record& record) {
  const std::string text = setting_of(record, "global-batch");
  int64_t global_batch = 0;
  std::from_chars(text.data(), text.data() + text.size(), global_batch);
  return global_batch > 0 ? std::max<int64_t>(1, record.job.samples_per_iteration / global_batch) : 1;
}

}  // namespace

Workload workload_of_run(const Record& record) {
  if (record.job.command == "als") throw InputError("it is a run of ALS, and only a net's training can be planned");
  TimeSplit time;
  for (const RankRecord& rank : record.ranks) {
    for (const StepWindow& window : warm_windows(rank)) time += window.time;
  }
  if (time.iterations == 0 || !(time[Activity::compute] > 0) || record.job.samples_per_iteration == 0)
    throw InputError("it has recorded no step");
  if (record.job.gradients.empty()) throw InputError("it lacks the record of rank 0");

  const RankRecord& first = record.ranks.front();
  const auto steps = static_cast<double>(time.iterations);
  Workload workload{.name = record.job.title,
                    .batch = static_cast<double>(record.job.samples_per_iteration) / record.workers,
                    .accumulation = accumulation_of(record),
                    .compute = time[Activity::compute] / steps,
                    .update = time[Activity::update] / steps,
                    .loading = (time[Work::read] + time[Work::decode]) / steps / std::max(1, first.loader_threads),
                    .gradients = record.job.gradients,
                    .epoch_samples = static_cast<double>(record.job.epoch_samples),
                    .stack = stack_of(record)};
  if (record.job.command == "train") {
    const double rate = or_zero(mean_of(first.usage.samples, &ProcessSample::read));
    workload.stored_bytes = rate * time.step_seconds() / steps / workload.batch;
  }

  // The simulation adds what sending costs, so that must come out of a run that did send.
  const double summed = time_gradients(workload, record) / (workload.stack.compression == Compression::none ? 1 : 2);
  const Cluster hosts = cluster_of(record);
  const double cost =
      cost_of_sending(2 * summed * (1 - 1 / hosts.devices), 2 * summed * (1 - 1 / hosts.nodes), workload.stack, hosts);
  const double hidden = time[Work::link] > 0 ? std::max(0.0, 1 - time[Activity::transfer] / time[Work::link]) : 1;
  workload.compute -= std::min(hidden * cost, workload.compute / 2);
  return workload;
}

Cluster cluster_of(const Record& record) {
  Cluster cluster{.nodes = std::max<double>(1, record.hosts.size() + record.missing_hosts.size())};
  cluster.devices = std::max(1.0, std::round(record.workers / cluster.nodes));
  if (record.hosts.empty()) return cluster;
  for (const Link& link : record.hosts.front().use.links) {
    if (link.kind == LinkKind::loopback) continue;
    cluster.port_rate = link.rate;
    cluster.has_rdma = link.kind != LinkKind::ethernet;
    break;
  }
  return cluster;
}

}  // namespace convoy::plan
