#pragma once

#include <cstdint>
#include <string>

#include "graph/graph.h"
#include "graph/net.h"
#include "graph/ops/lrn.h"
#include "graph/ops/window.h"

namespace convoy::zoo {

inline constexpr const char* kData = "data";
inline constexpr const char* kLabel = "label";

/// How a net's weights start. Biases start at zero, and batch normalization as the identity.
struct Initialization {
  Filler convolution;
  Filler dense;
};

inline constexpr Filler kHeByInputs{.kind = Filler::Kind::msra, .fan = Filler::Fan::in};
inline constexpr Filler kHeByOutputs{.kind = Filler::Kind::msra, .fan = Filler::Fan::out};
inline constexpr Filler kSmallNormal{.kind = Filler::Kind::gaussian, .deviation = 0.01F};

inline constexpr Lrn kAlexNetLrn{.size = 5, .alpha = 1e-4F, .beta = 0.75F};

/// A convolution or a pooling, the same along every spatial axis that its input has.
struct Kernel {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t pad = 0;
  int64_t groups = 1;    ///< Of a convolution.
  bool bias = true;      ///< Of a convolution.
  bool round_up = true;  ///< Of a pooling: Caffe rounds the size of the output up, and PyTorch down.
};

/// Writes one phase of a net, a layer a call. A layer's name also names its output, and prefixes its variables.
class Builder {
 public:
  Builder(const ShapeMap& inputs, Phase phase, const Initialization& initialization);

  ValueId data() const { return data_; }
  int64_t channels(ValueId x) const;
  /// The number of values in one sample's label.
  int64_t label_size() const { return graph_.shape(label_).elements(1); }

  ValueId layer(const std::string& name, const Op& op, const ValueIds& inputs);
  ValueId convolution(const std::string& name, ValueId x, int64_t outputs, const Kernel& kernel);
  ValueId dense(const std::string& name, ValueId x, int64_t outputs);
  ValueId batch_norm(const std::string& name, ValueId x);
  ValueId relu(const std::string& name, ValueId x, float slope = 0);
  ValueId max_pool(const std::string& name, ValueId x, const Kernel& kernel);
  ValueId average_pool(const std::string& name, ValueId x, const Kernel& kernel);
  ValueId global_average_pool(const std::string& name, ValueId x);
  /// Adds nothing in the test phase.
  ValueId dropout(const std::string& name, ValueId x, float ratio);

  /// Ends the net with the outputs "loss", the cross-entropy, and in the test phase "accuracy".
  Graph classify(ValueId scores);
  /// Ends the net with the outputs "loss", and in the test phase "mae", the mean absolute error.
  Graph regress(ValueId prediction, const Op& loss);

 private:
  Window window(ValueId x, const Kernel& kernel) const;
  ValueId parameter(const std::string& name, const Shape& shape, const Filler& filler = {});
  Graph finish(ValueId prediction, const Op& loss, const std::string& metric_name, const Op& metric);

  Graph graph_;
  Phase phase_;
  Initialization initialization_;
  ValueId data_;
  ValueId label_;
};

}  // namespace convoy::zoo
