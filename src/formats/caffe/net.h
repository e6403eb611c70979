#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "core/error.h"
#include "graph/net.h"

namespace convoy::caffe {

/// What the layers' `include` and `exclude` rules are matched against, on top of the net's own `state`.
struct NetState {
  Phase phase = Phase::test;
  int64_t level = 0;  ///< Zero keeps the net's own.
  std::vector<std::string> stages;
};

/// Reads a net from a .prototxt file. Data layers become feeds, blobs name the values, and the outputs are the losses
/// and the blobs that nothing reads. Variables are named LAYER.weight, LAYER.bias, LAYER.running_mean,
/// LAYER.running_var and LAYER.running_count, after the first layer to use them in training.
///
/// A feed's source is the path at which it was found or, if it was not, the path as written.
/// Throws an InputError that lists everything unsupported, one problem a line. A mean file that is not there is such a
/// problem, unless there is an `on_absence` to tell; the feed then has no mean.
Net read_net(const std::filesystem::path& file, const NetState& state, const Notify& notify,
             const Notify& on_absence = {});

}  // namespace convoy::caffe
