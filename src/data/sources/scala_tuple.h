#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace convoy {

/// What CaffeOnSpark keeps with an image in a SequenceFile.
struct ImageKey {
  std::string id;
  std::string label;
  int32_t channels = 0;
  int32_t height = 0;
  int32_t width = 0;
  bool encoded = true;
};

/// Reads Java's serialization of a Scala tuple of the first two members or of all six. Nothing is deserialized: the
/// bytes are matched against those two shapes, and any other class or structure is refused with an InputError.
ImageKey parse_image_key(std::string_view bytes);

}  // namespace convoy
