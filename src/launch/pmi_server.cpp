#include "launch/pmi_server.h"

#include <cstdint>
#include <utility>

#include "core/error.h"

namespace convoy {
namespace {

/// MPICH reads lines of 1,024 bytes at most.
constexpr size_t kLongestValue = 960;

std::string_view field(std::string_view request, std::string_view name) {
  const std::string label = fmt::format("{}{}=", name == "cmd" ? "" : " ", name);
  const size_t start = request.find(label);
  if (start == std::string_view::npos) return {};
  request.remove_prefix(start + label.size());
  return request.substr(0, request.find(' '));
}

/// Tells MPI which ranks share a host, in blocks of (first host, hosts, ranks on each).
std::string process_mapping(const std::vector<Host>& hosts) {
  std::string blocks;
  for (size_t first = 0, end = 0; first < hosts.size(); first = end) {
    while (end < hosts.size() && hosts[end].ranks == hosts[first].ranks) ++end;
    blocks += fmt::format(",({},{},{})", first, end - first, hosts[first].ranks);
  }
  if (blocks.size() > kLongestValue) {
    throw InputError("--hosts changes its number of ranks too often for MPI; put hosts with equal numbers together");
  }
  return fmt::format("(vector{})", blocks);
}

}  // namespace

PmiServer::PmiServer(std::string job, const std::vector<Host>& hosts)
    : job_(std::move(job)),
      table_{{"PMI_process_mapping", process_mapping(hosts)}},
      unread_(hosts.back().first_rank + hosts.back().ranks) {}

std::vector<message::Pmi> PmiServer::receive(const message::Pmi& piece) {
  std::vector<message::Pmi> replies;
  std::string& unread = unread_.at(piece.rank) += piece.bytes;
  for (size_t end = 0; (end = unread.find('\n')) != std::string::npos; unread.erase(0, end + 1)) {
    const std::string reply = reply_to(std::string_view(unread).substr(0, end), piece.rank);
    if (!reply.empty()) replies.push_back({piece.rank, reply + '\n'});
  }
  if (in_barrier_ == unread_.size()) {
    in_barrier_ = 0;
    for (int rank = 0; rank < std::ssize(unread_); ++rank) replies.push_back({rank, after_barrier_ + '\n'});
  }
  return replies;
}

std::string PmiServer::shared_memory_file(size_t host) const {
  uint32_t hash = 2166136261;  // FNV-1a
  for (const unsigned char byte : job_) hash = (hash ^ byte) * 16777619;
  return fmt::format("/dev/shm/mpich_shm_{:x}_{}", hash, host);
}

std::string PmiServer::reply_to(std::string_view request, int rank) {
  const std::string_view command = field(request, "cmd");
  // Here ranks wait asleep for those that are still loading. Further on in MPI_Init they would spin.
  if (command == "init") return once_all_have_asked("cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1");
  if (command == "barrier_in") return once_all_have_asked("cmd=barrier_out");
  if (command == "get_maxes") return "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024";
  if (command == "get_appnum") return "cmd=appnum rc=0 appnum=0";
  if (command == "get_universe_size") return fmt::format("cmd=universe_size rc=0 size={}", unread_.size());
  if (command == "get_my_kvsname") return "cmd=my_kvsname rc=0 kvsname=" + job_;
  if (command == "finalize") return "cmd=finalize_ack rc=0";
  if (command == "put") {
    table_[std::string(field(request, "key"))] = field(request, "value");
    return "cmd=put_result rc=0";
  }
  if (command == "get") {
    const auto found = table_.find(field(request, "key"));
    return found != table_.end() ? "cmd=get_result rc=0 value=" + found->second : "cmd=get_result rc=1";
  }
  if (command != "abort") {
    throw RunError("MPI asks its launcher for \"{}\", which Convoy's cannot do. Use that MPI's mpiexec", request);
  }
  aborted_.insert(rank);
  return "";
}

std::string PmiServer::once_all_have_asked(std::string reply) {
  ++in_barrier_;
  after_barrier_ = std::move(reply);
  return "";
}

}  // namespace convoy
