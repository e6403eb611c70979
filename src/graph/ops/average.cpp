#include "graph/ops/average.h"

#include "graph/backward.h"

namespace convoy {

Shapes Average::infer(const InputShapes& in) const {
  in.expect_count(2, 2);
  in.expect(0, {}, "its total");
  in.expect(1, {}, "its count");
  return {in[0], in[1]};
}

void Average::differentiate(Backward& backward) const {
  backward.give(0, backward.add(*this, {backward.gradient(), backward.input(1)}));
}

}  // namespace convoy
