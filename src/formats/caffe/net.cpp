#include "formats/caffe/net.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "formats/caffe/definition.h"
#include "formats/caffe/layers/layer_type.h"
#include "formats/caffe/stored_layers.h"
#include "graph/ops/reshape.h"

namespace convoy::caffe {
namespace {

bool meets(const proto::NetState& state, const proto::NetStateRule& rule) {
  const auto in_stage = [&](const std::string& stage) { return std::ranges::count(state.stage(), stage) > 0; };
  return (!rule.has_phase() || rule.phase() == state.phase()) &&
         (!rule.has_min_level() || state.level() >= rule.min_level()) &&
         (!rule.has_max_level() || state.level() <= rule.max_level()) && std::ranges::all_of(rule.stage(), in_stage) &&
         std::ranges::none_of(rule.not_stage(), in_stage);
}

bool is_present(const proto::LayerParameter& spec, const proto::NetState& state) {
  const auto met = [&](const proto::NetStateRule& rule) { return meets(state, rule); };
  return spec.include().empty() ? std::ranges::none_of(spec.exclude(), met) : std::ranges::any_of(spec.include(), met);
}

const proto::ParamSpec& param_of(const Layer& layer, int index) {
  return index < layer.spec.param_size() ? layer.spec.param(index) : proto::ParamSpec::default_instance();
}

/// The layers of one state, each with its phase and with variables of its own.
std::vector<Layer> select_layers(const Definition& definition, const proto::NetState& state, Findings& findings) {
  std::vector<Layer> layers;
  DistinctNames names;
  for (const Layer& candidate : definition.layers) {
    if (!is_present(candidate.spec, state)) continue;
    Layer& layer = layers.emplace_back(candidate);
    if (!layer.spec.has_phase()) layer.spec.set_phase(state.phase());
    if (layer.type == nullptr || layer.type->variables == nullptr) continue;

    const Names variables = layer.type->variables(layer.spec);
    if (!variables.empty()) layer.spec.set_name(names.take(layer.spec.name()));
    if (layer.spec.name() != candidate.spec.name()) {
      findings.notice(layer.location, candidate.says("the name is taken, so this one is " + layer.spec.name()));
    }
    for (const std::string_view name : variables)
      layer.variables.push_back({fmt::format("{}.{}", layer.spec.name(), name)});
  }
  return layers;
}

/// Gives each variable its multipliers. Those with one `param` name become one variable, and a multiplier that any of
/// their layers states holds for all.
void share_by_param_name(std::vector<Layer>& layers, Findings& findings) {
  struct Shared {
    std::string variable;
    proto::ParamSpec spec;
  };
  std::map<std::string, Shared> by_name;
  for (const Layer& layer : layers) {
    for (int i = 0; i < std::ssize(layer.variables); ++i) {
      const proto::ParamSpec& own = param_of(layer, i);
      if (own.name().empty()) continue;
      proto::ParamSpec& all = by_name.try_emplace(own.name(), layer.variables[i].name).first->second.spec;
      if ((own.has_lr_mult() && all.has_lr_mult() && own.lr_mult() != all.lr_mult()) ||
          (own.has_decay_mult() && all.has_decay_mult() && own.decay_mult() != all.decay_mult())) {
        findings.problem(layer.location,
                         layer.says(fmt::format("\"{}\" has another lr_mult or decay_mult elsewhere", own.name())));
      }
      all.MergeFrom(own);
    }
  }
  for (Layer& layer : layers) {
    for (int i = 0; i < std::ssize(layer.variables); ++i) {
      Variable& variable = layer.variables[i];
      const proto::ParamSpec* spec = &param_of(layer, i);
      if (const auto shared = by_name.find(spec->name()); shared != by_name.end()) {
        variable.name = shared->second.variable;
        spec = &shared->second.spec;
      }
      variable.rate_multiplier = spec->lr_mult();
      variable.decay_multiplier = spec->decay_mult();
    }
  }
}

/// As in Caffe, a test net takes its weights from the layers of the same names in the training net.
void share_by_layer_name(std::vector<Layer>& layers, const std::vector<Layer>& trained, Findings& findings) {
  std::map<std::string, const Layer*> by_name;
  for (const Layer& layer : trained) {
    if (!layer.variables.empty()) by_name[layer.spec.name()] = &layer;
  }
  std::map<std::string, std::string> inherited;  // For the layers that only share with those.
  std::vector<Variable*> unmatched;
  for (Layer& layer : layers) {
    const auto twin = by_name.find(layer.spec.name());
    if (twin == by_name.end() || layer.variables.empty()) {
      for (Variable& variable : layer.variables) unmatched.push_back(&variable);
    } else if (const std::vector<Variable>& theirs = twin->second->variables; theirs.size() == layer.variables.size()) {
      for (size_t i = 0; i < theirs.size(); ++i) {
        inherited.emplace(std::exchange(layer.variables[i].name, theirs[i].name), theirs[i].name);
      }
    } else {
      findings.problem(layer.location,
                       layer.says(fmt::format("it has {} parameters, but {} in training, at {}", layer.variables.size(),
                                              theirs.size(), twin->second->location)));
    }
  }
  for (Variable* variable : unmatched) {
    if (const auto name = inherited.find(variable->name); name != inherited.end()) variable->name = name->second;
  }
}

/// The stages that would bring in a layer that makes the blob, as the end of a sentence.
std::string stages_making(const Definition& definition, const std::string& blob, proto::Phase phase) {
  std::set<std::string> stages;
  for (const Layer& layer : definition.layers) {
    if (std::ranges::count(layer.spec.top(), blob) == 0) continue;
    for (const proto::NetStateRule& rule : layer.spec.include()) {
      if (!rule.has_phase() || rule.phase() == phase) stages.insert(rule.stage().begin(), rule.stage().end());
    }
  }
  if (stages.empty()) return "";
  return fmt::format(" without a stage such as {:?}, which a solver's train_state or test_state gives",
                     *stages.begin());
}

void check_blobs(const std::vector<Layer>& layers, const Definition& definition, Findings& findings) {
  std::map<std::string, Location> made;
  for (const Layer& layer : layers) {
    const proto::LayerParameter& spec = layer.spec;
    for (const std::string& bottom : spec.bottom()) {
      if (made.contains(bottom)) continue;
      findings.problem(layer.location,
                       layer.says(fmt::format("no earlier layer of the {} phase makes its bottom \"{}\"{}",
                                              proto::Phase_Name(spec.phase()), bottom,
                                              stages_making(definition, bottom, spec.phase()))));
    }
    for (const std::string& top : spec.top()) {
      const auto [first, is_new] = made.emplace(top, layer.location);
      if (top.empty()) findings.problem(layer.location, layer.says("one of its tops has no name"));
      if (is_new || std::ranges::count(spec.bottom(), top) > 0) continue;
      findings.problem(layer.location, layer.says(fmt::format("its top \"{}\" is made at {} too", top, first->second)));
    }
  }
}

std::vector<Feed> make_feeds(const std::vector<Layer>& layers, Findings& findings) {
  std::vector<Feed> feeds;
  for (const Layer& layer : layers) {
    if (layer.type == nullptr || layer.type->feed == nullptr || layer.spec.top().empty()) continue;
    try {
      layer.type->feed(layer, feeds);
    } catch (const InputError& error) {
      findings.problem(layer.location, layer.says(error.what()));
    }
  }
  return feeds;
}

/// Builds a graph layer by layer, following which value each blob's name stands for.
class NetBuilder {
 public:
  void add_input(const std::string& name, const Shape& shape) { blobs_[name] = graph_.add_input(name, shape); }

