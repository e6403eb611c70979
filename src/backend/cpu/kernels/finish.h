#pragma once

#include <cstdint>
#include <optional>

#include "backend/cpu/kernels/rectifier.h"
#include "core/range.h"

namespace convoy::cpu::kernels {

/// A task's moment sums are rows of one float a channel: the count, a pivot, and the sums of (x - pivot) and of its
/// square. They start as zeros. The pivot is the channel's first value; without it, the variance of a channel whose
/// mean is large would cancel to nothing.
enum MomentRow : uint8_t { kCountRow, kPivotRow, kSumRow, kSquareRow, kMomentRows };

/// How results reach a channels-last tensor. Each becomes v = (result + bias) · scale + shift + addend; what is
/// stored is rectifier(v) or, given a witness, v times the rectifier's derivative there. Any of these may be absent.
struct Finish {
  float* output = nullptr;
  int64_t output_pitch = 0;
  int64_t channels = 0;  ///< Also the pitch of the addend, the witness and the partner.
  const float* bias = nullptr;
  const float* scale = nullptr;  ///< Comes with a shift.
  const float* shift = nullptr;
  const float* addend = nullptr;  ///< May be the output.
  const float* witness = nullptr;
  std::optional<Rectifier> rectifier;
  float* moments = nullptr;  ///< This task's moment sums of the results, before all that.
  /// This task's two rows of ColumnSums, with what is stored as dy and the partner as x.
  float* sums = nullptr;
  const float* partner = nullptr;
  const float* centre = nullptr;
};

/// Results for some channels of `runs` runs of `length` pixels each. Pixel i of run r is the tensor's pixel
/// first + r · run_step + i · step, and its first channel is at values[r · run_pitch + i · pitch].
struct Results {
  const float* values = nullptr;
  int64_t pitch = 0;
  Range channels;
  int64_t first = 0;
  int64_t length = 0;
  int64_t step = 1;
  int64_t runs = 1;
  int64_t run_step = 0;
  int64_t run_pitch = 0;
};

void finish(const Finish& finish, const Results& results);

/// Adds results to the moment sums of a tensor with `channels` channels.
void add_moments(float* moments, int64_t channels, const Results& results);

}  // namespace convoy::cpu::kernels
