#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "core/shape.h"

namespace convoy {

class Backward;

/// The shapes of a node's inputs, as an op's rules see them. An optional input may be absent.
class InputShapes {
 public:
  explicit InputShapes(std::vector<std::optional<Shape>> shapes) : shapes_(std::move(shapes)) {}

  int size() const { return static_cast<int>(shapes_.size()); }
  bool has(int index) const { return index < size() && shapes_[index].has_value(); }
  /// Throws an InputError if the input is absent.
  const Shape& operator[](int index) const;

  /// Throws an InputError unless there are `least` to `most` inputs.
  void expect_count(int least, int most) const;
  /// Throws an InputError that speaks of `what` if the input is present and has another shape.
  void expect(int index, const Shape& shape, std::string_view what) const;

 private:
  std::vector<std::optional<Shape>> shapes_;
};

using Shapes = std::vector<Shape>;

/// An op is a plain struct of attributes, with a name and a shape rule that throws an InputError on inputs that do not
/// fit. It may also have:
///
///     void differentiate(Backward&) const;     // Adds the nodes for its inputs' gradients. Without it, none flow.
///     double flops(const InputShapes&) const;  // Where the arithmetic matters more than the bytes moved.
///     void fields(auto&& visit);               // Calls visit(name, attribute) for each: see graph/serialize.cpp.
template <typename T>
concept OpType = requires(const T op, const InputShapes& in) {
  { T::kName } -> std::convertible_to<std::string_view>;
  { op.infer(in) } -> std::same_as<Shapes>;
};

/// Any op, immutable and cheap to copy. The set is open: a back end defines fused ops of its own.
class Op {
 public:
  template <OpType T>
  Op(T op) : self_(std::make_shared<const Model<T>>(std::move(op))) {}  // NOLINT(*-explicit-*)

  std::string_view name() const { return self_->name(); }
  const std::type_info& type() const { return self_->type(); }
  Shapes infer(const InputShapes& in) const { return self_->infer(in); }
  void differentiate(Backward& backward) const { self_->differentiate(backward); }
  double flops(const InputShapes& in) const { return self_->flops(in); }

  /// The op as a T, or null if it is something else.
  template <OpType T>
  const T* as() const {
    const auto* model = dynamic_cast<const Model<T>*>(self_.get());
    return model != nullptr ? &model->op : nullptr;
  }

 private:
  struct Interface {
    virtual ~Interface() = default;
    virtual std::string_view name() const = 0;
    virtual const std::type_info& type() const = 0;
    virtual Shapes infer(const InputShapes& in) const = 0;
    virtual void differentiate(Backward& backward) const = 0;
    virtual double flops(const InputShapes& in) const = 0;
  };

  template <typename T>
  struct Model final : Interface {
    explicit Model(T attributes) : op(std::move(attributes)) {}
    std::string_view name() const override { return T::kName; }
    const std::type_info& type() const override { return typeid(T); }
    Shapes infer(const InputShapes& in) const override { return op.infer(in); }
    void differentiate(Backward& backward) const override {
      if constexpr (requires { op.differentiate(backward); }) op.differentiate(backward);
    }
    double flops(const InputShapes& in) const override {
      if constexpr (requires { op.flops(in); }) return op.flops(in);
      return 0;
    }
    T op;
  };

  std::shared_ptr<const Interface> self_;
};

}  // namespace convoy
