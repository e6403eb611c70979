#include "advise/switch/counter_names.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <initializer_list>

#include "core/words.h"

namespace convoy {
namespace {

using Synonyms = std::initializer_list<std::string_view>;

class Words {
 public:
  explicit Words(std::string_view name) : words_(words_of_name(name)) {}

  bool has(Synonyms synonyms) const { return std::ranges::find_first_of(words_, synonyms) != words_.end(); }
  bool has_in() const { return has({"in", "input", "ingress", "rx", "received", "receive", "recv", "rcvd", "rcv"}); }
  bool has_out() const {
    return has({"out", "output", "egress", "tx", "sent", "transmit", "transmitted", "xmit", "generated"});
  }
  bool has_bytes() const { return has({"octets", "bytes"}); }
  bool has_rate() const { return has({"rate", "s", "sec", "second", "pps"}); }

  /// The bits a second of a unit such as "Gbps" or "Mbit/s", or zero.
  double bit_rate() const {
    if (has({"gbps", "gbit", "gbits"})) return 1e9;
    if (has({"mbps", "mbit", "mbits"})) return 1e6;
    if (has({"kbps", "kbit", "kbits"})) return 1e3;
    return has({"bps", "bits"}) ? 1 : 0;
  }

  std::string digit() const {
    const auto found = std::ranges::find_if(words_, [](const auto& word) { return word.size() == 1 && word < ":"; });
    return found == words_.end() ? "" : *found;
  }

 private:
  std::vector<std::string> words_;
};

std::string_view leaf_of(std::string_view name) {
  const size_t slash = name.rfind('/');
  const bool is_unit = slash != std::string_view::npos && name.size() - slash <= 5;  // As in "bytes/s)".
  return name.substr((is_unit ? name.substr(0, slash).rfind('/') : slash) + 1);
}

std::optional<CounterMeaning> meaning_of_traffic(const Words& leaf) {
  if (leaf.has({"unicast", "multicast", "broadcast", "pkts", "packets"}) || leaf.has_in() == leaf.has_out()) return {};
  const PortCounter counter = leaf.has_in() ? PortCounter::received : PortCounter::sent;
  if (leaf.bit_rate() > 0) return CounterMeaning{counter, true, leaf.bit_rate() / 8};
  if (leaf.has_bytes()) return CounterMeaning{counter, leaf.has_rate()};
  return {};
}

}  // namespace

std::vector<std::string> words_of_name(std::string_view name) {
  const auto at = [&](size_t i) { return i < name.size() ? static_cast<unsigned char>(name[i]) : 0; };
  std::vector<std::string> words;
  for (size_t i = 0; i < name.size(); ++i) {
    if (!std::isalnum(at(i))) continue;
    const bool is_hump = std::isupper(at(i)) && (std::islower(at(i - 1)) || std::islower(at(i + 1)));
    if (!std::isalnum(at(i - 1)) || is_hump || !std::isdigit(at(i)) != !std::isdigit(at(i - 1))) words.emplace_back();
    words.back() += static_cast<char>(std::tolower(at(i)));
  }
  return words;
}

std::optional<CounterMeaning> meaning_of(std::string_view name) {
  const Words path(name);
  const Words leaf(leaf_of(name));
  if (path.has({"config"}) ||
      leaf.has({"threshold", "limit", "enable", "enabled", "duration", "watchdog", "selected", "percent", "pct"})) {
    return {};
  }
  const bool is_inbound = leaf.has_in() || (path.has_in() && !path.has_out());
  const auto packets = [&](PortCounter counter) -> std::optional<CounterMeaning> {
    if (leaf.has_bytes()) return {};
    return CounterMeaning{counter, leaf.has_rate(), 1, leaf.digit()};
  };
  if (leaf.has({"drop", "drops", "dropped", "discard", "discards", "discarded"})) {
    return is_inbound ? std::nullopt : packets(PortCounter::dropped);
  }
  if (leaf.has({"ecn", "marked", "marks"})) return packets(PortCounter::marked);
  if (leaf.has({"pfc", "pause", "pauses", "xoff"}) || (path.has({"pfc"}) && leaf.has({"frames"}))) {
    if (leaf.has({"priority", "prio"}) && !leaf.has_in() && !leaf.has_out()) return {};
    return packets(leaf.has_out() ? PortCounter::pausing : PortCounter::paused);
  }
  const bool is_depth = leaf.has({"queue", "q", "buffer"}) && !leaf.has_in() && !leaf.has_out() && leaf.has_bytes();
  if (is_depth || leaf.has({"occupancy", "watermark", "qlen", "qdepth", "backlog"}) ||
      (path.has({"queue", "q", "buffer"}) && leaf.has({"len", "length", "depth", "size", "used", "usage"}))) {
    const double scale = leaf.has({"mb"}) ? 1e6 : 1;
    return CounterMeaning{PortCounter::queued, true, leaf.has({"kb"}) ? 1e3 : scale, leaf.digit()};
  }
  return meaning_of_traffic(leaf);
}

bool names_port_speed(std::string_view name) { return Words(leaf_of(name)).has({"speed"}); }

double parse_port_speed(std::string_view name, std::string_view value) {
  const std::string text = lower_case(value.substr(std::min(value.find_first_of("0123456789"), value.size())));
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  const std::string_view suffix = trimmed(end);
  const Words words(leaf_of(name));
  double unit = words.has({"high"}) ? 1e6 : words.bit_rate();  // ifHighSpeed
  if (suffix.starts_with('g')) unit = 1e9;
  if (suffix.starts_with('m')) unit = 1e6;
  if (unit == 0) unit = number >= 1e7 ? 1 : (number >= 1000 ? 1e6 : 1e9);
  return number * unit / 8;
}

}  // namespace convoy
