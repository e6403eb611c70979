#pragma once

#include <cstdint>
#include <vector>

#include "graph/net.h"

namespace convoy {

/// What the net's loss judges. Without a loss, its main output before any final softmax or sigmoid: the last output
/// that has one, or else the first. Throws an InputError if there is nothing of the kind.
ValueId scores_of(const Graph& net);

/// The net with `count` scores, and the task's loss in place of any that it has. The input `task.labels` is added, or
/// given this shape. Of the task's `scores` it takes no notice: task_of() tells what they are called.
///
/// The outputs are "loss", and in testing also "accuracy" or "mae", and those of the net's own that still apply.
Graph with_objective(const Graph& net, const Task& task, int64_t count, const Shape& labels, Phase phase);

/// Gives the weights to each cross-entropy over that many classes or tags. Throws an InputError if there is none.
Graph with_class_weights(const Graph& net, const std::vector<float>& weights);

}  // namespace convoy
