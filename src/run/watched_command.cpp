#include "run/watched_command.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <system_error>

#include "core/clock.h"
#include "core/error.h"
#include "launch/process.h"

namespace convoy {
namespace {

pid_t spawn(std::vector<std::string>& words, bool output_to_errors, const sigset_t& mask) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (output_to_errors) posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);

  sigset_t ignored_here;
  sigemptyset(&ignored_here);
  sigaddset(&ignored_here, SIGXFSZ);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setsigdefault(&attributes, &ignored_here);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t process = 0;
  const int error = posix_spawnp(&process, words[0].c_str(), &files, &attributes, pointers_to(words).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw InputError("cannot run \"{}\": {}", words[0], std::generic_category().message(error));
  return process;
}

bool is_ignored(int signal) {
  struct sigaction action = {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

/// A terminal sends Ctrl-C to the whole group, and its hang-up too unless this process leads the session.
bool has_reached_the_group(const siginfo_t& signal) {
  return signal.si_code == SI_KERNEL && (signal.si_signo != SIGHUP || getsid(0) != getpid());
}

}  // namespace

WatchedCommand::WatchedCommand(std::vector<std::string> words, bool output_to_errors) {
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the exit status would be lost.
  sigemptyset(&signals_);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD, SIGPIPE}) {
    if (!words.empty() || !is_ignored(signal)) sigaddset(&signals_, signal);
  }
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &signals_, &before);
  sigdelset(&signals_, SIGPIPE);  // Only the program is to die of a reader that has gone.
  if (!words.empty()) process_ = spawn(words, output_to_errors, before);
}

WatchedCommand::~WatchedCommand() {
  if (process_) waitpid(*process_, nullptr, WNOHANG);
}

std::optional<int> WatchedCommand::status() const {
  siginfo_t end{};
  if (!process_ || waitid(P_PID, *process_, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid == 0)
    return std::nullopt;
  return end.si_code == CLD_EXITED ? end.si_status : status_after_signal(end.si_status);
}

std::optional<int> WatchedCommand::wait(double seconds) {
  const double deadline = steady_seconds() + seconds;
  while (!status()) {
    const double left = deadline - steady_seconds();
    if (left <= 0) break;
    const timespec timeout = {static_cast<time_t>(left), static_cast<long>(1e9 * (left - std::floor(left)))};
    siginfo_t signal{};
    if (sigtimedwait(&signals_, &signal, &timeout) < 0 || signal.si_signo == SIGCHLD) continue;
    if (!process_) return 0;
    // What the program itself sends to its group has reached it too.
    if (!has_reached_the_group(signal) && signal.si_pid != *process_) kill(*process_, signal.si_signo);
  }
  return status();
}

}  // namespace convoy
