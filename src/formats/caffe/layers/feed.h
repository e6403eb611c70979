#pragma once

#include <cstdint>
#include <string>

#include "formats/caffe/definition.h"
#include "graph/net.h"

// What the data layers share.

namespace convoy::caffe {

Transform to_transform(const Layer& layer, const proto::TransformationParameter& spec);

/// With a column for each of the layer's tops, and its transform_param.
Feed make_feed(const Layer& layer, const std::string& source, int64_t batch);

/// Each notes a mean_file that is not there: that of the layer's own transform_param, or of another in it.
void check_mean(const Layer& layer, Findings& findings);
void check_mean_of(const Layer& layer, const proto::TransformationParameter& spec, Findings& findings);

}  // namespace convoy::caffe
