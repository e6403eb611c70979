#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace convoy::caffe {

/// One record of a Caffe database. It views the bytes that it was parsed from, and allocates nothing.
struct Datum {
  std::array<int64_t, 3> dims{};  ///< Channels, height and width. They may be zero if `encoded`.
  int64_t label = 0;
  bool encoded = false;     ///< Whether `bytes` is an image file, not pixels.
  std::string_view bytes;   ///< One unsigned byte an element, row-major; or empty, if the elements are floats.
  std::string_view record;  ///< All of it.

  int64_t elements() const { return dims[0] * dims[1] * dims[2]; }

  /// Copies the elements, bytes or floats, of a datum that is not `encoded`. `out` has room for elements().
  void copy_to(std::span<float> out) const;
};

/// Throws an InputError if the record is not a Datum, or if its elements do not fill its shape.
Datum parse_datum(std::string_view record);

}  // namespace convoy::caffe
