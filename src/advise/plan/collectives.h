#pragma once

#include <vector>

#include "advise/plan/events.h"
#include "advise/plan/workload.h"

namespace convoy::plan {

/// The seconds of computing that a device loses when it sends `local` bytes within its node, and the node sends
/// `remote` bytes to others.
double cost_of_sending(double local, double remote, const Stack& stack, const Cluster& cluster);

/// What one node does, stage after stage, for a sum of so many bytes of fp32 over all ranks.
std::vector<Task> sum_stages(double bytes, const Stack& stack, const Cluster& cluster);

/// Likewise, for every rank to get so many bytes from every other.
std::vector<Task> gather_stages(double bytes, const Stack& stack, const Cluster& cluster);

/// The reading of so many bytes by every node.
Task reading(double bytes, const Cluster& cluster);

}  // namespace convoy::plan
