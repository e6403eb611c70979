#pragma once

#include <array>

#include "backend/trial.h"
#include "graph/ops/activation.h"
#include "graph/ops/binary.h"
#include "graph/ops/concat.h"
#include "graph/ops/deconvolution.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/interpolate.h"
#include "graph/ops/normalization.h"
#include "graph/ops/pooling.h"
#include "graph/ops/rearrange.h"
#include "graph/ops/reduce.h"
#include "graph/ops/unary.h"

// The blocks of nets that users import, as an exporter spells them.

namespace convoy::test {

inline ValueId efficient_block(Trial& t, ValueId x) {
  const int64_t width = t.graph.shape(x)[1];
  const Binary multiply{Binary::Kind::multiply};
  const Activation sigmoid{Activation::Kind::sigmoid};
  ValueId y = t.normalize(t.convolve(x, width, cubic_window(2, 3, 1, 1), false, width));
  y = t.add(multiply, {y, t.add(sigmoid, {y})});
  const ValueId squeezed = t.add(Reduce{Reduce::Kind::mean, {2, 3}, true}, {y});
  y = t.add(multiply, {t.add(sigmoid, {t.convolve(squeezed, width, cubic_window(2, 1))}), y});
  return t.add(Binary{}, {t.convolve(y, width, cubic_window(2, 1)), x});
}

inline ValueId convnext_block(Trial& t, ValueId x) {
  const int64_t width = t.graph.shape(x)[1];
  ValueId y = t.add(Transpose{{0, 2, 3, 1}}, {t.convolve(x, width, cubic_window(2, 7, 1, 3), true, width)});
  y = t.add(LayerNorm{}, {y, t.parameter({width}), t.parameter({width})});
  y = t.add(InnerProduct{-1, true}, {y, t.parameter({width, 2 * width}), t.parameter({2 * width})});
  y = t.add(Unary{Unary::Kind::gelu}, {y});
  y = t.add(InnerProduct{-1, false}, {y, t.parameter({width, 2 * width}), t.parameter({width})});
  y = t.add(Binary{Binary::Kind::multiply}, {t.parameter({width, 1, 1}), t.add(Transpose{{0, 3, 1, 2}}, {y})});
  return t.add(Binary{}, {y, x});
}

inline ValueId unet_block(Trial& t, ValueId x) {
  const int64_t width = t.graph.shape(x)[1];
  ValueId y = t.convolve(x, width, cubic_window(2, 3, 2, 1), false);
  y = t.add(Activation{.slope = 0.01F}, {t.add(GroupNorm{width}, {y, t.parameter({width}), t.parameter({width})})});
  const ValueId learned =
      t.add(Deconvolution{cubic_window(2, 2, 2)}, {y, t.parameter({width, 4, 2, 2}), t.parameter({4})});
  const ValueId fixed = t.add(Interpolate{.mode = Interpolate::Mode::linear, .scales = {2, 2}}, {y});
  return t.convolve(t.add(Concat{}, {x, learned, fixed}), width, cubic_window(2, 1));
}

using Block = ValueId (*)(Trial&, ValueId);
inline constexpr std::array kBlocks{efficient_block, convnext_block, unet_block};

}  // namespace convoy::test
