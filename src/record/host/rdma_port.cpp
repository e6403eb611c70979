#include "record/host/rdma_port.h"

#include <utility>

#include "record/statistics.h"

namespace convoy {

RdmaPort::RdmaPort(std::string name, const std::filesystem::path& folder)
    : name_(std::move(name)),
      folder_(folder),
      sent_(folder / "counters/port_xmit_data"),
      received_(folder / "counters/port_rcv_data") {}

std::vector<RdmaPort> RdmaPort::find_all(const std::filesystem::path& root) {
  const std::filesystem::path devices = root / "sys/class/infiniband";
  std::vector<RdmaPort> ports;
  for (const std::string& device : names_in(devices)) {
    for (const std::string& number : names_in(devices / device / "ports")) {
      const std::filesystem::path folder = devices / device / "ports" / number;
      if (word_at(read_kernel_file(folder / "state"), 1) != "ACTIVE") continue;  // "4: ACTIVE"
      ports.push_back(RdmaPort(std::string(device).append(":").append(number), folder));
    }
  }
  return ports;
}

LinkKind RdmaPort::kind() const {
  return read_kernel_file(folder_ / "link_layer") == "Ethernet" ? LinkKind::roce : LinkKind::infiniband;
}

double RdmaPort::rate() const {
  const std::string text = read_kernel_file(folder_ / "rate");  // "100 Gb/sec (4X EDR)"
  // The three oldest speeds are stated as signalled, with ten bits for a byte.
  const bool is_old =
      text.ends_with("SDR)") || text.ends_with("DDR)") || text.ends_with("QDR)") || text.ends_with("X)");
  return 1e9 * or_zero(number_at(text)) / (is_old && kind() == LinkKind::infiniband ? 10 : 8);
}

std::string RdmaPort::interface() const { return read_kernel_file(folder_ / "gid_attrs/ndevs/0"); }

}  // namespace convoy
