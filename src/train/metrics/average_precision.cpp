#include "train/metrics/average_precision.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "storage/checksum.h"

namespace convoy {
namespace {

constexpr int kScoreBits = 32;
constexpr int64_t kScoresAtOnce = 1 << 20;

}  // namespace

uint64_t AveragePrecision::key_of(int64_t index, float score) const {
  constexpr uint32_t kSign = 1U << 31;
  const auto bits = std::bit_cast<uint32_t>(score + 0.0F);  // Makes -0 into 0.
  const uint64_t descending = (bits & kSign) != 0 ? bits : ~bits & ~kSign;
  return static_cast<uint64_t>(index % classes_) << kScoreBits | descending >> dropped_bits_ << dropped_bits_;
}

void AveragePrecision::add(float score, bool is_positive) {
  if (is_positive) thresholds_.push_back({key_of(filed_ + std::ssize(recent_), score), 1});
  if (thresholds_.size() >= 2 * std::max<size_t>(most_thresholds_, classes_)) merge_thresholds();

  recent_.push_back(score);
  if (std::ssize(recent_) < kScoresAtOnce) return;
  if (!file_) file_.emplace();
  file_->write(filed_ * int64_t{sizeof(float)}, bytes_of(recent_));
  filed_ += kScoresAtOnce;
  recent_.clear();
}

void AveragePrecision::merge_thresholds() {
  std::ranges::sort(thresholds_, {}, &Threshold::key);
  for (;; ++dropped_bits_) {
    size_t count = 0;
    for (const Threshold threshold : thresholds_) {
      const uint64_t key = threshold.key >> dropped_bits_ << dropped_bits_;
      if (count == 0 || thresholds_[count - 1].key != key) thresholds_[count++] = {key, 0};
      thresholds_[count - 1].positives += threshold.positives;
    }
    thresholds_.resize(count);
    if (count <= most_thresholds_ || dropped_bits_ == kScoreBits) return;
  }
}

/// No rank has dropped more bits than all the positives together call for. Each round sends one piece from each rank.
void AveragePrecision::gather_thresholds(Collective& ranks) {
  merge_thresholds();
  for (const std::string& bits : ranks.gather_all(std::to_string(dropped_bits_))) {
    dropped_bits_ = std::max(dropped_bits_, std::stoi(bits));
  }
  const std::vector<Threshold> own = std::exchange(thresholds_, {});
  const size_t piece_bytes = std::max<size_t>(1, most_thresholds_ / ranks.size()) * sizeof(Threshold);
  std::string_view unsent(reinterpret_cast<const char*>(own.data()), std::span(own).size_bytes());
  for (size_t received = 1; received > 0;) {
    const std::string piece(unsent.substr(0, piece_bytes));
    unsent.remove_prefix(piece.size());
    received = 0;
    for (const std::string& part : ranks.gather_all(piece)) {
      const size_t known = thresholds_.size();
      thresholds_.resize(known + part.size() / sizeof(Threshold));
      received += part.copy(reinterpret_cast<char*>(thresholds_.data() + known), part.size());
    }
    merge_thresholds();
  }
}

/// For each threshold, this rank's scores that reach it, but not the class's next higher one.
std::vector<double> AveragePrecision::count_scores() const {
  std::vector<std::vector<Threshold>::const_iterator> starts(classes_ + 1);
  for (uint64_t i = 0; i < starts.size(); ++i) {
    starts[i] = std::ranges::lower_bound(thresholds_, i << kScoreBits, {}, &Threshold::key);
  }
  std::vector<double> counts(thresholds_.size());
  int64_t index = 0;
  const auto count = [&](std::span<const float> scores) {
    for (const float score : scores) {
      const auto end = starts[index + 1];
      const auto reached = std::ranges::lower_bound(starts[index], end, key_of(index, score), {}, &Threshold::key);
      if (reached != end && !std::isnan(score)) ++counts[reached - thresholds_.begin()];
      if (++index == classes_) index = 0;
    }
  };
  if (file_) {
    std::vector<float> scores(kScoresAtOnce);
    for (int64_t first = 0; first < filed_; first += kScoresAtOnce) {
      file_->read(first * int64_t{sizeof(float)}, {reinterpret_cast<char*>(scores.data()), bytes_of(scores).size()});
      count(scores);
    }
  }
  count(recent_);
  return counts;
}

std::vector<double> AveragePrecision::conclude(Collective& ranks) {
  gather_thresholds(ranks);
  std::vector<double> counts = count_scores();
  ranks.sum(counts);

  std::vector<double> averages(classes_, std::numeric_limits<double>::quiet_NaN());
  for (size_t i = 0; i < thresholds_.size();) {
    const uint64_t index = thresholds_[i].key >> kScoreBits;
    double positives = 0;
    double all = 0;
    double total = 0;
    for (; i < thresholds_.size() && thresholds_[i].key >> kScoreBits == index; ++i) {
      const auto here = static_cast<double>(thresholds_[i].positives);
      positives += here;
      all += counts[i];
      total += here * positives / all;
    }
    averages[index] = total / positives;
  }
  return averages;
}

}  // namespace convoy
