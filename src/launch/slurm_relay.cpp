#include "launch/slurm_relay.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <string>
#include <string_view>
#include <tuple>

#include "core/error.h"
#include "launch/poller.h"
#include "launch/process.h"

namespace convoy {
namespace {

constexpr std::string_view kOffered = " vallen_max=1024\n";
constexpr std::string_view kFitting = " vallen_max=900\n";  // Leaves room for the command, the job's name and the key.

/// Each side writes a line at once, and then waits for the other. Returns false if one has hung up.
bool pass_line(const Descriptor& from, const Descriptor& to) {
  std::string line(4096, '\0');
  const ssize_t length = recv(from.number(), line.data(), line.size(), 0);
  if (length <= 0) return false;
  line.resize(length);
  if (line.ends_with(kOffered)) line.replace(line.size() - kOffered.size(), kOffered.size(), kFitting);
  return send(to.number(), line.data(), line.size(), MSG_NOSIGNAL) == std::ssize(line);
}

}  // namespace

SlurmRelay::SlurmRelay(int socket) : socket_(socket), slurm_(fcntl(socket, F_DUPFD_CLOEXEC, 0)) {
  Descriptor mpis_end;
  std::tie(own_end_, mpis_end) = socket_pair();
  if (!slurm_ || dup2(mpis_end.number(), socket) < 0) {
    throw RunError("cannot use Slurm's socket, PMI_FD={}: {}", socket, last_error().message());
  }
  thread_ = std::jthread([this] { run(); });
}

SlurmRelay::~SlurmRelay() {
  dup2(slurm_.number(), socket_);
  shutdown(own_end_.number(), SHUT_RDWR);
}

void SlurmRelay::run() const {
  for (Poller poller;;) {
    poller.watch(own_end_.number());
    poller.watch(slurm_.number());
    poller.wait();
    if (poller.is_ready(own_end_.number()) && !pass_line(own_end_, slurm_)) break;
    if (poller.is_ready(slurm_.number()) && !pass_line(slurm_, own_end_)) break;
  }
  shutdown(own_end_.number(), SHUT_RDWR);  // MPI learns that Slurm has hung up.
}

}  // namespace convoy
