#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "backend/convolution_problem.h"
#include "backend/cpu/bf16_unit.h"
#include "backend/cpu/convolution/algorithms.h"
#include "backend/cpu/kernels/gemm.h"
#include "backend/cpu/kernels/pairs.h"
#include "backend/trial.h"
#include "graph/ops/activation.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/matmul.h"
#include "graph/training.h"
#include "support/expect.h"

// Products in bf16 are held to plain loops in double on rounded operands. Rounding them moves a result about a hundred
// times as far as the tolerance, so a product that stays in fp32, or rounds twice or wrongly, fails.

namespace convoy::test {
namespace {

constexpr double kTolerance = 1e-5;
constexpr const char* kNoUnit = "this CPU has neither AVX-512 BF16 nor AMX";

bool has_unit() {
  Solo ranks;
  return find_bf16_unit(ranks, ignore_notice) != Bf16Unit::none;
}

/// Our kernels run on every target, but on AVX-512 they need the instructions.
void for_each_bf16_target(const std::function<void()>& body) {
  const bool with_avx512 = has_unit();
  for_each_simd_target([&] {
    if (with_avx512 || hwy::SupportedTargets() != HWY_AVX3) body();
  });
}

/// To eight significant bits, ties to even.
double to_bf16(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(256 * fraction), exponent - 8);
}

Doubles to_bf16(Doubles values) {
  for (double& value : values) value = to_bf16(value);
  return values;
}

/// The first or the second number of a pair.
double unpair(float pair, int64_t which) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(pair) >> (16 * which) << 16);
}

/// Into other memory and in place. `along_rows` says that the pairs lie within the rows.
void check_pairing(decltype(&cpu::kernels::pair_rows) pair, bool along_rows, int64_t rows, int64_t width) {
  SCOPED_TRACE(fmt::format("{} rows of {}", rows, width));
  constexpr int64_t kPitch = 83;
  const std::vector<float> from = Filler{.kind = Filler::Kind::gaussian}.fill({rows * kPitch}, Random(width)).values;
  std::vector<float> apart(rows * (kPitch + 1), NAN);
  std::vector<float> in_place = from;
  pair(from.data(), kPitch, apart.data(), kPitch + 1, rows, width);
  pair(in_place.data(), kPitch, in_place.data(), kPitch, rows, width);

  const int64_t lanes = cpu::kernels::simd_widths().lanes;
  for (int64_t i = 0; i < (along_rows ? rows : round_up(rows, 2)); ++i) {
    for (int64_t j = 0; j < round_up(width, along_rows ? 2 * lanes : lanes); ++j) {
      const double expected = i < rows && j < width ? to_bf16(from[i * kPitch + j]) : 0;
      const auto [row, column, half] = along_rows ? std::array{i, j / 2, j % 2} : std::array{i / 2, j, i % 2};
      ASSERT_EQ(unpair(apart[row * (kPitch + 1) + column], half), expected) << i << ", " << j;
      ASSERT_EQ(unpair(in_place[row * kPitch + column], half), expected) << i << ", " << j;
    }
  }
}

TEST(Bf16Pairs, OfEveryWidth) {
  for_each_bf16_target([] {
    for (int64_t width = 1; width <= 70; ++width) {
      check_pairing(cpu::kernels::pair_columns, true, 3, width);
      for (const int64_t rows : {1, 4, 5}) check_pairing(cpu::kernels::pair_rows, false, rows, width);
    }
  });
}

TEST(Bf16Pairs, TiesGoToEvenAndDivergenceStaysVisible) {
  for_each_bf16_target([] {
    // The last is a NaN whose only set bit of the fraction is cut off.
    std::vector<float> row{257, 259, -INFINITY, std::numeric_limits<float>::max(), std::bit_cast<float>(0x7f800001)};
    row.resize(cpu::kLineFloats);
    cpu::kernels::pair_columns(row.data(), 0, row.data(), 0, 1, 5);
    EXPECT_EQ(unpair(row[0], 0), 256);
    EXPECT_EQ(unpair(row[0], 1), 260);
    EXPECT_EQ(unpair(row[1], 0), -INFINITY);
    EXPECT_EQ(unpair(row[1], 1), INFINITY);
    EXPECT_TRUE(std::isnan(unpair(row[2], 0)));
  });
}

/// Whether the plan of this graph computes the op in bf16.
bool rounds(const Graph& graph, const CpuOptions& options, const std::string& op) {
  return std::ranges::any_of(kernels_of(graph, options), [&](const std::string& kernel) {
    return kernel.starts_with(op + ": ") && kernel.find(" bf16") != std::string::npos;
  });
}

