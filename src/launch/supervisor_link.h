#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "launch/messages.h"

namespace convoy {

/// A rank's line to its supervisor. A thread sends pulses on it, so only a rank that is frozen falls silent, and not
/// one that is slow.
class SupervisorLink {
 public:
  /// Holds the descriptor, and the seconds between pulses.
  static constexpr const char* kVariable = "CONVOY_SUPERVISOR";

  /// Null if this process has no supervisor.
  static std::unique_ptr<SupervisorLink> connect(int rank);

  SupervisorLink(int rank, int descriptor, double interval);

  /// For any thread.
  void send(Message message);

 private:
  int descriptor_;
  std::mutex sending_;
  std::jthread pulses_;
};

}  // namespace convoy
