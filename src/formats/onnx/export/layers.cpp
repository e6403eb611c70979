// Convolutions, pooling, matrix products and normalizations.

#include <algorithm>
#include <numeric>

#include "formats/onnx/export/exporter.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/deconvolution.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/lrn.h"
#include "graph/ops/matmul.h"
#include "graph/ops/normalization.h"
#include "graph/ops/pooling.h"
#include "graph/ops/softmax.h"

namespace convoy::onnx {
namespace {

/// One attribute of each axis, after `leading` zeros; then the same for the next attribute.
Integers along_axes(const Window& window, std::initializer_list<int64_t WindowAxis::*> members, size_t leading = 0) {
  Integers values;
  for (const auto member : members) {
    values.resize(values.size() + leading);
    for (const WindowAxis& axis : window) values.push_back(axis.*member);
  }
  return values;
}

Attributes pooling_attributes(const Window& window) {
  return {{"kernel_shape", along_axes(window, {&WindowAxis::size})},
          {"strides", along_axes(window, {&WindowAxis::stride})},
          {"pads", along_axes(window, {&WindowAxis::pad_begin, &WindowAxis::pad_end})}};
}

Attributes convolution_attributes(const Convolution& op) {
  Attributes attributes = pooling_attributes(op.window);
  attributes.insert({{"dilations", along_axes(op.window, {&WindowAxis::dilation})}, {"group", op.groups}});
  return attributes;
}

std::string convolution(Exporter& out, const Convolution& op) {
  return out.add("Conv", out.inputs(), convolution_attributes(op));
}

std::string deconvolution(Exporter& out, const Deconvolution& op) {
  Attributes attributes = convolution_attributes(op.adjoint());
  if (!op.output_padding.empty()) attributes["output_padding"] = op.output_padding;
  return out.add("ConvTranspose", out.inputs(), attributes);
}

std::string average(Exporter& out, const std::string& x, const Window& window, bool count_padding) {
  Attributes attributes = pooling_attributes(window);
  attributes["count_include_pad"] = int64_t{count_padding};
  return out.add("AveragePool", {x}, attributes);
}

/// Runtimes and opsets differ in what ceil_mode does, so the overhang of a last window is written as padding.
std::string pooling(Exporter& out, const Pooling& op) {
  const bool is_max = op.kind == Pooling::Kind::max;
  const std::string x = out.input(0);
  if (op.window.empty()) return out.add(is_max ? "GlobalMaxPool" : "GlobalAveragePool", {x});
  Window window = op.window;
  for (int i = 2; WindowAxis& axis : window) {
    const int64_t reach = (out.output_shape()[i] - 1) * axis.stride + axis.size - axis.pad_begin;
    axis.pad_end = std::max(axis.pad_end, reach - out.shape(0)[i++]);
  }
  if (is_max) return out.add("MaxPool", {x}, pooling_attributes(window));
  if (!op.count_padding || window == op.window) return average(out, x, window, op.count_padding);

  // The padding counts and the overhang does not.
  const Integers pads = along_axes(op.window, {&WindowAxis::pad_begin, &WindowAxis::pad_end}, 2);
  for (size_t i = 0; i < window.size(); ++i) {
    window[i].pad_begin = 0;
    window[i].pad_end -= op.window[i].pad_end;
  }
  const bool is_padded = std::ranges::max(pads) > 0;
  return average(out, is_padded ? out.add("Pad", {x, out.list(pads)}) : x, window, false);
}

std::string inner_product(Exporter& out, const InnerProduct& op) {
  const int axis = out.shape(0).resolve_axis(op.axis);
  std::string x = out.input(0);
  Integers dims(axis, 0);
  dims.push_back(out.shape(0).elements(axis));
  if (axis + 1 < out.shape(0).rank()) x = out.reshape(x, dims);
  if (axis == 1) return out.add("Gemm", {x, out.input(1), out.input(2)}, {{"transB", int64_t{!op.transposed}}});
  const std::string y = out.add("MatMul", {x, op.transposed ? out.input(1) : out.add("Transpose", {out.input(1)})});
  return out.has(2) ? out.add("Add", {y, out.input(2)}) : y;
}

std::string matrix_product(Exporter& out, const MatMul& op) {
  const auto factor = [&](int index, bool transpose) {
    if (!transpose) return out.input(index);
    Integers order(out.shape(index).rank());
    std::iota(order.begin(), order.end(), 0);
    std::reverse(order.end() - 2, order.end());
    return out.add("Transpose", {out.input(index)}, {{"perm", order}});
  };
  return out.add("MatMul", {factor(0, op.transpose_a), factor(1, op.transpose_b)});
}

/// ONNX's normalizations cannot go without a scale and a shift.
std::string input_or(Exporter& out, int index, const Shape& shape, float value) {
  return out.has(index) ? out.input(index) : out.constant(real_array(shape, Tensor::filled(shape, value).values));
}

std::string batch_norm(Exporter& out, const BatchNorm& op) {
  const auto statistic = [&](int index) {
    std::vector<float> values = out.weights(index).values;
    const float count = out.has(BatchNorm::kCount) ? out.weights(BatchNorm::kCount).values[0] : 1;
    for (float& value : values) value = count != 0 ? value / count : 0;
    return out.stored_as(index, std::move(values));
  };
  const bool is_vector = out.shape(0).rank() == 1;
  const Shape channels{channels_of(out.shape(0))};
  const std::string y = out.add(
      "BatchNormalization",
      {is_vector ? out.reshape(out.input(0), {0, 1}) : out.input(0), input_or(out, BatchNorm::kScale, channels, 1),
       input_or(out, BatchNorm::kShift, channels, 0), statistic(BatchNorm::kMean), statistic(BatchNorm::kVariance)},
      {{"epsilon", op.epsilon}, {"momentum", op.keep}});
  return is_vector ? out.reshape(y, {0}) : y;
}

std::string layer_norm(Exporter& out, const LayerNorm& op) {
  const Shape set = out.shape(0).slice(out.shape(0).resolve_axis(op.axis));
  return out.add("LayerNormalization", {out.input(0), input_or(out, 1, set, 1), out.input(2)},
                 {{"axis", op.axis}, {"epsilon", op.epsilon}});
}

/// As PyTorch writes it, since GroupNormalization has changed its meaning between opsets.
std::string group_norm(Exporter& out, const GroupNorm& op) {
  const Shape x = out.shape(0);
  const Shape groups{op.groups};
  const auto normalize = [&](const std::string& sets, int scale, int shift) {
    return out.add("InstanceNormalization", {sets, input_or(out, scale, groups, 1), input_or(out, shift, groups, 0)},
                   {{"epsilon", op.epsilon}});
  };
  if (op.groups == x[1] && x.rank() > 2) return normalize(out.input(0), 1, 2);
  const int absent = out.input_count();
  const std::string normalized = normalize(out.reshape(out.input(0), {0, op.groups, -1}), absent, absent);
  std::string y = out.reshape(normalized, x.with(0, 0).dims());
  Integers per_channel(x.rank() - 1, 1);
  per_channel[0] = x[1];
  if (out.has(1)) y = out.add("Mul", {y, out.reshape(out.input(1), per_channel)});
  return out.has(2) ? out.add("Add", {y, out.reshape(out.input(2), per_channel)}) : y;
}

std::string lrn(Exporter& out, const Lrn& op) {
  const Shape shape = out.shape(0);
  const std::string x = out.input(0);
  if (op.within_channel) {
    const Window window = cubic_window(shape.rank() - 2, op.size, 1, op.size / 2);
    const std::string base = out.affine(average(out, out.add("Mul", {x, x}), window, true), op.alpha, op.bias);
    return out.add("Mul", {x, out.add("Pow", {base, out.number(-op.beta)})});
  }
  const Attributes attributes = {{"size", op.size}, {"alpha", op.alpha}, {"beta", op.beta}, {"bias", op.bias}};
  if (shape.rank() == 4) return out.add("LRN", {x}, attributes);
  // ONNX Runtime takes only images.
  return out.reshape(out.add("LRN", {out.reshape(x, {0, 0, -1, 1})}, attributes), shape.with(0, 0).dims());
}

std::string softmax(Exporter& out, const Softmax& op) { return out.add("Softmax", out.inputs(), {{"axis", op.axis}}); }

}  // namespace

Lowerings layer_lowerings() {
  return {
      lowering<BatchNorm, batch_norm>(),
      lowering<Convolution, convolution>(),
      lowering<Deconvolution, deconvolution>(),
      lowering<GroupNorm, group_norm>(),
      lowering<InnerProduct, inner_product>(),
      lowering<LayerNorm, layer_norm>(),
      lowering<Lrn, lrn>(),
      lowering<MatMul, matrix_product>(),
      lowering<Pooling, pooling>(),
      lowering<Softmax, softmax>(),
  };
}

}  // namespace convoy::onnx