/// Checks the passes of a convolution that the model of costs gives to bf16, and returns how many those are.
int check(const Problem& problem, const CpuOptions& options) {
  SCOPED_TRACE(fmt::format("{} {} threads", problem.describe(), options.threads));
  Trial t;
  const Shape weights = problem.op.weight_shape(problem.x, problem.outputs);
  const ValueId x = t.parameter(problem.x);
  const ValueId w = t.parameter(weights);
  const std::string arriving = t.conclude(t.add(problem.op, {x, w}));

  const DoublesByName values = t.values();
  const Doubles xs = to_bf16(values.at(t.name_of(x)));
  const Doubles ws = to_bf16(values.at(t.name_of(w)));
  const Doubles dy = to_bf16(values.at(arriving));
  Doubles y(dy.size());
  Doubles dx(xs.size());
  Doubles dw(ws.size());
  for_each_product(problem.op, problem.x, weights, [&](int64_t i, int64_t k, int64_t o) {
    y[o] += xs[i] * ws[k];
    dx[i] += dy[o] * ws[k];
    dw[k] += dy[o] * xs[i];
  });

  int checked = 0;
  const auto check_pass = [&](const Graph& graph, const std::string& op, const Tensor& actual, const Doubles& due) {
    if (!rounds(graph, options, op)) return;
    EXPECT_TRUE(agrees(actual.values, due, kTolerance)) << op;
    ++checked;
  };
  const Graph backward = gradient_graph(t.graph);
  const TensorMap gradients = t.run(backward, options);
  check_pass(t.graph, "Convolution", t.run(t.graph, options).at("y"), y);
  check_pass(backward, "ConvolutionInputGradient", gradients.at(gradient_name(t.name_of(x))), dx);
  check_pass(backward, "ConvolutionWeightGradient", gradients.at(gradient_name(t.name_of(w))), dw);
  return checked;
}

CpuOptions direct_on(int64_t threads) { return {static_cast<int>(threads), Convolutions::direct, Bf16Unit::avx512}; }

TEST(Bf16Convolution, DirectOnRandomShapes) {
  for_each_bf16_target([] {
    Dice dice(11);
    int checked = 0;
    for (int i = 0; i < 40; ++i) {
      const Problem problem = draw_problem(dice, i % 4 == 0, dice(1, 2), 37);
      checked += check(problem, direct_on(dice(1, 5)));
    }
    EXPECT_GT(checked, 70);
  });
}

TEST(Bf16Convolution, ShapesThatSpanSeveralBlocks) {
  for_each_bf16_target([] {
    EXPECT_EQ(check({{cubic_window(2, 1)}, {2, 531, 5, 3}, 275}, direct_on(1)), 3);
    EXPECT_EQ(check({{cubic_window(2, 1), 2}, {3, 66, 13, 15}, 42}, direct_on(2)), 3);
    EXPECT_EQ(check({{cubic_window(2, 1, 2)}, {2, 512, 9, 8}, 40}, direct_on(7)), 3);
    EXPECT_EQ(check({{cubic_window(2, 3, 2, 1)}, {1, 134, 5, 6}, 67}, direct_on(3)), 3);
    EXPECT_EQ(check({{cubic_window(2, 5, 1, 2)}, {1, 13, 21, 19}, 12}, direct_on(1)), 3);
  });
}

TEST(Bf16Convolution, OneDnnOnRandomShapes) {
  if (!has_unit()) GTEST_SKIP() << kNoUnit;
  Dice dice(12);
  for (int i = 0; i < 20; ++i) {
    const Problem problem = draw_problem(dice, i % 4 == 0, dice(1, 3), i % 2 == 0 ? 9 : 37);
    EXPECT_EQ(check(problem, {static_cast<int>(dice(1, 3)), Convolutions::onednn, Bf16Unit::amx}), 3);
  }
}

TEST(Bf16Convolution, EpiloguesAreFusedAndRoundNothing) {
  if (!has_unit()) GTEST_SKIP() << kNoUnit;
  Trial t;
  const Convolution op{cubic_window(2, 1)};
  const ValueId x = t.parameter({2, 96, 9, 7});
  const ValueId w = t.parameter(op.weight_shape(t.graph.shape(x), 90));
  const ValueId normalized = t.normalize(t.add(op, {x, w, t.parameter({90})}), false);
  t.conclude(t.add(Activation{}, {t.add(Sum{}, {normalized, t.input({2, 90, 9, 7})})}));
  DoublesByName values = t.values();
  for (const ValueId operand : {x, w}) values[t.name_of(operand)] = to_bf16(values[t.name_of(operand)]);

  for (const auto& [unit, kernel] : {std::pair{Bf16Unit::avx512, "direct"}, {Bf16Unit::amx, "onednn"}}) {
    const CpuOptions options{.threads = 2, .bf16 = unit};
    EXPECT_THAT(kernels_of(t.graph, options),
                testing::Contains(fmt::format("Convolution: {} bf16 + bias + normalize + add + rectify", kernel)));
    EXPECT_TRUE(agrees(t.run(t.graph, options).at("y").values, evaluate(t.graph, values).at("y"), kTolerance));
  }
}

