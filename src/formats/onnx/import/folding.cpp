// Operators on tensors that are known when the graph is built: mostly arithmetic on shapes.

#include <algorithm>
#include <cmath>
#include <limits>

#include "formats/onnx/import/rules.h"
#include "graph/ops/binary.h"

namespace convoy::onnx {
namespace {

/// Rounds towards zero. Exporters write the extremes of int64 for "to the end", and a double cannot hold the upper one.
int64_t to_integer(double value) {
  if (std::isnan(value)) throw InputError("its result is not a number");
  return value >= 0x1p63 ? std::numeric_limits<int64_t>::max() : static_cast<int64_t>(std::max(value, -0x1p63));
}

/// Gives the tensor whose element at each position is element(position).
void tabulate(Importer& in, const Shape& shape, bool is_integer,
              const std::function<double(const Integers&)>& element) {
  in.charge(shape);
  Array result{.shape = shape, .is_integer = is_integer};
  Integers position(shape.rank());
  for (int64_t left = shape.elements(); left > 0; --left) {
    if (is_integer) result.integers.push_back(to_integer(element(position)));
    if (!is_integer) result.reals.push_back(static_cast<float>(element(position)));
    for (int axis = shape.rank() - 1; axis >= 0 && ++position[axis] == shape[axis]; --axis) position[axis] = 0;
  }
  in.give(Operand::known(std::make_shared<const Array>(std::move(result))));
}

/// With broadcasting.
double at(const Operand& operand, const Integers& position) {
  int64_t index = 0;
  for (size_t axis = position.size() - operand.shape.rank(); const int64_t extent : operand.shape.dims()) {
    index = index * extent + (extent > 1 ? position[axis] : 0);
    ++axis;
  }
  return (*operand.array)[index];
}

const Operand& known_input(const Importer& in, int index) {
  in.known(index);
  return in.input(index);
}

void map(Importer& in, const std::function<double(double)>& function, bool is_integer) {
  const Operand& x = known_input(in, 0);
  tabulate(in, x.shape, is_integer, [&](const Integers& position) { return function(at(x, position)); });
}

void map(Importer& in, const std::function<double(double)>& function) { map(in, function, in.input(0).is_integer); }

/// From the left, over all inputs.
void combine(Importer& in, double (*function)(double, double), bool is_test = false) {
  std::vector<const Operand*> rest;
  const Operand& first = known_input(in, 0);
  Shape shape = first.shape;
  for (int i = 1; i < in.input_count(); ++i) shape = broadcast(shape, rest.emplace_back(&known_input(in, i))->shape);
  for (size_t i = 1; i < rest.size(); ++i) in.charge(shape);
  tabulate(in, shape, is_test || first.is_integer, [&](const Integers& position) {
    double result = at(first, position);
    for (const Operand* next : rest) result = function(result, at(*next, position));
    return result;
  });
}

template <typename Function>
void arithmetic(Importer& in) {
  combine(in, [](double a, double b) -> double { return Function{}(a, b); });
}

template <typename Function>
void test(Importer& in) {
  combine(in, [](double a, double b) { return Function{}(a, b) ? 1.0 : 0.0; }, true);
}

void modulo(Importer& in) {
  if (in.operation().get<int64_t>("fmod") != 0) return combine(in, [](double a, double b) { return std::fmod(a, b); });
  combine(in, [](double a, double b) { return a - b * std::floor(a / b); });
}

void constant(Importer& in) {
  const Operation& operation = in.operation();
  const auto list = [&](const auto& values, const auto& make) { return make(Shape{std::ssize(values)}, values); };
  ArrayPtr array = operation.get<ArrayPtr>("value");
  if (operation.has("value_int")) array = integer_array({}, {operation.get<int64_t>("value_int")});
  if (operation.has("value_float")) array = real_array({}, {operation.get<float>("value_float")});
  if (operation.has("value_ints")) array = list(operation.get<Integers>("value_ints"), integer_array);
  if (operation.has("value_floats")) array = list(operation.get<std::vector<float>>("value_floats"), real_array);
  if (!array) throw InputError("it holds no dense tensor of numbers");
  in.give(Operand::known(array));
}

void constant_of_shape(Importer& in) {
  const auto value = in.operation().get<ArrayPtr>("value", real_array({1}, {0}));
  if (value->size() != 1) throw InputError("its value must be one number");
  tabulate(in, Shape(in.integers(0)), value->is_integer, [&](const Integers& /*position*/) { return (*value)[0]; });
}

void range(Importer& in) {
  const auto bound = [&](int index) {
    if (in.known(index).size() != 1) throw InputError("its inputs must be single numbers");
    return in.known(index)[0];
  };
  const double start = bound(0);
  const double step = bound(2);
  const Shape shape{std::max<int64_t>(0, to_integer(std::ceil((bound(1) - start) / step)))};
  tabulate(in, shape, in.input(0).is_integer,
           [&](const Integers& position) { return start + static_cast<double>(position[0]) * step; });
}

void cast(Importer& in) {
  const auto to = in.operation().get<int64_t>("to");
  const bool is_integer = in.has(1) ? in.input(1).is_integer : !is_real_type(to);
  if (!is_integer && !in.input(0).is_integer) return in.give(in.input(0));
  map(in, [&](double x) { return to == kBoolType ? double{x != 0 ? 1.0 : 0.0} : x; }, is_integer);
}

void clip(Importer& in) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const double low = in.number(1, "min", -kInfinity);
  const double high = in.number(2, "max", kInfinity);
  map(in, [&](double x) { return std::min(std::max(x, low), high); });
}

void where(Importer& in) {
  const Operand& condition = known_input(in, 0);
  const Operand& a = known_input(in, 1);
  const Operand& b = known_input(in, 2);
  tabulate(in, broadcast(condition.shape, broadcast(a.shape, b.shape)), a.is_integer,
           [&](const Integers& position) { return at(at(condition, position) != 0 ? a : b, position); });
}

void expand(Importer& in) {
  const Operand& x = known_input(in, 0);
  tabulate(in, broadcast(x.shape, Shape(in.integers(1))), x.is_integer,
           [&](const Integers& position) { return at(x, position); });
}

void product(Importer& in) {
  const Operand& x = known_input(in, 0);
  if (x.shape.rank() != 1) throw InputError("this operator is supported only on a list");
  double result = 1;
  for (int64_t i = 0; i < x.shape[0]; ++i) result *= (*x.array)[i];
  const Shape shape = in.operation().get<int64_t>("keepdims", 1) != 0 ? Shape{1} : Shape{};
  tabulate(in, shape, x.is_integer, [&](const Integers& /*position*/) { return result; });
}

void transpose(Importer& in) {
  const Operand& x = known_input(in, 0);
  const Transpose op = transpose_of(in);
  tabulate(in, op.infer(InputShapes({x.shape}))[0], x.is_integer, [&](const Integers& position) {
    Integers from(position.size());
    for (size_t axis = 0; axis < from.size(); ++axis) from[op.order[axis]] = position[axis];
    return at(x, from);
  });
}

/// Unlike the graph's, it may be empty.
void slice(Importer& in) {
  const Operand& x = known_input(in, 0);
  Shape shape = x.shape;
  Integers firsts(shape.rank());
  Integers steps(shape.rank(), 1);
  for (const Slice::Axis& part : slice_of(in).axes) {
    const int axis = shape.resolve_axis(part.axis);
    const int64_t extent = x.shape[axis];
    const int64_t lowest = part.step > 0 ? 0 : -1;
    const auto resolve = [&](int64_t i) { return std::clamp(i < 0 ? i + extent : i, lowest, extent + lowest); };
    if (part.step == 0) throw InputError("its step is zero");
    firsts[axis] = resolve(part.begin);
    steps[axis] = part.step;
    const double count =
        std::ceil(static_cast<double>(resolve(part.end) - firsts[axis]) / static_cast<double>(part.step));
    shape = shape.with(axis, std::max<int64_t>(0, to_integer(count)));
  }
  tabulate(in, shape, x.is_integer, [&](Integers position) {
    for (size_t axis = 0; axis < position.size(); ++axis) position[axis] = firsts[axis] + position[axis] * steps[axis];
    return at(x, position);
  });
}

void gather(Importer& in) {
  const Operand& x = known_input(in, 0);
  const Operand& indices = known_input(in, 1);
  const int axis = x.shape.resolve_axis(in.operation().get<int64_t>("axis"));
  const Shape shape = x.shape.slice(0, axis) + indices.shape + x.shape.slice(axis + 1);
  tabulate(in, shape, x.is_integer, [&](Integers position) {
    const auto first = position.begin() + axis;
    const int64_t index = to_integer(at(indices, {first, first + indices.shape.rank()}));
    if (index < -x.shape[axis] || index >= x.shape[axis]) throw InputError("index {} is not in {}", index, x.shape);
    position.insert(position.erase(first, first + indices.shape.rank()), index < 0 ? index + x.shape[axis] : index);
    return at(x, position);
  });
}

void concat(Importer& in) {
  const int axis = in.input(0).shape.resolve_axis(in.operation().get<int64_t>("axis"));
  Shape shape = in.input(0).shape.with(axis, 0);
  Integers ends;
  for (int i = 0; i < in.input_count(); ++i) {
    const Shape& part = known_input(in, i).shape;
    if (part.rank() != shape.rank() || part.with(axis, shape[axis]) != shape) {
      throw InputError("its inputs {} and {} cannot be joined along axis {}", in.input(0).shape, part, axis);
    }
    shape = shape.with(axis, ends.emplace_back(shape[axis] + part[axis]));
  }
  tabulate(in, shape, in.input(0).is_integer, [&](Integers position) {
    const auto part = static_cast<int>(std::ranges::upper_bound(ends, position[axis]) - ends.begin());
    position[axis] -= part > 0 ? ends[part - 1] : 0;
    return at(in.input(part), position);
  });
}

}  // namespace

