#include "graph/backward.h"

#include "graph/ops/elementwise.h"

namespace convoy {

ValueId Backward::gradient(int index) {
  ValueId& gradient = output_gradients_.at(index);
  if (!gradient) gradient = add(Fill{shape(output(index)), 0}, {});
  return gradient;
}

}  // namespace convoy
