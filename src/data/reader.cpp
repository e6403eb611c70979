#include "data/reader.h"

#include <algorithm>

#include "data/spread_rows.h"

namespace convoy {

Reader::Reader(const Dataset& dataset) : dataset_(dataset), targets_(dataset.inputs().size()) {
  for (const Source::Column& column : dataset.source().columns()) buffers_.emplace_back(column.shape.elements());
  stored_.assign(buffers_.begin(), buffers_.end());
}

int64_t Reader::values_per_row(const Dataset& dataset) {
  int64_t values = 0;
  for (const Dataset::Input& input : dataset.inputs()) {
    values += input.images ? input.images->typical_values() : input.transformer.input_shape().elements();
  }
  return values;
}

std::span<const std::span<float>> Reader::read_stored(int64_t row) {
  dataset_.source().read(row, stored_, scratch_);
  return stored_;
}

void Reader::read(int64_t row, std::span<const std::span<float>> samples, Phase phase, const Random& random) {
  const std::vector<Dataset::Input>& inputs = dataset_.inputs();
  for (size_t i = 0; i < inputs.size(); ++i)
    targets_[i] = inputs[i].transformer.is_identity() && !inputs[i].follows_image ? samples[i] : stored_[i];
  dataset_.source().read(row, targets_, scratch_);

  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].images || inputs[i].follows_image) read_image(row, i, samples[i], phase, random);
    if (!inputs[i].transformer.is_identity()) inputs[i].transformer.apply(stored_[i], samples[i], phase, random);
    if (inputs[i].is_binary_map) std::ranges::replace(samples[i], 255.0F, 1.0F);
    for (const LabelUse& use : inputs[i].label_uses) {
      const auto bad = std::ranges::find_if_not(samples[i], [&](float label) { return use.accepts(label); });
      if (bad != samples[i].end()) refuse_label(row, i, *bad, use);
    }
  }
}

void Reader::read_image(int64_t row, size_t input, std::span<float> sample, Phase phase, const Random& random) {
  const Source::Column& stored = dataset_.source().columns()[input];
  const std::string_view file = stored.holds_images ? dataset_.source().read_image(row, input, scratch_) : "";
  const std::vector<Dataset::Input>& inputs = dataset_.inputs();
  in_row(dataset_.source(), row, input, [&] {
    if (!inputs[input].follows_image) {
      const ImageTransformer::Placement placed = inputs[input].images->apply(file, sample, phase, random, workspace_);
      if (input == 0) placement_ = placed;
    } else if (stored.holds_images) {
      inputs[0].images->apply_to_mask(placement_, file, sample, phase, random, workspace_);
    } else {
      inputs[0].images->apply_to_map(placement_, stored_[input], stored.shape, sample, phase, random, workspace_);
    }
  });
}

void Reader::refuse_label(int64_t row, size_t input, float label, const LabelUse& use) {
  bool hint = false;
  if (label == static_cast<float>(use.classes) && !dataset_.source().columns()[input].holds_images) {
    if (!looks_one_based_) looks_one_based_ = labels_start_at_one(input, use);
    hint = *looks_one_based_;
  }
  throw BadLabel("{}: label {} is not valid: {} takes {}numbers from 0 to {}{}{}", dataset_.source().locate(row, input),
                 label, use.origin, use.are_tags ? "" : "whole ", use.are_tags ? 1 : use.classes - 1,
                 use.ignore_label ? fmt::format(", and ignores {}", *use.ignore_label) : "",
                 hint ? "; the labels look 1-based, so subtract 1 from each" : "");
}

bool Reader::labels_start_at_one(size_t input, const LabelUse& use) {
  constexpr int64_t kMaxRows = 1 << 12;
  constexpr int64_t kMaxValues = 1 << 26;
  if (use.are_tags) return false;
  const auto fits = [&](float label) { return use.ignores(label) || use.accepts(label - 1); };
  const int64_t count = std::clamp<int64_t>(kMaxValues / values_per_row(dataset_), 1, kMaxRows);
  return std::ranges::all_of(spread_rows(dataset_.rows(), count), [&](int64_t row) {
    try {
      return std::ranges::all_of(read_stored(row)[input], fits);
    } catch (const InputError&) {
      return true;  // Else the bad label would pass for damage, and might be skipped.
    }
  });
}

}  // namespace convoy
