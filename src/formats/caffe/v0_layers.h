#pragma once

#include <vector>

#include "formats/caffe/definition.h"

// Caffe's first form: `layers { layer { type: "conv" kernelsize: 3 } bottom: "a" top: "b" }`.

namespace convoy::caffe {

/// Fills in all of a layer but its bottoms and tops.
void upgrade_v0(const proto::V0LayerParameter& old, Layer& layer, Findings& findings);

/// Removes the layers of type "padding", whose `pad` goes to the convolutions and poolings that read them.
void merge_padding(std::vector<Layer>& layers, Findings& findings);

}  // namespace convoy::caffe
