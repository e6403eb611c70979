#pragma once

#include <cstdint>
#include <istream>
#include <string>

#include "record/metrics.h"

// TensorBoard's event file: TFRecord's frames around `Event` messages, whose few fields are encoded here.

namespace convoy::events {

/// The record that a file begins with.
std::string header();

/// One record with a scalar for each tag, which must be UTF-8. That of a training step must have the tag "loss".
std::string record(int64_t iteration, const Scores& scalars);

/// The length of the whole records that were written before a checkpoint. The test at an iteration comes after it.
uintmax_t bytes_before(std::istream& file, int64_t checkpoint);

}  // namespace convoy::events
