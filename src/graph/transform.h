#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/tensor.h"

namespace convoy {

/// The channels that an image file is decoded to.
enum class Color : uint8_t {
  native,  ///< As in Caffe: grey, BGR or BGRA, whichever the net or else the data have.
  grey,
  rgb,
  bgr,
};

constexpr auto names_of(Color /*tag*/) { return std::to_array<std::string_view>({"native", "grey", "rgb", "bgr"}); }

/// How image files of any size are brought to one.
struct Resize {
  enum class Kind : uint8_t {
    none,
    crop,     ///< Keeps the proportions, and takes the centre.
    stretch,  ///< Takes the whole image.
  };

  Kind kind = Kind::none;
  int64_t height = 0;
  int64_t width = 0;
  float kept = 0.875F;    ///< The most of either side that the centre takes.
  bool antialias = true;  ///< As Pillow does. OpenCV, and so Caffe, does not.

  explicit operator bool() const { return kind != Kind::none; }
  bool operator==(const Resize&) const = default;
};

constexpr auto names_of(Resize::Kind /*tag*/) { return std::to_array<std::string_view>({"none", "crop", "stretch"}); }

/// Random changes to the samples of training.
struct Augmentation {
  bool crop = false;    ///< torchvision's RandomResizedCrop, for image files that are resized.
  bool mirror = false;  ///< Reverses the last axis of half of the samples.
  bool flip = false;    ///< The same for each spatial axis.
  bool rotate = false;  ///< By right angles, in the planes whose sides are equal.

  bool operator==(const Augmentation&) const = default;
};

/// What is done to a sample [channels, spatial...] on its way into the net. It is resized, cropped, mirrored and
/// turned, and each value x becomes (x - mean) · scale / deviation.
struct Transform {
  float scale = 1;
  int64_t crop = 0;     ///< Of every spatial axis: at a random place in training, else the centre. Zero keeps all.
  bool mirror = false;  ///< Reverses the last axis of half of the samples, at random, in any phase.
  /// Either one value for all, or one for each channel, or a whole sample before cropping.
  std::optional<Tensor> mean;

  // These two concern image files only.
  Color color = Color::native;
  Resize resize;

  std::vector<float> deviation;  ///< One for all, one for each channel, or none.
  bool log1p = false;            ///< Whether x is log(1 + the stored value).
  /// By default, image files that are resized to their centre get `crop` and `mirror`, and all else nothing.
  std::optional<Augmentation> augmentation;

  bool operator==(const Transform&) const = default;
};

}  // namespace convoy
