#include "advise/plan/step.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "advise/plan/collectives.h"
#include "comm/gradient_sum.h"
#include "core/bytes.h"
#include "graph/factor_exchange.h"

namespace convoy::plan {
namespace {

constexpr double kMostBuckets = 1024;
/// The steps that are simulated. They lie at even quantiles of the slowest rank's time.
constexpr int kSteps = 7;

/// Something that leaves when a share of the computing is done.
struct Message {
  double ready = 0;
  double bytes = 0;
  bool is_factors = false;  ///< Then computing waits for it.
};

std::vector<size_t> bounds_of(const std::vector<size_t>& ends, const Stack& stack, int64_t ranks) {
  const size_t count = ends.back();
  const double least_megabytes = mebibytes(4 * static_cast<int64_t>(count)) / kMostBuckets;
  if (!stack.bucket_megabytes && !stack.is_convoy) return ends;
  const double megabytes = std::max(least_megabytes, stack.bucket_megabytes.value_or(bucket_megabytes(ranks)));
  std::vector<size_t> bounds = bucket_bounds(count, megabytes);
  if (!stack.is_convoy && bounds.size() > 3) bounds.erase(bounds.end() - 2);  // Only Convoy keeps the last one small.
  return bounds;
}

/// In the order in which they become ready.
std::vector<Message> messages_of(const Workload& workload, int64_t ranks) {
  std::vector<Message> messages;
  std::vector<size_t> ends{0};
  std::vector<double> ready{0};
  for (const GradientProfile& gradient : workload.gradients) {
    if (workload.stack.is_convoy && travels_as_factors(gradient, ranks, workload.accumulation)) {
      messages.push_back({gradient.ready, 4.0 * gradient.factors * workload.accumulation, true});
    } else {
      ends.push_back(ends.back() + gradient.values);
      ready.push_back(workload.stack.overlaps ? gradient.ready : 1);
    }
  }
  size_t begin = 0;
  for (const size_t end : bounds_of(ends, workload.stack, ranks)) {
    const double time = ready[std::ranges::lower_bound(ends, end) - ends.begin()];
    if (end > begin) messages.push_back({time, 4.0 * static_cast<double>(end - std::exchange(begin, end))});
  }
  std::ranges::stable_sort(messages, {}, &Message::ready);
  return messages;
}

/// The greatest of `count` standard normal numbers is below this with that probability.
double greatest_of(double count, double probability) {
  const double tail = -std::expm1(std::log(probability) / count);
  double low = -8;
  double high = 8;
  for (int i = 0; i < 40; ++i) {
    const double middle = (low + high) / 2;
    (std::erfc(middle / std::numbers::sqrt2) / 2 > tail ? low : high) = middle;
  }
  return count > 1 ? low : 0;
}

Task on_device(double seconds) {
  Task task{.yields = true};
  task.needs[kDevice] = seconds;
  return task;
}

class Step {
 public:
  Step(const Workload& workload, const Cluster& cluster, Part last)
      : workload_(workload),
        cluster_(cluster),
        last_(last),
        messages_(last >= Part::network && cluster.ranks() > 1 ? messages_of(workload, std::llround(cluster.ranks()))
                                                               : std::vector<Message>()),
        copy_(cluster.pcie_rate > 0 ? workload.batch * workload.input_bytes / cluster.pcie_rate : 0),
        lone_copy_(workload.stack.prefetches ? 0 : std::min(copy_, workload.compute / 2)) {}

  /// `slowness` is that of the slowest rank.
  double run(double slowness) const {
    Events events;
    Events::Id computed = add_input(events);
    const size_t lanes = workload_.stack.algorithm == Algorithm::levels ? 3 : 1;
    std::vector<Events::Id> sums;
    double done = 0;
    const auto compute_until = [&](double share) {
      const double seconds = (share - std::exchange(done, share)) * (workload_.compute - lone_copy_) * slowness;
      if (seconds > 0) computed = events.add(on_device(seconds), {computed});
    };
    for (const Message& message : messages_) {
      compute_until(message.ready);
      Events::Id stage = message.is_factors || sums.size() < lanes ? Events::kNone : sums[sums.size() - lanes];
      for (const Task& task :
           (message.is_factors ? gather_stages : sum_stages)(message.bytes, workload_.stack, cluster_))
        stage = events.add(task, {computed, stage});
      (message.is_factors ? computed : sums.emplace_back()) = stage;
    }
    compute_until(1);

    // Each parameter is updated when its own sum is there.
    if (sums.empty()) sums.push_back(Events::kNone);
    for (const Events::Id sum : sums) computed = events.add(on_device(workload_.update / sums.size()), {computed, sum});
    return std::move(events).run();
  }

 private:
  /// The next batch is read and decoded beside the step. Returns what computing must wait for.
  Events::Id add_input(Events& events) const {
    if (last_ >= Part::storage) {
      Task read = reading(cluster_.devices * workload_.batch * workload_.stored_bytes, cluster_);
      read.least_seconds = workload_.compute / 2;
      events.add(read);
    }
    if (last_ >= Part::input) events.add({.least_seconds = workload_.loading});
    Task copy;
    copy.needs[kPcie] =
        last_ >= Part::input ? copy_ * std::min(cluster_.devices, cluster_.devices_per_pcie) : lone_copy_;
    const Events::Id copied = events.add(copy);
    return workload_.stack.prefetches ? Events::kNone : copied;
  }

  const Workload& workload_;
  const Cluster& cluster_;
  Part last_;
  std::vector<Message> messages_;
  double copy_;       ///< The seconds in which a batch crosses PCIe by itself.
  double lone_copy_;  ///< The part of the workload's computing that is this copy.
};

}  // namespace

double simulate_step(const Workload& workload, const Cluster& cluster, Part last) {
  const Step step(workload, cluster, last);
  if (last == Part::compute) return step.run(1);
  double seconds = 0;
  for (int i = 0; i < kSteps; ++i) {
    const double lag = workload.stack.jitter * greatest_of(cluster.ranks(), (i + 0.5) / kSteps);
    seconds += step.run(std::max(0.1, 1 + lag)) / kSteps;
  }
  // One node's stall holds up all.
  const double stalled = last == Part::storage ? 1 - std::pow(1 - cluster.stall_share, cluster.nodes) : 0;
  return seconds + stalled * cluster.stall_seconds;
}

}  // namespace convoy::plan
