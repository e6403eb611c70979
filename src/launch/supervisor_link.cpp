#include "launch/supervisor_link.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <sstream>
#include <utility>

#include "core/environment.h"
#include "core/sleep.h"

namespace convoy {

std::unique_ptr<SupervisorLink> SupervisorLink::connect(int rank) {
  int descriptor = 0;
  double interval = 0;
  if (!(std::istringstream(environment::variable(kVariable)) >> descriptor >> interval)) return nullptr;
  if (fcntl(descriptor, F_SETFD, FD_CLOEXEC) != 0) return nullptr;
  return std::make_unique<SupervisorLink>(rank, descriptor, interval);
}

SupervisorLink::SupervisorLink(int rank, int descriptor, double interval)
    : descriptor_(descriptor), pulses_([this, rank, interval](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          send(message::Pulse{rank});
          sleep_unless_stopped(stop, std::chrono::duration<double>(interval));
        }
      }) {}

void SupervisorLink::send(Message message) {
  const std::string bytes = encode(std::move(message));
  const std::scoped_lock lock(sending_);
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::send(descriptor_, &bytes[done], bytes.size() - done, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;  // The agent has gone, and takes this process with it.
    if (count > 0) done += count;
  }
}

}  // namespace convoy
