#pragma once

#include <cstdint>
#include <optional>

#include "data/label_survey.h"
#include "train/request.h"

namespace convoy {

/// The labels of some data, beside the scores that a net gives for them.
class Labels {
 public:
  /// In masks, either the foreground or the pixels that have no class.
  static constexpr int64_t kWhite = 255;

  /// `scores` is the shape of one sample's. `own` is the task of the net's own loss, or of the model that it was.
  Labels(const Source& source, size_t column, Shape scores, std::optional<Task> own)
      : source_(source), column_(column), scores_(std::move(scores)), own_(std::move(own)) {}

  struct Choice {
    Task task;
    int64_t count = 0;    ///< Of the scores, along their first axis.
    bool is_map = false;  ///< Whether there is a label for each pixel or voxel.
  };

  /// What the labels call for, unless the request says. Tells `notify`; throws an InputError if the net cannot give it.
  /// Unless `may_resize`, the count is the net's own.
  Choice choose(const Request& request, bool may_resize, const Notify& notify);

  /// Whether the net gives scores for each pixel or voxel.
  bool are_maps() const { return scores_.rank() > 1 && scores_.elements(1) > 1; }
  const LabelSurvey& survey();

 private:
  const Source::Column& stored() const { return source_.columns()[column_]; }
  int64_t own_count() const { return scores_.rank() > 0 ? scores_[0] : 1; }
  /// In one sample, or in one pixel of a map.
  int64_t labels_per_position() const;

  Task::Kind infer_kind(std::optional<int64_t> ignored);
  std::optional<int64_t> infer_ignored(Task::Kind kind);
  int64_t count_classes(const Task& task, const Notify& notify);
  void expect_fit(const Task& task);

  const Source& source_;
  size_t column_;
  Shape scores_;
  std::optional<Task> own_;
  std::optional<LabelSurvey> survey_;  ///< Made when it is first needed.
};

}  // namespace convoy
