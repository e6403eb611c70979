#include "launch/hosts.h"

#include <sys/utsname.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "core/environment.h"
#include "core/error.h"
#include "core/range.h"
#include "core/words.h"
#include "launch/network.h"
#include "launch/options.h"

namespace convoy {
namespace {

/// NAME or NAME:COUNT. An IPv6 address takes a count only in brackets. Without one, `ranks` is zero.
Host parse_entry(std::string_view entry) {
  entry = trimmed(entry, " ");
  std::string_view name = entry;
  int ranks = 0;
  if (const size_t colon = entry.rfind(':');
      colon != std::string_view::npos && (colon == entry.find(':') || entry[colon - 1] == ']')) {
    name = entry.substr(0, colon);
    ranks = as_number<int>(entry.substr(colon + 1)).value_or(0);
    if (ranks < 1 || ranks > kMaxRanksOnHost) {
      throw InputError("--hosts: after the colon of \"{}\" comes a number of ranks, from 1 to {}", entry,
                       kMaxRanksOnHost);
    }
  }
  if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
  const auto is_allowed = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("._-@:").find(c) != std::string::npos;
  };
  if (name.empty() || name.starts_with('-') || !std::ranges::all_of(name, is_allowed)) {
    throw InputError("--hosts: \"{}\" is not the name of a host; give a list such as a,b or a:4,b:4", entry);
  }
  return {.name = std::string(name), .ranks = ranks};
}

void share_out(std::vector<Host>& entries, std::optional<int> workers, int each) {
  const int open = static_cast<int>(std::ranges::count(entries, 0, &Host::ranks));
  int counted = 0;
  for (const Host& entry : entries) counted += entry.ranks;
  const int left = workers.value_or(counted + open * each) - counted;
  if (left < open || (open == 0 && left > 0)) {
    throw InputError("--workers is {} in all, but --hosts asks for {}{}", *workers, open > 0 ? "at least " : "",
                     counted + open);
  }
  int index = 0;
  for (Host& entry : entries) {
    if (entry.ranks == 0) entry.ranks = static_cast<int>(share_of(left, index++, open).size());
  }
}

bool is_local(const std::string& name, const Ports& ports) {
  const std::string own = host_name();
  return name == "localhost" || name == own || name == own.substr(0, own.find('.')) ||
         lies_in(name, "127.0.0.0/8") == true || std::ranges::count(ports.interfaces, name, &Interface::address) > 0;
}

}  // namespace

std::vector<Host> deal_ranks(std::string_view list, std::optional<int> workers, int each) {
  std::vector<Host> entries;
  for (const auto entry : std::views::split(list.empty() ? "localhost" : list, ',')) {
    entries.push_back(parse_entry({entry.begin(), entry.end()}));
  }
  share_out(entries, workers, each);

  const Ports ports = own_ports();
  std::vector<Host> hosts;
  for (Host& entry : entries) {
    entry.is_local = is_local(entry.name, ports);
    if (entry.is_local) entry.name = host_name();
    if (const auto same = std::ranges::find(hosts, entry.name, &Host::name); same != hosts.end()) {
      same->ranks += entry.ranks;
    } else {
      hosts.push_back(entry);
    }
  }

  int total = 0;
  for (Host& host : hosts) {
    if (host.ranks > kMaxRanksOnHost) {
      throw InputError("--workers and --hosts give {} ranks to {}, but a host takes from 1 to {}", host.ranks,
                       host.name, kMaxRanksOnHost);
    }
    host.first_rank = total;
    total += host.ranks;
  }
  if (total > kMaxRanks) throw InputError("--hosts asks for {} ranks, but a job has {} at most", total, kMaxRanks);
  return hosts;
}

size_t host_of(const std::vector<Host>& hosts, int rank) {
  return std::ranges::upper_bound(hosts, rank, {}, &Host::first_rank) - hosts.begin() - 1;
}

std::string host_name() {
  if (std::string given = environment::variable("CONVOY_HOST"); !given.empty()) return given;
  utsname system{};
  uname(&system);
  return system.nodename;
}

}  // namespace convoy
