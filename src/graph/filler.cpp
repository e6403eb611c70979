#include "graph/filler.h"

#include <cmath>
#include <numeric>
#include <span>

#include "core/error.h"

namespace convoy {
namespace {

float fan_of(const Shape& shape, Filler::Fan fan) {
  const auto in = static_cast<float>(shape.elements(1));
  const auto out = static_cast<float>(shape.rank() == 0 ? 1 : shape[0] * shape.elements(2));
  if (fan == Filler::Fan::average) return (in + out) / 2;
  return fan == Filler::Fan::in ? in : out;
}

float bilinear_weight(const Shape& shape, int64_t index) {
  float weight = 1;
  for (int axis = shape.rank() - 1; axis >= 2; --axis) {
    const auto factor = static_cast<float>(ceil_div(shape[axis], 2));
    const float centre = static_cast<float>(shape[axis] - 1) / 2;
    weight *= 1 - std::abs(static_cast<float>(index % shape[axis]) - centre) / factor;
    index /= shape[axis];
  }
  return weight;
}

void normalize_rows(std::span<float> values, size_t length) {
  for (size_t begin = 0; begin < values.size(); begin += length) {
    const std::span<float> row = values.subspan(begin, length);
    const auto total = static_cast<float>(std::accumulate(row.begin(), row.end(), 0.0));
    for (float& value : row) value /= total;
  }
}

}  // namespace

void Filler::check(const Shape& shape) const {
  if (kind == Kind::uniform && min > max) throw InputError("the filler's min {} is above its max {}", min, max);
  if (kind == Kind::gaussian && deviation < 0) throw InputError("the filler's std {} is negative", deviation);
  if (sparse >= 0 && kind != Kind::gaussian) throw InputError("only the gaussian filler can be sparse");
  if ((sparse >= 0 && shape.rank() < 1) || (kind == Kind::bilinear && shape.rank() < 3)) {
    throw InputError("this filler does not apply to shape {}", shape);
  }
}

Tensor Filler::fill(const Shape& shape, const Random& random) const {
  check(shape);
  Tensor tensor = Tensor::filled(shape, value);
  const auto generate = [&](auto&& draw) {
    for (size_t i = 0; i < tensor.values.size(); ++i) tensor.values[i] = draw(i);
  };
  const auto uniform = [&](float low, float high) {
    generate([&](size_t i) { return low + (high - low) * random.uniform(i); });
  };
  const auto normal = [&](float centre, float spread) {
    generate([&](size_t i) { return centre + spread * random.normal(i); });
  };

  switch (kind) {
    case Kind::constant:
      break;
    case Kind::uniform:
      uniform(min, max);
      break;
    case Kind::gaussian:
      normal(mean, deviation);
      break;
    case Kind::xavier:
      uniform(-std::sqrt(3 / fan_of(shape, fan)), std::sqrt(3 / fan_of(shape, fan)));
      break;
    case Kind::msra:
      normal(0, std::sqrt(2 / fan_of(shape, fan)));
      break;
    case Kind::positive_unitball:
      generate([&](size_t i) { return 1 - random.uniform(i); });
      normalize_rows(tensor.values, shape.elements(1));
      break;
    case Kind::bilinear:
      generate([&](size_t i) { return bilinear_weight(shape, static_cast<int64_t>(i)); });
      break;
  }
  if (sparse >= 0) {
    const Random mask = random.fork("sparse");
    const float kept = static_cast<float>(sparse) / static_cast<float>(shape[0]);
    generate([&](size_t i) { return mask.uniform(i) < kept ? tensor.values[i] : 0; });
  }
  return tensor;
}

}  // namespace convoy
