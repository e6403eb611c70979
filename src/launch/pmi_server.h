#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "launch/hosts.h"
#include "launch/messages.h"

namespace convoy {

/// The launcher's side of PMI-1, through which MPI's ranks find each other: a table of keys, and a barrier. A request
/// is a line such as "cmd=get kvsname=K key=PMI_process_mapping", and so is its reply.
class PmiServer {
 public:
  /// MPICH names its shared memory after `job`, so no two jobs on a host may have the same.
  PmiServer(std::string job, const std::vector<Host>& hosts);

  /// Takes what a rank has written, and returns what ranks are to read. Throws a RunError at an unknown request.
  std::vector<message::Pmi> receive(const message::Pmi& piece);

  /// The file through which MPICH's ranks on a host find their shared memory. It stays if they die while they join.
  std::string shared_memory_file(size_t host) const;

  /// Whether its MPI has given up.
  bool has_aborted(int rank) const { return aborted_.contains(rank); }

 private:
  /// Empty if there is none yet.
  std::string reply_to(std::string_view request, int rank);
  std::string once_all_have_asked(std::string reply);

  std::string job_;
  std::map<std::string, std::string, std::less<>> table_;
  std::vector<std::string> unread_;  ///< Of each rank.
  size_t in_barrier_ = 0;
  std::string after_barrier_;
  std::set<int> aborted_;
};

}  // namespace convoy
