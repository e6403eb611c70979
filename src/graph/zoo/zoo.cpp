#include "graph/zoo/zoo.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"
#include "graph/zoo/builder.h"
#include "graph/zoo/models.h"

namespace convoy::zoo {
namespace {

std::vector<Model> models() {
  return {lenet(),    alexnet(),      googlenet(), vgg16(),         resnet18(),
          resnet50(), mobilenet_v2(), cosmoflow(), cosmoflow_sc18()};
}

Model find(std::string_view name) {
  for (Model& model : models()) {
    if (model.name == name) return std::move(model);
  }
  throw InputError("there is no built-in net \"{}\"; there are {}", name, fmt::join(names(), ", "));
}

}  // namespace

Transform standard_pixels(int64_t side) {
  return {.scale = 1 / 58.0F,
          .mean = Tensor::filled({1}, 114),
          .color = Color::rgb,
          .resize = {Resize::Kind::crop, side, side}};
}

Recipe momentum_sgd(float rate, float weight_decay) {
  return {.optimizer = {.momentum = 0.9F},
          .schedule = {.policy = Schedule::Policy::poly, .base = rate, .power = 1},
          .weight_decay = weight_decay};
}

std::vector<std::string_view> names() {
  std::vector<std::string_view> result;
  for (const Model& model : models()) result.push_back(model.name);
  return result;
}

bool has(std::string_view name) { return std::ranges::count(names(), name) != 0; }

Net net(std::string_view name, Phase phase) {
  const Model model = find(name);
  const Feed feed{
      .origin = {.layer = kData},
      .columns = {{.input = kData, .shape = model.sample, .resizable = true}, {.input = kLabel, .shape = model.label}},
      .batch = model.batch,
      .transform = model.transform};
  const auto build = [phase, build_phase = model.build](const ShapeMap& inputs) { return build_phase(inputs, phase); };
  return {.name = std::string(name), .feeds = {feed}, .build = build};
}

Recipe recipe(std::string_view name) { return find(name).recipe; }

}  // namespace convoy::zoo
