#include <array>

#include "formats/caffe/layers/layer_type.h"
#include "graph/ops/classification.h"
#include "graph/ops/distance.h"
#include "graph/ops/reshape.h"
#include "graph/ops/softmax.h"

namespace convoy::caffe {
namespace {

std::optional<int64_t> ignore_label(const auto& spec) {
  return spec.has_ignore_label() ? std::optional<int64_t>(spec.ignore_label()) : std::nullopt;
}

SoftmaxLoss::Normalization normalization(const proto::LossParameter& spec) {
  using enum SoftmaxLoss::Normalization;
  if (spec.has_normalize() && !spec.has_normalization()) return spec.normalize() ? valid : batch;
  constexpr std::array kByNumber{full, valid, batch, none};
  return kByNumber.at(spec.normalization());
}

ValueIds softmax(const LayerBuilder& b) { return {b.add(Softmax{b.spec.softmax_param().axis()}, b.bottoms)}; }

/// A second top shows the probabilities, and takes no gradient.
ValueIds softmax_loss(const LayerBuilder& b) {
  const int64_t axis = b.spec.softmax_param().axis();
  const proto::LossParameter& spec = b.spec.loss_param();
  ValueIds tops{b.add(SoftmaxLoss{axis, ignore_label(spec), normalization(spec)}, b.bottoms)};
  if (b.spec.top_size() > 1) tops.push_back(b.add(Softmax{axis}, {b.add(StopGradient{}, {b.bottoms[0]})}));
  return tops;
}

ValueIds euclidean_loss(const LayerBuilder& b) {
  return {b.add(DistanceLoss{.distance = DistanceLoss::Distance::squared, .factor = 0.5F}, b.bottoms)};
}

ValueIds l1_loss(const LayerBuilder& b) { return {b.add(DistanceLoss{DistanceLoss::Distance::absolute}, b.bottoms)}; }

ValueIds accuracy(const LayerBuilder& b) {
  const proto::AccuracyParameter& spec = b.spec.accuracy_param();
  return {b.add(Accuracy{spec.axis(), ignore_label(spec), spec.top_k()}, b.bottoms)};
}

/// A loss need not name its top.
constexpr LayerType loss_type(std::string_view name, std::string_view blocks, ValueIds (*build)(const LayerBuilder&),
                              int most_tops = 1) {
  return {.name = name, .blocks = blocks, .build = build, .bottoms{2, 2}, .tops{0, most_tops}, .is_loss = true};
}

constexpr auto kTypes = std::to_array<LayerType>({
    {"Accuracy", "accuracy_param", accuracy, {2, 2}},
    loss_type("EuclideanLoss", "", euclidean_loss),
    loss_type("L1Loss", "", l1_loss),
    {"Softmax", "softmax_param", softmax},
    loss_type("SoftmaxWithLoss", "softmax_param loss_param", softmax_loss, 2),
});

}  // namespace

std::span<const LayerType> loss_layers() { return kTypes; }

}  // namespace convoy::caffe
