#include "record/statistics.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace convoy {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double weighted_quantile(std::vector<std::pair<double, double>> weighted, double share) {
  std::erase_if(weighted, [](const auto& item) { return std::isnan(item.first); });
  std::ranges::sort(weighted);
  double wanted = 0;
  for (const auto& [value, weight] : weighted) wanted += share * weight;
  for (const auto& [value, weight] : weighted) {
    wanted -= weight;
    if (wanted <= 0) return value;
  }
  return weighted.empty() ? 0 : weighted.back().first;
}

}  // namespace convoy
