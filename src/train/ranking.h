#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/table_writer.h"
#include "graph/task.h"
#include "train/metrics/class_scores.h"

namespace convoy {

/// Turns a blob of scores [batch, classes, spatial...] into columns of a table: the likeliest classes of each sample
/// with their names and probabilities, or the likeliest class of each pixel. Of equal scores, the first class wins.
class Ranking {
 public:
  /// For a prediction graph, if the task or a softmax says that it gives classes. An explicit `top_k` says so too, and
  /// is an InputError if the graph has no such scores.
  static std::optional<Ranking> of(const Graph& predictions, const std::optional<Task>& task,
                                   std::optional<int64_t> top_k);

  /// Takes one sample's scores at another spatial size. Returns whether they can still be ranked.
  bool fit(const Shape& sample) {
    shape_ = sample;
    return per_pixel_ || sample.elements(1) == 1;
  }

  const std::string& blob() const { return blob_; }
  /// Empty if the classes have none.
  const std::vector<std::string>& names() const { return names_; }
  std::vector<TableColumn> columns() const;
  /// The values of those columns, which last until the next call.
  std::vector<TableValues> apply(std::span<const float> scores);
  /// Of every class of each sample, in the order of the classes. Empty for maps.
  std::vector<float> probabilities(std::span<const float> scores) const;

 private:
  enum class Scale : uint8_t { probabilities, before_softmax, before_sigmoid };

  struct Choices {
    std::vector<int64_t> classes;
    std::vector<std::string> names;
    std::vector<float> probabilities;
  };

  /// One sample's scores, with one for each class. Those of a yes or no lie in `pair`.
  std::span<const float> by_class(std::span<const float> sample, std::array<float, 2>& pair) const;
  float probability_of(float score, const LogSoftmax& log_softmax) const;
  void rank_sample(std::span<const float> scores);

  std::string blob_;
  Shape shape_;  ///< Of one sample.
  Scale scale_ = Scale::probabilities;
  int64_t top_k_ = 1;
  bool per_pixel_ = false;
  bool is_binary_ = false;  ///< Whether the only score is that of class 1 against class 0.
  std::vector<std::string> names_;
  Choices first_;
  Choices top_;
  std::vector<int64_t> order_;
};

}  // namespace convoy
