#include "advise/comparison.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>
#include <utility>

#include "core/names.h"
#include "core/words.h"
#include "data/sources/delimited.h"

namespace convoy {
namespace {

using Runs = std::array<const ExplainedRun*, 2>;
using Curves = std::array<std::vector<Curve>, 2>;

constexpr double kNoise = 1.03;  // Two runs of one job seldom agree better.

/// Of the tests, if they have it.
const Curve* find_curve(const std::vector<Curve>& curves, std::string_view score) {
  const auto found = std::find_if(curves.rbegin(), curves.rend(), [&](const Curve& c) { return c.name == score; });
  return found == curves.rend() ? nullptr : &*found;
}

bool is_lower_better(std::string_view score) {
  const std::string name = lower_case(score);
  return std::ranges::any_of(std::array{"loss", "err", "mse", "mae"},
                             [&](const char* word) { return name.find(word) != std::string::npos; });
}

double best_of(const Curve& curve, const Target& target) {
  double best = kUnknown;
  for (const Curve::Point& point : curve.points) {
    best = target.is_lower_better ? std::fmin(best, point.value) : std::fmax(best, point.value);
  }
  return best;
}

/// Takes 0.85, 0,85 or 85%.
std::optional<double> parse_value(std::string_view text) {
  text = trimmed(text);
  const bool is_percent = text.ends_with('%');
  if (is_percent) text = trimmed(text.substr(0, text.size() - 1));
  const std::optional<double> value = parse_decimal(text, decimal_mark_of(text) == ',' ? ',' : '.');
  return value && is_percent ? *value / 100 : value;
}

/// What --target says. Either part may be left out.
std::pair<std::string, std::optional<double>> parse_target(std::string_view text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) {
    const std::optional<double> value = parse_value(text);
    return {value ? "" : lower_case(trimmed(text)), value};
  }
  const std::optional<double> value = parse_value(text.substr(equals + 1));
  if (!value) throw InputError("--target is SCORE=VALUE, such as accuracy=0.85, not {:?}", text);
  return {lower_case(trimmed(text.substr(0, equals))), value};
}

/// A's curves of the scores that B has too: those of tests first, and then by their prominence.
std::vector<const Curve*> shared_curves(const Curves& curves) {
  std::vector<const Curve*> shared;
  for (const Curve& curve : curves[0]) {
    const Curve* other = find_curve(curves[1], curve.name);
    const bool is_shared = other != nullptr && other->is_test == curve.is_test;
    if (is_shared && &curve == find_curve(curves[0], curve.name)) shared.push_back(&curve);
  }
  std::ranges::stable_sort(shared, {}, [](const Curve* c) { return std::pair(!c->is_test, prominence_of(c->name)); });
  return shared;
}

std::optional<Target> choose_target(const Curves& curves, std::string_view asked) {
  const auto [score, value] = parse_target(asked);
  const std::vector<const Curve*> shared = shared_curves(curves);
  const auto chosen = std::ranges::find_if(
      shared, [&](const Curve* curve) { return score.empty() ? curve->is_test : lower_case(curve->name) == score; });
  if (chosen == shared.end()) {
    if (asked.empty()) return std::nullopt;
    if (shared.empty()) throw InputError("--target {}: the runs have no score in common", asked);
    throw InputError("--target {}: name a score that both runs have: {}", asked,
                     fmt::join(shared | std::views::transform(&Curve::name), ", "));
  }
  Target target{.score = (*chosen)->name, .is_lower_better = is_lower_better((*chosen)->name)};
  const double a = best_of(**chosen, target);
  const double b = best_of(*find_curve(curves[1], target.score), target);
  if (value > 1 && !target.is_lower_better && prominence_of(target.score) < prominence_of("loss") && a <= 1) {
    throw InputError("--target {}: {} runs from 0 to 1; write {:g} or {:g}%", asked, target.score, *value / 100,
                     *value);
  }
  target.value = value.value_or(target.is_lower_better ? std::fmax(a, b) : std::fmin(a, b));
  return std::isnan(target.value) ? std::nullopt : std::optional(target);
}

std::optional<Curve::Point> first_to_reach(const Curve& curve, const Target& target) {
  const auto found = std::ranges::find_if(curve.points, [&](const Curve::Point& point) {
    return target.is_lower_better ? point.value <= target.value : point.value >= target.value;
  });
  return found == curve.points.end() ? std::nullopt : std::optional(*found);
}

std::string format_number(double value, std::string_view unit = "") {
  if (!std::isfinite(value)) return "-";
  return std::abs(value) >= 1000 ? fmt::format("{:.0f}{}", value, unit) : fmt::format("{:.4g}{}", value, unit);
}

std::string format_time(double seconds) {
  return seconds < 1 ? format_number(std::round(1e6 * seconds) / 1e3, " ms") : format_number(seconds, " s");
}

std::string tell_speedup(double speedup, std::string_view measure) {
  if (!(speedup > 0) || std::isinf(speedup)) return "The runs are too short to compare their speed.";
  const double ratio = std::max(speedup, 1 / speedup);
  if (ratio < kNoise) return fmt::format("A and B are about as fast, {}.", measure);
  return fmt::format("{} is {:.2f}× as fast as {}, {}.", speedup > 1 ? 'B' : 'A', ratio, speedup > 1 ? 'A' : 'B',
                     measure);
}

std::string tell_split(const StepRate& a, const StepRate& b) {
  constexpr auto kParts = std::to_array({"input wait", "compute", "waiting for peers", "transfer", "the update"});
  size_t most = 0;
  for (size_t i = 1; i < kParts.size(); ++i) {
    if (std::abs(a.split[i] - b.split[i]) > std::abs(a.split[most] - b.split[most])) most = i;
  }
  return fmt::format("The steps differ most in {}: {} in A, and {} in B.", kParts[most], format_time(a.split[most]),
                     format_time(b.split[most]));
}

std::string tell_race(const Comparison& comparison) {
  const auto when = [](const Curve::Point& point) {
    const std::string iteration = fmt::format("iteration {}", point.iteration);
    return std::isnan(point.elapsed) ? "at " + iteration
                                     : fmt::format("after {} ({})", format_time(point.elapsed), iteration);
  };
  const std::string goal = fmt::format("{} {}", comparison.target->score, format_number(comparison.target->value));
  const std::optional<Curve::Point>& a = comparison.sides[0].reached;
  const std::optional<Curve::Point>& b = comparison.sides[1].reached;
  if (a && b) return fmt::format("A reaches {} {}, and B {}.", goal, when(*a), when(*b));
  if (a || b) return fmt::format("Only {} reaches {}, {}.", a ? 'A' : 'B', goal, when(a ? *a : *b));
  return fmt::format("Neither reaches {}.", goal);
}

void add_rows(Comparison& comparison, const Runs& runs) {
  const auto add = [&](const std::string& name, const auto& text_of) {
    const std::array<std::string, 3> row = {name, text_of(*runs[0], comparison.sides[0]),
                                            text_of(*runs[1], comparison.sides[1])};
    if (row[1] != "-" || row[2] != "-") comparison.rows.push_back(row);
  };
  using Side = Comparison::Side;
  add("run", [](const ExplainedRun& run, const Side&) { return run.name; });
  add("job", [](const ExplainedRun& run, const Side&) { return run.title(); });
  add("bottleneck", [](const ExplainedRun& run, const Side&) { return name_of(run.diagnosis.bottleneck); });
  add("wall time", [](const ExplainedRun& run, const Side&) { return format_time(run.seconds()); });
  add("samples/s", [](const ExplainedRun&, const Side& side) { return format_number(side.pace.samples_per_second); });
  add("median step", [](const ExplainedRun&, const Side& side) { return format_time(side.pace.median_step); });
  add("99th percentile", [](const ExplainedRun&, const Side& side) { return format_time(side.pace.tail_step); });
  add("ranks", [](const ExplainedRun& run, const Side&) {
    return format_number(run.record.workers > 0 ? run.record.workers : kUnknown);
  });
  if (const std::optional<Target>& target = comparison.target) {
    add("best " + target->score,
        [&](const ExplainedRun&, const Side& side) { return format_number(best_of(*side.curve, *target)); });
    add("time to " + format_number(target->value), [](const ExplainedRun&, const Side& side) {
      return side.reached ? format_time(side.reached->elapsed) : "never";
    });
  }

  std::set<std::string> settings;
  for (const ExplainedRun* run : runs) {
    for (const auto& [name, value] : run->record.job.settings) settings.insert(name);
  }
  settings.erase("out");           // The row "run" tells that,
  settings.erase("global batch");  // and "global-batch" this.
  for (const std::string& name : settings) {
    const auto value_in = [&](const ExplainedRun* run) {
      return run->record.job.settings.contains(name) ? run->record.job.settings.at(name) : "-";
    };
    if (value_in(runs[0]) != value_in(runs[1])) comparison.rows.push_back({name, value_in(runs[0]), value_in(runs[1])});
  }
}

}  // namespace

