#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "comm/world.h"
#include "core/collective.h"
#include "launch/hosts.h"
#include "launch/launcher.h"
#include "launch/options.h"
#include "launch/route.h"
#include "launch/supervisor_link.h"
#include "launch/verdict.h"

namespace convoy {

/// This process's place among the ranks, whoever started it: mpiexec, srun, a supervisor or nobody.
class Job {
 public:
  /// Starts MPI if a launcher says that there are other ranks. Throws an InputError if MPI does not find just those.
  ///
  /// An alarm goes to the supervisor. If there is none, one rank calls `on_fault`, on another thread, and the job ends.
  Job(const LaunchOptions& options, SupervisorLink* supervisor, std::function<void(const Failure&)> on_fault);

  Collective& ranks() { return world_ ? static_cast<Collective&>(*world_) : solo_; }

  /// Throws an InputError if the options could not be met. The ranks have joined all the same, to tell it once.
  void expect_as_asked() const;

  const std::string& transport() const { return route_.transport; }

  /// As "tcp over eth0 10.0.0.1 on a, eth1 10.0.0.2 on b". Collective.
  std::string describe_link();

  /// The last collective call. Takes this rank's own failure, which PeerLeft is not, and returns the job's: the same on
  /// every rank. Its message names a rank and a host unless all ranks failed alike.
  std::optional<Failure> conclude(const std::optional<Failure>& own);

 private:
  Route choose_route(const LaunchOptions& options);
  void raise(const Alarm& alarm) const;

  Launcher launcher_ = Launcher::find();
  SupervisorLink* supervisor_;
  std::function<void(const Failure&)> on_fault_;
  std::exception_ptr refusal_;
  Route route_;
  Solo solo_;
  std::unique_ptr<World> world_;
};

}  // namespace convoy
