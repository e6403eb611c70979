// Operators that leave the elements as they are, and so take any operand.

#include <algorithm>

#include "formats/onnx/import/fusion.h"
#include "formats/onnx/import/rules.h"
#include "graph/ops/reshape.h"

namespace convoy::onnx {
namespace {

/// The file may have been traced with one batch, so the first extent is never taken from it: it is the input's, or else
/// what is left.
Reshape reshape_between(const Shape& from, const Shape& to, int open_axis) {
  Reshape op{to.dims()};
  int kept = 0;
  while (kept < std::min(from.rank(), to.rank()) && from[kept] == to[kept]) op.dims[kept++] = 0;
  if (kept == 0 && to.rank() > 0) op.dims[0] = -1;
  if (kept > 0 && open_axis >= kept) op.dims[open_axis] = -1;
  return op;
}

void reshape(Importer& in) {
  const Operand& x = in.input(0);
  const Reshape op{in.integers(1)};
  const auto open = std::ranges::find(op.dims, -1);
  const int open_axis = open != op.dims.end() ? static_cast<int>(open - op.dims.begin()) : -1;
  if (x.shape.elements() == 0) return in.give(reshaped(in, x, Shape{0}));
  if (in.operation().get<int64_t>("allowzero") != 0 && std::ranges::count(op.dims, 0) > 0) {
    throw InputError("its input {} cannot take an empty shape", x.shape);
  }
  in.give(reshaped(in, x, op.infer(InputShapes({x.shape}))[0], open_axis));
}

void flatten(Importer& in) {
  const Shape& x = in.input(0).shape;
  const auto given = in.operation().get<int64_t>("axis", 1);
  const int axis = given == x.rank() ? x.rank() : x.resolve_axis(given);
  in.give(reshaped(in, in.input(0), {x.elements(0, axis), x.elements(axis)}, 1));
}

void squeeze(Importer& in) {
  const Operand& x = in.input(0);
  const Integers axes = in.integers(1, "axes");
  std::vector<bool> dropped(x.shape.rank());
  for (const int64_t axis : axes) dropped[x.shape.resolve_axis(axis)] = true;
  Integers dims;
  for (int axis = 0; axis < x.shape.rank(); ++axis) {
    const bool is_batch = axis == 0 && x.value;
    if (axes.empty() ? x.shape[axis] != 1 || is_batch : !dropped[axis]) dims.push_back(x.shape[axis]);
  }
  in.give(reshaped(in, x, Shape(dims)));
}

void unsqueeze(Importer& in) {
  const Operand& x = in.input(0);
  Integers axes = in.integers(1, "axes");
  const Shape ones(Integers(x.shape.rank() + axes.size(), 1));
  for (int64_t& axis : axes) axis = ones.resolve_axis(axis);
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) throw InputError("it names an axis twice");
  Integers dims = x.shape.dims();
  for (const int64_t axis : axes) dims.insert(dims.begin() + axis, 1);
  in.give(reshaped(in, x, Shape(dims)));
}

/// The TorchScript exporter stores equal parameters once, and gives the others their names with an Identity.
void identity(Importer& in) {
  Operand x = in.input(0);
  if (!x.initializer.empty()) x.initializer = in.operation().outputs.at(0);
  in.give(x);
}

/// The graph has one type, in which truth is 1 and falsehood 0.
void cast(Importer& in) {
  Operand x = in.input(0);
  const bool is_integer = in.has(1) ? in.input(1).is_integer : !is_real_type(in.operation().get<int64_t>("to"));
  if (x.array && (x.is_integer || is_integer)) return folding_rule("Cast")(in);
  if (in.operation().get<int64_t>("to") == kBoolType && !(x.noise && x.noise->kept)) {
    throw InputError("a cast to booleans is supported only on constants and shapes");
  }
  x.is_rounded |= is_integer && !x.is_integer;
  x.is_integer = is_integer;
  in.give(x);
}

void shape(Importer& in) {
  const Shape& x = in.input(0).shape;
  const auto bound = [&](const char* name, int64_t fallback) {
    const auto axis = in.operation().get<int64_t>(name, fallback);
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank()));
  };
  const Shape part = x.slice(bound("start", 0), std::max(bound("start", 0), bound("end", x.rank())));
  in.give(Operand::known(integer_array({part.rank()}, part.dims())));
}

}  // namespace

Operand reshaped(Importer& in, Operand operand, const Shape& shape, int open_axis) {
  if (shape.elements() != operand.shape.elements()) {
    throw InputError("its input {} cannot take shape {}", operand.shape, shape);
  }
  if (operand.transposed) operand = {.shape = operand.shape, .value = in.value(operand)};
  operand.shape = shape;
  if (!operand.value) return operand;
  ValueId x = operand.value;
  while (in.made_by<Reshape>(x) != nullptr) x = in.source_of(x);
  if (const ValueId fused = fuse_group_norm(in, x, shape)) x = fused;
  const Shape from = in.graph().shape(x);
  operand.value = from == shape ? x : in.add(reshape_between(from, shape, open_axis), {x});
  return operand;
}

Rules reshaping_rules() {
  return {
      {"Cast", cast},
      {"CastLike", cast},
      {"Flatten", flatten},
      {"Identity", identity},
      {"If", [](Importer& in) { in.give(in.operation().branches[in.number(0, "", 1) != 0 ? 0 : 1]); }},
      {"Reshape", reshape},
      {"Shape", shape},
      {"Size", [](Importer& in) { in.give(Operand::known(integer_array({}, {in.input(0).shape.elements()}))); }},
      {"Squeeze", squeeze},
      {"Unsqueeze", unsqueeze},
  };
}

}  // namespace convoy::onnx
