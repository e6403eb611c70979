#include "backend/cpu/kernels/broadcast.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/broadcast.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

template <typename Lanes>
HWY_INLINE Vector element(const Operand& operand, int64_t row, int64_t column, Lanes lanes) {
  const float* first = operand.first + row * operand.pitch;
  return operand.step == 0 ? splat(*first) : lanes.load(first + column);
}

/// The tile is a copy, which the stores cannot alias.
template <typename Function>
HWY_NOINLINE void combine(const Tile t, const Function& function) {
  for (int64_t row = 0; row < t.rows; ++row) {
    for_each_vector(t.columns, [&](int64_t i, auto lanes) {
      lanes.store(function(element(t.a, row, i, lanes), element(t.b, row, i, lanes)), t.y.first + row * t.y.pitch + i);
    });
  }
}

void binary_simd(const Binary& op, const Tile& tile) {
  switch (op.kind) {
    case Binary::Kind::add:
      return combine(tile, [](Vector a, Vector b) { return a + b; });
    case Binary::Kind::subtract:
      return combine(tile, [](Vector a, Vector b) { return a - b; });
    case Binary::Kind::multiply:
      return combine(tile, [](Vector a, Vector b) { return a * b; });
    case Binary::Kind::divide:
      return combine(tile, [](Vector a, Vector b) { return a / b; });
    case Binary::Kind::maximum:
      return combine(tile, [](Vector a, Vector b) { return hn::IfThenElse(hn::Or(a > b, hn::IsNaN(a)), a, b); });
    case Binary::Kind::minimum:
      return combine(tile, [](Vector a, Vector b) { return hn::IfThenElse(hn::Or(a < b, hn::IsNaN(a)), a, b); });
    case Binary::Kind::prelu:
      return combine(tile, [](Vector a, Vector b) { return hn::IfThenElse(a > zeros(), a, a * b); });
  }
}

void binary_derivative_simd(const BinaryDerivative& op, const Tile& tile) {
  const bool by_a = op.side == 0;
  const Vector one = splat(1);
  const Vector if_a_wins = by_a ? one : zeros();
  combine(tile, [&](Vector a, Vector b) {
    switch (op.forward.kind) {
      case Binary::Kind::add:
        break;
      case Binary::Kind::subtract:
        return by_a ? one : hn::Neg(one);
      case Binary::Kind::multiply:
        return by_a ? b : a;
      case Binary::Kind::divide:
        return by_a ? one / b : hn::Neg(a / b / b);
      case Binary::Kind::maximum:
        return hn::IfThenElse(a > b, if_a_wins, one - if_a_wins);
      case Binary::Kind::minimum:
        return hn::IfThenElse(a < b, if_a_wins, one - if_a_wins);
      case Binary::Kind::prelu:
        return hn::IfThenElse(a > zeros(), if_a_wins, by_a ? b : a);
    }
    return one;
  });
}

void add_products_simd(const Tile& tile) {
  const Tile t = tile;
  const auto add_term = [&](Vector sum, int64_t row, int64_t i, auto lanes) {
    const Vector a = lanes.load(t.a.first + row * t.a.pitch + i);
    return t.b.first != nullptr ? hn::MulAdd(a, element(t.b, row, i, lanes), sum) : sum + a;
  };
  if (t.y.step == 0) {
    for (int64_t row = 0; row < t.rows; ++row) {
      Vector sum = zeros();
      for_each_vector(t.columns, [&](int64_t i, auto lanes) { sum = add_term(sum, row, i, lanes); });
      t.y.first[row * t.y.pitch] += hn::ReduceSum(Floats(), sum);
    }
    return;
  }
  // Rows with the same total are summed in registers, a few at a time.
  const int64_t band = t.y.pitch == 0 ? 4 : 1;
  for (int64_t first = 0; first < t.rows; first += band) {
    float* totals = t.y.first + first * t.y.pitch;
    for_each_vector(t.columns, [&](int64_t i, auto lanes) {
      Vector sum = zeros();
      for (int64_t row = first; row < std::min(first + band, t.rows); ++row) sum = add_term(sum, row, i, lanes);
      lanes.store(sum + lanes.load(totals + i), totals + i);
    });
  }
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(binary, (const Binary& op, const Tile& tile), (op, tile))
CONVOY_DISPATCH(binary_derivative, (const BinaryDerivative& op, const Tile& tile), (op, tile))
CONVOY_DISPATCH(add_products, (const Tile& tile), (tile))

}  // namespace convoy::cpu::kernels
#endif
