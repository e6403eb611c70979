#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/random.h"
#include "data/dataset.h"

namespace convoy {

/// Reads rows of a dataset for one thread, and holds the buffers for that.
class Reader {
 public:
  explicit Reader(const Dataset& dataset);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() = default;

  /// Fills one sample for each input, transformed with the sample's generator. Throws an InputError that names the row
  /// if it is damaged, or has a label that the net cannot take.
  void read(int64_t row, std::span<const std::span<float>> samples, Phase phase, const Random& random);

  /// The row as it is stored, until the next call.
  std::span<const std::span<float>> read_stored(int64_t row);

  /// As stored, in all columns together.
  static int64_t values_per_row(const Dataset& dataset);

 private:
  [[noreturn]] void refuse_label(int64_t row, size_t input, float label, const LabelUse& use);
  bool labels_start_at_one(size_t input, const LabelUse& use);

  const Dataset& dataset_;
  std::vector<float> buffer_;
  std::vector<std::span<float>> stored_;   ///< Each column's part of the buffer.
  std::vector<std::span<float>> targets_;  ///< Where the source writes: straight into a sample that has no transform.
  std::string scratch_;
  std::optional<bool> looks_one_based_;  ///< Found out at the first label that suggests it.
};

}  // namespace convoy
