#include "train/synthetic.h"

#include <algorithm>

#include "graph/labels.h"
#include "graph/ops/classification.h"
#include "graph/ops/distance.h"
#include "graph/ops/softmax.h"
#include "graph/rewrite.h"
#include "train/inference.h"

namespace convoy {
namespace {

ValueId add_loss(Graph& graph, const Graph& net, const Output& output) {
  const std::string target = output.name + ":target";
  const Shape shape = net.shape(output.value);
  const Node* producer = net.producer(output.value);
  if (const auto* softmax = producer->op.as<Softmax>()) {
    const int axis = shape.resolve_axis(softmax->axis);
    const ValueId labels = graph.add_input(target, shape.with(axis, 1));
    return graph.add(SoftmaxLoss{.axis = axis}, {producer->inputs[0], labels}, producer->origin);
  }
  return graph.add(DistanceLoss{.per_element = true}, {output.value, graph.add_input(target, shape)}, producer->origin);
}

bool are_images(const Shape& batch) { return batch.rank() == 4 && batch[1] <= 4; }

}  // namespace

bool has_loss(const Graph& net) {
  return std::ranges::any_of(net.outputs(), [](const Output& output) { return output.loss_weight != 0; });
}

Graph with_a_loss(const Graph& net) {
  if (has_loss(net)) return net;
  Graph graph = net;
  std::vector<Output> losses;
  for (const Output& output : net.outputs()) {
    if (net.shape(output.value).rank() == 0 || net.producer(output.value) == nullptr) continue;
    losses.push_back({output.name + ":loss", add_loss(graph, net, output), 1});
  }
  return with_outputs(graph, losses);
}

TensorMap stand_in_weights(const Graph& net, const Random& random) {
  TensorMap weights;
  for (const Variable& variable : net.variables()) {
    const Filler& filler = variable.filler;
    if (variable.shape.rank() >= 2 && filler.kind == Filler::Kind::constant && filler.value == 0) {
      weights[variable.name] = Filler{.kind = Filler::Kind::xavier}.fill(variable.shape, random.fork(variable.name));
    }
  }
  return weights;
}

void calibrate_frozen_statistics(Engine& engine, const Graph& net, const Batch& batch) {
  if (!has_frozen_statistics(net)) return;
  engine.compile(for_calibration(net))->run({.inputs = batch.inputs, .pixels = batch.pixels});
}

SyntheticBatch::SyntheticBatch(const Graph& net, const Random& random, bool takes_pixels) {
  const std::vector<LabelUse> uses = label_uses(net);
  for (const ValueId input : net.inputs()) {
    const std::string& name = net[input].name;
    int64_t classes = 0;
    for (const LabelUse& use : uses) {
      const int64_t values = use.are_tags ? 2 : use.classes;
      if (use.input == name && (classes == 0 || values < classes)) classes = values;
    }
    const Random draws = random.fork(name);
    if (takes_pixels && tensors_.empty() && classes == 0 && are_images(net.shape(input))) {
      draw_pixels(net.shape(input), draws);
      pixels_.resize(net.inputs().size());
      tensors_.emplace_back();
      continue;
    }
    std::vector<float>& values = tensors_.emplace_back(Tensor::filled(net.shape(input), 0)).values;
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = classes > 0 ? static_cast<float>(draws.below(i, classes)) : 2 * draws.uniform(i) - 1;
    }
  }
  for (const Tensor& tensor : tensors_) inputs_.emplace_back(tensor.values);
  batch_ = {.inputs = inputs_, .pixels = pixels_};
}

void SyntheticBatch::draw_pixels(const Shape& shape, const Random& draws) {
  bytes_.resize(shape.elements());
  for (size_t i = 0; i < bytes_.size(); ++i) bytes_[i] = static_cast<uint8_t>(draws.below(i, 256));
  normalization_ = {.scale = std::vector(shape[1], 1 / 128.0F), .shift = std::vector(shape[1], -1.0F)};
  pixels_.push_back({bytes_, normalization_.scale, normalization_.shift});
}

}  // namespace convoy
