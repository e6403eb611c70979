#include "data/label_survey.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "data/images/image.h"
#include "data/shares.h"
#include "data/spread_rows.h"

namespace convoy {
namespace {

constexpr int64_t kMaxRows = 1 << 17;
constexpr int64_t kLeastRows = 16;
constexpr int64_t kMaxValues = 1 << 27;
constexpr int64_t kValuesOfImage = 1 << 12;  // What it costs to pass over an image file, and
constexpr int64_t kValuesOfMask = 1 << 18;   // to decode a mask.

/// Data that are sorted by class would hide most of them from a few runs of rows. Only compressed data get those.
std::vector<int64_t> rows_to_read(const Source& source, size_t column) {
  int64_t values = source.columns()[column].holds_images ? kValuesOfMask : 0;
  for (const Source::Column& stored : source.columns()) {
    values += stored.holds_images ? kValuesOfImage : stored.shape.elements();
  }
  const int64_t count = std::clamp(kMaxValues / values, kLeastRows, kMaxRows);
  const Range readable = readable_rows(source);
  std::vector<int64_t> rows = spread_rows(readable.size(), count);
  const bool takes_runs = readable.size() <= count || source.staged_bytes() > 0;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    rows[i] = readable.begin + (takes_runs ? rows[i] : i * (readable.size() - 1) / (count - 1));
  }
  return rows;
}

class Tally {
 public:
  explicit Tally(const Shape& shape) { survey_.means.resize(shape.rank() > 0 ? shape[0] : 1); }

  template <typename Label>
  void add(std::span<const Label> labels) {
    if (!std::ranges::all_of(labels, [](Label label) { return std::isfinite(label); })) return;
    const auto [least, most] = std::ranges::minmax(labels);
    extend(least, most, 1, std::ssize(labels));

    const size_t part = labels.size() / survey_.means.size();
    for (size_t i = 0; i < survey_.means.size(); ++i) {
      const auto values = labels.subspan(i * part, part);
      survey_.means[i] += std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(part);
    }
    // Maps have long runs of one class.
    for (auto run = labels.begin(); run != labels.end();) {
      const auto end = std::find_if(run, labels.end(), [&](Label label) { return label != *run; });
      const auto label = static_cast<float>(*run);
      if (label == std::trunc(label) && std::abs(label) < 0x1p31F && survey_.counts.size() < LabelSurvey::kMaxCounted) {
        survey_.counts[static_cast<int64_t>(label)] += end - run;
      }
      run = end;
    }
  }

  /// Puts the tally of all ranks in the place of this one's.
  void pool(Collective& ranks) {
    using nlohmann::json;
    const json own = {survey_.rows, survey_.values, survey_.least, survey_.most, survey_.counts, survey_.means};
    survey_ = {.means = std::vector<double>(survey_.means.size())};
    for (const std::string& text : ranks.gather_all(own.dump())) {
      const json all = json::parse(text);
      const LabelSurvey part = {
          .rows = all[0], .values = all[1], .counts = all[4], .least = all[2], .most = all[3], .means = all[5]};
      if (part.rows == 0) continue;
      extend(part.least, part.most, part.rows, part.values);
      for (const auto& [label, count] : part.counts) survey_.counts[label] += count;
      for (size_t i = 0; i < part.means.size(); ++i) survey_.means[i] += part.means[i];
    }
  }

  LabelSurvey finish() && {
    for (double& mean : survey_.means) mean /= static_cast<double>(std::max<int64_t>(1, survey_.rows));
    return std::move(survey_);
  }

 private:
  void extend(float least, float most, int64_t rows, int64_t values) {
    survey_.least = survey_.rows == 0 ? least : std::min(survey_.least, least);
    survey_.most = survey_.rows == 0 ? most : std::max(survey_.most, most);
    survey_.rows += rows;
    survey_.values += values;
  }

  LabelSurvey survey_;
};

}  // namespace

LabelSurvey survey_labels(const Source& source, size_t column) {
  std::vector<float> labels(source.columns()[column].shape.elements());
  std::vector<std::span<float>> values(source.columns().size());
  values[column] = labels;
  std::vector<uint16_t> mask;
  std::string scratch;

  Tally tally(source.columns()[column].shape);
  std::string first_failure;
  for (const int64_t row : rows_to_read(source, column)) {
    try {
      if (source.columns()[column].holds_images) {
        const std::string_view file = source.read_image(row, column, scratch);
        in_row(source, row, column, [&] { decode_mask(file, mask); });
        tally.add<uint16_t>(mask);
      } else {
        source.read(row, values, scratch);
        tally.add<float>(labels);
      }
    } catch (const InputError& error) {
      if (first_failure.empty()) first_failure = error.what();
    }
  }
  if (const Shares* shares = source.shares()) tally.pool(*shares->ranks);
  LabelSurvey survey = std::move(tally).finish();
  if (survey.rows > 0) return survey;
  throw InputError("{}",
                   first_failure.empty() ? source.locate(0, column) + ": the labels are not finite" : first_failure);
}

}  // namespace convoy
