#pragma once

#include <array>
#include <limits>
#include <vector>

#include "graph/op.h"
#include "graph/ops/axis_maps.h"

// Ops that move or repeat elements, and compute nothing.

namespace convoy {

/// Axis k of y is axis order[k] of x. (x) → y
struct Transpose {
  static constexpr std::string_view kName = "Transpose";
  std::vector<int64_t> order;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) { visit("order", order); }
};

/// x[begin:end:step] along some axes, as in Python: a negative position counts from the end, and one beyond either
/// end stops there. (x) → y
struct Slice {
  static constexpr std::string_view kName = "Slice";
  struct Axis {
    int64_t axis = 0;
    int64_t begin = 0;
    int64_t end = std::numeric_limits<int64_t>::max();
    int64_t step = 1;

    void fields(auto&& visit) {
      visit("axis", axis);
      visit("begin", begin);
      visit("end", end);
      visit("step", step);
    }
  };

  std::vector<Axis> axes;

  AxisMaps maps(const Shape& x, const Shape& y) const;
  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) { visit("axes", axes); }
};

/// The part of x that has the extents of `like` from `axis` on. (x, like) → y
struct Crop {
  static constexpr std::string_view kName = "Crop";
  int64_t axis = 2;
  std::vector<int64_t> offsets;  ///< Where it starts: none for zeros, one for all those axes, or one for each.

  /// Along any axis of x.
  int64_t offset(const Shape& x, int along) const;

  AxisMaps maps(const Shape& x, const Shape& y) const;
  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("axis", axis);
    visit("offsets", offsets);
  }
};

/// Adds elements at both ends of each axis; a negative number removes them. (x) → y
struct Pad {
  static constexpr std::string_view kName = "Pad";
  enum class Mode : uint8_t {
    constant,  ///< v v | a b c
    reflect,   ///< c b | a b c
    edge,      ///< a a | a b c
    wrap,      ///< b c | a b c
  };

  Mode mode = Mode::constant;
  std::vector<int64_t> before;  ///< One for each axis of x.
  std::vector<int64_t> after;
  float value = 0;

  AxisMaps maps(const Shape& x, const Shape& y) const;
  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("mode", mode);
    visit("before", before);
    visit("after", after);
    visit("value", value);
  }
};

constexpr auto names_of(Pad::Mode /*tag*/) {
  return std::to_array<std::string_view>({"constant", "reflect", "edge", "wrap"});
}

/// Repeats the whole of x along each axis. (x) → y
struct Tile {
  static constexpr std::string_view kName = "Tile";
  std::vector<int64_t> repeats;  ///< One for each axis of x.

  AxisMaps maps(const Shape& x, const Shape& y) const;
  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) { visit("repeats", repeats); }
};

/// Broadcasts x with `dims`, and with the shape of `like`. An extent of 1 in `dims` keeps x's, so it can serve any
/// batch.
///
/// (x, like or absent) → y
struct Expand {
  static constexpr std::string_view kName = "Expand";
  std::vector<int64_t> dims;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) { visit("dims", dims); }
};

}  // namespace convoy
