#pragma once

#include <filesystem>
#include <string>

#include "core/tensor.h"

namespace convoy::caffe {

/// Reads a mean .binaryproto file as one sample, [channels, spatial...].
Tensor read_mean(const std::filesystem::path& file);

/// The bytes of such a file. Caffe wants four axes, so a sample with fewer than three gets some of extent 1.
std::string write_mean(const Tensor& mean);

}  // namespace convoy::caffe
