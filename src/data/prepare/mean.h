#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "data/prepare/pass.h"
#include "data/prepare/picture.h"

namespace convoy {

/// Over all values of a channel, as they are stored: from 0 to 255 in an image.
struct ChannelStatistics {
  int64_t samples = 0;
  int64_t skipped = 0;
  bool is_rgb = false;  ///< Else the channels are those of the arrays, or one of grey.
  std::vector<double> mean;
  std::vector<double> deviation;
};

/// Of the first column. Unless `binaryproto` is empty, also writes the mean sample there as Caffe has it, images in
/// BGR; then all samples must come to one size.
ChannelStatistics compute_mean(const Source& source, NewSize size, const std::filesystem::path& binaryproto,
                               const PassOptions& options);

}  // namespace convoy
