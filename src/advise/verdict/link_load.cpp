#include "advise/verdict/link_load.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "advise/figures.h"
#include "record/bursts.h"

namespace convoy {
namespace {

/// 1 Mbit/s. Less is chatter.
constexpr double kLeastRate = 125'000;
/// Of the ceiling. Headers and pacing keep a full link below it.
constexpr double kFull = 0.8;
/// Over a shorter time, a link's rate shows its packets and its shaper's bursts.
constexpr double kSmoothSeconds = 0.02;
/// A receiver may put off acknowledging a packet or two.
constexpr double kLeastBacklog = 16 << 10;

struct Stretch : Period {
  double rate = 0;
};

std::vector<Stretch> smooth_rates(const Link& link, Period period) {
  std::vector<Stretch> stretches;
  double bytes = 0;
  double seconds = 0;
  for (const Traffic& traffic : link.traffic) {
    const double overlap = period.overlap(traffic.begin, traffic.end);
    if (overlap <= 0) continue;
    bytes += bytes_of(traffic, link) * overlap / (traffic.end - traffic.begin);
    seconds += overlap;
    if (seconds < kSmoothSeconds) continue;
    const double end = std::min(traffic.end, period.end);
    stretches.push_back({{end - seconds, end}, bytes / seconds});
    bytes = seconds = 0;
  }
  return stretches;
}

/// The share of the looks at the job's sockets that found data waiting to leave. Unknown if nobody looked.
double backlogged_share(const Link& link, Period period) {
  double looks = 0;
  double backlogged = 0;
  for (const LinkSample& sample : link.samples) {
    if (std::isnan(sample.backlog) || period.overlap(sample.begin, sample.end) <= 0) continue;
    looks += sample.end - sample.begin;
    backlogged += sample.backlog >= kLeastBacklog ? sample.end - sample.begin : 0;
  }
  return looks > 0 ? backlogged / looks : kUnknown;
}

}  // namespace

LinkLoad::LinkLoad(const Link& link, Period period) : link_(link), period_(period) {
  const std::vector<Stretch> stretches = smooth_rates(link, period);
  std::vector<std::pair<double, double>> by_bytes;
  by_bytes.reserve(stretches.size());
  for (const Stretch& stretch : stretches) {
    by_bytes.emplace_back(stretch.rate, stretch.rate * stretch.seconds());
    mean_ += stretch.rate * stretch.seconds() / period.seconds();
  }
  pace_ = weighted_quantile(by_bytes, 0.5);
  if (pace_ < kLeastRate) return;

  // A sender that the path holds back has data waiting for much of the time in which it sends. That shows a slow link
  // beyond the switch too, and one whose rate is not known.
  const double backlogged = backlogged_share(link, period);
  const bool is_held_back = backlogged >= mean_ / pace_ / 4;
  const bool is_at_rate = link.rate > 0 && pace_ >= kFull * link.rate;
  is_paced_by_sender_ = link.sent >= link.received / 2 && !std::isnan(backlogged) && !is_held_back && !is_at_rate;

  const bool is_flat = weighted_quantile(by_bytes, 0.25) >= 0.9 * weighted_quantile(by_bytes, 0.75);
  const bool shows_limit = is_held_back && is_flat && link.period < kSmoothSeconds && link.kind != LinkKind::loopback;
  ceiling_ = shows_limit && !is_at_rate ? pace_ : link.rate;
  for (const Stretch& stretch : stretches) {
    if (ceiling_ <= 0 || stretch.rate < kFull * ceiling_) continue;
    full_span_ = {full_seconds_ > 0 ? full_span_.begin : stretch.begin, stretch.end};
    full_seconds_ += stretch.seconds();
  }
}

bool LinkLoad::is_always_full() const { return full_seconds_ > 2 * full_span_.seconds() / 3; }

double LinkLoad::busy_seconds(Period part) const {
  if (pace_ < kLeastRate) return 0;
  double bytes = 0;
  for (auto at = std::ranges::upper_bound(link_.traffic, part.begin, {}, &Traffic::end);
       at != link_.traffic.end() && at->begin < part.end; ++at) {
    const double overlap = part.overlap(at->begin, at->end);
    if (overlap > 0) bytes += bytes_of(*at, link_) * overlap / (at->end - at->begin);
  }
  return std::min(part.seconds(), bytes / pace_);
}

std::string LinkLoad::describe_use() const {
  std::vector<std::pair<double, double>> lengths;
  std::vector<std::pair<double, double>> peaks;
  for (const Burst& burst : find_bursts(link_)) {
    if (period_.overlap(burst.begin, burst.end) <= 0) continue;
    lengths.emplace_back(burst.end - burst.begin, burst.bytes);
    peaks.emplace_back(burst.peak, burst.bytes);
  }
  const double length = weighted_quantile(lengths, 0.5);
  const double peak = weighted_quantile(peaks, 0.5);
  const bool is_bursty = lengths.size() >= 3 && length > 2 * link_.resolution && mean_ < kFull * peak;

  if (link_.rate <= 0) {
    if (!is_bursty) return fmt::format("{} averages {}; its rate is not known.", link_.name, bit_rate(mean_));
    return fmt::format("{} carries {} in bursts of {} although it averages {}{}.", link_.name,
                       bit_rate(ceiling_ > 0 ? ceiling_ : peak), duration(length), bit_rate(mean_),
                       ceiling_ > 0 ? "; so flat a top is likely the limit of the path" : "");
  }
  const std::string average = fmt::format("averages {} of its {}", percent(mean_ / link_.rate), bit_rate(link_.rate));
  if (!is_bursty) return fmt::format("{} {}.", link_.name, average);
  return fmt::format("{} {} in bursts of {} although it {}.", link_.name,
                     peak >= kFull * link_.rate ? "is saturated" : "reaches " + bit_rate(peak), duration(length),
                     average);
}

std::vector<std::string> LinkLoad::evidence() const {
  if (pace_ < kLeastRate) return {};
  std::vector<std::string> sentences = {describe_use()};
  if (link_.rate > 0 && ceiling_ < link_.rate) {
    sentences.push_back(fmt::format("{} carries a flat {} while data queue for it, so the limit lies beyond it.",
                                    link_.name, bit_rate(ceiling_)));
  }
  const auto mean = [&](auto field) { return or_zero(mean_of(link_.samples, field, period_.begin, period_.end)); };
  if (const double storage = mean(&LinkSample::storage); storage > 0.1 * mean(&LinkSample::total)) {
    sentences.push_back(fmt::format("{} carries {} for storage, beside {} between the job's own processes.", link_.name,
                                    bit_rate(storage), bit_rate(mean(&LinkSample::collective))));
  }
  for (const auto& [field, what] : {std::pair{&LinkSample::drops, "dropped packets"},
                                    {&LinkSample::pauses, "pause frames"},
                                    {&LinkSample::congestion, "signs of congestion"}}) {
    if (mean(field) >= 1) sentences.push_back(fmt::format("{} has {:.0f} {} a second.", link_.name, mean(field), what));
  }
  return sentences;
}

}  // namespace convoy
