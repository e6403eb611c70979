#include "train/settings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <set>

#include "core/names.h"
#include "graph/rewrite.h"
#include "graph/serialize.h"
#include "storage/checksum.h"

namespace convoy {
namespace {

constexpr std::string_view kFormat = "convoy run";

std::string hash(std::string_view bytes) {
  Checksum sum;
  sum.add(bytes);
  return sum.hex();
}
std::string hash(const Tensor& tensor) { return hash(bytes_of(tensor.values)); }

/// Empty for a transform that the first release could express, so that its runs still resume.
std::string later_parts(const Transform& transform) {
  const Resize& resize = transform.resize;
  std::string text;
  if (resize && resize != Resize{Resize::Kind::crop, resize.height, resize.height}) {
    text += fmt::format("{} {} {} {}\n", name_of(resize.kind), resize.width, resize.kept, resize.antialias);
  }
  if (!transform.deviation.empty() || transform.log1p)
    text += fmt::format("{} {}\n", transform.deviation, transform.log1p);
  if (const std::optional<Augmentation>& chosen = transform.augmentation) {
    text += fmt::format("{} {} {} {}\n", chosen->crop, chosen->mirror, chosen->flip, chosen->rotate);
  }
  return text;
}

/// The parts of a recipe that an identity leaves out while they have their defaults, as the first release did.
std::map<std::string, std::string> optional_parts(const Recipe& recipe) {
  const Optimizer::Blend& blend = recipe.optimizer.blend;
  const int64_t base_batch = recipe.schedule.relative.base_batch;
  return {{"min_lr", fmt::to_string(recipe.schedule.end)},
          {"step_factors", fmt::to_string(recipe.schedule.factors)},
          {"base_batch_size", base_batch > 0 ? fmt::to_string(base_batch) : "unset"},
          {"rms_lr", fmt::to_string(blend.rate)},
          {"rms_center", fmt::to_string(blend.centre)},
          {"rms_period", fmt::to_string(blend.period)},
          {"label_smoothing", fmt::to_string(recipe.label_smoothing)},
          {"sync_batch_norm", fmt::to_string(recipe.sync_batch_norm)},
          {"moving_average_fraction", recipe.statistics_keep ? fmt::to_string(*recipe.statistics_keep) : "unset"}};
}

std::map<std::string, std::string> with_defaults(std::map<std::string, std::string> identity) {
  identity.merge(optional_parts({}));
  identity.emplace("compress", "none");
  return identity;
}

}  // namespace

std::string Settings::to_json() const {
  const nlohmann::ordered_json json = {
      {"format", kFormat},        {"version", kVersion}, {"net", net},
      {"iterations", iterations}, {"batch", batch},      {"global_batch", global_batch},
      {"workers", hosts.size()},  {"threads", threads},  {"hosts", hosts},
      {"settings", identity}};
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

Settings Settings::from_json(const std::string& text) {
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("format") != kFormat) throw InputError("another program wrote it");
    if (const int version = json.at("version"); version != kVersion) {
      throw InputError("it has format version {}, and this release reads version {}", version, kVersion);
    }
    return {.net = json.at("net"),
            .iterations = json.at("iterations"),
            .batch = json.at("batch"),
            .global_batch = json.at("global_batch"),
            .threads = json.at("threads"),
            .hosts = json.at("hosts"),
            .identity = json.at("settings")};
  } catch (const nlohmann::json::exception&) {
    throw InputError("it is damaged, or another program wrote it");
  }
}

bool is_fingerprint(const std::string& name) {
  return std::set<std::string>{"net", "transform_param", "data", "validation data", "weights", "class names"}.contains(
      name);
}

std::vector<std::string> Settings::changes_since(const Settings& earlier) const {
  const std::map<std::string, std::string> in_words = {{"net", "layers in its net"},
                                                       {"transform_param", "preprocessing or transform_param"}};
  std::vector<std::string> changes;
  const std::map<std::string, std::string> before = with_defaults(earlier.identity);
  for (const auto& [name, value] : with_defaults(identity)) {
    const auto found = before.find(name);
    if (found == before.end()) {
      if (name == "weights") changes.emplace_back("it did not start from weights");
    } else if (found->second != value) {
      changes.push_back(is_fingerprint(name)
                            ? fmt::format("it had other {}", in_words.contains(name) ? in_words.at(name) : name)
                            : fmt::format("{} was {} and is now {}", name, found->second, value));
    }
  }
  return changes;
}

std::map<std::string, std::string> describe(const Recipe& recipe) {
  const Optimizer& optimizer = recipe.optimizer;
  const Schedule& schedule = recipe.schedule;
  const Trust& trust = recipe.trust;
  const bool has_rms_decay =
      optimizer.rule == Optimizer::Rule::rmsprop || optimizer.rule == Optimizer::Rule::rmsprop_warmup;
  std::map<std::string, std::string> parts = {
      {"warm-up", fmt::format("{} iterations from {}", schedule.warmup, schedule.warmup_start)},
      {"LARS or LARC", fmt::format("{} ({}, {})", name_of(trust.policy), trust.coefficient, trust.decay)},
      {"type", name_of(optimizer.rule)},
      {"momentum", fmt::to_string(optimizer.momentum)},
      {has_rms_decay ? "rms_decay" : "momentum2", fmt::to_string(optimizer.square_decay)},
      {"delta", fmt::to_string(optimizer.epsilon)},
      {"lr_policy", name_of(schedule.policy)},
      {"base_lr", fmt::to_string(schedule.base)},
      {"gamma", fmt::to_string(schedule.gamma)},
      {"power", fmt::to_string(schedule.power)},
      {"stepsize", fmt::to_string(schedule.step_size)},
      {"stepvalue", fmt::to_string(schedule.steps)},
      {"weight_decay", fmt::to_string(recipe.weight_decay)},
      {"regularization_type", name_of(recipe.regularizer)},
      {"clip_gradients", fmt::to_string(recipe.clip_norm)},
      {"iter_size", fmt::to_string(recipe.accumulation)}};
  std::ranges::set_difference(optional_parts(recipe), optional_parts({}), std::inserter(parts, parts.end()));
  return parts;
}

std::string fingerprint(const Graph& graph) {
  ShapeMap one_sample;
  for (const ValueId input : graph.inputs()) one_sample[graph[input].name] = graph.shape(input).with(0, 1);
  try {
    return hash(serialize(with_input_shapes(graph, one_sample)));
  } catch (const InputError&) {
    return hash(serialize(graph));  // The net works at one batch size only.
  }
}

std::string fingerprint(const std::vector<Feed>& feeds) {
  std::string text;
  for (const Feed& feed : feeds) {
    const Transform& transform = feed.transform;
    text += fmt::format("{} {} {} {} {} {}\n", transform.scale, transform.crop, transform.mirror,
                        transform.mean ? hash(*transform.mean) : "", name_of(transform.color), transform.resize.height);
    text += later_parts(transform);
  }
  return hash(text);
}

std::string fingerprint(const std::vector<std::string>& names) { return hash(fmt::to_string(names)); }

std::string fingerprint(const TensorMap& tensors) {
  std::string text;
  for (const auto& [name, tensor] : tensors) text += fmt::format("{} {}\n", name, hash(tensor));
  return hash(text);
}

}  // namespace convoy
