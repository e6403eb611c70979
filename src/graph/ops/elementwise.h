#pragma once

#include <vector>

#include "graph/op.h"

namespace convoy {

/// y = Σ coefficients[i] · x[i], over one or more inputs of one shape. No coefficients means ones.
struct Sum {
  static constexpr std::string_view kName = "Sum";
  std::vector<float> coefficients;

  float coefficient(int index) const { return coefficients.empty() ? 1 : coefficients[index]; }

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) { visit("coefficients", coefficients); }
};

/// y = Π x[i], over two or more inputs of one shape.
struct Product {
  static constexpr std::string_view kName = "Product";

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
};

/// y = a where a > b, else b; so b takes the gradient of a tie. (a, b) → y
struct Maximum {
  static constexpr std::string_view kName = "Maximum";

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
};

/// (dy, a, b) → da, db
struct MaximumGradient {
  static constexpr std::string_view kName = "MaximumGradient";

  Shapes infer(const InputShapes& in) const { return {in[0], in[0]}; }
};

/// The sum of all elements. (x) → a scalar
struct Total {
  static constexpr std::string_view kName = "Total";

  Shapes infer(const InputShapes& /*in*/) const { return {Shape{}}; }
  void differentiate(Backward& backward) const;
};

/// A constant. () → y
struct Fill {
  static constexpr std::string_view kName = "Fill";
  Shape shape;
  float value = 0;

  Shapes infer(const InputShapes& in) const;
  void fields(auto&& visit) {
    visit("shape", shape);
    visit("value", value);
  }
};

}  // namespace convoy
