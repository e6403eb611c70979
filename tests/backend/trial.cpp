#include "backend/trial.h"

#include <numeric>

#include "graph/ops/batch_norm.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/pooling.h"
#include "graph/training.h"
#include "support/expect.h"

namespace convoy::test {
namespace {

constexpr uint64_t kSeed = 5;
constexpr int64_t kFirstSample = 11;
constexpr double kStep = 1e-6;

/// Leaves NaN all over a back end's workspace, so that a kernel which reads what nothing wrote is found out.
void poison(Backend& backend, int64_t bytes) {
  Graph graph;
  const ValueId nans = graph.add(Fill{{bytes / 4 + 1}, NAN}, {});
  graph.add_output({"total", graph.add(Total{}, {nans})});
  backend.compile(graph)->run({});
}

double loss_of(const Graph& net, const DoublesByName& values) {
  const Doubles terms = evaluate(net, values, kSeed, kFirstSample).at("loss");
  return std::accumulate(terms.begin(), terms.end(), 0.0);
}

Doubles central_differences(const Graph& net, DoublesByName values, const std::string& parameter) {
  Doubles gradient;
  for (double& value : values.at(parameter)) {
    const double centre = value;
    value = centre + kStep;
    const double above = loss_of(net, values);
    value = centre - kStep;
    gradient.push_back((above - loss_of(net, values)) / (2 * kStep));
    value = centre;
  }
  return gradient;
}

}  // namespace

std::string Trial::draw(const Shape& shape, float low, float high) {
  std::string name = fmt::format("t{}", tensors_.size());
  tensors_[name] = Filler{.kind = Filler::Kind::uniform, .min = low, .max = high}.fill(shape, random_.fork(name));
  return name;
}

ValueId Trial::parameter(const Shape& shape, float low, float high) {
  return graph.add_variable({.name = draw(shape, low, high), .shape = shape});
}

ValueId Trial::statistic(const Shape& shape, float low, float high) {
  return graph.add_variable({.name = draw(shape, low, high), .role = Variable::Role::statistic, .shape = shape});
}

ValueId Trial::input(const Shape& shape) { return graph.add_input(draw(shape, -1, 1), shape); }

ValueId Trial::input(const Tensor& tensor) {
  const ValueId value = input(tensor.shape);
  tensors_[graph[value].name] = tensor;
  return value;
}

ValueId Trial::labels(const Shape& shape, int64_t classes) {
  const std::string name = draw(shape, 0, static_cast<float>(classes));
  for (float& label : tensors_[name].values) label = std::floor(label);
  return graph.add_input(name, shape);
}

ValueId Trial::convolve(ValueId x, int64_t outputs, const Window& window, bool bias, int64_t groups) {
  const Convolution op{window, groups};
  const Shape weights = op.weight_shape(graph.shape(x), outputs);
  const float limit = std::sqrt(3 / static_cast<float>(weights.elements(1)));
  return add(op, {x, parameter(weights, -limit, limit), bias ? parameter({outputs}) : ValueId{}});
}

ValueId Trial::normalize(ValueId x, bool training) {
  const Shape vector{channels_of(graph.shape(x))};
  const ValueIds inputs{x, statistic(vector, -1, 1), statistic(vector, 1, 2), {}, parameter(vector), parameter(vector)};
  return add_batch_norm(graph, {.training = training}, inputs, {});
}

ValueId Trial::channels_last(ValueId x) {
  return add(Pooling{Pooling::Kind::average, cubic_window(graph.shape(x).rank() - 2, 1)}, {x});
}

std::string Trial::conclude(ValueId y) {
  graph.add_output({"y", y});
  const ValueId weights = input(graph.shape(y));
  graph.add_output({"loss", add(Product{}, {y, weights}), 1});
  return graph[weights].name;
}

TensorMap Trial::run(const Graph& derived, const CpuOptions& options) const {
  Solo ranks;
  const auto backend = make_subject(options, ranks);
  const auto plan = backend->compile(derived);
  poison(*backend, plan->workspace_bytes());
  for (const Variable& variable : derived.variables()) {
    const auto given = tensors_.find(variable.name);
    backend->write(variable.name, given != tensors_.end() ? given->second : Tensor::filled(variable.shape, NAN));
  }
  std::vector<std::span<const float>> inputs;
  for (const ValueId input : derived.inputs()) inputs.emplace_back(tensors_.at(derived[input].name).values);
  plan->run({.inputs = inputs, .seed = kSeed, .first_sample = kFirstSample});

  TensorMap results;
  for (size_t i = 0; const Output& output : derived.outputs()) {
    const std::span values = plan->output(i++);
    results[output.name] = {derived.shape(output.value), {values.begin(), values.end()}};
  }
  for (const Variable& variable : derived.variables()) results[variable.name] = backend->read(variable.name);
  return results;
}

DoublesByName Trial::values() const {
  DoublesByName result;
  for (const auto& [name, tensor] : tensors_) result[name] = {tensor.values.begin(), tensor.values.end()};
  return result;
}

void Trial::check_with(CpuOptions options, const std::function<void(const TensorMap&)>& check_gradients) const {
  const DoublesByName outputs = evaluate(graph, values(), kSeed, kFirstSample);
  for_each_simd_target([&] {
    for (const int threads : {1, 3}) {
      options.threads = threads;
      const TensorMap forward = run(graph, options);
      for (const auto& [name, expected] : outputs) EXPECT_TRUE(agrees(forward.at(name).values, expected)) << name;
      if (std::ranges::any_of(graph.variables(), &Variable::learns))
        check_gradients(run(gradient_graph(graph), options));
    }
  });
}

void Trial::check(ValueId y, CpuOptions options) {
  conclude(y);
  DoublesByName gradients;
  for (const Variable& variable : graph.variables()) {
    if (variable.learns())
      gradients[gradient_name(variable.name)] = central_differences(graph, values(), variable.name);
  }
  check_with(options, [&](const TensorMap& backward) {
    for (const auto& [name, expected] : gradients) EXPECT_TRUE(agrees(backward.at(name).values, expected)) << name;
  });
}

void Trial::check_along_a_direction(ValueId y, CpuOptions options) {
  conclude(y);
  std::map<std::string, std::pair<Tensor, double>> slopes;
  for (const Variable& variable : graph.variables()) {
    if (!variable.learns()) continue;
    const Tensor direction =
        Filler{.kind = Filler::Kind::gaussian}.fill(variable.shape, Random(kSeed).fork(variable.name));
    const auto loss_at = [&](double step) {
      DoublesByName moved = values();
      for (size_t i = 0; double& value : moved.at(variable.name)) value += step * direction.values[i++];
      return loss_of(graph, moved);
    };
    slopes[gradient_name(variable.name)] = {direction, (loss_at(kStep) - loss_at(-kStep)) / (2 * kStep)};
  }
  check_with(options, [&](const TensorMap& backward) {
    const auto product = [&](const std::string& name, const Tensor& other) {
      return std::inner_product(other.values.begin(), other.values.end(), backward.at(name).values.begin(), 0.0);
    };
    const auto length = [&](const std::string& name) { return std::sqrt(product(name, backward.at(name))); };
    double longest = 0;
    for (const auto& [name, slope] : slopes) longest = std::max(longest, length(name));
    // An error in a gradient shows in the product with about its own length. A gradient that should cancel, as that of
    // a bias before a normalization does, is left with the rounding of the others.
    for (const auto& [name, slope] : slopes) {
      EXPECT_NEAR(product(name, slope.first), slope.second, std::max(1e-4 * length(name), 3e-6 * longest)) << name;
    }
  });
}

}  // namespace convoy::test
