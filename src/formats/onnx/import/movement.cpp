// Operators that move, repeat, pick or reduce elements.

#include <algorithm>
#include <numeric>

#include "core/names.h"
#include "formats/onnx/import/rules.h"
#include "graph/ops/binary.h"
#include "graph/ops/concat.h"
#include "graph/ops/constant.h"
#include "graph/ops/gather.h"
#include "graph/ops/interpolate.h"
#include "graph/ops/pooling.h"
#include "graph/ops/reduce.h"
#include "graph/ops/unary.h"

namespace convoy::onnx {
namespace {

Integers count_from(int64_t first, int64_t end) {
  Integers numbers(std::max<int64_t>(end - first, 0));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// The enumerator that a string attribute names.
template <typename Enum>
Enum choice(const Importer& in, const std::string& attribute, const std::string& fallback) {
  const std::string name = in.operation().get(attribute, fallback);
  if (const std::optional<Enum> value = value_named<Enum>(name)) return *value;
  throw InputError("{} {:?} is not supported", attribute, name);
}

/// Gives a value that has the elements of the first input, and so their type.
void give_moved(Importer& in, ValueId value) { in.give(value, in.input(0).is_integer); }

void transpose(Importer& in) {
  Operand x = in.input(0);
  const Transpose op = transpose_of(in);
  if (x.array && x.shape == x.array->shape && !x.transposed && op.order == Integers{1, 0} && x.shape.rank() == 2) {
    x.transposed = true;
    x.shape = {x.shape[1], x.shape[0]};
    return in.give(x);
  }
  give_moved(in, in.add(op, {in.value(0)}));
}

void slice(Importer& in) {
  const Shape& x = in.input(0).shape;
  Slice op = slice_of(in);
  // Among these is a slice of the whole batch, whose size the file may state.
  std::erase_if(op.axes, [&](const Slice::Axis& part) {
    return part.begin == 0 && part.step == 1 && part.end >= x[x.resolve_axis(part.axis)];
  });
  op.axes.empty() ? in.give(in.input(0)) : give_moved(in, in.add(op, {in.value(0)}));
}

void gather(Importer& in) {
  const Operand& x = in.input(0);
  Operand indices = in.input(1);
  const int axis = x.shape.resolve_axis(in.operation().get<int64_t>("axis"));
  if (!indices.array) {
    indices.is_rounded = false;
    const Filler normal{.kind = Filler::Kind::gaussian};
    return give_moved(in, in.add(Gather{axis}, {in.weights(0, {"weight", normal}), in.value(indices)}));
  }
  Integers picked = in.integers(1);
  for (int64_t& index : picked) {
    if (index < -x.shape[axis] || index >= x.shape[axis]) throw InputError("index {} is not in {}", index, x.shape);
    if (index < 0) index += x.shape[axis];
  }
  // The dynamo exporter writes as_strided so, with an index for each element of the batch.
  if (std::ssize(picked) == x.shape[axis] && picked == count_from(0, x.shape[axis])) {
    return in.give(reshaped(in, x, x.shape.slice(0, axis) + indices.shape + x.shape.slice(axis + 1)));
  }
  const ValueId list = in.add(Constant{indices.shape, {picked.begin(), picked.end()}}, {});
  give_moved(in, in.add(Gather{axis}, {in.value(0), list}));
}

void concat(Importer& in) {
  ValueIds parts;
  for (int i = 0; i < in.input_count(); ++i) {
    if (in.input(i).shape.elements() > 0) parts.push_back(in.value(i));
  }
  const int axis = in.input(0).shape.resolve_axis(in.operation().get<int64_t>("axis"));
  give_moved(in, parts.size() == 1 ? parts[0] : in.add(Concat{axis}, parts));
}

void split(Importer& in) {
  const Shape& x = in.input(0).shape;
  const int axis = x.resolve_axis(in.operation().get<int64_t>("axis"));
  Integers extents = in.integers(1, "split");
  const int64_t share = ceil_div(x[axis], std::ssize(in.operation().outputs));
  for (int64_t left = extents.empty() ? x[axis] : 0; left > 0; left -= share) extents.push_back(std::min(left, share));
  for (const ValueId part : in.graph().add_node(Split{axis, extents}, {in.value(0)}, in.origin())) give_moved(in, part);
}

void pad(Importer& in) {
  const Shape& x = in.input(0).shape;
  const Integers pads = in.integers(1, "pads");
  const Integers axes = in.has(3) ? in.integers(3) : count_from(0, x.rank());
  if (pads.size() != 2 * axes.size()) throw InputError("it has {} pads for {} axes", pads.size(), axes.size());
  if (std::ranges::count(pads, 0) == std::ssize(pads)) return in.give(in.input(0));
  Pad op{choice<Pad::Mode>(in, "mode", "constant"), Integers(x.rank()), Integers(x.rank()), in.number(2, "value", 0)};
  for (size_t i = 0; i < axes.size(); ++i) {
    op.before[x.resolve_axis(axes[i])] = pads[i];
    op.after[x.resolve_axis(axes[i])] = pads[i + axes.size()];
  }
  give_moved(in, in.add(op, {in.value(0)}));
}

void expand(Importer& in) {
  const Shape& x = in.input(0).shape;
  const Shape y = broadcast(x, Shape(in.integers(1)));
  if (y.elements() == x.elements()) return in.give(reshaped(in, in.input(0), y));
  Integers dims = y.dims();
  const Shape aligned = with_rank(x, y.rank());
  for (int axis = 0; axis < y.rank(); ++axis) {
    if (aligned[axis] == y[axis]) dims[axis] = 1;
  }
  give_moved(in, in.add(Expand{dims}, {in.value(0)}));
}

/// One factor or size for each axis of x, where the operation may list only some.
template <typename Number>
std::vector<Number> for_all_axes(const Importer& in, const std::vector<Number>& given, std::vector<Number> all) {
  const Shape& x = in.input(0).shape;
  const auto axes = in.operation().get("axes", count_from(0, x.rank()));
  if (given.size() != axes.size()) throw InputError("it has {} scales or sizes for {} axes", given.size(), axes.size());
  const std::vector<Number> unchanged = all;
  for (size_t i = 0; i < axes.size(); ++i) all[x.resolve_axis(axes[i])] = given[i];
  if (x.rank() < 3 || all[0] != unchanged[0] || all[1] != unchanged[1]) {
    throw InputError("only the axes after the batch and the channels can be resized");
  }
  return {all.begin() + 2, all.end()};
}

/// Also Upsample, which it replaced in opset 10.
void resize(Importer& in) {
  const Operation& operation = in.operation();
  const Shape& x = in.input(0).shape;
  const bool is_old = in.opset() < 11;
  if (operation.get<int64_t>("antialias") != 0) throw InputError("antialias is not supported");
  if (operation.get<std::string>("keep_aspect_ratio_policy", "stretch") != "stretch") {
    throw InputError("keep_aspect_ratio_policy is not supported");
  }
  Interpolate op{
      choice<Interpolate::Mode>(in, "mode", "nearest"),
      choice<Interpolate::Coordinates>(in, "coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel"),
      choice<Interpolate::Rounding>(in, "nearest_mode", is_old ? "floor" : "round_prefer_floor")};
  if (in.has(3) && in.known(3).size() > 0) {
    op.sizes = for_all_axes(in, in.integers(3), x.dims());
    // Whole factors say the same, and hold for other inputs too.
    for (int axis = 2; axis < x.rank() && x[axis] > 0 && op.sizes[axis - 2] % x[axis] == 0; ++axis) {
      const int64_t factor = op.sizes[axis - 2] / x[axis];
      op.scales.push_back(static_cast<float>(factor));
    }
    op.scales.size() == op.sizes.size() ? op.sizes.clear() : op.scales.clear();
  } else {
    const auto scales =
        operation.has("scales") ? operation.get<std::vector<float>>("scales") : in.known(is_old ? 1 : 2).reals;
    op.scales = for_all_axes(in, scales, std::vector<float>(x.rank(), 1));
  }
  in.give(in.add(op, {in.value(0)}));
}

ValueId add_reduction(Importer& in, Reduce::Kind kind, ValueId x) {
  const Shape shape = in.graph().shape(x);
  Reduce op{kind, in.integers(1, "axes"), in.operation().get<int64_t>("keepdims", 1) != 0};
  if (op.axes.empty() && in.operation().get<int64_t>("noop_with_empty_axes") != 0) return x;
  for (int64_t& axis : op.axes) axis = shape.resolve_axis(axis);
  std::ranges::sort(op.axes);
  const bool is_spatial =
      shape.rank() > 3 && shape.rank() <= 2 + kMaxSpatialAxes && op.axes == count_from(2, shape.rank());
  if (kind != Reduce::Kind::mean || !is_spatial) return in.add(op, {x});
  const ValueId mean = in.add(Pooling{.kind = Pooling::Kind::average}, {x});
  return op.keep_axes ? mean : reshaped(in, {.shape = in.graph().shape(mean), .value = mean}, shape.slice(0, 2)).value;
}

template <Reduce::Kind kKind>
void reduce(Importer& in) {
  in.give(add_reduction(in, kKind, in.value(0)));
}

/// Where all elements are zero, as behind a dead rectifier, the gradient should be zero and not 0 / 0.
void euclidean_norm(Importer& in) {
  const ValueId squares = in.add(Unary{.kind = Unary::Kind::power, .alpha = 2}, {in.value(0)});
  const Unary root{.kind = Unary::Kind::power, .shift = std::numeric_limits<float>::min(), .alpha = 0.5F};
  in.give(in.add(root, {add_reduction(in, Reduce::Kind::sum, squares)}));
}

void arg_max(Importer& in) {
  const Operation& operation = in.operation();
  const Shape& x = in.input(0).shape;
  const int axis = x.resolve_axis(operation.get<int64_t>("axis"));
  const ValueId y = in.add(ArgMax{axis, 1, operation.get<int64_t>("select_last_index") != 0}, {in.value(0)});
  const Operand kept{.shape = x.with(axis, 1), .value = y, .is_integer = true};
  in.give(operation.get<int64_t>("keepdims", 1) != 0 ? kept : reshaped(in, kept, x.slice(0, axis) + x.slice(axis + 1)));
}

void top_k(Importer& in) {
  const Operation& operation = in.operation();
  if (operation.get<int64_t>("largest", 1) == 0) throw InputError("only the largest elements are supported");
  const Integers k = in.has(1) ? in.integers(1) : Integers{operation.get<int64_t>("k")};
  if (k.size() != 1) throw InputError("its k must be one number");
  const ValueIds y = in.graph().add_node(ArgMax{operation.get<int64_t>("axis", -1), k[0]}, {in.value(0)}, in.origin());
  in.give(y[1]);
  in.give(y[0], true);
}

}  // namespace

Transpose transpose_of(const Importer& in) {
  Integers reversed = count_from(0, in.input(0).shape.rank());
  std::ranges::reverse(reversed);
  return {in.operation().get("perm", reversed)};
}

Slice slice_of(const Importer& in) {
  const Integers begins = in.integers(1, "starts");
  const Integers ends = in.integers(2, "ends");
  Integers axes = in.integers(3, "axes");
  if (axes.empty()) axes = count_from(0, std::ssize(begins));
  const Integers steps = in.has(4) ? in.integers(4) : Integers(begins.size(), 1);
  if (ends.size() != begins.size() || axes.size() != begins.size() || steps.size() != begins.size()) {
    throw InputError("its starts, ends, axes and steps differ in number");
  }
  Slice op;
  for (size_t i = 0; i < axes.size(); ++i) op.axes.push_back({axes[i], begins[i], ends[i], steps[i]});
  return op;
}

Rules movement_rules() {
  return {
      {"ArgMax", arg_max},
      {"Concat", concat},
      {"Expand", expand},
      {"Gather", gather},
      {"Pad", pad},
      {"ReduceL2", euclidean_norm},
      {"ReduceMax", reduce<Reduce::Kind::max>},
      {"ReduceMean", reduce<Reduce::Kind::mean>},
      {"ReduceMin", reduce<Reduce::Kind::min>},
      {"ReduceSum", reduce<Reduce::Kind::sum>},
      {"Resize", resize},
      {"Slice", slice},
      {"Split", split},
      {"Tile", [](Importer& in) { give_moved(in, in.add(Tile{in.integers(1)}, {in.value(0)})); }},
      {"TopK", top_k},
      {"Transpose", transpose},
      {"Upsample", resize},
  };
}

}  // namespace convoy::onnx
