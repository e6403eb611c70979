#include "graph/filler.h"

#include <algorithm>
#include <cmath>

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
  Tensor tensor = Tensor::filled(shape, 0);
  fill_part(shape, random, 0, tensor.values);
  return tensor;
}

void Filler::fill_part(const Shape& shape, const Random& random, int64_t first, std::span<float> part) const {
  const auto generate = [&](auto&& draw) {
    for (int64_t i = 0; i < std::ssize(part); ++i) part[i] = draw(first + i);
  };
  const auto uniform = [&](float low, float high) {
    generate([&](int64_t i) { return low + (high - low) * random.uniform(i); });
  };
  const auto normal = [&](float centre, float spread) {
    generate([&](int64_t i) { return centre + spread * random.normal(i); });
  };

  switch (kind) {
    case Kind::constant:
      std::ranges::fill(part, value);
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
      generate([&, length = shape.elements(1), total = 0.0](int64_t i) mutable {
        if (i == first || i % length == 0) {
          total = 0;
          for (int64_t j = 0; j < length; ++j) total += 1 - random.uniform(i - i % length + j);
        }
        return (1 - random.uniform(i)) / static_cast<float>(total);
      });
      break;
    case Kind::bilinear:
      generate([&](int64_t i) { return bilinear_weight(shape, i); });
      break;
  }
  if (sparse >= 0) {
    const Random mask = random.fork("sparse");
    const float kept = static_cast<float>(sparse) / static_cast<float>(shape[0]);
    generate([&](int64_t i) { return mask.uniform(i) < kept ? part[i - first] : 0; });
  }
}

}  // namespace convoy
