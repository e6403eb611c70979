#include "formats/onnx/document.h"

#include <algorithm>

namespace convoy::onnx {

std::optional<double> Array::uniform() const {
  const auto is_even = [](const auto& values) {
    return std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end();
  };
  return size() > 0 && is_even(reals) && is_even(integers) ? std::optional((*this)[0]) : std::nullopt;
}

ArrayPtr real_array(const Shape& shape, std::vector<float> values) {
  return std::make_shared<const Array>(Array{.shape = shape, .reals = std::move(values)});
}

ArrayPtr integer_array(const Shape& shape, Integers values) {
  return std::make_shared<const Array>(Array{.shape = shape, .is_integer = true, .integers = std::move(values)});
}

}  // namespace convoy::onnx
