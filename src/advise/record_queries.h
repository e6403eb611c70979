#pragma once

#include <string>
#include <vector>

#include "record/record.h"

// What both the verdict and the planner ask of a record.

namespace convoy {

/// By the name of its flag. Empty if the job has none.
std::string setting_of(const Record& record, const std::string& name);

bool is_on_gpu(const Record& record);

/// A rank's buckets, step by step. The first of several steps is left out: it may lack its first buckets, or have made
/// the connections.
std::vector<std::vector<Bucket>> buckets_by_step(const std::vector<Bucket>& buckets);

}  // namespace convoy
