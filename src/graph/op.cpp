#include "graph/op.h"

#include "core/error.h"

namespace convoy {

const Shape& InputShapes::operator[](int index) const {
  if (index < size()) {
    if (const std::optional<Shape>& shape = shapes_[index]) return *shape;
  }
  throw InputError("input {} is missing", index + 1);
}

void InputShapes::expect_count(int least, int most) const {
  if (size() < least) throw InputError("it needs at least {} inputs, but has {}", least, size());
  if (size() > most) throw InputError("it takes at most {} inputs, but has {}", most, size());
}

void InputShapes::expect(int index, const Shape& shape, std::string_view what) const {
  if (has(index) && (*this)[index] != shape) {
    throw InputError("{} should have shape {}, not {}", what, shape, (*this)[index]);
  }
}

}  // namespace convoy
