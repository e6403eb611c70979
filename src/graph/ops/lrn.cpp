#include "graph/ops/lrn.h"

#include "core/error.h"
#include "graph/backward.h"
#include "graph/ops/window.h"

namespace convoy {

Shapes Lrn::infer(const InputShapes& in) const {
  constexpr int64_t kMaxSize = 1023;
  in.expect_count(1, 1);
  if (size < 1 || size > kMaxSize || size % 2 == 0) {
    throw InputError("its local size {} must be an odd number from 1 to {}", size, kMaxSize);
  }
  if (in[0].rank() < 2) throw InputError("its input {} has no channels", in[0]);
  if (within_channel) slide(cubic_window(in[0].rank() - 2, size, 1, size / 2), in[0]);
  return {in[0]};
}

void Lrn::differentiate(Backward& backward) const {
  backward.give(0, backward.add(LrnGradient{*this}, {backward.gradient(), backward.input(0)}));
}

}  // namespace convoy