/// Checks the product of two matrices, and both gradients, which are products as well.
void check_product(const Op& op, const Shape& a_shape, const Shape& b_shape, bool b_is_transposed) {
  Trial t;
  const ValueId a = t.parameter(a_shape);
  const ValueId b = t.parameter(b_shape);
  const std::string arriving = t.conclude(t.add(op, {a, b}));
  DoublesByName values = t.values();
  for (auto& [name, tensor] : values) tensor = to_bf16(tensor);

  const Doubles& as = values.at(t.name_of(a));
  const Doubles& bs = values.at(t.name_of(b));
  const Doubles& dy = values.at(arriving);
  const int64_t depth = a_shape[1];
  const int64_t columns = b_shape.elements() / depth;
  Doubles da(as.size());
  Doubles db(bs.size());
  for (int64_t o = 0; o < std::ssize(dy); ++o) {
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t in_a = o / columns * depth + k;
      const int64_t in_b = b_is_transposed ? o % columns * depth + k : k * columns + o % columns;
      da[in_a] += dy[o] * bs[in_b];
      db[in_b] += dy[o] * as[in_a];
    }
  }
  const CpuOptions options{.threads = 2, .bf16 = Bf16Unit::avx512};
  EXPECT_TRUE(agrees(t.run(t.graph, options).at("y").values, evaluate(t.graph, values).at("y"), kTolerance));
  const TensorMap gradients = t.run(gradient_graph(t.graph), options);
  EXPECT_TRUE(agrees(gradients.at(gradient_name(t.name_of(a))).values, da, kTolerance));
  EXPECT_TRUE(agrees(gradients.at(gradient_name(t.name_of(b))).values, db, kTolerance));
}

TEST(Bf16Products, OfLargeMatrices) {
  if (!has_unit()) GTEST_SKIP() << kNoUnit;
  check_product(InnerProduct{}, {131, 145}, {139, 145}, true);
  check_product(InnerProduct{.transposed = true}, {131, 145}, {145, 139}, false);
  check_product(MatMul{.transpose_b = true}, {144, 133}, {160, 133}, true);
}

TEST(Bf16Products, OfSmallMatricesStayInFp32) {
  Trial t;
  t.check(t.add(InnerProduct{}, {t.parameter({5, 7}), t.parameter({3, 7})}), {.bf16 = Bf16Unit::avx512});
}

TEST(Bf16Choice, FollowsFromTheShapeAndTheUnit) {
  const auto choices = [](const Convolution& op, const Shape& x, int64_t outputs) {
    const auto shape = cpu::ConvolutionShape::of(op, x, op.weight_shape(x, outputs));
    const auto on = [&](Bf16Unit unit) { return choose_algorithm(shape, cpu::Pass::forward, {.bf16 = unit}).name(); };
    return fmt::format("{}, {}, {}", on(Bf16Unit::none), on(Bf16Unit::avx512), on(Bf16Unit::amx));
  };
  EXPECT_EQ(choices({cubic_window(2, 1)}, {16, 1024, 14, 14}, 256), "direct, direct bf16, onednn bf16");
  EXPECT_EQ(choices({cubic_window(2, 3, 1, 1)}, {16, 256, 28, 28}, 256), "winograd, winograd, onednn bf16");
  EXPECT_EQ(choices({cubic_window(2, 3, 1, 1), 96}, {16, 96, 28, 28}, 96), "depthwise, depthwise, depthwise");
}

TEST(Bf16Unit, ACpuWithoutOneSaysSo) {
  const bool with_unit = has_unit();
  for_each_simd_target([&] {
    std::vector<std::string> lines;
    Solo ranks;
    const Bf16Unit unit = find_bf16_unit(ranks, [&](const std::string& line) { lines.push_back(line); });
    if (with_unit && hwy::SupportedTargets() == HWY_AVX3) {
      EXPECT_THAT(lines, testing::IsEmpty());
    } else {
      EXPECT_EQ(unit, Bf16Unit::none);
      EXPECT_THAT(lines, testing::ElementsAre(testing::HasSubstr("neither AVX-512 BF16 nor AMX")));
    }
  });
}

}  // namespace
}  // namespace convoy::test
