#include "graph/ops/concat.h"

#include <fmt/ranges.h>

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {

Shapes Concat::infer(const InputShapes& in) const {
  const int along = in[0].resolve_axis(axis);
  int64_t total = 0;
  for (int i = 0; i < in.size(); ++i) {
    if (in[i].rank() != in[0].rank() || in[i].with(along, 1) != in[0].with(along, 1)) {
      throw InputError("its inputs {} and {} may differ only along axis {}", in[0], in[i], along);
    }
    total += in[i][along];
  }
  return {in[0].with(along, total)};
}

void Concat::differentiate(Backward& backward) const {
  Split split{backward.shape(backward.output()).resolve_axis(axis), {}};
  for (int i = 0; i < backward.input_count(); ++i) {
    split.extents.push_back(backward.shape(backward.input(i))[static_cast<int>(split.axis)]);
  }
  const ValueIds parts = backward.add_node(split, {backward.gradient()});
  for (int i = 0; i < backward.input_count(); ++i) backward.give(i, parts[i]);
}

Shapes Split::infer(const InputShapes& in) const {
  in.expect_count(1, 1);
  const int along = in[0].resolve_axis(axis);
  Shapes parts;
  int64_t total = 0;
  for (const int64_t extent : extents) {
    if (extent < 1) throw InputError("it would have an empty part");
    parts.push_back(in[0].with(along, extent));
    total += extent;
  }
  if (total != in[0][along]) {
    throw InputError("parts of {} do not add up to axis {} of its input {}", fmt::join(extents, ", "), along, in[0]);
  }
  return parts;
}

void Split::differentiate(Backward& backward) const {
  ValueIds parts;
  for (int i = 0; i < std::ssize(extents); ++i) parts.push_back(backward.gradient(i));
  backward.give(0, backward.add(Concat{axis}, parts));
}

}  // namespace convoy
