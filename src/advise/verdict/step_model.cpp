#include "advise/verdict/step_model.h"

#include <algorithm>
#include <limits>

#include "advise/record_queries.h"

namespace convoy {

StepModel::StepModel(const std::vector<Bucket>& buckets, const Measured& measured, double wire_seconds)
    : measured_(measured), steps_(buckets_by_step(buckets)) {
  double bytes = 0;
  double busy = 0;
  double free = std::numeric_limits<double>::lowest();
  for (const std::vector<Bucket>& step : steps_) {
    for (const Bucket& bucket : step) {
      bytes += static_cast<double>(bucket.bytes);
      busy += std::max(0.0, bucket.finished - std::max(free, bucket.started));
      free = std::max(free, bucket.finished);
    }
  }
  if (bytes > 0) byte_seconds_ = busy / bytes;
  // A shaper lets a fixed burst pass at once, so a byte more can cost more than the mean one does.
  wire_seconds_ = wire_seconds > 0 ? std::min(wire_seconds, 1.5 * byte_seconds_) : byte_seconds_;
}

double StepModel::replay(double bytes) const {
  const double byte_seconds = byte_seconds_ + (bytes - 1) * wire_seconds_;
  double exposed = 0;
  for (const std::vector<Bucket>& step : steps_) {
    double free = std::numeric_limits<double>::lowest();
    for (const Bucket& bucket : step) {
      free = std::max(free, bucket.ready - step.back().ready) + byte_seconds * static_cast<double>(bucket.bytes);
    }
    exposed += free;
  }
  return exposed / static_cast<double>(steps_.size());
}

std::optional<double> StepModel::speedup(double bytes) const {
  if (byte_seconds_ <= 0) return std::nullopt;
  const double saved = std::min(measured_.exposed, replay(1) - replay(bytes));
  return measured_.step / std::max(measured_.step - saved, measured_.loader);
}

}  // namespace convoy
