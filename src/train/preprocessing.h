#pragma once

#include <optional>

#include "data/source.h"
#include "train/problem.h"

namespace convoy {

/// What decides the preprocessing of a net that states none.
struct Circumstances {
  Problem::Kind kind = Problem::Kind::caffe;
  bool lacks_loss = false;
  bool has_weights = false;
  std::optional<Transform> trained_on;  ///< If the weights say.
  Task::Kind task = Task::Kind::classes;
  bool scores_maps = false;  ///< Whether the net gives scores for each pixel or voxel.
  bool validates = false;    ///< Whether this is the test phase of a run of training.
};

/// The net with the Transform, and the shape, that its first input needs for these data: its own; where it has none and
/// they are image files, what such nets usually have; and on top of either, what was asked for. Throws an InputError if
/// that has no meaning for these data.
Net with_preprocessing(Net net, const Preprocessing& asked, const Source& data, const Circumstances& circumstances,
                       const Notify& notify);

}  // namespace convoy
