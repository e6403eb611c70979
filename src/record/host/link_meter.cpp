#include "record/host/link_meter.h"

#include <algorithm>
#include <cmath>

#include "record/fields.h"

namespace convoy {
namespace {

constexpr size_t kMergedSamples = 512;
constexpr int64_t kChangesToTell = 5;
constexpr double kLargestPacket = 70'000;  // With headers, as the kernel joins and splits them.

bool is_silent(const Traffic& traffic) { return traffic.sent == 0 && traffic.received == 0; }

/// A driver that updates its counters seldom shows all the bytes of that time in one reading, at an impossible rate.
void spread(Link& link) {
  for (size_t i = 0; i < link.traffic.size(); ++i) {
    Traffic& sample = link.traffic[i];
    sample.peak *= link.period / link.resolution;
    if (i == 0 || !is_silent(link.traffic[i - 1])) continue;
    Traffic& silence = link.traffic[i - 1];
    const double begin = sample.end - link.resolution;
    silence.end = sample.begin =
        begin < silence.begin + link.resolution / 4 ? silence.begin : std::min(begin, sample.begin);
  }
  std::erase_if(link.traffic, [](const Traffic& sample) { return sample.begin == sample.end; });
}

}  // namespace

LinkMeter::LinkMeter(double start, size_t latest) : start_(start), traffic_(latest, kMergedSamples) {}

void LinkMeter::add(double begin, double end, double sent, double received) {
  if (traffic_.empty() && begin > start_) traffic_.add({start_, begin});
  const Traffic reading = {begin, end, sent, received};
  if (is_silent(reading) && !traffic_.empty() && is_silent(traffic_.back())) {
    traffic_.back().end = end;
    return;
  }
  traffic_.add(reading);
  if (is_silent(reading)) return;
  sent_ += sent;
  received_ += received;
  if (!std::isnan(changed_at_)) gaps_.add(end - changed_at_);
  if (std::max(sent, received) > kLargestPacket) ++changes_;
  changed_at_ = end;
}

void LinkMeter::describe(Link& link, bool is_exact, double since) const {
  link.sent = sent_;
  link.received = received_;
  link.traffic = traffic_.items(since);
  if (!is_exact && changes_ < kChangesToTell) return;
  // Not the very shortest gap, which may come after a reading that was late.
  const double gap = is_exact ? 0 : gaps_.quantile(0.1);
  link.resolution = gap > 1.5 * link.period ? gap : link.period;
  if (link.resolution > link.period) spread(link);
}

}  // namespace convoy
