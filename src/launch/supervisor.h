#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/error.h"

// `--workers N`: this program runs mpiexec, which runs N more of it. Each dies with its parent, so none is ever left.
// The ranks write straight to the supervisor's standard error, which may be a terminal. The result comes back on a
// descriptor of its own, since mpiexec's status and output cannot be relied on.

namespace convoy {

/// How a command ended.
struct Verdict {
  int status = 0;
  std::string output;  ///< For standard output.
};

/// mpiexec watches three descriptors a rank, and can watch 1,024.
constexpr int kMaxWorkers = 256;

/// Runs this program with these arguments on `workers` ranks of this host, and returns rank 0's verdict. Whatever else
/// they print goes to `notify`. Throws a RunError that names the rank, if one dies.
Verdict supervise(int workers, const std::vector<std::string>& arguments, const Notify& notify);

/// A rank's line to its supervisor.
class SupervisorLink {
 public:
  /// Takes over the supervisor's standard error. Returns none if this process has no supervisor.
  static std::optional<SupervisorLink> connect();

  /// For rank 0, once.
  void send(const Verdict& verdict) const;

 private:
  explicit SupervisorLink(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

}  // namespace convoy
