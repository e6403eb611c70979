#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "graph/task.h"

// How scores choose among classes, for predictions and metrics alike.

namespace convoy {

inline constexpr int64_t kDefaultTopK = 5;

/// The score with NaN as the lowest of all, so that any two have an order.
inline float comparable(float score) { return std::isnan(score) ? -std::numeric_limits<float>::infinity() : score; }

/// Whether class `a` is likelier than `b`. Of equals, the first is.
inline bool precedes(std::span<const float> scores, int64_t a, int64_t b) {
  const float ours = comparable(scores[a]);
  const float theirs = comparable(scores[b]);
  return ours > theirs || (ours == theirs && a < b);
}

/// Appends the likeliest class at each position of one sample's scores, [classes, positions].
void append_likeliest(std::span<const float> scores, int64_t classes, std::vector<int64_t>& likeliest);

/// The logarithm of a score's probability. Unlike the probability as a float, it tells 1 - 10⁻⁹ from 1 - 10⁻¹⁰.
class LogSoftmax {
 public:
  LogSoftmax(std::span<const float> scores, int64_t likeliest);

  float operator()(float score) const { return static_cast<float>(score - highest_ - log_total_); }

 private:
  double highest_;
  double log_total_ = 0;
};

/// A net may have more classes than its data had names. Those go by their numbers.
std::vector<std::string> class_names(const Task& task, int64_t classes);

}  // namespace convoy
