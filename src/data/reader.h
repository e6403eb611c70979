#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/random.h"
#include "data/dataset.h"

namespace convoy {

/// A label that the net cannot take. Unlike damage, it tells of a mistake that other rows are likely to share.
class BadLabel : public InputError {
 public:
  using InputError::InputError;
};

/// Reads rows of a dataset for one thread, and holds the buffers for that.
class Reader {
 public:
  explicit Reader(const Dataset& dataset);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() = default;

  /// Fills one sample for each input, transformed with the sample's generator. Throws an InputError that names the row
  /// if it is damaged, or a BadLabel.
  void read(int64_t row, std::span<const std::span<float>> samples, Phase phase, const Random& random);

  /// The row's arrays as they are stored, until the next call.
  std::span<const std::span<float>> read_stored(int64_t row);

  /// As stored, in all columns together. An image counts as ImageTransformer::typical_values().
  static int64_t values_per_row(const Dataset& dataset);

 private:
  void read_image(int64_t row, size_t input, std::span<float> sample, Phase phase, const Random& random);
  [[noreturn]] void refuse_label(int64_t row, size_t input, float label, const LabelUse& use);
  bool labels_start_at_one(size_t input, const LabelUse& use);

  const Dataset& dataset_;
  std::vector<std::vector<float>> buffers_;  ///< One for each column.
  std::vector<std::span<float>> stored_;     ///< Views of those.
  std::vector<std::span<float>> targets_;    ///< Where the source writes: straight into a sample that has no transform.
  std::string scratch_;
  ImageTransformer::Workspace workspace_;
  ImageTransformer::Placement placement_;  ///< Of the row's first image.
  std::optional<bool> looks_one_based_;    ///< Found out at the first label that suggests it.
};

}  // namespace convoy
