#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "formats/caffe/caffe.pb.h"
#include "formats/caffe/findings.h"
#include "formats/caffe/prototxt.h"
#include "graph/net.h"

namespace convoy::caffe {

struct LayerType;

struct Layer {
  proto::LayerParameter spec;
  Location location;
  const LayerType* type = nullptr;  ///< Null if it is not supported.
  std::vector<Variable> variables;  ///< Their names and multipliers, in the order of Caffe's blobs.

  Origin origin() const { return {spec.name(), format_as(location)}; }
  /// `what`, as said of this layer.
  std::string says(std::string_view what) const { return fmt::format("layer \"{}\": {}", spec.name(), what); }
};

/// The layers of a net in every state, all in today's form.
struct Definition {
  static constexpr int kMaxLayers = 10'000;

  std::string name;
  Location location;
  proto::NetState state;
  std::vector<Layer> layers;
};

/// From the older forms' `blobs_lr` and `weight_decay`.
void set_multipliers(proto::LayerParameter& spec, std::span<const float> rates, std::span<const float> decays);

/// Brings the older forms up to date: `layers`, top-level inputs, and transforms inside data_param.
Definition define(const proto::NetParameter& net, const Prototxt& text, Findings& findings);

Definition read_definition(const std::filesystem::path& file, Findings& findings);

/// The net in one state. Layers that are also in the `training` state of `trained` use the variables that they have
/// there. The result can be built only if there turn out to be no problems in `findings`.
Net make_net(const Definition& definition, const proto::NetState& state, const Definition& trained,
             const proto::NetState& training, Findings& findings);

}  // namespace convoy::caffe
