#include "cli/flag_values.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>

#include "core/error.h"
#include "core/names.h"
#include "core/words.h"
#include "launch/options.h"
#include "run/time_limit.h"

namespace convoy::cli {
namespace {

/// Without the spaces and brackets that come along when a list is copied from a script.
std::vector<std::string_view> items_of(std::string_view text, char separator) {
  std::vector<std::string_view> items;
  for (const auto part : std::views::split(text, separator))
    items.push_back(trimmed(std::string_view(part.begin(), part.end()), " []()"));
  if (items.empty()) items.emplace_back();
  return items;
}

}  // namespace

Shape parse_size(std::string_view text) {
  constexpr int64_t kMaxSide = 1 << 14;
  const std::vector<std::string_view> sides = items_of(text, 'x');
  const int64_t width = as_number<int64_t>(sides.front()).value_or(0);
  const int64_t height = as_number<int64_t>(sides.back()).value_or(0);
  if (sides.size() > 2 || std::min(width, height) < 1 || std::max(width, height) > kMaxSide) {
    throw InputError("--size takes a side from 1 to {}, or WIDTHxHEIGHT, not \"{}\"", kMaxSide, text);
  }
  return {height, width};
}

std::vector<float> parse_numbers(std::string_view flag, std::string_view text) {
  std::vector<float> numbers;
  for (const std::string_view item : items_of(text, ',')) {
    numbers.push_back(as_number<float>(item).value_or(NAN));
    if (!std::isfinite(numbers.back())) {
      throw InputError("{} takes a number, or one for each channel with commas between, not \"{}\"", flag, text);
    }
  }
  return numbers;
}

std::vector<int> parse_counts(std::string_view flag, std::string_view text, int most) {
  std::vector<int> counts;
  for (const std::string_view item : items_of(text, ',')) {
    counts.push_back(as_number<int>(item).value_or(0));
    if (counts.back() < 1 || counts.back() > most) {
      throw InputError("{} takes whole numbers from 1 to {} with commas between, not {:?}", flag, most, text);
    }
  }
  return counts;
}

std::vector<int> parse_gpus(std::string_view text) {
  std::vector<int> gpus;
  if (text == "all") return gpus;
  for (const std::string_view item : items_of(text, ',')) {
    gpus.push_back(as_number<int>(item).value_or(-1));
    if (gpus.back() < 0 || gpus.size() > kMaxRanksOnHost) {
      throw InputError("-gpu takes all, or up to {} indices such as 0,1, not {:?}", kMaxRanksOnHost, text);
    }
  }
  return gpus;
}

std::vector<Precision> parse_precisions(std::string_view text) {
  std::vector<Precision> precisions;
  for (const std::string_view item : items_of(text, ',')) {
    const std::optional<Precision> precision = value_named<Precision>(item);
    if (!precision)
      throw InputError("--precision is one of {}, not {:?}", fmt::join(names_of(Precision{}), ", "), item);
    precisions.push_back(*precision);
  }
  return precisions;
}

Augmentation parse_augmentation(std::string_view text) {
  Augmentation chosen;
  if (text == "none") return chosen;
  const std::map<std::string_view, bool*> choices = {
      {"crop", &chosen.crop}, {"mirror", &chosen.mirror}, {"flip", &chosen.flip}, {"rotate", &chosen.rotate}};
  for (const std::string_view item : items_of(text, ',')) {
    if (!choices.contains(item)) {
      throw InputError("--augment is none, or a list of crop, mirror, flip and rotate, not \"{}\"", text);
    }
    *choices.at(item) = true;
  }
  return chosen;
}

double parse_time_limit(std::string_view text) {
  if (const std::optional<double> seconds = parse_duration(text)) return *seconds;
  throw InputError("--time-limit takes up to 10^9 seconds, as in 5400, 90:00, 1:30:00 or 2-00:00:00, not \"{}\"", text);
}

}  // namespace convoy::cli
