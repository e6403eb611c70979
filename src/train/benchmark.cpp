#include "train/benchmark.h"

#include <algorithm>
#include <array>
#include <functional>

#include "core/clock.h"
#include "core/names.h"
#include "graph/gradient_order.h"
#include "launch/process.h"
#include "record/statistics.h"
#include "run/agreement.h"
#include "run/record_folder.h"
#include "train/net_inputs.h"
#include "train/problem.h"
#include "train/stepper.h"
#include "train/synthetic.h"
#include "train/weights.h"

namespace convoy {
namespace {

/// An update costs the same at any rate. At a real one the net would learn its single batch by heart, and its gradients
/// would fade into denormals.
constexpr float kRate = 1e-8F;

ShapeMap input_shapes(const Request& request, const Net& net, int64_t batch, const Notify& notify) {
  if (auto shapes = stated_shapes(net, batch); shapes && request.data.empty()) return *std::move(shapes);
  if (request.data.empty() && !sources_exist(net)) {
    if (auto shapes = assumed_shapes(net, batch, notify)) return *std::move(shapes);
  }
  return in_context("the shapes of the net's inputs must come from its data, or from --data",
                    [&] { return Dataset(net, request.data, notify).input_shapes(batch); });
}

/// The first input gets this height and width, or this side in each direction, and so does any that lies over it.
ShapeMap resized(ShapeMap shapes, const Net& net, const std::optional<Shape>& size) {
  if (!size) return shapes;
  const Shape first = shapes.at(net.feeds.front().columns.front().input);
  const int axes = first.rank() - 2;
  if (axes < 1 || (axes != 2 && (*size)[0] != (*size)[1])) {
    throw InputError("--size {}x{} does not fit an input of shape {}", (*size)[1], (*size)[0], first);
  }
  const Shape sides = axes == 2 ? *size : Shape(std::vector(axes, (*size)[0]));
  for (auto& [name, shape] : shapes) {
    const int leading = shape.rank() - axes;
    if (leading > 0 && shape.slice(leading) == first.slice(2)) shape = shape.slice(0, leading) + sides;
  }
  return shapes;
}

/// Fills in the time of a step, its shares and its loss.
void time_steps(Engine& engine, const std::function<double()>& step, int64_t steps, BenchmarkResult& result) {
  engine.backend().wait();
  const TimeSplit before = engine.trace().total();
  const double start = steady_seconds();
  std::vector<double> seconds(steps);
  for (double& taken : seconds) {
    const double begin = steady_seconds();
    result.loss = step();
    taken = steady_seconds() - begin;
  }
  engine.backend().wait();
  const double elapsed = steady_seconds() - start;
  // A GPU is still at one step when the next begins, so only their sum is known.
  result.step_seconds = engine.context().gpu ? elapsed / static_cast<double>(steps) : median(seconds);

  const TimeSplit after = engine.trace().total();
  const auto share = [&](auto part) { return (after[part] - before[part]) / elapsed / engine.ranks().size(); };
  std::array shares = {share(Work::copy), share(Work::exposed_copy), share(Work::link),
                       share(Activity::transfer) + share(Activity::peers)};
  engine.ranks().sum(shares);
  result.copies = {shares[0], shares[1]};
  result.sums = {shares[2], shares[3]};
}

/// A host that only lets one read is still worth timing, so without --out the record may go nowhere. Collective.
std::optional<std::filesystem::path> choose_folder(const Request& request, const std::string& net,
                                                   const Context& context) {
  std::optional<std::filesystem::path> folder;
  check_on_first_rank(context.ranks, [&] {
    try {
      folder = open_record_folder(request.out, "bench-" + net);
    } catch (const InputError& error) {
      if (!request.out.empty()) throw;
      context.notify(fmt::format("the record is not kept: {}", error.what()));
    }
  });
  return folder;
}

RecorderOptions recording(const Request& request, const Graph& net, const BenchmarkResult& result, int64_t accumulation,
                          const Context& context) {
  RecorderOptions options =
      recording_in(result.out.value_or(""),
                   {.command = "bench",
                    .title = result.net,
                    .samples_per_iteration = result.global_batch * accumulation,
                    .settings = {{"global-batch", std::to_string(result.global_batch)},
                                 {"compress", name_of(request.compression.value_or(Compression::none))}},
                    .gradients = gradient_order(net)},
                   context);
  if (!result.out) options.save = [](const std::string& /*name*/, const std::string& /*content*/) {};
  return options;
}

}  // namespace

Graph benchmark_graph(const Request& request, const Net& net, int64_t batch, const Notify& notify) {
  return with_a_loss(net.build(resized(input_shapes(request, net, batch, notify), net, request.preprocessing.size)));
}

std::vector<OpProfile> median_profile(Stepper& stepper, const Batch& batch, int64_t steps) {
  std::vector<OpProfile> ops;
  std::vector<std::vector<double>> seconds;
  for (int64_t iteration = 0; iteration < steps; ++iteration) {
    ops = stepper.profile(batch, iteration, kRate);
    seconds.resize(ops.size());
    for (size_t i = 0; i < ops.size(); ++i) seconds[i].push_back(ops[i].seconds);
  }
  for (size_t i = 0; i < ops.size(); ++i) ops[i].seconds = median(seconds[i]);
  return ops;
}

double roofline_share(const OpProfile& op, const Roofline& roofline) {
  return roofline_seconds(op, roofline) / op.seconds;
}

BenchmarkResult benchmark(const Request& request, int64_t steps, bool time_ops, const Context& context) {
  const Problem problem = read_problem(request, context.notify, context.notify);
  const Recipe& recipe = problem.solver.recipe;
  const Net net = problem.training_net();
  const int64_t global_batch = requested_global_batch(request, net, context.ranks.size());
  const int64_t batch = local_batch(global_batch, context.ranks);
  const Graph graph = benchmark_graph(request, net, batch, context.notify);
  const uint64_t seed = request.seed.value_or(0);

  expect_agreement(context.ranks, {{"the number of parameters", std::to_string(graph.parameter_count())},
                                   {"the global batch", std::to_string(global_batch)},
                                   {"iter_size", std::to_string(recipe.accumulation)}});

  Engine engine(context);
  Stepper stepper(engine, graph, recipe, global_batch, seed, request.compression.value_or(Compression::none));
  for (const ValueId input : graph.inputs()) engine.reserve(float_bytes(graph.shape(input).elements()));
  initialize(engine,
             problem.solver.weights.empty() ? stand_in_weights(graph, Random(seed))
                                            : load_weights(problem.solver.weights, graph, context.notify),
             seed);
  const SyntheticBatch samples(graph, Random(seed).fork(context.ranks.rank()), engine.backend().takes_pixels());
  if (problem.solver.weights.empty()) calibrate_frozen_statistics(engine, graph, samples.batch());
  const Stepper::NextBatch next_batch = [&]() -> const Batch& { return samples.batch(); };

  BenchmarkResult result = {.net = net.name, .parameters = graph.parameter_count(), .global_batch = global_batch};
  result.out = choose_folder(request, net.name, context);
  int64_t iteration = 0;
  stepper.step(next_batch, iteration++, kRate);
  engine.backend().wait();
  result.first_step_seconds = process_age();
  Recorder recorder(context.ranks, engine.trace(), recording(request, graph, result, recipe.accumulation, context));
  const auto step = [&] {
    const double loss = stepper.step(next_batch, iteration++, kRate).loss;
    recorder.end_iteration();
    return loss;
  };
  // A GPU takes a while to raise its clocks and to gather its memory.
  while (iteration < std::max<int64_t>(context.gpu ? 5 : 2, steps / 10)) step();
  time_steps(engine, step, steps, result);
  recorder.stop();
  result.samples_per_second = static_cast<double>(global_batch * recipe.accumulation) / result.step_seconds;
  result.peak_resident_bytes = most_resident_bytes(context.ranks);
  if (time_ops || context.profile) {
    result.ops = median_profile(stepper, samples.batch(), steps);
    result.roofline = engine.backend().measure_roofline();
  }
  recorder.finish(result.ops, result.roofline);
  return result;
}

}  // namespace convoy
