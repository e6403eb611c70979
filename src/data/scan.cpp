#include "data/scan.h"

#include <algorithm>
#include <cmath>

#include "data/reader.h"
#include "data/spread_rows.h"

namespace convoy {
namespace {

constexpr int64_t kMaxRows = 100'000;
constexpr int64_t kMaxValues = int64_t{1} << 27;
constexpr int64_t kMaxProblems = 5;

void expect_finite(std::span<const std::span<float>> samples, const Source& source, int64_t row) {
  for (size_t i = 0; i < samples.size(); ++i) {
    const auto bad = std::ranges::find_if_not(samples[i], [](float value) { return std::isfinite(value); });
    if (bad != samples[i].end()) throw InputError("{}: holds the value {}", source.locate(row, i), *bad);
  }
}

}  // namespace

Scan scan(const Dataset& dataset, int64_t skip_bad) {
  std::vector<std::vector<float>> buffers;
  for (const Dataset::Input& input : dataset.inputs()) buffers.emplace_back(input.shape.elements());
  const std::vector<std::span<float>> samples(buffers.begin(), buffers.end());

  Reader reader(dataset);
  Scan result;
  int64_t bad_rows = 0;
  const int64_t count = std::clamp<int64_t>(kMaxValues / Reader::values_per_row(dataset), 2, kMaxRows);
  for (const int64_t row : spread_rows(dataset.rows(), count)) {
    ++result.rows;
    bool was_read = false;
    try {
      reader.read(row, samples, Phase::test, Random(0));
      was_read = true;
      expect_finite(samples, dataset.source(), row);
    } catch (const InputError& error) {
      if (!was_read && dynamic_cast<const BadLabel*>(&error) == nullptr && skip_bad-- > 0) continue;
      // A damaged chunk gives the same message for each of its rows, and each try may be slow.
      if (!result.problems.empty() && result.problems.back() == error.what()) break;
      if (++bad_rows <= kMaxProblems) result.problems.emplace_back(error.what());
    }
  }
  if (bad_rows > kMaxProblems) {
    result.problems.push_back(
        fmt::format("{} more of the {} samples that were read have problems", bad_rows - kMaxProblems, result.rows));
  }
  return result;
}

}  // namespace convoy
