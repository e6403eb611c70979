#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/names.h"
#include "formats/caffe/deploy_layers.h"
#include "graph/ops/binary.h"
#include "graph/ops/gather.h"
#include "graph/ops/rearrange.h"
#include "graph/ops/reduce.h"
#include "graph/ops/unary.h"

namespace convoy::caffe {
namespace {

DeployLayer reading(std::vector<size_t> bottoms, DeployLayer layer) {
  layer.bottoms = std::move(bottoms);
  return layer;
}

/// x held within [0, 1] is 1 - relu(1 - relu(x)).
void add_unit_clip(Layers& layers) {
  layers.insert(layers.end(), {{"ReLU"}, power_layer(-1, 1), {"ReLU"}, power_layer(-1, 1)});
}

Layers express(const Unary& op, const InputShapes& /*in*/) {
  using enum Unary::Kind;
  const Fields affine{field("scale", op.scale), field("shift", op.shift)};
  if (op.kind == identity || op.kind == power)
    return {power_layer(op.scale, op.shift, op.kind == power ? op.alpha : 1)};
  if (op.kind == exp) return {{"Exp", "exp_param", affine}};
  if (op.kind == log) return {{"Log", "log_param", affine}};

  Layers layers;
  if (op.scale != 1 || op.shift != 0) layers.push_back(power_layer(op.scale, op.shift));
  const size_t u = layers.size();
  switch (op.kind) {
    case abs:
      layers.push_back({"AbsVal"});
      break;
    case step:
      layers.push_back({"Threshold"});
      break;
    case elu:
      layers.push_back({"ELU", "elu_param", {field("alpha", op.alpha)}});
      break;
    case softplus:
      layers.push_back({"BNLL"});
      break;
    case silu:
      layers.insert(layers.end(), {{"Sigmoid"}, reading({u, u + 1}, eltwise_layer("PROD"))});
      break;
    case hard_sigmoid:
      add_unit_clip(layers);
      break;
    case hard_swish:
      layers.push_back(reading({u}, power_layer(1.0F / 6, 0.5F)));
      add_unit_clip(layers);
      layers.push_back(reading({u, layers.size()}, eltwise_layer("PROD")));
      break;
    default:
      throw InputError("Caffe has no layer for {}", name_of(op.kind));
  }
  return layers;
}

/// Scale and Bias repeat their second bottom along the axes before and after its own.
Layers express(const Binary& op, const InputShapes& in) {
  using enum Binary::Kind;
  if (op.kind == maximum && in[0] == in[1]) return {eltwise_layer("MAX")};
  const Shape y = broadcast(in[0], in[1]);
  if (op.kind == maximum || op.kind == minimum || op.kind == prelu || (in[0] != y && in[1] != y)) {
    throw InputError("Caffe has no layer for {} of {} and {}", name_of(op.kind), in[0], in[1]);
  }
  Layers layers;
  std::array<size_t, 2> operands{0, 1};
  const auto change = [&](size_t operand, const DeployLayer& layer) {
    layers.push_back(reading({operands[operand]}, layer));
    operands[operand] = layers.size() + 1;
  };
  if (op.kind == subtract) change(1, power_layer(-1, 0));
  if (op.kind == divide) change(1, power_layer(1, 0, -1));
  const bool adds = op.kind == add || op.kind == subtract;
  if (in[0] == in[1]) {
    layers.push_back(reading({operands[0], operands[1]}, eltwise_layer(adds ? "SUM" : "PROD")));
    return layers;
  }

  const size_t small = in[0] == y ? 1 : 0;
  const Shape spread = with_rank(in[static_cast<int>(small)], y.rank());
  int end = y.rank();
  while (end > 0 && spread[end - 1] == 1) --end;
  int first = 0;
  while (first < end && spread[first] != y[first]) ++first;
  // At a batch of 1, what has the whole rank is taken to follow the batch.
  if (end == 0 && y[0] == 1 && in[static_cast<int>(small)].rank() == y.rank()) end = 1;
  if (spread.slice(first, end) != y.slice(first, end) || spread.elements(0, first) != 1) {
    throw InputError("Caffe cannot repeat {} to {}", spread, y);
  }
  std::vector<int64_t> dims = spread.slice(first, end).dims();
  if (first == 0 && !dims.empty()) dims[0] = -1;
  change(small, reshape_layer(dims));
  layers.push_back(reading({operands[1 - small], operands[small]},
                           {adds ? "Bias" : "Scale", adds ? "bias_param" : "scale_param", {field("axis", first)}}));
  return layers;
}

Layers express(const Reduce& op, const InputShapes& in) {
  const std::vector<bool> reduced = op.reduces(in[0]);
  const auto first = static_cast<int>(std::ranges::count(reduced, false));
  if (!std::ranges::is_sorted(reduced) || first == in[0].rank() ||
      (op.kind != Reduce::Kind::sum && op.kind != Reduce::Kind::mean)) {
    throw InputError("Caffe's Reduction only sums and averages, and only along the last axes");
  }
  Layers layers{{"Reduction",
                 "reduction_param",
                 {field("operation", op.kind == Reduce::Kind::sum ? "SUM" : "MEAN"), field("axis", first)}}};
  std::vector<int64_t> kept(first, 0);
  kept.resize(in[0].rank(), 1);
  if (op.keep_axes) layers.push_back(reshape_layer(kept));
  return layers;
}

Layers express(const Crop& op, const InputShapes& /*in*/) {
  Fields fields{field("axis", op.axis)};
  for (const int64_t offset : op.offsets) fields.push_back(field("offset", offset));
  return {{"Crop", "crop_param", fields}};
}

Layers express(const Tile& op, const InputShapes& /*in*/) {
  Layers layers;
  for (size_t axis = 0; axis < op.repeats.size(); ++axis) {
    if (op.repeats[axis] > 1)
      layers.push_back({"Tile", "tile_param", {field("axis", axis), field("tiles", op.repeats[axis])}});
  }
  return layers.empty() ? Layers{power_layer(1, 0)} : layers;
}

Layers express(const Gather& op, const InputShapes& in) {
  if (in[0].resolve_axis(op.axis) != 0 || in[1].rank() != 1)
    throw InputError("Caffe can only gather samples of a batch");
  return {{"BatchReindex"}};
}

template <typename First, typename... Others>
Layers express_one_of(const Graph& graph, const Node& node) {
  if (const auto* op = node.op.as<First>()) {
    expect_no_variables(graph, node);
    return express(*op, graph.shapes(node.inputs));
  }
  if constexpr (sizeof...(Others) > 0) return express_one_of<Others...>(graph, node);
  return {};
}

}  // namespace

Layers spell_out(const Graph& graph, const Node& node) {
  return express_one_of<Binary, Crop, Gather, Reduce, Tile, Unary>(graph, node);
}

}  // namespace convoy::caffe
