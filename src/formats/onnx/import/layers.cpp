// Convolutions, pooling, matrix products and normalizations.

#include <algorithm>
#include <cmath>

#include "formats/onnx/import/fusion.h"
#include "formats/onnx/import/rules.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/binary.h"
#include "graph/ops/deconvolution.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/lrn.h"
#include "graph/ops/matmul.h"
#include "graph/ops/normalization.h"
#include "graph/ops/pooling.h"
#include "graph/ops/reduce.h"
#include "graph/ops/reshape.h"
#include "graph/ops/softmax.h"

namespace convoy::onnx {
namespace {

/// As PyTorch starts them: uniform in ±1 / √(the inputs of one output).
Part weights_of(int64_t fan_in) {
  const float bound = 1 / std::sqrt(static_cast<float>(std::max<int64_t>(fan_in, 1)));
  return {"weight", {.kind = Filler::Kind::uniform, .min = -bound, .max = bound}};
}

ValueId bias(Importer& in) { return in.weights(2, {"bias"}, 0); }
ValueId scale(Importer& in) { return in.weights(1, {"weight", {.value = 1}}, 1); }

Window window_of(const Importer& in, const Integers& kernel) {
  const auto list = [&](const std::string& name, size_t count, int64_t fallback) {
    Integers values = in.operation().get(name, Integers(count, fallback));
    if (values.size() != count) throw InputError("its {} should be {} numbers", name, count);
    return values;
  };
  const size_t axes = kernel.size();
  const Integers strides = list("strides", axes, 1);
  const Integers dilations = list("dilations", axes, 1);
  const Integers pads = list("pads", 2 * axes, 0);
  Window window(axes);
  for (size_t i = 0; i < axes; ++i) window[i] = {kernel[i], strides[i], dilations[i], pads[i], pads[i + axes]};
  const Shape& x = in.input(0).shape;
  check_window(window, x);

  const auto mode = in.operation().get<std::string>("auto_pad");
  for (int i = 2; WindowAxis& axis : window) {
    if (!mode.starts_with("SAME")) break;
    const int64_t extent = x[i++];
    const int64_t last = in.operation().type == "ConvTranspose" ? axis.stride : (extent - 1) % axis.stride + 1;
    const int64_t total = std::max<int64_t>(0, axis.span() - last);
    axis.pad_begin = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
    axis.pad_end = total - axis.pad_begin;
  }
  return window;
}

Integers kernel_of(const Importer& in) {
  const Shape& weights = in.input(1).shape;
  if (weights.rank() < 3) throw InputError("its weights {} have no spatial axes", weights);
  return weights.slice(2).dims();
}

/// Moves zeros that a Pad has put around x into the window, which is how nets from TensorFlow pad.
ValueId without_padding(const Importer& in, ValueId x, Window& window) {
  const auto* pad = in.made_by<Pad>(x);
  if (pad == nullptr || pad->mode != Pad::Mode::constant || pad->value != 0) return x;
  if (pad->before[0] != 0 || pad->before[1] != 0 || pad->after[0] != 0 || pad->after[1] != 0) return x;
  Window padded = window;
  for (size_t i = 2; WindowAxis& axis : padded) {
    axis.pad_begin += pad->before[i];
    axis.pad_end += pad->after[i];
    if (std::min(pad->before[i], pad->after[i]) < 0 || std::max(axis.pad_begin, axis.pad_end) >= axis.span()) return x;
    ++i;
  }
  window = padded;
  return in.source_of(x);
}

void convolution(Importer& in) {
  Convolution op{window_of(in, kernel_of(in)), in.operation().get<int64_t>("group", 1)};
  const ValueId x = without_padding(in, in.value(0), op.window);
  in.give(in.add(op, {x, in.weights(1, weights_of(in.input(1).shape.elements(1))), bias(in)}));
}

void deconvolution(Importer& in) {
  const Operation& operation = in.operation();
  if (operation.has("output_shape")) throw InputError("output_shape is not supported; pads are");
  const Deconvolution op{window_of(in, kernel_of(in)), operation.get<int64_t>("group", 1),
                         operation.get<Integers>("output_padding")};
  in.give(in.add(op, {in.value(0), in.weights(1, weights_of(in.input(1).shape.elements(1))), bias(in)}));
}

template <Pooling::Kind kKind>
void pooling(Importer& in) {
  const Operation& operation = in.operation();
  const Pooling op{kKind, window_of(in, operation.get<Integers>("kernel_shape")),
                   operation.get<int64_t>("ceil_mode") != 0, operation.get<int64_t>("count_include_pad") != 0};
  in.give(in.add(op, {in.value(0)}));
}

template <Pooling::Kind kKind>
void global_pooling(Importer& in) {
  in.give(in.add(Pooling{kKind}, {in.value(0)}));
}

Operand transposed(const Operand& matrix) {
  const Shape& shape = matrix.shape;
  std::vector<float> values(shape.elements());
  for (int64_t i = 0; i < shape.elements(); ++i)
    values[i % shape[1] * shape[0] + i / shape[1]] = matrix.array->reals[i];
  Operand result = Operand::known(real_array({shape[1], shape[0]}, std::move(values)));
  result.initializer = matrix.initializer;
  return result;
}

/// x · w, or x · wᵀ, for a known matrix w.
ValueId add_dense(Importer& in, ValueId x, Operand w, bool transpose, bool has_bias) {
  if (w.transposed) {
    w.transposed = false;
    w.shape = w.array->shape;
    transpose = !transpose;
  }
  // Where the exporter has folded the transposition of a Linear's weights, they get back their shape with their name.
  if (!transpose && is_anonymous(w.initializer) && !in.operation().module.empty() && in.is_only_reader(1)) {
    w = transposed(w);
    transpose = true;
  }
  const InnerProduct op{in.graph().shape(x).resolve_axis(-1), !transpose};
  const ValueId weights = in.weights(w, w.shape, weights_of(w.shape[transpose ? 1 : 0]));
  return in.add(op, {x, weights, has_bias ? bias(in) : ValueId{}});
}

bool is_known_matrix(const Operand& operand) {
  return operand.array && !operand.is_integer && operand.shape.rank() == 2;
}

void matrix_product(Importer& in) {
  const ValueId x = in.value(0);
  in.give(is_known_matrix(in.input(1)) ? add_dense(in, x, in.input(1), false, false)
                                       : in.add(MatMul{}, {x, in.value(1)}));
}

void gemm(Importer& in) {
  const Operation& operation = in.operation();
  const MatMul product{operation.get<int64_t>("transA") != 0, operation.get<int64_t>("transB") != 0};
  const float alpha = operation.get("alpha", 1.0F);
  const float beta = operation.get("beta", 1.0F);
  const Operand& w = in.input(1);
  const bool is_dense = is_known_matrix(w) && !product.transpose_a;
  const bool has_bias = is_dense && in.has(2) && alpha == 1 && beta == 1 &&
                        in.input(2).shape == Shape{w.shape[product.transpose_b ? 0 : 1]};
  const ValueId x = in.value(0);
  ValueId y = is_dense ? add_dense(in, x, w, product.transpose_b, has_bias) : in.add(product, {x, in.value(1)});
  y = add_unary(in, {.scale = alpha}, y);
  if (in.has(2) && !has_bias) y = in.add(Binary{}, {y, add_unary(in, {.scale = beta}, in.weights(2, {"bias"}))});
  in.give(y);
}

/// Exporters' flags do not tell in which mode the net was meant to train, so the phase decides.
void batch_norm(Importer& in) {
  const Operation& operation = in.operation();
  const auto statistic = [&](int index, const char* suffix, float start) {
    const Operand& operand = in.input(index);
    if (in.known(index).is_integer || operand.shape != operand.array->shape) {
      throw InputError("its statistics must be initializers of real numbers");
    }
    return in.weights(operand, operand.shape, {suffix, {.value = start}, Variable::Role::statistic});
  };
  const BatchNorm op{in.is_training(), operation.get("epsilon", 1e-5F), operation.get("momentum", 0.9F)};
  const ValueId x = in.value(0);
  const ValueId factor = scale(in);
  const ValueId shift = bias(in);
  const ValueIds inputs{x, statistic(3, "running_mean", 0), statistic(4, "running_var", 1), {}, factor, shift};
  in.give(add_batch_norm(in.graph(), op, inputs, in.origin()));
}

void layer_norm(Importer& in) {
  const LayerNorm op{in.operation().get<int64_t>("axis", -1), in.operation().get("epsilon", 1e-5F)};
  in.give(in.add(op, {in.value(0), scale(in), bias(in)}));
}

/// Also InstanceNormalization, which has a group for each channel.
void group_norm(Importer& in) {
  const Shape& x = in.input(0).shape;
  const GroupNorm op{in.operation().get("num_groups", x[x.resolve_axis(1)]), in.operation().get("epsilon", 1e-5F)};
  in.give(in.add(op, {in.value(0), scale(in), bias(in)}));
}

void lrn(Importer& in) {
  const Operation& operation = in.operation();
  const Lrn op{operation.get<int64_t>("size"), operation.get("alpha", 1e-4F), operation.get("beta", 0.75F),
               operation.get("bias", 1.0F)};
  in.give(in.add(op, {in.value(0)}));
}

/// log softmax(x) = d - log Σ exp(d), where d = x - max(x). The logarithm of a softmax would underflow.
ValueId add_log_softmax(Importer& in, ValueId x, int axis) {
  const Binary minus{Binary::Kind::subtract};
  const ValueId largest = in.add(Reduce{Reduce::Kind::max, {axis}, true}, {in.add(StopGradient{}, {x})});
  const ValueId d = in.add(minus, {x, largest});
  const ValueId sum = in.add(Reduce{Reduce::Kind::sum, {axis}, true}, {in.add(Unary{Unary::Kind::exp}, {d})});
  return in.add(minus, {d, in.add(Unary{Unary::Kind::log}, {sum})});
}

/// Before opset 13, it spans all axes from `axis` on.
void softmax(Importer& in) {
  const Shape shape = in.input(0).shape;
  const bool is_old = in.opset() < 13;
  const int axis = shape.resolve_axis(in.operation().get<int64_t>("axis", is_old ? 1 : -1));
  const Shape seen = is_old ? shape.slice(0, axis) + Shape{shape.elements(axis)} : shape;
  const ValueId x = in.value(reshaped(in, in.input(0), seen));
  const ValueId y = in.operation().type == "Softmax" ? in.add(Softmax{axis}, {x}) : add_log_softmax(in, x, axis);
  in.give(reshaped(in, {.shape = seen, .value = y}, shape));
}

}  // namespace

Rules layer_rules() {
  return {
      {"AveragePool", pooling<Pooling::Kind::average>},
      {"BatchNormalization", batch_norm},
      {"Conv", convolution},
      {"ConvTranspose", deconvolution},
      {"Gemm", gemm},
      {"GlobalAveragePool", global_pooling<Pooling::Kind::average>},
      {"GlobalMaxPool", global_pooling<Pooling::Kind::max>},
      {"GroupNormalization", group_norm},
      {"InstanceNormalization", group_norm},
      {"LRN", lrn},
      {"LayerNormalization", layer_norm},
      {"LogSoftmax", softmax},
      {"MatMul", matrix_product},
      {"MaxPool", pooling<Pooling::Kind::max>},
      {"Softmax", softmax},
  };
}

}  // namespace convoy::onnx
