#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor.h"
#include "graph/graph.h"

namespace convoy {

enum class Phase : uint8_t { train, test };

/// The channels that an image file is decoded to.
enum class Color : uint8_t {
  native,  ///< As in Caffe: grey, BGR or BGRA, whichever the net or else the data have.
  grey,
  rgb,
  bgr,
};

constexpr auto names_of(Color /*tag*/) { return std::to_array<std::string_view>({"native", "grey", "rgb", "bgr"}); }

/// What is done to a sample [channels, spatial...] on its way into the net: (crop, mirror)(sample - mean) · scale.
struct Transform {
  float scale = 1;
  int64_t crop = 0;     ///< Of every spatial axis: at a random place in training, else the centre. Zero keeps all.
  bool mirror = false;  ///< Reverses the last axis of half of the samples, at random.
  /// Either one value for all, or one for each channel, or a whole sample before cropping.
  std::optional<Tensor> mean;

  // These concern image files only. Arrays are taken as they are.
  Color color = Color::native;
  /// Unless zero, the side of the square that images of any size are brought to, in place of `crop`. Training takes a
  /// random part and mirrors half of them; testing takes the centre.
  int64_t resize = 0;

  bool operator==(const Transform&) const = default;
};

/// One source of samples, and the inputs of the graph that its columns fill.
struct Feed {
  struct Column {
    std::string input;           ///< The name of the graph's input.
    std::optional<Shape> shape;  ///< Of one sample after the transform, where the net fixes it; else the data decide.
    bool resizable = false;      ///< Whether the spatial extents of `shape` are only defaults, which the data override.
  };

  Origin origin;
  std::vector<Column> columns;
  std::string source;  ///< Where the samples are, or empty if the user must say.
  int64_t batch = 1;   ///< On one rank.
  bool shuffle = true;
  Transform transform;  ///< Of the first column.
};

/// One phase of a net, wherever it came from. The graph is built late, since its shapes may depend on the data.
struct Net {
  std::string name;
  std::vector<Feed> feeds;
  /// Takes the shape of every column's input, batch axis included. The graph's inputs are those columns, in order.
  std::function<Graph(const ShapeMap& inputs)> build;
};

}  // namespace convoy
