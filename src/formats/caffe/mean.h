#pragma once

#include <filesystem>

#include "core/tensor.h"

namespace convoy::caffe {

/// Reads a mean .binaryproto file as one sample, [channels, spatial...].
Tensor read_mean(const std::filesystem::path& file);

}  // namespace convoy::caffe