Comparison compare(const ExplainedRun& a, const ExplainedRun& b, std::string_view target) {
  const Curves curves = {curves_of(a.record), curves_of(b.record)};
  Comparison comparison{.sides = {{{step_rate_of(a.record)}, {step_rate_of(b.record)}}},
                        .target = choose_target(curves, target)};
  const StepRate& pace_a = comparison.sides[0].pace;
  const StepRate& pace_b = comparison.sides[1].pace;
  const double by_samples = pace_b.samples_per_second / pace_a.samples_per_second;
  const bool has_steps = !std::isnan(by_samples);
  comparison.speedup = has_steps ? by_samples : a.seconds() / b.seconds();
  comparison.sentences.push_back(tell_speedup(comparison.speedup, has_steps ? "in samples a second" : "by wall time"));
  if (has_steps) comparison.sentences.push_back(tell_split(pace_a, pace_b));
  if (comparison.target) {
    for (size_t i = 0; i < curves.size(); ++i) {
      Comparison::Side& side = comparison.sides[i];
      side.curve = *find_curve(curves[i], comparison.target->score);
      side.reached = first_to_reach(*side.curve, *comparison.target);
    }
    comparison.sentences.push_back(tell_race(comparison));
  }
  add_rows(comparison, {&a, &b});
  return comparison;
}

std::string describe(const Comparison& comparison) {
  std::array<size_t, 2> widths{};
  for (const auto& row : comparison.rows) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  const auto line = [&](const std::array<std::string, 3>& row) {
    return fmt::format("{:{}}  {:{}}  {}\n", row[0], widths[0], row[1], widths[1], row[2]);
  };
  std::string text = fmt::format("{}\n\n{}", fmt::join(comparison.sentences, "\n"), line({"", "A", "B"}));
  for (const auto& row : comparison.rows) text += line(row);
  return text;
}

}  // namespace convoy
