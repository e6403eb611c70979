#include "graph/ops/average.h"

#include "graph/backward.h"

namespace convoy {

Shapes Average::infer(const InputShapes& in) const {
  in.expect_count(4, 4);
  in.expect(kTotal, {}, "its total");
  in.expect(kCount, {}, "its count");
  return {in[kTotal], in[kCount]};
}

void Average::differentiate(Backward& backward) const {
  backward.give(kTotal, backward.add(*this, {{}, {}, backward.gradient(), backward.input(kCount)}));
}

}  // namespace convoy
