#include "backend/reference.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "backend/twin.h"
#include "graph/ops/activation.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/concat.h"
#include "graph/ops/deconvolution.h"
#include "graph/ops/dropout.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/lrn.h"
#include "graph/ops/pooling.h"
#include "graph/ops/reshape.h"
#include "graph/ops/scale.h"

namespace convoy::test {
namespace {

/// Where tap `tap` of output position `position` falls among x's spatial positions: outside if negative, and then
/// -1 in the padding or -2 beyond it.
int64_t locate(const Window& window, const Shape& x, const Shape& y, int64_t position, int64_t tap) {
  int64_t index = 0;
  int64_t outside = 0;
  for (int axis = x.rank() - 1; axis >= 2; --axis) {
    const WindowAxis& w = window[axis - 2];
    const int64_t at = position % y[axis] * w.stride - w.pad_begin + tap % w.size * w.dilation;
    if (at < 0 || at >= x[axis]) outside = std::min<int64_t>(outside, at >= x[axis] + w.pad_end ? -2 : -1);
    index += at * x.elements(axis + 1);
    position /= y[axis];
    tap /= w.size;
  }
  return outside < 0 ? outside : index;
}

void compute(const Convolution& op, Call& c) {
  Array& y = c.out[0];
  for (int64_t i = 0; c.in[2] && i < y.size(); ++i) y[i] = c.in[2][y.along(1, i)];
  for_each_product(op, c.in[0].shape, c.in[1].shape,
                   [&](int64_t x, int64_t w, int64_t i) { y[i] += c.in[0][x] * c.in[1][w]; });
}

void compute(const Deconvolution& op, Call& c) {
  Array& y = c.out[0];
  for (int64_t i = 0; c.in[2] && i < y.size(); ++i) y[i] = c.in[2][y.along(1, i)];
  for_each_product({op.window, op.groups}, y.shape, c.in[1].shape,
                   [&](int64_t i, int64_t w, int64_t x) { y[i] += c.in[0][x] * c.in[1][w]; });
}

void pool(const Pooling& op, const Array& x, Array& y) {
  const Window window = op.window_for(x.shape);
  int64_t taps = 1;
  for (const WindowAxis& axis : window) taps *= axis.size;
  for (int64_t i = 0; i < y.size(); ++i) {
    double largest = -INFINITY;
    double sum = 0;
    double count = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t at = locate(window, x.shape, y.shape, i % y.shape.elements(2), tap);
      if (at >= 0 || (at == -1 && op.count_padding)) ++count;
      if (at < 0) continue;
      const double value = x[i / y.shape.elements(2) * x.shape.elements(2) + at];
      largest = std::max(largest, value);
      sum += value;
    }
    y[i] = op.kind == Pooling::Kind::max ? largest : sum / count;
  }
}

void compute(const Pooling& op, Call& c) { pool(op, c.in[0], c.out[0]); }

void compute(const InnerProduct& op, Call& c) {
  const int64_t outputs = c.in[1].shape[op.transposed ? 1 : 0];
  const int64_t inputs = c.in[1].size() / outputs;
  for (int64_t i = 0; i < c.out[0].size(); ++i) {
    const int64_t o = i % outputs;
    c.out[0][i] = c.in[2] ? c.in[2][o] : 0;
    for (int64_t k = 0; k < inputs; ++k) {
      c.out[0][i] += c.in[0][i / outputs * inputs + k] * c.in[1][op.transposed ? k * outputs + o : o * inputs + k];
    }
  }
}

void compute(const BatchNorm& op, Call& c) {
  const Array& x = c.in[BatchNorm::kX];
  const Array& count = c.in[BatchNorm::kCount];
  Array mean = c.in[BatchNorm::kMean];
  Array variance = c.in[BatchNorm::kVariance];
  const int64_t channels = mean.size();
  const auto samples = static_cast<double>(x.size()) / static_cast<double>(channels);
  const auto channel = [&](int64_t i) { return x.shape.rank() > 1 ? x.along(1, i) : 0; };
  if (op.training) {
    mean.values = variance.values = Doubles(channels);
    for (int64_t i = 0; i < x.size(); ++i) mean[channel(i)] += x[i] / samples;
    for (int64_t i = 0; i < x.size(); ++i) variance[channel(i)] += std::pow(x[i] - mean[channel(i)], 2) / samples;
    const double weight = count ? 1 : 1 - op.keep;
    for (int64_t k = 0; k < channels; ++k) {
      c.out[BatchNorm::kNextMean][k] = op.keep * c.in[BatchNorm::kMean][k] + weight * mean[k];
      c.out[BatchNorm::kNextVariance][k] =
          op.keep * c.in[BatchNorm::kVariance][k] + weight * variance[k] * samples / (samples - 1);
    }
    if (count) c.out[BatchNorm::kNextCount][0] = op.keep * count[0] + 1;
  }
  const double divisor = !op.training && count ? count[0] : 1;
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t k = channel(i);
    const double normal = (x[i] - mean[k] / divisor) / std::sqrt(variance[k] / divisor + op.epsilon);
    const Array& scale = c.in[BatchNorm::kScale];
    const Array& shift = c.in[BatchNorm::kShift];
    c.out[0][i] = normal * (scale ? scale[k] : 1) + (shift ? shift[k] : 0);
  }
}