  void add_layer(const Layer& layer) {
    const proto::LayerParameter& spec = layer.spec;
    LayerBuilder builder{graph_, layer, spec, spec.phase() == proto::TRAIN ? Phase::train : Phase::test};
    for (int i = 0; i < spec.bottom_size(); ++i) {
      const ValueId bottom = blobs_.at(spec.bottom(i));
      read_.insert(bottom);
      const bool stops = !spec.propagate_down().empty() && !spec.propagate_down(i);
      builder.bottoms.push_back(stops ? builder.add(StopGradient{}, {bottom}) : bottom);
    }
    const ValueIds tops = build(builder);
    for (int i = 0; i < std::ssize(tops); ++i) {
      const float default_weight = layer.type->is_loss && i == 0 ? 1 : 0;
      const float weight = spec.loss_weight().empty() ? default_weight : spec.loss_weight(i);
      if (i < spec.top_size()) {
        blobs_[spec.top(i)] = tops[i];
        graph_.set_name(tops[i], spec.top(i));
      }
      // A layer that does nothing in this phase hands on its bottom, which is then unread again.
      if (read_.erase(tops[i]) > 0 && weight == 0) continue;
      tops_.push_back({i < spec.top_size() ? spec.top(i) : spec.name(), tops[i], weight});
    }
  }

