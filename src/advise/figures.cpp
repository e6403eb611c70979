#include "advise/figures.h"

#include <fmt/format.h>

#include <initializer_list>
#include <string_view>

namespace convoy {
namespace {

struct Unit {
  double size;
  std::string_view name;
};

/// In the first of the units of which it has one, to three digits.
std::string in_units(double value, std::initializer_list<Unit> units) {
  const Unit* unit = units.begin();
  while (value < unit->size && unit + 1 != units.end()) ++unit;
  const double count = value / unit->size;
  return count >= 100 ? fmt::format("{:.0f} {}", count, unit->name) : fmt::format("{:.3g} {}", count, unit->name);
}

}  // namespace

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string duration(double seconds) {
  return in_units(seconds, {{3600, "h"}, {60, "min"}, {1, "s"}, {1e-3, "ms"}, {1e-6, "µs"}});
}

std::string bit_rate(double bytes) { return in_units(8 * bytes, {{1e9, "Gbit/s"}, {1e6, "Mbit/s"}, {1e3, "kbit/s"}}); }

std::string byte_size(double bytes) {
  return in_units(bytes, {{1 << 30, "GiB"}, {1 << 20, "MiB"}, {1 << 10, "KiB"}, {1, "bytes"}});
}

}  // namespace convoy
