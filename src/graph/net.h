#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.h"
#include "graph/graph.h"
#include "graph/task.h"
#include "graph/transform.h"

namespace convoy {

enum class Phase : uint8_t { train, test };

/// What a net says of how a DataFrame stores one of its inputs, as CaffeOnSpark's nets do.
struct FrameColumn {
  enum class Kind : uint8_t {
    numbers,  ///< A number, a list of them, or their text.
    pixels,   ///< A byte for each value, channels last.
    image,    ///< A JPEG or PNG file.
  };

  std::string name;  ///< Empty if the net's own source is no DataFrame.
  Kind kind = Kind::numbers;
  Shape shape;  ///< Of one sample, before the transform.
  /// The columns that give each row's "id", "channels", "height", "width" and "encoded", where there are such.
  std::map<std::string, std::string> details;
};

constexpr auto names_of(FrameColumn::Kind /*tag*/) {
  return std::to_array<std::string_view>({"numbers", "pixels", "image"});
}

/// One source of samples, and the inputs of the graph that its columns fill.
struct Feed {
  struct Column {
    std::string input;           ///< The name of the graph's input.
    std::optional<Shape> shape;  ///< Of one sample after the transform, where the net fixes it; else the data decide.
    bool resizable = false;      ///< Whether the spatial extents of `shape` are only defaults, which the data override.
    bool is_map = false;  ///< Whether it labels each pixel of the first column, and so is cropped and turned with that.
    std::optional<FrameColumn> stored;
  };

  Origin origin;
  std::vector<Column> columns;
  std::string source;  ///< Where the samples are, or empty if the user must say.
  int64_t batch = 1;   ///< On one rank.
  bool shuffle = true;
  Transform transform;  ///< Of the first column.
  std::string root;     ///< The folder that the paths in a list of images start from, or empty for the list's own.
  std::string refusal;  ///< What to say if the user names no source either, where there is more to say than that.
};

/// One phase of a net, wherever it came from. The graph is built late, since its shapes may depend on the data.
struct Net {
  std::string name;
  std::vector<Feed> feeds;
  /// Takes the shape of every column's input, batch axis included. The graph's inputs are those columns, in order.
  std::function<Graph(const ShapeMap& inputs)> build;
  /// Known once the net has been fitted to labelled data, and stored with a model. For other nets, see task_of().
  std::optional<Task> task;
};

}  // namespace convoy
