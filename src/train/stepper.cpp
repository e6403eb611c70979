#include "train/stepper.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "graph/training.h"
#include "graph/with_recipe.h"
#include "train/divergence.h"

namespace convoy {

Stepper::Stepper(Engine& engine, const Graph& net, const Recipe& recipe, int64_t global_batch, uint64_t seed,
                 Compression compression)
    : engine_(engine), net_(net), accumulation_(recipe.accumulation), seed_(seed) {
  const int ranks = engine.ranks().size();
  GradientOptions options = {
      .batch_share = static_cast<double>(local_batch(global_batch, engine.ranks())) / static_cast<double>(global_batch),
      .batches = accumulation_,
      .equal_ranks = global_batch % ranks == 0 ? ranks : 1,
      .scale_loss = engine.context().backend.precision == Precision::fp16};
  const Graph trained = with_recipe(net, recipe, ranks, engine.context().notify);
  const Graph gradients = gradient_graph(trained, options);
  for (const Output& output : gradients.outputs() | std::views::drop(1)) outputs_.push_back({output.name});
  first_batch_ = engine.compile(gradients);
  options.accumulate = true;
  if (accumulation_ > 1) later_batch_ = engine.compile(gradient_graph(trained, options));
  update_ = engine.compile(update_graph(net, recipe, gradients));
  sum_ = std::make_unique<GradientSum>(engine.backend().open_queue(compression), ranks, first_batch_->gradients(),
                                       engine.context().tuning.bucket_megabytes);
}

/// A wait is for the link while buckets are travelling, and otherwise for a slower rank.
template <typename Wait>
void Stepper::await_ranks(const Wait& wait) {
  const double busy_before = sum_->busy_seconds();
  engine_.trace().time(Activity::peers, wait);
  engine_.trace().recharge(Activity::peers, Activity::transfer, sum_->busy_seconds() - busy_before);
}

StepResult Stepper::step(const NextBatch& next_batch, int64_t iteration, float rate, std::span<double> riders) {
  Trace& trace = engine_.trace();
  StepResult result = {.outputs = outputs_};
  const double busy_before = sum_->busy_seconds();

  for (int64_t i = 0; i < accumulation_; ++i) {
    const bool is_last = i + 1 == accumulation_;
    const Batch& batch = trace.time(Activity::input, next_batch);
    record_loading(batch);
    Run run{.inputs = batch.inputs,
            .seed = seed_,
            .first_sample = batch.positions.begin,
            .iteration = iteration,
            .pixels = batch.pixels};
    if (is_last) run.on_gradients = [this](size_t ready) { sum_->send(ready); };
    Plan& plan = i == 0 ? *first_batch_ : *later_batch_;
    trace.time(Activity::compute, [&] { plan.run(run); });
    add_outputs(plan, result, is_last ? riders : std::span<double>());
    if (!std::isfinite(result.loss)) report_divergence(engine_, net_, run, result.loss);
  }

  // Each parameter is updated as soon as its own sum is there.
  const std::array inputs = {std::span<const float>(&rate, 1)};
  const auto await_sums = [this](size_t needed) { await_ranks([&] { sum_->await(needed); }); };
  trace.time(Activity::update,
             [&] { update_->run({.inputs = inputs, .iteration = iteration, .await_gradients = await_sums}); });
  sum_->finish();
  trace.add(Work::link, sum_->busy_seconds() - busy_before);
  engine_.context().backend.device == Device::gpu ? record_device() : record_buckets();
  return result;
}

void Stepper::record_loading(const Batch& batch) {
  Trace& trace = engine_.trace();
  trace.add(Work::read, batch.cost.blocked);
  trace.add(Work::decode, batch.cost.running);
  trace.add(Work::loader_queued, batch.cost.queued);
}

void Stepper::record_buckets() {
  for (const auto& [bytes, ready, passage] : sum_->buckets()) {
    engine_.trace().add({.bytes = static_cast<int64_t>(bytes),
                         .ready = ready,
                         .agreed = passage.agreed,
                         .started = passage.started,
                         .finished = passage.finished});
  }
}

/// The host only queues work for a GPU, and then waits for the loss. The GPU's own clock tells what that wait was for.
void Stepper::record_device() {
  Trace& trace = engine_.trace();
  const DeviceTimes times = engine_.backend().take_times();
  trace.add(Work::copy, times.copies);
  trace.add(Work::exposed_copy, times.exposed_copies);
  trace.add(Work::device_compute, times.compute + times.update);
  trace.add(Work::link, times.sums);
  trace.recharge(Activity::compute, Activity::input, times.exposed_copies);
  trace.recharge(Activity::compute, Activity::transfer, times.exposed_sums);
  trace.recharge(Activity::compute, Activity::update, times.update);
}

std::vector<OpProfile> Stepper::profile(const Batch& batch, int64_t iteration, float rate) {
  std::vector<OpProfile> ops =
      first_batch_->profile({.inputs = batch.inputs, .seed = seed_, .iteration = iteration, .pixels = batch.pixels});
  const std::array inputs = {std::span<const float>(&rate, 1)};
  std::ranges::move(update_->profile({.inputs = inputs, .iteration = iteration}), std::back_inserter(ops));
  return ops;
}

void Stepper::add_outputs(const Plan& plan, StepResult& result, std::span<double> riders) {
  std::vector<double> parts(1 + outputs_.size());
  engine_.trace().time(Activity::compute, [&] {
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = plan.output(i)[0] / static_cast<double>(accumulation_);
  });
  parts.insert(parts.end(), riders.begin(), riders.end());
  await_ranks([&] { engine_.ranks().sum(parts); });
  std::ranges::copy(std::span(parts).last(riders.size()), riders.begin());
  result.loss += parts[0];
  for (size_t i = 0; i < outputs_.size(); ++i) result.outputs[i].value += parts[1 + i];
}

int64_t local_batch(int64_t global_batch, const Collective& ranks) {
  if (global_batch < ranks.size()) {
    throw InputError("a global batch of {} leaves some of the {} ranks without a sample; use fewer ranks", global_batch,
                     ranks.size());
  }
  return share_of(global_batch, ranks.rank(), ranks.size()).size();
}

}  // namespace convoy
