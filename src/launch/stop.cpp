#include "launch/stop.h"

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <span>

namespace convoy {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array kSignals = {SIGTERM, SIGINT, SIGUSR1};
constexpr std::array kCtrlZ = {SIGTSTP};

/// One Ctrl-C can arrive twice within this time: from the terminal, and through a launcher.
constexpr std::chrono::milliseconds kEcho{250};

std::atomic<bool> requested = false;
constinit std::atomic<Clock::time_point> first_interrupt;  // NOLINT(bugprone-throwing-static-initialization)
static_assert(decltype(first_interrupt)::is_always_lock_free);

void on_signal(int number) {
  requested = true;
  if (number != SIGINT) return;
  Clock::time_point first;
  if (first_interrupt.compare_exchange_strong(first, Clock::now()) || Clock::now() - first < kEcho) return;
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
}

void change_mask(int how, std::span<const int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  pthread_sigmask(how, &signals, nullptr);
}

}  // namespace

void catch_stop_signals() {
  struct sigaction action = {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : kSignals) sigaction(number, &action, nullptr);
  release_stop_signals();
}

bool stop_requested() { return requested; }

void hold_stop_signals() { change_mask(SIG_BLOCK, kSignals); }

void release_stop_signals() { change_mask(SIG_UNBLOCK, kSignals); }

Suspension::Suspension() { change_mask(SIG_BLOCK, kCtrlZ); }

Suspension::~Suspension() { change_mask(SIG_UNBLOCK, kCtrlZ); }

bool Suspension::is_due() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGTSTP) == 1;
}

void Suspension::take() {
  change_mask(SIG_UNBLOCK, kCtrlZ);
  change_mask(SIG_BLOCK, kCtrlZ);
}

}  // namespace convoy
