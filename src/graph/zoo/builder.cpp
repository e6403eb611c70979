#include "graph/zoo/builder.h"

#include "core/error.h"
#include "graph/ops/activation.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/classification.h"
#include "graph/ops/convolution.h"
#include "graph/ops/distance.h"
#include "graph/ops/dropout.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/pooling.h"

namespace convoy::zoo {

Builder::Builder(const ShapeMap& inputs, Phase phase, const Initialization& initialization)
    : phase_(phase),
      initialization_(initialization),
      data_(graph_.add_input(kData, inputs.at(kData))),
      label_(graph_.add_input(kLabel, inputs.at(kLabel))) {
  const Shape shape = graph_.shape(data_);
  if (shape.rank() < 3 || shape.rank() > 2 + kMaxSpatialAxes) {
    throw InputError("input \"{}\" has shape {}, but should be a batch, channels and one to three spatial axes", kData,
                     shape);
  }
}

int64_t Builder::channels(ValueId x) const { return graph_.shape(x)[1]; }

ValueId Builder::layer(const std::string& name, const Op& op, const ValueIds& inputs) {
  const ValueId y = graph_.add(op, inputs, {.layer = name});
  graph_.set_name(y, name);
  return y;
}

ValueId Builder::convolution(const std::string& name, ValueId x, int64_t outputs, const Kernel& kernel) {
  const Convolution op{.window = window(x, kernel), .groups = kernel.groups};
  const Shape shape =
      in_context(format_as(Origin{.layer = name}), [&] { return op.weight_shape(graph_.shape(x), outputs); });
  ValueIds inputs{x, parameter(name + ".weight", shape, initialization_.convolution)};
  if (kernel.bias) inputs.push_back(parameter(name + ".bias", {outputs}));
  return layer(name, op, inputs);
}

ValueId Builder::dense(const std::string& name, ValueId x, int64_t outputs) {
  const InnerProduct op;
  const ValueId weight = parameter(name + ".weight", op.weight_shape(graph_.shape(x), outputs), initialization_.dense);
  return layer(name, op, {x, weight, parameter(name + ".bias", {outputs})});
}

ValueId Builder::batch_norm(const std::string& name, ValueId x) {
  const Shape shape{channels(x)};
  const Filler ones{.value = 1};
  const auto statistic = [&](const char* suffix, const Filler& filler) {
    return graph_.add_variable(
        {.name = name + suffix, .role = Variable::Role::statistic, .shape = shape, .filler = filler});
  };
  const ValueId scale = parameter(name + ".weight", shape, ones);
  const ValueId shift = parameter(name + ".bias", shape);
  const ValueIds inputs{x, statistic(".running_mean", {}), statistic(".running_var", ones), ValueId{}, scale, shift};
  const ValueId y = add_batch_norm(graph_, {.training = phase_ == Phase::train}, inputs, {.layer = name});
  graph_.set_name(y, name);
  return y;
}

ValueId Builder::relu(const std::string& name, ValueId x, float slope) {
  return layer(name, Activation{.slope = slope}, {x});
}

ValueId Builder::max_pool(const std::string& name, ValueId x, const Kernel& kernel) {
  const Pooling op{.kind = Pooling::Kind::max, .window = window(x, kernel), .round_up = kernel.round_up};
  return layer(name, op, {x});
}

ValueId Builder::average_pool(const std::string& name, ValueId x, const Kernel& kernel) {
  const Pooling op{.kind = Pooling::Kind::average, .window = window(x, kernel), .round_up = kernel.round_up};
  return layer(name, op, {x});
}

ValueId Builder::global_average_pool(const std::string& name, ValueId x) {
  return layer(name, Pooling{.kind = Pooling::Kind::average}, {x});
}

ValueId Builder::dropout(const std::string& name, ValueId x, float ratio) {
  return phase_ == Phase::train ? layer(name, Dropout{.ratio = ratio, .stream = name}, {x}) : x;
}

Graph Builder::classify(ValueId scores) { return finish(scores, SoftmaxLoss{}, "accuracy", Accuracy{}); }

Graph Builder::regress(ValueId prediction, const Op& loss) {
  const DistanceLoss mean_absolute{.distance = DistanceLoss::Distance::absolute, .per_element = true};
  return finish(prediction, loss, "mae", mean_absolute);
}

Window Builder::window(ValueId x, const Kernel& kernel) const {
  return cubic_window(graph_.shape(x).rank() - 2, kernel.size, kernel.stride, kernel.pad);
}

ValueId Builder::parameter(const std::string& name, const Shape& shape, const Filler& filler) {
  return graph_.add_variable({.name = name, .shape = shape, .filler = filler});
}

Graph Builder::finish(ValueId prediction, const Op& loss, const std::string& metric_name, const Op& metric) {
  graph_.add_output({.name = "loss", .value = layer("loss", loss, {prediction, label_}), .loss_weight = 1});
  if (phase_ == Phase::test) {
    graph_.add_output({.name = metric_name, .value = layer(metric_name, metric, {prediction, label_})});
  }
  return std::move(graph_);
}

}  // namespace convoy::zoo
