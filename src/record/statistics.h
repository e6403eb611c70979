#pragma once

#include <cmath>
#include <utility>
#include <vector>

namespace convoy {

/// Zero in place of what the host did not tell.
inline double or_zero(double value) { return std::isnan(value) ? 0 : value; }

/// Of at least one value. Of an even count, it is the mean of the middle two.
double median(std::vector<double> values);

/// Of values with their weights, such as 0.5 for the median. Zero if there are none.
double weighted_quantile(std::vector<std::pair<double, double>> weighted, double share);

}  // namespace convoy