  Graph finish() && {
    DistinctNames names;
    for (Output& top : tops_) {
      if (top.loss_weight == 0 && read_.contains(top.value)) continue;
      top.name = names.take(top.name);
      graph_.add_output(top);
    }
    return std::move(graph_);
  }

 private:
  /// The graph puts its own errors down to the layer already.
  static ValueIds build(const LayerBuilder& builder) {
    try {
      return builder.layer.type->build(builder);
    } catch (const InputError& error) {
      const std::string origin = format_as(builder.layer.origin());
      if (std::string_view(error.what()).starts_with(origin)) throw;
      throw InputError("{}: {}", origin, error.what());
    }
  }

  Graph graph_;
  std::map<std::string, ValueId> blobs_;
  std::set<ValueId> read_;
  std::vector<Output> tops_;
};

}  // namespace

Net make_net(const Definition& definition, const proto::NetState& state, const Definition& trained,
             const proto::NetState& training, Findings& findings) {
  std::vector<Layer> layers = select_layers(definition, state, findings);
  if (layers.empty()) {
    findings.problem(definition.location, fmt::format("the net has no layers{}",
                                                      definition.layers.empty() ? "" : " in this phase and stage"));
  }
  find_constants(layers);
  split_transposed_tops(layers);
  for (const Layer& layer : layers) check_layer(layer, findings);
  check_blobs(layers, definition, findings);
  share_by_param_name(layers, findings);

  Findings ignored;  // The training net's faults are told when it is made.
  std::vector<Layer> trained_layers = select_layers(trained, training, ignored);
  share_by_param_name(trained_layers, ignored);
  share_by_layer_name(layers, trained_layers, findings);

  Net net{definition.name, make_feeds(layers, findings)};
  std::vector<std::string> inputs;
  for (const Feed& feed : net.feeds) {
    for (const Feed::Column& column : feed.columns) inputs.push_back(column.input);
  }
  net.build = [inputs, layers = std::make_shared<const std::vector<Layer>>(std::move(layers))](const ShapeMap& shapes) {
    NetBuilder builder;
    for (const std::string& input : inputs) builder.add_input(input, shapes.at(input));
    for (const Layer& layer : *layers) {
      if (layer.type->build != nullptr) builder.add_layer(layer);
    }
    return std::move(builder).finish();
  };
  return net;
}

Net read_net(const std::filesystem::path& file, const NetState& state, const Notify& notify, const Notify& on_absence) {
  Findings findings;
  const Definition definition = read_definition(file, findings);
  proto::NetState training = definition.state;
  training.set_phase(proto::TRAIN);
  if (state.level != 0) training.set_level(static_cast<int32_t>(state.level));
  for (const std::string& stage : state.stages) training.add_stage(stage);
  proto::NetState wanted = training;
  if (state.phase == Phase::test) wanted.set_phase(proto::TEST);

  Net net = make_net(definition, wanted, definition, training, findings);
  findings.report(notify, on_absence);
  return net;
}

}  // namespace convoy::caffe
