#include "train/metrics/class_scores.h"

namespace convoy {

void append_likeliest(std::span<const float> scores, int64_t classes, std::vector<int64_t>& likeliest) {
  const int64_t positions = std::ssize(scores) / classes;
  for (int64_t position = 0; position < positions; ++position) {
    const auto score = [&](int64_t index) { return comparable(scores[index * positions + position]); };
    int64_t best = 0;
    for (int64_t index = 1; index < classes; ++index) {
      if (score(index) > score(best)) best = index;
    }
    likeliest.push_back(best);
  }
}

LogSoftmax::LogSoftmax(std::span<const float> scores, int64_t likeliest) : highest_(scores[likeliest]) {
  double others = 0;
  for (int64_t index = 0; index < std::ssize(scores); ++index) {
    if (index != likeliest) others += std::exp(scores[index] - highest_);
  }
  log_total_ = std::log1p(others);
}

std::vector<std::string> class_names(const Task& task, int64_t classes) {
  std::vector<std::string> names = task.classes;
  while (std::ssize(names) < classes) names.push_back(std::to_string(names.size()));
  return names;
}

}  // namespace convoy
