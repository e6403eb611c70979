#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <string>

#include "core/error.h"

namespace convoy::test {

/// Matches a callable that throws an InputError whose message contains `text`.
inline auto refuses(const std::string& text) { return testing::ThrowsMessage<InputError>(testing::HasSubstr(text)); }

/// Whether every element of `actual` is within `tolerance` times the largest of `expected`. NaN agrees with nothing.
testing::AssertionResult agrees(const std::ranges::sized_range auto& actual,
                                const std::ranges::sized_range auto& expected, double tolerance = 1e-4) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " elements, but " << expected.size() << " were expected";
  }
  double largest = 0;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  for (size_t i = 0; i < actual.size(); ++i) {
    const bool close = std::abs(static_cast<double>(actual[i]) - expected[i]) <= tolerance * largest;
    if (!close) {
      return testing::AssertionFailure() << "element " << i << " of " << actual.size() << " is " << actual[i]
                                         << ", not " << expected[i] << " (the largest is " << largest << ")";
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace convoy::test
