#include "advise/switch/timestamp.h"

#include <array>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <string>

#include "core/words.h"

namespace convoy {
namespace {

constexpr double kEarliestDate = 1e8;  // 1973, in seconds. In thousandths it is a thousand times as much, and so on.

/// Reads a date in one of strptime's forms, and the hour and minute. Returns what follows, or null.
const char* take_date(const std::string& text, const char* form, std::tm& time) {
  time = {.tm_isdst = -1};
  const char* rest = strptime(text.c_str(), form, &time);
  if (rest == nullptr || time.tm_year < 70) return nullptr;
  while (*rest == 't' || *rest == ',') ++rest;
  return strptime(rest, " %H:%M", &time);
}

/// In seconds east of Greenwich, for "z", "utc", "+01:00" or "+0100 cet".
std::optional<long> offset_of(const char* zone) {
  std::tm time{};
  if (is_among(std::string_view(zone), std::to_array<std::string_view>({"z", "utc", "gmt"}))) return 0;
  return strptime(zone, "%z", &time) != nullptr ? std::optional(time.tm_gmtoff) : std::nullopt;
}

}  // namespace

double TimestampParser::parse(std::string_view text, double small_unit) {
  const std::string digits(text);
  char* end = nullptr;
  long double number = std::strtold(digits.c_str(), &end);
  if (text.empty() || *end != 0 || !(number >= 0 && number < 1e20L)) return parse_date(text);
  if (number < kEarliestDate) {
    used_origin_ = true;
    return origin_ + static_cast<double>(number) * small_unit;
  }
  while (number >= kEarliestDate * 1000) number /= 1000;
  return static_cast<double>(number);
}

double TimestampParser::parse_date(std::string_view text) {
  const std::string lower = lower_case(text);
  std::tm time{};
  const char* rest = nullptr;
  for (const char* form : {"%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%m/%d/%Y"}) {
    if (rest == nullptr) rest = take_date(lower, form, time);
  }
  std::tm day_first{};
  if (const char* other = take_date(lower, "%d/%m/%Y", day_first)) {
    if (rest != nullptr && day_first.tm_mon != time.tm_mon) {
      throw InputError("the date {:?} may have its day or its month first; write it as 2026-03-31 14:05:09", text);
    }
    rest = other;
    time = day_first;
  }
  const auto refuse = [&] {
    return InputError("{:?} is not a time; write Unix time, or such as 2026-03-31T14:05:09.250Z", text.substr(0, 100));
  };
  if (rest == nullptr) throw refuse();

  char* end = nullptr;
  const double seconds = *rest == ':' ? std::strtod(rest + 1, &end) : 0;
  if (!(seconds >= 0 && seconds < 61)) throw refuse();
  std::string_view zone = trimmed(end != nullptr ? end : rest);
  if (zone.starts_with("am") || zone.starts_with("pm")) {
    time.tm_hour = time.tm_hour % 12 + (zone[0] == 'p' ? 12 : 0);
    zone = trimmed(zone.substr(2));
  }
  if (zone.empty()) {
    used_local_zone_ = true;
    return static_cast<double>(std::mktime(&time)) + seconds;
  }
  const std::optional<long> offset = offset_of(std::string(zone).c_str());
  if (!offset) throw refuse();
  return static_cast<double>(timegm(&time) - *offset) + seconds;
}

void TimestampParser::explain(const Notify& notify) const {
  if (used_origin_) notify("its times are not dates, so they are counted from the start of the run");
  if (used_local_zone_) notify("its times name no zone, so they are taken in this host's; TZ chooses another");
}

}  // namespace convoy
