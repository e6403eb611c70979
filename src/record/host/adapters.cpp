#include "record/host/adapters.h"

#include <linux/ethtool.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <algorithm>
#include <cstring>

#include "record/samples.h"
#include "record/statistics.h"

namespace convoy {
namespace {

/// A rate above 2^32 bytes a second comes in an attribute of its own.
double wider(uint32_t rate, std::string_view attribute) {
  return static_cast<double>(std::max<uint64_t>(rate, struct_in<uint64_t>(attribute)));
}

/// Of a queueing discipline, or of a class of one.
double rate_in(std::string_view message) {
  const std::string_view kind = attribute_in(message, sizeof(tcmsg), TCA_KIND);
  const std::string_view options = attribute_in(message, sizeof(tcmsg), TCA_OPTIONS);
  const auto option = [&](uint16_t type, size_t struct_size = 0) { return attribute_in(options, struct_size, type); };
  if (kind.starts_with("tbf"))
    return wider(struct_in<tc_tbf_qopt>(option(TCA_TBF_PARMS)).rate.rate, option(TCA_TBF_RATE64));
  if (kind.starts_with("htb"))
    return wider(struct_in<tc_htb_opt>(option(TCA_HTB_PARMS)).ceil.rate, option(TCA_HTB_CEIL64));
  if (kind.starts_with("cake")) return wider(0, option(TCA_CAKE_BASE_RATE64));
  if (!kind.starts_with("netem")) return 0;
  return wider(struct_in<tc_netem_rate>(option(TCA_NETEM_RATE, sizeof(tc_netem_qopt))).rate,
               option(TCA_NETEM_RATE64, sizeof(tc_netem_qopt)));
}

ethtool_drvinfo driver_of(const Netlink& netlink, const std::string& interface) {
  ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
  netlink.ask_driver(interface, &driver);
  return driver;
}

/// The bytes that follow the header of the answer. The kernel writes as many as it has by then, hence the spare room.
template <typename Command>
std::string ask_for_list(const Netlink& netlink, const std::string& interface, const Command& command, size_t size) {
  constexpr size_t kSpare = 64 << 10;
  std::string buffer(sizeof command + 2 * size + kSpare, '\0');
  std::memcpy(buffer.data(), &command, sizeof command);
  netlink.ask_driver(interface, buffer.data());
  return buffer.substr(sizeof command, size);
}

}  // namespace

Adapters::Adapters() : netlink_(NETLINK_ROUTE) {}

bool Adapters::is_virtual(const std::string& interface) const {
  const ethtool_drvinfo info = driver_of(netlink_, interface);
  const std::string_view driver = info.driver;
  return interface == "lo" || driver == "veth" || driver == "tun" || driver == "bridge" || driver == "virtio_net";
}

double Adapters::speed(const std::string& interface) const {
  ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
  netlink_.ask_driver(interface, &settings);
  const uint32_t megabits = ethtool_cmd_speed(&settings);
  return megabits == static_cast<uint32_t>(SPEED_UNKNOWN) ? 0 : megabits * 1e6 / 8;
}

double Adapters::shaped_rate(const std::string& interface) {
  const tcmsg request = {.tcm_ifindex = static_cast<int>(if_nametoindex(interface.c_str()))};
  double rate = 0;
  const auto take = [&](std::string_view message) {
    if (struct_in<tcmsg>(message).tcm_ifindex == request.tcm_ifindex) rate = std::max(rate, rate_in(message));
  };
  for (const uint16_t type : {RTM_GETQDISC, RTM_GETTCLASS}) netlink_.dump(type, request, take);
  return rate;
}

double Adapters::pause_frames(const std::string& interface) const {
  const size_t count = driver_of(netlink_, interface).n_stats;
  if (count == 0) return kUnknown;
  const std::string names =
      ask_for_list(netlink_, interface, ethtool_gstrings{.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS},
                   count * ETH_GSTRING_LEN);
  const std::string values =
      ask_for_list(netlink_, interface, ethtool_stats{.cmd = ETHTOOL_GSTATS}, count * sizeof(uint64_t));
  double frames = kUnknown;
  for (size_t i = 0; i < count; ++i) {
    const char* name = &names[i * ETH_GSTRING_LEN];
    if (!counts_pause_frames({name, strnlen(name, ETH_GSTRING_LEN)})) continue;
    const auto value = struct_in<uint64_t>(std::string_view(values).substr(i * sizeof(uint64_t)));
    frames = or_zero(frames) + static_cast<double>(value);
  }
  return frames;
}

bool counts_pause_frames(std::string_view name) {
  // Mellanox's rx_pause_ctrl_phy has the frames of rx_global_pause and rx_prio3_pause, whose kin count microseconds.
  return name.ends_with("_pause_ctrl_phy") || name.ends_with("_pause_frames") || name.ends_with("_pfc_frames") ||
         name.ends_with("_flow_control_xoff") || name.find("link_xoff") != std::string_view::npos ||
         (name.find("_priority_") != std::string_view::npos && name.find("_xoff") != std::string_view::npos &&
          name.find("xon") == std::string_view::npos);
}

}  // namespace convoy
