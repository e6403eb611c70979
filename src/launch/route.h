#pragma once

#include <string>
#include <vector>

#include "launch/network.h"
#include "launch/options.h"
#include "launch/process.h"

namespace convoy {

/// How the ranks of one host reach the others. MPI is left no choice, so this is what it really uses.
struct Route {
  std::string transport = "none";  ///< Or "shm", "tcp", "rdma", or "custom" where the user's variables decide.
  std::string device;              ///< As "eth0 10.0.0.1".
  Environment variables;           ///< That make MPI take it.
};

/// A route for each of `hosts`, which may be only some of the job's. Throws an InputError if one lacks what the options
/// ask for.
std::vector<Route> choose_routes(const std::vector<HostPorts>& hosts, bool is_one_host, const LaunchOptions& options,
                                 const Environment& environment = own_environment());

}  // namespace convoy
