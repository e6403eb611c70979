#include "advise/switch/readings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <iterator>
#include <limits>
#include <ranges>
#include <span>
#include <tuple>

#include "core/words.h"

namespace convoy {
namespace {

using Reading = Readings::Reading;

constexpr auto kPortWords = std::to_array<std::string_view>({"interface", "port", "if", "ifname", "intf", "iface"});
constexpr auto kQueueWords = std::to_array<std::string_view>({"queue", "priority", "prio", "tc", "subinterface"});
constexpr auto kDeviceWords =
    std::to_array<std::string_view>({"switch", "device", "source", "target", "host", "hostname", "node"});
constexpr auto kIdWords = std::to_array<std::string_view>({"name", "id", "descr", "index", "number", "no", "pfc"});
constexpr auto kNoValues = std::to_array<std::string_view>({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"});

/// Commas, blanks and apostrophes may part the thousands.
long double parse_value(std::string_view text) {
  std::string digits;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_mark = i > 0 && std::string_view(", '").find(text[i]) != std::string_view::npos;
    if (!is_mark || std::min(text.find_first_not_of("0123456789", i + 1), text.size()) != i + 4) digits += text[i];
  }
  char* end = nullptr;
  const long double value = std::strtold(digits.c_str(), &end);
  if (*end != 0 || !(value >= 0 && value <= 0x1p64L)) {
    throw InputError("{:?} is not a number from 0 to 2^64", text.substr(0, 100));
  }
  return value;
}

/// The count a second between each two readings. A counter that falls has wrapped if that makes a rate like its others;
/// if not it was reset, and the count is unknown.
std::vector<double> differentiate(std::span<const Reading> readings) {
  std::vector<double> rates;
  rates.reserve(readings.size());
  for (size_t i = 1; i < readings.size(); ++i) {
    rates.push_back(static_cast<double>(readings[i].value - readings[i - 1].value) /
                    (readings[i].time - readings[i - 1].time));
  }
  const double peak = std::ranges::max(rates);
  const long double modulus = std::ranges::max(readings, {}, &Reading::value).value < 0x1p32L ? 0x1p32L : 0x1p64L;
  for (size_t i = 0; i < rates.size(); ++i) {
    if (rates[i] >= 0) continue;
    const long double count = modulus - readings[i].value + readings[i + 1].value;
    const double rate = static_cast<double>(count) / (readings[i + 1].time - readings[i].time);
    rates[i] = rate <= 2 * peak || count < modulus / 64 ? rate : std::numeric_limits<double>::quiet_NaN();
  }
  return rates;
}

/// What had to be decided for the user.
struct Doubts {
  int64_t conflicts = 0;
  int64_t resets = 0;
  int64_t series_of_increments = 0;
};

/// Of several readings at one time, the first is kept.
void put_in_order(std::vector<Reading>& readings, Doubts& doubts) {
  std::ranges::stable_sort(readings, {}, &Reading::time);
  for (size_t i = 1; i < readings.size(); ++i) {
    if (readings[i].time == readings[i - 1].time && readings[i].value != readings[i - 1].value) ++doubts.conflicts;
  }
  readings.erase(std::ranges::unique(readings, {}, &Reading::time).begin(), readings.end());
}

PortSeries make_series(const CounterMeaning& meaning, const std::string& queue, std::span<const Reading> readings,
                       Doubts& doubts) {
  PortSeries series{.counter = meaning.counter, .queue = queue.empty() ? meaning.priority : queue};
  series.times.reserve(readings.size());
  for (const Reading& reading : readings) series.times.push_back(reading.time);
  if (!meaning.is_level) {
    series.values = differentiate(readings);
    const int64_t resets = std::ranges::count_if(series.values, [](double rate) { return std::isnan(rate); });
    if (resets < 3 || resets * 10 < std::ssize(readings)) {
      doubts.resets += resets;
      return series;
    }
    ++doubts.series_of_increments;  // No switch is cleared so often.
  }
  series.values.resize(readings.size() - 1);
  for (size_t i = 1; i < readings.size(); ++i) {
    const double divisor = meaning.is_level ? 1 : readings[i].time - readings[i - 1].time;
    series.values[i - 1] = static_cast<double>(readings[i].value) * meaning.scale / divisor;
  }
  return series;
}

double weight_of(const std::vector<PortSeries>& queues) {
  double sum = 0;
  for (const PortSeries& series : queues) {
    for (size_t i = 0; i < series.values.size(); ++i) {
      if (series.values[i] > 0) sum += series.values[i] * (series.times[i + 1] - series.times[i]);
    }
  }
  return sum;
}

/// A port's discards include its queues' drops, and its octets theirs. So of the names for one counter, only that
/// with the greatest sum is kept. Names that differ in a priority are different counters.
using Choices = std::map<std::pair<PortCounter, std::string>, std::vector<PortSeries>>;

void offer(Choices& choices, const CounterMeaning& meaning, std::vector<PortSeries> queues) {
  std::vector<PortSeries>& chosen = choices[{meaning.counter, meaning.priority}];
  const auto merit = [&](const std::vector<PortSeries>& series) {
    // Whether a port is full shows only in all its traffic together. Other counters tell more by the queue.
    const bool is_whole = meaning.counter == PortCounter::sent && series.size() == 1 && series[0].queue.empty();
    return std::tuple(is_whole && weight_of(series) > 0, weight_of(series), series.size());
  };
  if (merit(queues) > merit(chosen)) chosen = std::move(queues);
}

}  // namespace

CounterPlace CounterPlace::below(std::string_view path) const {
  CounterPlace place = *this;
  while (!(path = trimmed(path, "/")).empty()) {
    std::string_view element = path.substr(0, path.find_first_of("/["));
    path.remove_prefix(element.size());
    element.remove_prefix(element.rfind(':') + 1);  // The YANG module.
    place.name += (place.name.empty() ? "" : "/") + std::string(element);
    while (path.starts_with('[')) {
      const std::string_view key = path.substr(1, path.find(']') - 1);
      const size_t equals = key.find('=');
      if (equals != std::string_view::npos) place.take_key(element, key.substr(equals + 1));
      path.remove_prefix(std::min(key.size() + 2, path.size()));
    }
  }
  return place;
}

void CounterPlace::take_key(std::string_view element, std::string_view value) {
  // Every other key tells counters of one name apart, as a subinterface's index does.
  const bool is_port = element == "interface" || element == "voq-interface" || element == "port";
  (is_port ? port : queue) = trimmed(value, "'\"");
}

bool CounterPlace::take_label(std::string_view label, std::string_view value) {
  // Telegraf's tag for the key of an interface or, after "interface_id", of a queue.
  if (label == "name") label = port.empty() ? "port" : "queue";
  std::string* named = nullptr;
  for (const std::string& word : words_of_name(label)) {
    if (is_among(word, kPortWords)) {
      named = &port;
    } else if (is_among(word, kQueueWords)) {
      named = &queue;
    } else if (is_among(word, kDeviceWords)) {
      named = &device;
    } else if (!is_among(word, kIdWords)) {
      return false;
    }
  }
  if (named != nullptr) *named = value;
  return named != nullptr;
}

void Readings::add(const CounterPlace& place, double time, std::string_view value) {
  if (place.port.empty() || is_among(lower_case(value), kNoValues)) return;
  const auto [meaning, is_new] = meanings_.try_emplace(place.name);
  if (is_new) meaning->second = meaning_of(place.name);
  if (meaning->second) {
    const long double number = in_context(place.name, [&] { return parse_value(value); });
    ports_[{place.device, place.port}].counters[place.name][place.queue].push_back({time, number});
  } else if (names_port_speed(place.name)) {
    const double speed = parse_port_speed(place.name, value);
    if (speed > 0 && std::isfinite(speed)) ports_[{place.device, place.port}].bytes_per_second = speed;
  }
}

SwitchLog Readings::finish(const Notify& notify) && {
  SwitchLog log{.start = std::numeric_limits<double>::infinity()};
  Doubts doubts;
  for (auto& [key, read] : ports_) {
    Choices choices;
    for (auto& [name, queues] : read.counters) {
      const CounterMeaning& meaning = *meanings_.at(name);
      std::vector<PortSeries> series;
      for (auto& [queue, readings] : queues) {
        put_in_order(readings, doubts);
        if (readings.size() < 2) continue;
        series.push_back(make_series(meaning, queue, readings, doubts));
        log.start = std::min(log.start, readings.front().time);
        log.end = std::max(log.end, readings.back().time);
      }
      offer(choices, meaning, std::move(series));
    }
    const bool has_devices = ports_.begin()->first.first != ports_.rbegin()->first.first;
    SwitchPort port{key.second, has_devices ? key.first : "", read.bytes_per_second};
    for (auto& [counter, chosen] : choices) std::ranges::move(chosen, std::back_inserter(port.series));
    if (!port.series.empty()) log.ports.push_back(std::move(port));
  }

  std::vector<std::string_view> unused;
  for (const auto& [name, meaning] : meanings_) {
    if (!meaning && !names_port_speed(name) && unused.size() < 8) unused.push_back(name);
  }
  const std::string others = fmt::format("passed over such values as {::?}", unused);
  if (log.ports.empty()) {
    throw InputError(
        "no port has two readings, at different times, of its octets, queue length, drops, ECN marks or pause frames{}",
        unused.empty() ? "" : "; " + others);
  }
  if (!unused.empty()) notify(others);
  if (doubts.conflicts > 0) {
    notify(fmt::format("{} reading(s) are left out, since an earlier one of the same counter has the same time",
                       doubts.conflicts));
  }
  if (doubts.resets > 0) notify(fmt::format("{} interval(s) in which a counter was reset are left out", doubts.resets));
  if (doubts.series_of_increments > 0) {
    notify(fmt::format("{} counter(s) fall so often that each value is taken as the count since the one before",
                       doubts.series_of_increments));
  }
  return log;
}

}  // namespace convoy
