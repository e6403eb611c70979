#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "advise/made_up_run.h"
#include "advise/plan/events.h"
#include "advise/plan/outlook.h"
#include "advise/plan/traffic_cycle.h"
#include "core/random.h"

namespace convoy::plan {
namespace {

constexpr double kPayload = 0.945;

Task on(Resource resource, double seconds, bool yields = false) {
  Task task{.yields = yields};
  task.needs[resource] = seconds;
  return task;
}

/// One second of computing, and 100 MB that are ready at `ready`, with software that costs nothing.
Workload ideal(double ready, Algorithm algorithm = Algorithm::ring) {
  return {.batch = 10,
          .compute = 1,
          .gradients = {{.values = 25'000'000, .ready = ready}},
          .stack = {.algorithm = algorithm}};
}

/// Its links carry 100 MB of payload in a second.
Cluster nodes(double count) { return {.nodes = count, .port_rate = 1e8 / kPayload, .latency = 0}; }

TEST(Events, TasksOverlapUnlessTheyShareOrFollow) {
  const auto seconds = [](Resource second, bool follows) {
    Events events;
    const Events::Id first = events.add(on(kDevice, 2));
    events.add(on(second, 3), {follows ? first : Events::kNone});
    return std::move(events).run();
  };
  EXPECT_NEAR(seconds(kNetworkLink, false), 3, 1e-6);
  EXPECT_NEAR(seconds(kDevice, false), 5, 1e-6);
  EXPECT_NEAR(seconds(kNetworkLink, true), 5, 1e-6);
}

TEST(Events, ATransferTakesItsCostFromComputingAndKeepsItsPace) {
  Events events;
  events.add(on(kDevice, 2, /*yields=*/true));
  Task transfer = on(kNetworkLink, 1);
  transfer.needs[kDevice] = 0.25;
  events.add({.least_seconds = 1.5}, {events.add(transfer)});
  EXPECT_NEAR(std::move(events).run(), 2.5, 1e-6);
}

TEST(Step, ASumTakesTheBytesOfItsAlgorithm) {
  EXPECT_NEAR(simulate_step(ideal(1), nodes(1)), 1, 1e-6);
  EXPECT_NEAR(simulate_step(ideal(1), nodes(4)), 1 + 1.5, 1e-4);
  EXPECT_NEAR(simulate_step(ideal(1, Algorithm::levels), nodes(4)), 1 + 1.5, 1e-4);
  EXPECT_NEAR(simulate_step(ideal(1, Algorithm::tree), nodes(4)), 1 + 2, 1e-4);
  Workload halved = ideal(1);
  halved.stack.compression = Compression::fp16;
  EXPECT_NEAR(simulate_step(halved, nodes(4)), 1 + 0.75, 1e-4);
}

TEST(Step, TheBackwardPassHidesWhatIsReadyEarly) {
  Workload workload = ideal(0.4);
  EXPECT_NEAR(simulate_step(workload, nodes(2)), 1.4, 1e-4);
  workload.stack.overlaps = false;
  EXPECT_NEAR(simulate_step(workload, nodes(2)), 2, 1e-4);
}

TEST(Step, TreesBeatALongRing) {
  Cluster cluster = nodes(4096);
  cluster.latency = 1e-3;
  EXPECT_NEAR(simulate_step(ideal(1), cluster), 3 + 2 * 4.095, 1e-2);
  EXPECT_NEAR(simulate_step(ideal(1, Algorithm::fastest), cluster), 3 + 0.024, 1e-3);
}

TEST(Step, OnlyScatteredJobsFillAThinSpine) {
  Cluster cluster = nodes(64);
  cluster.nodes_per_leaf = 16;
  cluster.oversubscription = 4;
  const double sum = 2 * 63.0 / 64;
  EXPECT_NEAR(simulate_step(ideal(1), cluster), 1 + sum, 1e-3);
  cluster.is_scattered = true;
  cluster.other_traffic = 0.5;
  EXPECT_NEAR(simulate_step(ideal(1), cluster), 1 + 8 * sum, 1e-3);
}

TEST(Step, ReadsShareTheLinkUnlessStorageHasItsOwn) {
  Workload workload = ideal(0);
  workload.stored_bytes = 5e6;
  Cluster cluster = nodes(2);
  cluster.storage_rate = 1e12;
  EXPECT_NEAR(simulate_step(workload, cluster), 1.5, 1e-3);
  cluster.storage_link_rate = cluster.port_rate;
  EXPECT_NEAR(simulate_step(workload, cluster), 1, 1e-3);
  cluster.storage_rate = 25e6;
  EXPECT_NEAR(simulate_step(workload, cluster), 4, 1e-3);
}

TEST(Step, JitterCostsWhatTheSlowestOfRandomRanksDoes) {
  Workload workload = ideal(0);
  workload.gradients[0].values = 1;
  workload.stack.jitter = 0.1;
  std::seed_seq seed{1};
  std::mt19937 generator(seed);
  std::normal_distribution rank(1.0, 0.1);
  for (const int count : {2, 64}) {
    double mean = 0;
    for (int step = 0; step < 4000; ++step) {
      double slowest = 0;
      for (int i = 0; i < count; ++i) slowest = std::max(slowest, rank(generator));
      mean += slowest / 4000;
    }
    EXPECT_NEAR(simulate_step(workload, nodes(count)), mean, 0.005);
  }
}

TEST(Step, OnlyConvoySendsAWideLayersFactors) {
  Workload workload = ideal(1);
  workload.gradients[0].rows = 10;
  workload.gradients[0].factors = 250'000;
  EXPECT_NEAR(simulate_step(workload, nodes(2)), 2, 1e-3);
  workload.stack.is_convoy = true;
  EXPECT_NEAR(simulate_step(workload, nodes(2)), 1.01, 1e-3);
  EXPECT_NEAR(simulate_step(workload, nodes(8)), 2.75, 1e-2);  // Too many rows.
}

TEST(Workload, ARecordGivesTheTimesOfItsBuckets) {
  Record record = test::made_up_run(1, test::usual);
  record.job.samples_per_iteration = 8;
  record.job.gradients = {{.values = 100, .ready = 0.9}, {.values = 50, .ready = 1}};
  for (int step = 0; step < 3; ++step) {
    record.ranks[0].steps.buckets.push_back({.iteration = step, .bytes = 400, .ready = step + 0.04});
    record.ranks[0].steps.buckets.push_back({.iteration = step, .bytes = 200, .ready = step + 0.1});
  }
  const Workload workload = workload_of_run(record);
  EXPECT_NEAR(workload.compute, 0.1, 1e-9);
  EXPECT_NEAR(workload.gradients[0].ready, 0.4, 1e-9);
  EXPECT_NEAR(workload.stack.jitter, 0, 1e-6);
}

TEST(Workload, SendingComesOutOfARecordOnlyWhereAPlanAddsIt) {
  Record record = test::made_up_run(2, test::usual);
  record.job.samples_per_iteration = 8;
  record.job.gradients = {{.values = 1'000'000, .ready = 1}};
  record.hosts[0].use.links.emplace_back();
  EXPECT_NEAR(workload_of_run(record).compute, 0.1 - 4e6 * cpu_stack(1).network_cost, 1e-9);
  record.hosts[0].use.links[0].kind = LinkKind::roce;
  EXPECT_NEAR(workload_of_run(record).compute, 0.1, 1e-9);
}

TEST(TrafficCycle, IsFoundAmongEqualBucketsAndUnevenSteps) {
  std::vector<Burst> bursts{{0, 1, 7e6}};  // The first weights.
  const Random random(1);
  for (int step = 0; step < 12; ++step) {
    for (const double pause : {0.3, 0.02, 0.05, 0.4}) {
      const double begin = bursts.back().end + pause * (0.8 + 0.4 * random.uniform(bursts.size()));
      bursts.push_back({begin, begin + 0.01, 25e6 * (1 + 0.005 * random.normal(bursts.size()))});
    }
  }
  const TrafficCycle cycle = find_cycle(bursts, std::nullopt).value();
  ASSERT_EQ(cycle.parts.size(), 4);
  EXPECT_NEAR(cycle.seconds, 0.81, 0.05);
  EXPECT_EQ(std::ranges::count(cycle.parts, true, &TrafficCycle::Part::ends_record), 1);
  EXPECT_NEAR(std::ranges::find(cycle.parts, true, &TrafficCycle::Part::ends_record)->pause, 0.4, 0.08);
  EXPECT_FALSE(find_cycle(std::span(bursts).first(4), std::nullopt));
  EXPECT_FALSE(find_cycle(bursts, 1e6));
}

}  // namespace
}  // namespace convoy::plan
