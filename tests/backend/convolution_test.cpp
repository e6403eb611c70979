#include <fmt/ranges.h>

#include "backend/trial.h"
#include "graph/training.h"
#include "support/expect.h"

namespace convoy::test {
namespace {

struct Problem {
  Convolution op;
  Shape x;
  int64_t outputs;

  std::string describe() const {
    std::string text = fmt::format("{} to {} channels in {} groups;", x, outputs, op.groups);
    for (const WindowAxis& a : op.window) {
      text += fmt::format(" size {} stride {} dilation {} pads {} {};", a.size, a.stride, a.dilation, a.pad_begin,
                          a.pad_end);
    }
    return text;
  }
};

/// Draws whole numbers in [low, high].
class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}
  int64_t operator()(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_.below(count_++, high - low + 1));
  }

 private:
  Random random_;
  uint64_t count_ = 0;
};

Problem draw_problem(Dice& dice, bool unit_stride, int64_t groups, int64_t most_channels) {
  const auto axes = static_cast<int>(dice(1, 3));
  Problem problem{{{}, groups}, {dice(1, 3), groups * dice(1, most_channels)}, groups * dice(1, most_channels)};
  for (int i = 0; i < axes; ++i) {
    WindowAxis axis{.size = dice(1, axes == 3 ? 4 : 5)};
    if (!unit_stride) axis = {.size = axis.size, .stride = dice(1, 3), .dilation = dice(1, 2)};
    axis.pad_begin = dice(0, axis.size);
    axis.pad_end = dice(0, axis.size - 1);
    problem.op.window.push_back(axis);
    const int64_t least = std::max<int64_t>(axis.span() - axis.pad_begin - axis.pad_end, 1);
    problem.x = problem.x + Shape{least + dice(0, axes == 3 ? 4 : 30 / axes)};
  }
  return problem;
}

/// Compares all three passes with plain loops in double, on every SIMD target.
void check(const Problem& problem, Convolutions algorithm, int threads) {
  SCOPED_TRACE(fmt::format("{} {} threads", problem.describe(), threads));
  Trial t;
  const Shape weights = problem.op.weight_shape(problem.x, problem.outputs);
  const ValueId x = t.parameter(problem.x);
  const ValueId w = t.parameter(weights);
  const std::string arriving = t.conclude(t.add(problem.op, {x, w}));

  const DoublesByName values = t.values();
  const Doubles& xs = values.at(t.name_of(x));
  const Doubles& ws = values.at(t.name_of(w));
  const Doubles& dy = values.at(arriving);
  Doubles y(dy.size());
  Doubles dx(xs.size());
  Doubles dw(ws.size());
  for_each_product(problem.op, problem.x, weights, [&](int64_t i, int64_t k, int64_t o) {
    y[o] += xs[i] * ws[k];
    dx[i] += dy[o] * ws[k];
    dw[k] += dy[o] * xs[i];
  });

  for_each_simd_target([&] {
    const CpuOptions options{threads, algorithm};
    EXPECT_TRUE(agrees(t.run(t.graph, options).at("y").values, y));
    const TensorMap gradients = t.run(gradient_graph(t.graph), options);
    EXPECT_TRUE(agrees(gradients.at(gradient_name(t.name_of(x))).values, dx));
    EXPECT_TRUE(agrees(gradients.at(gradient_name(t.name_of(w))).values, dw));
  });
}

int draw_threads(Dice& dice) { return static_cast<int>(dice(1, 5)); }

TEST(CpuConvolution, DirectOnRandomShapes) {
  Dice dice(1);
  for (int i = 0; i < 80; ++i)
    check(draw_problem(dice, i % 4 == 0, dice(1, 2), 37), Convolutions::direct, draw_threads(dice));
}

TEST(CpuConvolution, WinogradOnRandomShapes) {
  Dice dice(2);
  for (int i = 0; i < 80; ++i) check(draw_problem(dice, true, 1, 37), Convolutions::winograd, draw_threads(dice));
}

TEST(CpuConvolution, DepthwiseOnRandomShapes) {
  Dice dice(3);
  for (int i = 0; i < 60; ++i)
    check(draw_problem(dice, i % 4 == 0, dice(2, 40), 1), Convolutions::fastest, draw_threads(dice));
}

TEST(CpuConvolution, OneDnnOnRandomShapes) {
  Dice dice(4);
  for (int i = 0; i < 20; ++i)
    check(draw_problem(dice, i % 4 == 0, dice(1, 3), 9), Convolutions::onednn, draw_threads(dice));
}

TEST(CpuConvolution, ShapesThatSpanSeveralBlocks) {
  for (const int threads : {1, 2, 7}) {
    check({{cubic_window(2, 1)}, {2, 530, 9, 11}, 275}, Convolutions::direct, threads);
    check({{cubic_window(2, 1, 2)}, {2, 512, 9, 8}, 40}, Convolutions::direct, threads);
    check({{cubic_window(2, 7, 2, 3)}, {2, 3, 70, 50}, 10}, Convolutions::direct, threads);
    check({{cubic_window(2, 3, 1, 1)}, {1, 270, 5, 6}, 200}, Convolutions::winograd, threads);
    check({{cubic_window(2, 3, 1, 1)}, {3, 12, 50, 45}, 20}, Convolutions::winograd, threads);
    check({{cubic_window(3, 3, 1, 1)}, {1, 4, 21, 22, 23}, 9}, Convolutions::winograd, threads);
  }
}

}  // namespace
}  // namespace convoy::test