void compute(const Scale& op, Call& c) {
  const Array& x = c.in[0];
  const Shape& parameter = (c.in[1] ? c.in[1] : c.in[2]).shape;
  const int64_t inner = parameter.rank() == 0 ? 1 : x.shape.elements(x.shape.resolve_axis(op.axis) + parameter.rank());
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t k = i / inner % parameter.elements();
    c.out[0][i] = x[i] * (c.in[1] ? c.in[1][k] : 1) + (c.in[2] ? c.in[2][k] : 0);
  }
}

void compute(const Activation& op, Call& c) {
  std::ranges::transform(c.in[0].values, c.out[0].values.begin(), [&](double x) {
    if (op.kind == Activation::Kind::relu) return x > 0 ? x : op.slope * x;
    if (op.kind == Activation::Kind::clip) return std::clamp<double>(x, op.low, op.high);
    return op.kind == Activation::Kind::tanh ? std::tanh(x) : 1 / (1 + std::exp(-x));
  });
}

void compute(const Lrn& op, Call& c) {
  const Array& x = c.in[0];
  Array squares = x;
  for (double& value : squares.values) value *= value;
  Array& mean = c.out[0];
  if (op.within_channel) {
    pool({Pooling::Kind::average, cubic_window(x.shape.rank() - 2, op.size, 1, op.size / 2), false, true}, squares,
         mean);
  }
  for (int64_t i = 0; i < x.size(); ++i) {
    for (int64_t k = -op.size / 2; !op.within_channel && k <= op.size / 2; ++k) {
      if (x.along(1, i) + k < 0 || x.along(1, i) + k >= x.shape[1]) continue;
      mean[i] += squares[i + k * x.shape.elements(2)] / static_cast<double>(op.size);
    }
    c.out[0][i] = x[i] * std::pow(op.bias + op.alpha * mean[i], -op.beta);
  }
}

void compute(const Dropout& op, Call& c) {
  const int64_t size = c.in[0].shape.elements(1);
  for (int64_t i = 0; i < c.in[0].size(); ++i) {
    const bool kept = op.masks(c.seed).fork(c.first_sample + i / size).uniform(i % size) >= op.ratio;
    c.out[0][i] = kept ? c.in[0][i] / (1 - op.ratio) : 0;
  }
}

/// Calls visit(element of the whole, element of a part) for all elements.
void for_each_in_parts(int64_t axis, Array& whole, std::vector<Array>& parts, auto visit) {
  const int along = whole.shape.resolve_axis(axis);
  int64_t next = 0;
  for (int64_t outer = 0; outer < whole.shape.elements(0, along); ++outer) {
    for (Array& part : parts) {
      const int64_t size = part ? part.shape.elements(along) : 0;
      for (int64_t i = 0; i < size; ++i) visit(whole[next++], part[outer * size + i]);
    }
  }
}

