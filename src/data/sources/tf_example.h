#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace convoy {

/// One feature of a tf.train.Example. It views the record. Errors are InputErrors.
struct Feature {
  /// By their field numbers.
  enum class Kind : uint8_t { none = 0, bytes = 1, floats = 2, integers = 3 };

  std::string_view name;
  Kind kind = Kind::none;
  std::string_view list;  ///< Still encoded.

  // Each is empty for a feature of another kind.
  std::vector<std::string_view> strings() const;
  std::vector<float> floats() const;
  std::vector<int64_t> integers() const;
};

/// The features in the order of their names, since writers keep none. It copies no values, as protobuf's parser would.
std::vector<Feature> parse_example(std::string_view record);

}  // namespace convoy
