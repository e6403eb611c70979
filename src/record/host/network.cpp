#include "record/host/network.h"

#include <algorithm>
#include <utility>

#include "core/clock.h"
#include "record/host/pace.h"
#include "record/statistics.h"

namespace convoy {
namespace {

constexpr size_t kMaxActive = 32;
constexpr size_t kMaxReported = 16;
constexpr size_t kMaxKnown = 1 << 14;  // A host of containers makes new interfaces all week.

// The columns of /proc/net/dev, after the colon.
constexpr size_t kReceivedBytes = 0;
constexpr size_t kReceivedDrops = 3;
constexpr size_t kSentBytes = 8;
constexpr size_t kSentDrops = 11;

template <typename Visit>
void for_each_interface(std::string_view devices, const Visit& visit) {
  while (!devices.empty()) {
    const std::string_view line = take_line(devices);
    const size_t colon = line.find(':');
    if (colon != std::string_view::npos) visit(word_at(line.substr(0, colon), 0), line.substr(colon + 1));
  }
}

/// The host's end of a container's link, as Docker, Calico and Cilium name it. It only repeats what others carry.
bool is_containers(std::string_view name) {
  return name.starts_with("veth") || name.starts_with("cali") || name.starts_with("lxc");
}

}  // namespace

NetworkProbe::NetworkProbe(const std::filesystem::path& root, std::set<int> storage_ports, size_t latest, size_t thrift)
    : latest_(latest),
      thrift_(thrift),
      devices_path_(root / "proc/net/dev"),
      ports_(RdmaPort::find_all(root)),
      start_(steady_seconds()),
      sockets_(std::move(storage_ports)) {
  count_bytes();
}

void NetworkProbe::count_bytes() {
  const std::string_view devices = devices_.read();
  const double now = steady_seconds();
  for_each_interface(devices, [&](std::string_view name, std::string_view columns) {
    count(name, number_at(columns, kSentBytes), number_at(columns, kReceivedBytes), now);
  });
  for (RdmaPort& port : ports_) count(port.name(), port.bytes_sent(), port.bytes_received(), now);
  if (totals_.size() > kMaxKnown) totals_.clear();
  const std::scoped_lock lock(mutex_);
  periods_.add(now - std::exchange(counted_at_, now));
}

void NetworkProbe::count(std::string_view name, double sent, double received, double now) {
  auto totals = totals_.find(name);
  if (totals == totals_.end()) totals = totals_.emplace(name, Totals()).first;
  sent = or_zero(totals->second.sent(sent));
  received = or_zero(totals->second.received(received));

  const std::scoped_lock lock(mutex_);
  auto link = active_.find(name);
  if (link == active_.end()) {
    if (sent + received == 0 || active_.size() >= (is_containers(name) ? kMaxActive / 2 : kMaxActive)) return;
    link = active_
               .emplace(name, Active{{start_, latest_ / thrift_},
                                     sample_history<LinkSample>(thrift_),
                                     {.name = std::string(name)}})
               .first;
  }
  link->second.meter.add(counted_at_, now, sent, received);
}

void NetworkProbe::inspect(const std::optional<std::set<pid_t>>& job) {
  auto sockets = sockets_.sample(job.value_or(std::set<pid_t>()));
  Contacts contacts = sockets_.contacts();
  const std::string devices = read_kernel_file(devices_path_);
  const double end = steady_seconds();
  const double begin = std::exchange(inspected_at_, end);

  std::unique_lock lock(mutex_);
  contacts_ = std::move(contacts);
  for (auto& [name, link] : active_) {  // None is ever erased, so the lock may be let go of while drivers answer.
    const double bytes = link.meter.sent() + link.meter.received();
    LinkSample sample = {
        .begin = begin, .end = end, .total = (bytes - std::exchange(link.counted, bytes)) / (end - begin)};
    Link facts = {.name = name};
    lock.unlock();
    const auto port = std::ranges::find(ports_, name, &RdmaPort::name);
    port != ports_.end() ? inspect_port(facts, sample, *port) : inspect_interface(facts, sample, devices);
    const bool is_exact = port == ports_.end() && adapters_.is_virtual(name);
    if (sockets && port == ports_.end()) {
      const SocketTraffic& traffic = (*sockets)[name];
      sample.storage = traffic.storage / (end - begin);
      sample.collective = job ? traffic.collective / (end - begin) : kUnknown;
      sample.backlog = job ? traffic.backlog : kUnknown;
    }
    lock.lock();
    link.facts = std::move(facts);
    link.is_exact |= is_exact;
    link.samples.add(sample);
  }
}

void NetworkProbe::inspect_interface(Link& facts, LinkSample& sample, std::string_view devices) {
  const bool is_virtual = adapters_.is_virtual(facts.name);
  const double speed = is_virtual ? 0 : adapters_.speed(facts.name);
  const double limit = adapters_.shaped_rate(facts.name);
  facts.kind = facts.name == "lo" ? LinkKind::loopback : LinkKind::ethernet;
  facts.is_shaped = limit > 0 && (speed == 0 || limit < speed);
  facts.rate = facts.is_shaped ? limit : speed;

  Troubles& troubles = troubles_[facts.name];
  const double seconds = sample.end - sample.begin;
  if (!is_virtual) sample.pauses = troubles.pauses(adapters_.pause_frames(facts.name)) / seconds;
  for_each_interface(devices, [&](std::string_view name, std::string_view columns) {
    if (name != facts.name) return;
    sample.drops = troubles.drops(number_at(columns, kReceivedDrops) + number_at(columns, kSentDrops)) / seconds;
  });
}

void NetworkProbe::inspect_port(Link& facts, LinkSample& sample, const RdmaPort& port) {
  facts.kind = port.kind();
  facts.rate = port.rate();
  Troubles& troubles = troubles_[facts.name];
  const double seconds = sample.end - sample.begin;
  sample.drops = troubles.drops(port.discards()) / seconds;
  if (facts.kind == LinkKind::roce) {
    sample.pauses = troubles.pauses(adapters_.pause_frames(port.interface())) / seconds;
    sample.congestion = troubles.congestion(port.congestion()) / seconds;
  } else {
    sample.send_waits = troubles.send_waits(port.send_waits()) / seconds;
  }
}

std::vector<Link> NetworkProbe::links(double since) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Link> links;
  links.reserve(active_.size());
  for (const auto& [name, active] : active_) {
    Link& link = links.emplace_back(active.facts);
    link.period = periods_.quantile(0.5);
    link.samples = active.samples.items(since);
    active.meter.describe(link, active.is_exact, since);
  }
  std::ranges::stable_sort(links, std::greater(), [](const Link& link) { return link.sent + link.received; });
  links.resize(std::min(links.size(), kMaxReported));
  return links;
}

Contacts NetworkProbe::contacts() const {
  const std::scoped_lock lock(mutex_);
  return contacts_;
}

}  // namespace convoy