void compute(const Concat& op, Call& c) {
  for_each_in_parts(op.axis, c.out[0], c.in, [](double& whole, double part) { whole = part; });
}

void compute(const Split& op, Call& c) {
  for_each_in_parts(op.axis, c.in[0], c.out, [](double whole, double& part) { part = whole; });
}

void fold(Call& c, double start, auto combine) {
  for (int64_t i = 0; i < c.out[0].size(); ++i) {
    c.out[0][i] = start;
    for (int k = 0; k < std::ssize(c.in) && c.in[k]; ++k) c.out[0][i] = combine(c.out[0][i], c.in[k][i], k);
  }
}

void compute(const Sum& op, Call& c) {
  fold(c, 0, [&](double so_far, double x, int k) { return so_far + op.coefficient(k) * x; });
}

void compute(const Product& /*op*/, Call& c) {
  fold(c, 1, [](double so_far, double x, int /*k*/) { return so_far * x; });
}

void compute(const Maximum& /*op*/, Call& c) {
  fold(c, -INFINITY, [](double so_far, double x, int /*k*/) { return std::max(so_far, x); });
}

void compute(const Reshape& /*op*/, Call& c) { c.out[0].values = c.in[0].values; }

bool compute_layer(const Op& op, Call& call) {
  return dispatch<Activation, BatchNorm, Concat, Convolution, Deconvolution, Dropout, InnerProduct, Lrn, Maximum,
                  Pooling, Product, Reshape, Scale, Split, Sum>(op, [&](const auto& known) { compute(known, call); });
}

}  // namespace

void for_each_product(const Convolution& op, const Shape& x, const Shape& w,
                      const std::function<void(int64_t, int64_t, int64_t)>& visit) {
  const Shape y = op.infer(InputShapes({x, w}))[0];
  const int64_t x_plane = x.elements(2);
  const int64_t y_plane = y.elements(2);
  const int64_t taps = w.elements(2);
  for (int64_t position = 0; position < y_plane; ++position) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t at = locate(op.window, x, y, position, tap);
      for (int64_t plane = 0; at >= 0 && plane < y[0] * y[1]; ++plane) {
        const int64_t o = plane % y[1];
        const int64_t first = plane / y[1] * x[1] + o / (y[1] / op.groups) * w[1];
        for (int64_t i = 0; i < w[1]; ++i) {
          visit((first + i) * x_plane + at, (o * w[1] + i) * taps + tap, plane * y_plane + position);
        }
      }
    }
  }
}

DoublesByName evaluate(const Graph& net, const DoublesByName& given, uint64_t seed, int64_t first_sample) {
  std::vector<Array> values;
  for (const Value& value : net.values()) {
    const std::string& name = value.variable >= 0 ? net.variables()[value.variable].name : value.name;
    values.push_back({value.shape, value.producer < 0 ? given.at(name) : Doubles(value.shape.elements())});
  }
  DoublesByName results;
  for (const Node& node : net.nodes()) {
    Call call{.seed = seed, .first_sample = first_sample};
    for (int i = 0; i < std::max<int64_t>(std::ssize(node.inputs), BatchNorm::kShift + 1); ++i) {
      call.in.push_back(node.input(i) ? values[node.input(i).index] : Array{});
    }
    for (const ValueId output : node.outputs) call.out.push_back(values[output.index]);
    if (!compute_layer(node.op, call) && !compute_arithmetic(node.op, call) && !compute_loss(node.op, call) &&
        !compute_rearrangement(node.op, call)) {
      throw std::logic_error("no reference for " + std::string(node.op.name()));
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      values[node.outputs[i].index] = call.out[i];
      if (const Variable* variable = net.variable(node.outputs[i])) results[variable->name] = call.out[i].values;
    }
  }
  for (const Output& output : net.outputs()) results[output.name] = values[output.value.index].values;
  return results;
}

}  // namespace convoy::test
