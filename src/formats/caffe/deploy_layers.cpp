#include "formats/caffe/deploy_layers.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"
#include "formats/caffe/folding.h"
#include "graph/ops/activation.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/concat.h"
#include "graph/ops/convolution.h"
#include "graph/ops/deconvolution.h"
#include "graph/ops/dropout.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/lrn.h"
#include "graph/ops/pooling.h"
#include "graph/ops/reshape.h"
#include "graph/ops/scale.h"
#include "graph/ops/softmax.h"

namespace convoy::caffe {
namespace {

/// A node's inputs, by index.
struct Inputs {
  const Graph& graph;
  const Node& node;

  bool has(size_t i) const { return i < node.inputs.size() && node.inputs[i]; }
  Shape shape(size_t i) const { return graph.shape(node.inputs[i]); }
  bool is_variable(size_t i) const { return has(i) && graph.variable(node.inputs[i]) != nullptr; }
  /// Null unless the input is a constant scalar.
  const Fill* constant(size_t i) const {
    const Node* producer = has(i) && shape(i).rank() == 0 ? graph.producer(node.inputs[i]) : nullptr;
    return producer != nullptr ? producer->op.as<Fill>() : nullptr;
  }
  void expect_no_variables() const { caffe::expect_no_variables(graph, node); }
  void expect_variables_from(size_t first) const {
    for (size_t i = first; i < node.inputs.size(); ++i) {
      if (has(i) && !is_variable(i)) throw InputError("its weights are computed, and Caffe's can only be stored");
    }
  }
};

std::string shape_field(const std::vector<int64_t>& dims) {
  return fmt::format("shape {{ {}{} }}", dims.empty() ? "" : "dim: ", fmt::join(dims, " dim: "));
}

/// Once if all axes agree, and not at all if they agree with the default. Else as `pair`_h and `pair`_w where the
/// layer has those, and else once for each axis.
void add_per_axis(Fields& fields, const Window& window, int64_t WindowAxis::* member, std::string_view name,
                  int64_t fallback, std::string_view pair = "") {
  const int64_t first = window[0].*member;
  if (std::ranges::count(window, first, member) == std::ssize(window)) {
    if (first != fallback) fields.push_back(field(name, first));
  } else if (window.size() == 2 && !pair.empty()) {
    fields.push_back(fmt::format("{0}_h: {1} {0}_w: {2}", pair, first, window[1].*member));
  } else {
    for (const WindowAxis& axis : window) fields.push_back(field(name, axis.*member));
  }
}

void expect_images(const Inputs& in) {
  if (in.shape(0).rank() == 4) return;
  throw InputError("stock Caffe has {} only in 2-D, and its input is {}", in.node.op.name(), in.shape(0));
}

DeployLayer convolution_layer(const auto& op, const Inputs& in) {
  in.expect_variables_from(1);
  Fields fields{field("num_output", in.graph.shape(in.node.outputs[0])[1])};
  add_window(fields, op.window);
  if (op.groups != 1) fields.push_back(field("group", op.groups));
  if (!in.has(2)) fields.push_back(field("bias_term", false));
  return {std::string(op.kName), "convolution_param", fields};
}

Layers express(const Convolution& op, const Inputs& in) { return {convolution_layer(op, in)}; }

Layers express(const Deconvolution& op, const Inputs& in) {
  if (std::ranges::any_of(op.output_padding, [](int64_t extra) { return extra != 0; })) {
    throw InputError("it pads its output, which Caffe's Deconvolution cannot");
  }
  return {convolution_layer(op, in)};
}

Layers express(const FoldedLayer& op, const Inputs& /*in*/) { return {op.layer}; }

/// Caffe rounds up. Where that makes one window too many, a Slice cuts it off.
Layers express(const Pooling& op, const Inputs& in) {
  expect_images(in);
  const bool is_padded = std::ranges::any_of(op.window, [](const WindowAxis& axis) { return axis.pad_begin > 0; });
  if (op.kind == Pooling::Kind::average && is_padded && !op.count_padding) {
    throw InputError("its averages leave out the padding, and Caffe's count it");
  }
  Fields fields{field("pool", op.kind == Pooling::Kind::max ? "MAX" : "AVE")};
  if (op.window.empty()) return {{"Pooling", "pooling_param", {fields[0], field("global_pooling", true)}}};

  add_window(fields, op.window);
  Layers layers{{"Pooling", "pooling_param", fields}};
  const Shape ours = slide(op.window, in.shape(0), op.round_up);
  const Shape rounded_up = slide(op.window, in.shape(0), true);
  for (int i = 0; i < ours.rank(); ++i) {
    const WindowAxis& axis = op.window[i];
    const int64_t caffes = is_padded ? rounded_up[i] : ceil_div(in.shape(0)[i + 2] - axis.size, axis.stride) + 1;
    if (caffes > ours[i])
      layers.push_back({"Slice", "slice_param", {field("axis", i + 2), field("slice_point", ours[i])}});
  }
  return layers;
}

Layers express(const Lrn& op, const Inputs& in) {
  expect_images(in);
  if (op.within_channel && op.bias != 1) throw InputError("within a channel, Caffe's LRN has no bias but 1");
  return {{"LRN",
           "lrn_param",
           {field("local_size", op.size), field("alpha", op.alpha), field("beta", op.beta),
            op.within_channel ? field("norm_region", "WITHIN_CHANNEL") : field("k", op.bias)}}};
}

Layers express(const InnerProduct& op, const Inputs& in) {
  in.expect_variables_from(1);
  Fields fields{field("num_output", in.shape(1)[op.transposed ? 1 : 0])};
  if (op.axis != 1) fields.push_back(field("axis", op.axis));
  if (op.transposed) fields.push_back(field("transpose", true));
  if (!in.has(2)) fields.push_back(field("bias_term", false));
  return {{"InnerProduct", "inner_product_param", fields}};
}

DeployLayer scale_or_bias(int64_t axis, const Inputs& in, size_t factor, size_t shift) {
  const int axes = in.shape(in.has(factor) ? factor : shift).rank();
  Fields fields;
  if (const int64_t first = axes == 0 ? 0 : axis; first != 1) fields.push_back(field("axis", first));
  if (axes != 1) fields.push_back(field("num_axes", axes));
  if (!in.has(factor)) return {"Bias", "bias_param", fields};
  in.expect_variables_from(shift);
  if (in.has(shift)) fields.push_back(field("bias_term", true));
  return {"Scale", "scale_param", fields};
}

Layers express(const Scale& op, const Inputs& in) {
  const Fill* factor = in.constant(1);
  const Fill* shift = in.constant(2);
  return {factor != nullptr && shift != nullptr ? power_layer(factor->value, shift->value)
                                                : scale_or_bias(op.axis, in, 1, 2)};
}

Layers express(const BatchNorm& op, const Inputs& in) {
  in.expect_variables_from(1);
  Layers layers{{"BatchNorm", "batch_norm_param", {field("use_global_stats", true), field("eps", op.epsilon)}}};
  if (in.has(BatchNorm::kScale) || in.has(BatchNorm::kShift)) {
    layers.push_back(scale_or_bias(1, in, BatchNorm::kScale, BatchNorm::kShift));
  }
  return layers;
}

/// clip(x) = high - relu(high - low - relu(x - low)). A far bound, such as the largest float that stands for none,
/// would round x away, and so is left out.
Layers clip_layers(float low, float high) {
  constexpr float kFar = 0x1p24F;
  const DeployLayer relu{"ReLU"};
  if (low <= -kFar && high >= kFar) return {power_layer(1, 0)};
  if (low <= -kFar) return {power_layer(-1, high), relu, power_layer(-1, high)};
  if (high >= kFar) return {power_layer(1, -low), relu, power_layer(1, low)};
  Layers layers{relu, power_layer(-1, high - low), relu, power_layer(-1, high)};
  if (low != 0) layers.insert(layers.begin(), power_layer(1, -low));
  return layers;
}

Layers express(const Activation& op, const Inputs& /*in*/) {
  if (op.kind == Activation::Kind::tanh) return {{"TanH"}};
  if (op.kind == Activation::Kind::sigmoid) return {{"Sigmoid"}};
  if (op.kind == Activation::Kind::clip) return clip_layers(op.low, op.high);
  if (op.slope == 0) return {{"ReLU"}};
  return {{"ReLU", "relu_param", {field("negative_slope", op.slope)}}};
}

Layers express(const Sum& op, const Inputs& in) {
  in.expect_no_variables();
  if (in.node.inputs.size() == 1) return {power_layer(op.coefficient(0), 0)};
  Fields fields;
  for (const float coefficient : op.coefficients) fields.push_back(field("coeff", coefficient));
  return {{"Eltwise", "eltwise_param", fields}};
}

Layers express(const Product& /*op*/, const Inputs& in) {
  in.expect_no_variables();
  return {eltwise_layer("PROD")};
}

Layers express(const Maximum& /*op*/, const Inputs& /*in*/) { return {eltwise_layer("MAX")}; }

Layers express(const Dropout& op, const Inputs& /*in*/) {
  return {{"Dropout", "dropout_param", {field("dropout_ratio", op.ratio)}}};
}

Layers express(const Softmax& op, const Inputs& /*in*/) {
  return {{"Softmax", "softmax_param", {field("axis", op.axis)}}};
}

Layers express(const Concat& op, const Inputs& in) {
  in.expect_no_variables();
  return {{"Concat", "concat_param", {field("axis", op.axis)}}};
}

Layers express(const Split& op, const Inputs& /*in*/) {
  Fields fields{field("axis", op.axis)};
  int64_t point = 0;
  for (size_t i = 0; i + 1 < op.extents.size(); ++i) fields.push_back(field("slice_point", point += op.extents[i]));
  return {{"Slice", "slice_param", fields}};
}

Layers express(const Reshape& op, const Inputs& in) {
  if (!in.is_variable(0)) return {reshape_layer(op.dims)};
  if (in.shape(0) != in.graph.shape(in.node.outputs[0])) throw InputError("Caffe cannot reshape weights");
  return {{"Parameter", "parameter_param", {shape_field(in.shape(0).dims())}}};
}

Layers express(const StopGradient& /*op*/, const Inputs& /*in*/) { return {power_layer(1, 0)}; }

template <typename First, typename... Others>
Layers express_one_of(const Inputs& in) {
  if (const auto* op = in.node.op.as<First>()) return express(*op, in);
  if constexpr (sizeof...(Others) > 0) return express_one_of<Others...>(in);
  throw InputError("Caffe has no layer for {}", in.node.op.name());
}

}  // namespace

DeployLayer power_layer(float scale, float shift, float exponent) {
  DeployLayer layer{"Power", "power_param", {field("scale", scale), field("shift", shift)}};
  if (exponent != 1) layer.fields.push_back(field("power", exponent));
  return layer;
}

DeployLayer eltwise_layer(std::string_view operation) {
  return {"Eltwise", "eltwise_param", {field("operation", operation)}};
}

DeployLayer reshape_layer(const std::vector<int64_t>& dims) {
  return {"Reshape", "reshape_param", {shape_field(dims)}};
}

void add_window(Fields& fields, const Window& window) {
  if (std::ranges::any_of(window, [](const WindowAxis& axis) { return axis.pad_begin != axis.pad_end; })) {
    throw InputError("it pads one side more than the other, which Caffe cannot");
  }
  add_per_axis(fields, window, &WindowAxis::size, "kernel_size", 0, "kernel");
  add_per_axis(fields, window, &WindowAxis::stride, "stride", 1, "stride");
  add_per_axis(fields, window, &WindowAxis::pad_begin, "pad", 0, "pad");
  add_per_axis(fields, window, &WindowAxis::dilation, "dilation", 1);
}

DeployLayer input_layer(const Shape& shape) { return {"Input", "input_param", {shape_field(shape.dims())}}; }

Layers to_layers(const Graph& graph, const Node& node) {
  if (Layers spelled = spell_out(graph, node); !spelled.empty()) return spelled;
  return express_one_of<Activation, BatchNorm, Concat, Convolution, Deconvolution, Dropout, FoldedLayer, InnerProduct,
                        Lrn, Maximum, Pooling, Product, Reshape, Scale, Softmax, Split, StopGradient, Sum>(
      {graph, node});
}

bool reads_variables(const Graph& graph, const Node& node) {
  return std::ranges::any_of(node.inputs, [&](ValueId input) { return input && graph.variable(input) != nullptr; });
}

void expect_no_variables(const Graph& graph, const Node& node) {
  if (reads_variables(graph, node)) throw InputError("Caffe has no {} with weights of its own", node.op.name());
}

ValueIds bottoms_of(const Graph& graph, const Node& node) {
  const Inputs in{graph, node};
  if (node.op.as<Scale>() != nullptr && in.constant(1) != nullptr && in.constant(2) != nullptr) return {node.inputs[0]};
  ValueIds bottoms;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (in.has(i) && !in.is_variable(i)) bottoms.push_back(node.inputs[i]);
  }
  return bottoms;
}

}  // namespace convoy::caffe
