#include <array>
#include <cmath>

#include "formats/caffe/files.h"
#include "formats/caffe/layers/layer_type.h"
#include "formats/caffe/mean.h"
#include "graph/ops/activation.h"
#include "graph/ops/average.h"
#include "graph/ops/binary.h"
#include "graph/ops/classification.h"
#include "graph/ops/constant.h"
#include "graph/ops/distance.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/matmul.h"
#include "graph/ops/reduce.h"
#include "graph/ops/reshape.h"
#include "graph/ops/sigmoid_loss.h"
#include "graph/ops/softmax.h"
#include "graph/ops/unary.h"

namespace convoy::caffe {
namespace {

using Normalization = SoftmaxLoss::Normalization;

/// The least probability whose logarithm Caffe takes.
constexpr float kLeastProbability = 1e-20F;

std::optional<int64_t> ignore_label(const auto& spec) {
  return spec.has_ignore_label() ? std::optional<int64_t>(spec.ignore_label()) : std::nullopt;
}

Normalization normalization(const proto::LossParameter& spec, Normalization fallback = Normalization::valid) {
  using enum Normalization;
  if (!spec.has_normalization() && !spec.has_normalize()) return fallback;
  if (!spec.has_normalization()) return spec.normalize() ? valid : batch;
  constexpr std::array kByNumber{full, valid, batch, none};
  return kByNumber.at(spec.normalization());
}

ValueIds softmax(const LayerBuilder& b) { return {b.add(Softmax{b.spec.softmax_param().axis()}, b.bottoms)}; }

/// A second top shows the probabilities, and takes no gradient.
ValueIds with_probabilities(const LayerBuilder& b, ValueId loss, int64_t axis) {
  if (b.spec.top_size() < 2) return {loss};
  return {loss, b.add(Softmax{axis}, {b.add(StopGradient{}, {b.bottoms[0]})})};
}

ValueIds softmax_loss(const LayerBuilder& b) {
  const int64_t axis = b.spec.softmax_param().axis();
  const proto::LossParameter& spec = b.spec.loss_param();
  return with_probabilities(b, b.add(SoftmaxLoss{axis, ignore_label(spec), normalization(spec)}, b.bottoms), axis);
}

ValueIds sigmoid_loss(const LayerBuilder& b) {
  const proto::LossParameter& spec = b.spec.loss_param();
  return {b.add(SigmoidLoss{ignore_label(spec), normalization(spec, Normalization::batch)}, b.bottoms)};
}

ValueIds euclidean_loss(const LayerBuilder& b) {
  return {b.add(DistanceLoss{.distance = DistanceLoss::Distance::squared, .factor = 0.5F}, b.bottoms)};
}

ValueIds l1_loss(const LayerBuilder& b) { return {b.add(DistanceLoss{DistanceLoss::Distance::absolute}, b.bottoms)}; }

// The rarer losses are composed of general ops.

ValueId total(const LayerBuilder& b, ValueId x) { return b.add(Reduce{}, {x}); }
ValueId sum_along(const LayerBuilder& b, ValueId x, int64_t axis) {
  return b.add(Reduce{Reduce::Kind::sum, {axis}, true}, {x});
}
ValueId square(const LayerBuilder& b, ValueId x) { return b.add(Product{}, {x, x}); }
ValueId rows_of(const LayerBuilder& b, ValueId x) { return b.add(Reshape{{0, -1}}, {x}); }
ValueId count_of(const LayerBuilder& b, ValueId x) { return total(b, b.add(Unary{.scale = 0, .shift = 1}, {x})); }
/// max(0, bound - x)
ValueId shortfall(const LayerBuilder& b, ValueId x, float bound) {
  return b.add(Activation{}, {b.add(Unary{.scale = -1, .shift = bound}, {x})});
}
/// max(x, bound), with the gradient of x.
ValueId at_least(const LayerBuilder& b, ValueId x, float bound) {
  return b.add(Sum{}, {x, b.add(StopGradient{}, {shortfall(b, x, bound)})});
}
ValueId average(const LayerBuilder& b, ValueId terms, ValueId count) {
  return b.add(Average{}, {b.bottoms[0], b.bottoms[1], total(b, terms), count});
}

/// The scores as [positions before the axis, classes, positions after it].
ValueId with_classes_in_the_middle(const LayerBuilder& b, int64_t axis) {
  const int middle = b.shape().resolve_axis(axis);
  return b.add(Reshape{{-1, b.shape()[middle], b.shape().elements(middle + 1)}}, {b.bottoms[0]});
}

/// Σ max(0, 1 - x) for the label's class, and max(0, 1 + x) for the others; or their squares.
ValueIds hinge_loss(const LayerBuilder& b) {
  const ValueId x = rows_of(b, b.bottoms[0]);
  const ValueId hot = b.add(OneHot{}, {x, b.bottoms[1]});
  const ValueId misses = shortfall(b, b.add(Product{}, {x, b.add(Unary{.scale = 2, .shift = -1}, {hot})}), 1);
  const bool squares = b.spec.hinge_loss_param().norm() == proto::HingeLossParameter::L2;
  return {average(b, squares ? square(b, misses) : misses, total(b, hot))};
}

/// -log p[label]
ValueIds multinomial_logistic_loss(const LayerBuilder& b) {
  const ValueId p = rows_of(b, b.bottoms[0]);
  const ValueId hot = b.add(OneHot{}, {p, b.bottoms[1]});
  const ValueId chosen = at_least(b, sum_along(b, b.add(Product{}, {p, hot}), 1), kLeastProbability);
  return {average(b, b.add(Unary{.scale = -1}, {b.add(Unary{Unary::Kind::log}, {chosen})}), total(b, hot))};
}

/// The third bottom, or else the file.
ValueId infogain_matrix(const LayerBuilder& b, int64_t classes) {
  ValueId matrix = b.bottoms.back();
  if (b.bottoms.size() < 3) {
    const std::string& source = b.spec.infogain_loss_param().source();
    Tensor stored = read_mean(locate(source, b.layer.location.source).value_or(source));
    matrix = b.add(Constant{stored.shape, std::move(stored.values)}, {});
  }
  if (b.graph.shape(matrix).elements() != Shape{classes, classes}.elements()) {
    throw InputError("its matrix {} does not fit {} classes", b.graph.shape(matrix), classes);
  }
  return b.add(Reshape{{classes, classes}}, {matrix});
}

/// -Σ over k of H[label, k] · log softmax(x)[k]
ValueIds infogain_loss(const LayerBuilder& b) {
  const proto::LossParameter& spec = b.spec.loss_param();
  const int64_t axis = b.spec.infogain_loss_param().axis();
  const Binary minus{Binary::Kind::subtract};
  const ValueId x = with_classes_in_the_middle(b, axis);
  const ValueId lowered = b.add(minus, {x, b.add(Reduce{Reduce::Kind::max, {1}, true}, {b.add(StopGradient{}, {x})})});
  const ValueId log_sum = b.add(Unary{Unary::Kind::log}, {sum_along(b, b.add(Unary{Unary::Kind::exp}, {lowered}), 1)});
  const ValueId log_p = at_least(b, b.add(minus, {lowered, log_sum}), std::log(kLeastProbability));

  const ValueId hot = b.add(OneHot{1, ignore_label(spec)}, {x, b.bottoms[1]});
  const ValueId gains = b.add(MatMul{.transpose_a = true}, {infogain_matrix(b, b.graph.shape(x)[1]), hot});
  const ValueId terms = b.add(Product{}, {b.add(Unary{.scale = -1}, {gains}), log_p});

  const Normalization mode = normalization(spec);
  const ValueId counted = sum_along(b, mode == Normalization::batch ? rows_of(b, hot) : hot, 1);
  // Even where it goes unused, the average shows which blob the net predicts.
  const ValueId mean = average(b, terms, mode == Normalization::valid ? total(b, counted) : count_of(b, counted));
  return with_probabilities(b, mode == Normalization::none ? total(b, terms) : mean, axis);
}

void check_infogain_loss(const Layer& layer, Findings& /*findings*/) {
  const std::string& source = layer.spec.infogain_loss_param().source();
  if (layer.spec.bottom_size() > 2 || locate(source, layer.location.source)) return;
  if (source.empty()) throw InputError("it needs its matrix, as a source or as a third bottom");
  throw InputError("its source \"{}\" is not there", source);
}

/// The root of x, with Caffe's gradient, which adds 1e-4 to the root that it divides by.
ValueId damped_root(const LayerBuilder& b, ValueId x) {
  const ValueId fixed = b.add(StopGradient{}, {x});
  const ValueId root = b.add(Unary{.kind = Unary::Kind::power, .alpha = 0.5F}, {fixed});
  const ValueId zero = b.add(Sum{{1, -1}}, {x, fixed});
  const ValueId slope = b.add(Unary{Unary::Kind::power, 2, 2e-4F, -1}, {root});
  return b.add(Sum{}, {root, b.add(Product{}, {zero, slope})});
}

/// With d = |a - b|, half of d² for a similar pair, and else of max(0, margin - d)², or formerly max(0, margin - d²).
ValueIds contrastive_loss(const LayerBuilder& b) {
  const proto::ContrastiveLossParameter& spec = b.spec.contrastive_loss_param();
  const ValueId difference = b.add(Sum{{1, -1}}, {rows_of(b, b.bottoms[0]), rows_of(b, b.bottoms[1])});
  const ValueId near = sum_along(b, square(b, difference), 1);
  const ValueId far = spec.legacy_version() ? shortfall(b, near, spec.margin())
                                            : square(b, shortfall(b, damped_root(b, near), spec.margin()));
  if (b.shape(2).elements() != b.shape()[0]) throw InputError("its labels {} should be one for each pair", b.shape(2));
  const ValueId labels = b.add(Unary{Unary::Kind::abs}, {b.add(Reshape{{-1, 1}}, {b.bottoms[2]})});
  const ValueId differs = b.add(Unary{Unary::Kind::step, -1, 1}, {labels});
  const ValueId is_similar = b.add(Unary{.scale = -1, .shift = 1}, {differs});
  const ValueId terms =
      b.add(Sum{{0.5F, 0.5F}}, {b.add(Product{}, {is_similar, near}), b.add(Product{}, {differs, far})});
  return {average(b, terms, count_of(b, differs))};
}

/// Zero for a class that the batch lacks.
ValueId accuracy_of_each_class(const LayerBuilder& b, const Accuracy& op) {
  const ValueId x = b.add(StopGradient{}, {with_classes_in_the_middle(b, op.axis)});
  const ValueId hot = b.add(OneHot{1, op.ignore_label}, {x, b.bottoms[1]});
  const ValueId lead = b.add(Binary{Binary::Kind::subtract}, {sum_along(b, b.add(Product{}, {x, hot}), 1), x});
  const ValueId beaten = sum_along(b, b.add(Unary{Unary::Kind::step}, {lead}), 1);
  const auto to_beat = static_cast<float>(b.graph.shape(x)[1] - op.top_k);
  const ValueId is_right = b.add(Unary{.kind = Unary::Kind::step, .shift = 0.5F - to_beat}, {beaten});
  const Reduce by_class{Reduce::Kind::sum, {0, 2}};
  const ValueId hits = b.add(by_class, {b.add(Binary{Binary::Kind::multiply}, {hot, is_right})});
  return b.add(Binary{Binary::Kind::divide}, {hits, at_least(b, b.add(by_class, {hot}), 1)});
}

ValueIds accuracy(const LayerBuilder& b) {
  const proto::AccuracyParameter& spec = b.spec.accuracy_param();
  const Accuracy op{spec.axis(), ignore_label(spec), spec.top_k()};
  ValueIds tops{b.add(op, b.bottoms)};
  if (b.spec.top_size() > 1) tops.push_back(accuracy_of_each_class(b, op));
  return tops;
}

/// A loss need not name its top.
constexpr LayerType loss_type(std::string_view name, std::string_view blocks, ValueIds (*build)(const LayerBuilder&),
                              int most_tops = 1, Count bottoms = {2, 2},
                              void (*check)(const Layer&, Findings&) = nullptr) {
  return {.name = name,
          .blocks = blocks,
          .build = build,
          .bottoms = bottoms,
          .tops{0, most_tops},
          .check = check,
          .is_loss = true};
}

constexpr auto kTypes = std::to_array<LayerType>({
    {"Accuracy", "accuracy_param", accuracy, {2, 2}, {1, 2}},
    loss_type("ContrastiveLoss", "contrastive_loss_param", contrastive_loss, 1, {3, 3}),
    loss_type("EuclideanLoss", "", euclidean_loss),
    loss_type("HingeLoss", "hinge_loss_param", hinge_loss),
    loss_type("InfogainLoss", "infogain_loss_param loss_param", infogain_loss, 2, {2, 3}, check_infogain_loss),
    loss_type("L1Loss", "", l1_loss),
    loss_type("MultinomialLogisticLoss", "", multinomial_logistic_loss),
    loss_type("SigmoidCrossEntropyLoss", "loss_param", sigmoid_loss),
    {"Softmax", "softmax_param", softmax},
    loss_type("SoftmaxWithLoss", "softmax_param loss_param", softmax_loss, 2),
});

}  // namespace

std::span<const LayerType> loss_layers() { return kTypes; }

}  // namespace convoy::caffe
