#pragma once

#include <cstdint>
#include <vector>

#include "backend/cpu/geometry.h"

namespace convoy::cpu::kernels {

/// Some columns of the matrix that has a row for each output pixel of a window, holding all that the window covers:
/// column tap · channels + c is channel c under that tap, and zero in the padding.
struct Gather {
  /// Floats that lie together both in the tensor and in a row.
  struct Piece {
    Triple tap;
    int64_t from;  ///< From the window's corner.
    int64_t to;
    int64_t length;
  };

  /// Of `channels` channels of a channels-last tensor whose pixels are `pixel_pitch` apart.
  Gather(const Sliding& window, int64_t channels, int64_t pixel_pitch, Range chosen);

  Sliding sliding;
  int64_t pitch;
  int64_t readable;  ///< The floats from the tensor's first to its last.
  Range columns;
  std::array<Range, 3> clear;  ///< See Sliding::outputs_clear_of_padding().
  std::vector<Piece> taps;     ///< One a tap, for windows that touch the padding.
  std::vector<Piece> merged;   ///< The same, with neighbours joined, for those that do not.
};

/// Writes the rows of some pixels, and up to a vector of rubbish behind each.
void gather(const Gather& plan, const float* tensor, Range pixels, float* rows, int64_t row_pitch);

/// Copies a matrix, and zeroes what remains of the last vector of each row.
void copy_rows(const float* from, int64_t from_pitch, float* to, int64_t to_pitch, int64_t rows, int64_t width);

}  // namespace convoy::cpu::kernels
