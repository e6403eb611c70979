#pragma once

#include <string>

namespace convoy {

/// The run directory that Caffe's `-snapshot` means: the one named, or the one whose last checkpoint is named.
/// Throws an InputError on anything else, since a run only goes on from its last checkpoint.
std::string run_of_snapshot(const std::string& snapshot);

}  // namespace convoy
