#include "backend/trial.h"
#include "graph/ops/activation.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/lrn.h"
#include "graph/ops/pooling.h"
#include "graph/training.h"
#include "support/expect.h"

// The SIMD kernels other than convolutions, on channel counts that leave every length of tail.

namespace convoy::test {
namespace {

constexpr int kShapes = 12;

Shape draw_shape(Dice& dice) {
  Shape shape{dice(1, 2), dice(1, 35)};
  for (int64_t axes = dice(1, 3), axis = 0; axis < axes; ++axis)
    shape = shape + Shape{dice(axes == 1 ? 3 : 2, 6 - axes)};
  return shape;
}

TEST(CpuRandomShapes, Pooling) {
  Dice dice(1);
  for (int i = 0; i < 2 * kShapes; ++i) {
    const Shape shape = draw_shape(dice);
    Pooling op{i % 2 == 0 ? Pooling::Kind::max : Pooling::Kind::average, {}, dice(0, 1) == 1, dice(0, 1) == 1};
    for (int axis = 2; axis < shape.rank(); ++axis) {
      const int64_t size = dice(1, shape[axis]);
      op.window.push_back({size, dice(1, 3), 1, dice(0, size - 1), dice(0, size - 1)});
    }
    SCOPED_TRACE(format_as(shape));
    Trial t;
    t.check(t.add(op, {t.parameter(shape)}));
  }
}

TEST(CpuRandomShapes, NormalizationsAndActivations) {
  Dice dice(2);
  for (int i = 0; i < kShapes; ++i) {
    const Shape shape = draw_shape(dice);
    SCOPED_TRACE(format_as(shape));
    Trial t;
    const ValueId normal = t.add(Activation{.slope = 0.2F}, {t.normalize(t.parameter(shape), i % 3 != 0)});
    const ValueId local = t.add(Lrn{.size = 2 * dice(0, 5) + 1, .beta = i % 2 == 0 ? 0.75F : 0.5F}, {normal});
    t.check(t.add(Activation{static_cast<Activation::Kind>(i % 4), 0.1F, -0.1F, 0.4F}, {local}));
  }
}

TEST(CpuRandomShapes, ThinInnerProducts) {
  Dice dice(3);
  for (int i = 0; i < kShapes; ++i) {
    const int64_t samples = dice(1, 64);
    const int64_t inputs = 16 * dice(1, i % 2 == 0 ? 4 : 100);
    const int64_t outputs = dice(1, 150);
    SCOPED_TRACE(fmt::format("{} x {} to {}", samples, inputs, outputs));
    Trial t;
    const ValueId x = t.parameter({samples, inputs});
    const ValueId w = t.parameter({outputs, inputs});
    const std::string arriving = t.conclude(t.add(InnerProduct{}, {x, w, t.parameter({outputs})}));

    const DoublesByName values = t.values();
    const Doubles y = evaluate(t.graph, values).at("y");
    const Doubles& xs = values.at(t.name_of(x));
    const Doubles& ws = values.at(t.name_of(w));
    Doubles dx(xs.size());
    Doubles dw(ws.size());
    for (int64_t at = 0; const double dy : values.at(arriving)) {
      for (int64_t k = 0; k < inputs; ++k) {
        dx[at / outputs * inputs + k] += dy * ws[at % outputs * inputs + k];
        dw[at % outputs * inputs + k] += dy * xs[at / outputs * inputs + k];
      }
      ++at;
    }

    const Graph backward = gradient_graph(t.graph);
    const CpuOptions options{static_cast<int>(dice(1, 5))};
    for_each_simd_target([&] {
      EXPECT_THAT(kernels_of(backward), testing::Contains(testing::EndsWith(": thin")).Times(3));
      EXPECT_TRUE(agrees(t.run(t.graph, options).at("y").values, y));
      const TensorMap gradients = t.run(backward, options);
      EXPECT_TRUE(agrees(gradients.at(gradient_name(t.name_of(x))).values, dx));
      EXPECT_TRUE(agrees(gradients.at(gradient_name(t.name_of(w))).values, dw));
    });
  }
}

}  // namespace
}  // namespace convoy::test
