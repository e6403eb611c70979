#include <algorithm>
#include <cmath>
#include <numbers>

#include "backend/twin.h"
#include "graph/ops/binary.h"
#include "graph/ops/constant.h"
#include "graph/ops/matmul.h"
#include "graph/ops/normalization.h"
#include "graph/ops/reduce.h"
#include "graph/ops/unary.h"

namespace convoy::test {
namespace {

double value_of(const Unary& op, double u) {
  using enum Unary::Kind;
  switch (op.kind) {
    case identity:
      break;
    case abs:
      return std::abs(u);
    case exp:
      return std::exp(u);
    case log:
      return std::log(u);
    case power:
      return std::pow(u, op.alpha);
    case erf:
      return std::erf(u);
    case step:
      return u > 0 ? 1 : 0;
    case elu:
      return u > 0 ? u : op.alpha * std::expm1(u);
    case softplus:
      return u > 500 ? u : std::log1p(std::exp(u));
    case gelu:
      return u * std::erfc(-u / std::numbers::sqrt2) / 2;
    case gelu_tanh:
      return u * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (u + 0.044715 * u * u * u))) / 2;
    case silu:
      return u / (1 + std::exp(-u));
    case hard_sigmoid:
      return std::clamp(u, 0.0, 1.0);
    case hard_swish:
      return u * std::clamp(u + 3, 0.0, 6.0) / 6;
  }
  return u;
}

void compute(const Unary& op, Call& c) {
  for (int64_t i = 0; i < c.in[0].size(); ++i) c.out[0][i] = value_of(op, op.scale * c.in[0][i] + op.shift);
}

double value_of(const Binary& op, double a, double b) {
  using enum Binary::Kind;
  switch (op.kind) {
    case add:
      break;
    case subtract:
      return a - b;
    case multiply:
      return a * b;
    case divide:
      return a / b;
    case maximum:
      return std::max(a, b);
    case minimum:
      return std::min(a, b);
    case prelu:
      return a > 0 ? a : a * b;
  }
  return a + b;
}

void compute(const Binary& op, Call& c) {
  Array& y = c.out[0];
  for (int64_t i = 0; i < y.size(); ++i) y[i] = value_of(op, c.in[0].at(y.position(i)), c.in[1].at(y.position(i)));
}

void compute(const Constant& op, Call& c) { c.out[0].values.assign(op.values.begin(), op.values.end()); }

void compute(const Reduce& op, Call& c) {
  using enum Reduce::Kind;
  const Array& x = c.in[0];
  Array y{op.kept_shape(x.shape), Doubles(c.out[0].size(), op.kind == max ? -INFINITY : op.kind == min ? INFINITY : 0)};
  const double share = op.kind == mean ? static_cast<double>(y.size()) / static_cast<double>(x.size()) : 1;
  for (int64_t i = 0; i < x.size(); ++i) {
    double& so_far = y[y.index(x.position(i))];
    so_far = op.kind == max ? std::max(so_far, x[i]) : op.kind == min ? std::min(so_far, x[i]) : so_far + share * x[i];
  }
  c.out[0].values = y.values;
}

void compute(const MatMul& op, Call& c) {
  Array& y = c.out[0];
  const Shape& a = c.in[0].shape;
  const auto element = [](const Array& matrices, bool transposed, std::vector<int64_t> at, int64_t row,
                          int64_t column) {
    at[at.size() - 2] = transposed ? column : row;
    at.back() = transposed ? row : column;
    return matrices.at(at);
  };
  for (int64_t i = 0; i < y.size(); ++i) {
    const std::vector<int64_t> at = y.position(i);
    for (int64_t k = 0; k < a[a.rank() - (op.transpose_a ? 2 : 1)]; ++k) {
      y[i] += element(c.in[0], op.transpose_a, at, at[at.size() - 2], k) *
              element(c.in[1], op.transpose_b, at, k, at.back());
    }
  }
}

/// Each set is `size` adjacent elements, and each parameter serves `run` adjacent ones.
void normalize(Call& c, int64_t size, int64_t run, double epsilon) {
  const Array& x = c.in[0];
  for (int64_t first = 0; first < x.size(); first += size) {
    double mean = 0;
    double variance = 0;
    for (int64_t i = first; i < first + size; ++i) mean += x[i] / static_cast<double>(size);
    for (int64_t i = first; i < first + size; ++i)
      variance += (x[i] - mean) * (x[i] - mean) / static_cast<double>(size);
    for (int64_t i = first; i < first + size; ++i) {
      const auto parameter = [&](const Array& p, double absent) { return p ? p[i / run % p.size()] : absent; };
      c.out[0][i] = (x[i] - mean) / std::sqrt(variance + epsilon) * parameter(c.in[1], 1) + parameter(c.in[2], 0);
    }
  }
}

void compute(const LayerNorm& op, Call& c) {
  normalize(c, c.in[0].shape.elements(c.in[0].shape.resolve_axis(op.axis)), 1, op.epsilon);
}

void compute(const GroupNorm& op, Call& c) {
  normalize(c, c.in[0].shape.elements(1) / op.groups, c.in[0].shape.elements(2), op.epsilon);
}

}  // namespace

bool compute_arithmetic(const Op& op, Call& call) {
  return dispatch<Binary, Constant, GroupNorm, LayerNorm, MatMul, Reduce, Unary>(
      op, [&](const auto& known) { compute(known, call); });
}

}  // namespace convoy::test