Rule folding_rule(const std::string& type) {
  static const Rules rules = {
      {"Abs", [](Importer& in) { map(in, [](double x) { return std::abs(x); }); }},
      {"Add", arithmetic<std::plus<>>},
      {"And", test<std::logical_and<>>},
      {"Cast", cast},
      {"CastLike", cast},
      {"Ceil", [](Importer& in) { map(in, [](double x) { return std::ceil(x); }); }},
      {"Clip", clip},
      {"Concat", concat},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"Div", arithmetic<std::divides<>>},
      {"Equal", test<std::equal_to<>>},
      {"Expand", expand},
      {"Floor", [](Importer& in) { map(in, [](double x) { return std::floor(x); }); }},
      {"Gather", gather},
      {"Greater", test<std::greater<>>},
      {"GreaterOrEqual", test<std::greater_equal<>>},
      {"Less", test<std::less<>>},
      {"LessOrEqual", test<std::less_equal<>>},
      {"Max", [](Importer& in) { combine(in, [](double a, double b) { return std::max(a, b); }); }},
      {"Min", [](Importer& in) { combine(in, [](double a, double b) { return std::min(a, b); }); }},
      {"Mod", modulo},
      {"Mul", arithmetic<std::multiplies<>>},
      {"Neg", [](Importer& in) { map(in, std::negate<>{}); }},
      {"Not", [](Importer& in) { map(in, [](double x) { return x == 0 ? 1.0 : 0.0; }); }},
      {"Or", test<std::logical_or<>>},
      {"Pow", [](Importer& in) { combine(in, [](double a, double b) { return std::pow(a, b); }); }},
      {"Range", range},
      {"Reciprocal", [](Importer& in) { map(in, [](double x) { return 1 / x; }); }},
      {"ReduceProd", product},
      {"Slice", slice},
      {"Sqrt", [](Importer& in) { map(in, [](double x) { return std::sqrt(x); }); }},
      {"Sub", arithmetic<std::minus<>>},
      {"Transpose", transpose},
      {"Where", where},
  };
  const auto found = rules.find(type);
  return found != rules.end() ? found->second : nullptr;
}

}  // namespace convoy::onnx
