// Ops that move, repeat, pick or reduce elements.

#include <algorithm>
#include <limits>

#include "core/names.h"
#include "formats/onnx/export/exporter.h"
#include "graph/ops/concat.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/gather.h"
#include "graph/ops/interpolate.h"
#include "graph/ops/rearrange.h"
#include "graph/ops/reduce.h"
#include "graph/ops/reshape.h"

namespace convoy::onnx {
namespace {

std::string reshape(Exporter& out, const Reshape& op) { return out.reshape(out.input(0), op.dims); }

std::string transpose(Exporter& out, const Transpose& op) {
  return out.add("Transpose", out.inputs(), {{"perm", op.order}});
}

std::string concat(Exporter& out, const Concat& op) { return out.add("Concat", out.inputs(), {{"axis", op.axis}}); }

Names split(Exporter& out, const Split& op) {
  return out.add("Split", {out.input(0), out.list(op.extents)}, {{"axis", op.axis}}, op.extents.size());
}

std::string slice(Exporter& out, const Slice& op) {
  if (op.axes.empty()) return out.input(0);
  Names inputs{out.input(0)};
  for (const auto member : {&Slice::Axis::begin, &Slice::Axis::end, &Slice::Axis::axis, &Slice::Axis::step}) {
    Integers values(op.axes.size());
    std::ranges::transform(op.axes, values.begin(), member);
    inputs.push_back(out.list(values));
  }
  return out.add("Slice", inputs);
}

std::string crop(Exporter& out, const Crop& op) {
  const Shape x = out.shape(0);
  const Shape y = out.output_shape();
  Slice part;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (y[axis] != x[axis]) part.axes.push_back({axis, op.offset(x, axis), op.offset(x, axis) + y[axis]});
  }
  return slice(out, part);
}

std::string pad(Exporter& out, const Pad& op) {
  if (op.mode == Pad::Mode::wrap) out.need_opset(19);
  Integers pads = op.before;
  pads.insert(pads.end(), op.after.begin(), op.after.end());
  return out.add("Pad", {out.input(0), out.list(pads), out.number(op.value)}, {{"mode", name_of(op.mode)}});
}

std::string tile(Exporter& out, const Tile& op) { return out.add("Tile", {out.input(0), out.list(op.repeats)}); }

std::string expand(Exporter& out, const Expand& op) {
  const std::string y = op.dims.empty() ? out.input(0) : out.add("Expand", {out.input(0), out.list(op.dims)});
  return out.has(1) ? out.add("Expand", {y, out.add("Shape", {out.input(1)})}) : y;
}

std::string gather(Exporter& out, const Gather& op) {
  return out.add("Gather", {out.input(0), out.add("Cast", {out.input(1)}, {{"to", kInt64Type}})}, {{"axis", op.axis}});
}

std::string interpolate(Exporter& out, const Interpolate& op) {
  if (op.mode == Interpolate::Mode::area) throw InputError("ONNX has no operator for adaptive pooling");
  const Shape y = out.output_shape();
  Names inputs{out.input(0), "", "", ""};
  if (op.scales.empty()) {
    const std::string leading = out.add("Shape", {out.input(0)}, {{"end", int64_t{2}}});
    inputs[3] = out.add("Concat", {leading, out.list(y.slice(2).dims())}, {{"axis", int64_t{0}}});
  } else {
    std::vector<float> scales = op.scales;
    scales.insert(scales.begin(), 2, 1);
    inputs[2] = out.constant(real_array({y.rank()}, scales));
  }
  return out.add("Resize", inputs,
                 {{"mode", name_of(op.mode)},
                  {"coordinate_transformation_mode", name_of(op.coordinates)},
                  {"nearest_mode", name_of(op.rounding)}});
}

std::string reduce(Exporter& out, const Reduce& op) {
  constexpr auto kTypes = std::to_array({"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"});
  static_assert(kTypes.size() == names_of(Reduce::Kind{}).size());
  return out.add(kTypes.at(static_cast<size_t>(op.kind)), {out.input(0), op.axes.empty() ? "" : out.list(op.axes)},
                 {{"keepdims", int64_t{op.keep_axes}}});
}

std::string total(Exporter& out, const Total& /*op*/) { return reduce(out, {}); }

/// Of equal elements TopK takes the first, so the last is found in the reversed input.
Names arg_max(Exporter& out, const ArgMax& op) {
  const Slice reversal{{{op.axis, -1, std::numeric_limits<int64_t>::min(), -1}}};
  const std::string x = op.last_wins ? slice(out, reversal) : out.input(0);
  const Names best = out.add("TopK", {x, out.list({op.top_k})}, {{"axis", op.axis}}, 2);
  const std::string indices = out.add("Cast", {best[1]}, {{"to", kFloatType}});
  const auto last = static_cast<float>(out.shape(0)[out.shape(0).resolve_axis(op.axis)] - 1);
  return {op.last_wins ? out.affine(indices, -1, last) : indices, best[0]};
}

}  // namespace

Lowerings movement_lowerings() {
  return {
      lowering<ArgMax, arg_max>(), lowering<Concat, concat>(),       lowering<Crop, crop>(),
      lowering<Expand, expand>(),  lowering<Gather, gather>(),       lowering<Interpolate, interpolate>(),
      lowering<Pad, pad>(),        lowering<Reduce, reduce>(),       lowering<Reshape, reshape>(),
      lowering<Slice, slice>(),    lowering<Split, split>(),         lowering<Tile, tile>(),
      lowering<Total, total>(),    lowering<Transpose, transpose>(),
  };
}

}  // namespace convoy::onnx
