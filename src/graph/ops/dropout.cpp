#include "graph/ops/dropout.h"

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {

Shapes Dropout::infer(const InputShapes& in) const {
  in.expect_count(1, 1);
  const bool is_probability = ratio >= 0 && ratio < 1;
  if (!is_probability) throw InputError("its dropout ratio {} must be at least 0 and below 1", ratio);
  if (in[0].rank() == 0) throw InputError("its input is a scalar");
  return {in[0]};
}

void Dropout::differentiate(Backward& backward) const { backward.give(0, backward.add(*this, {backward.gradient()})); }

}  // namespace convoy
