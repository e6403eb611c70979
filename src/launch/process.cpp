#include "launch/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "core/clock.h"
#include "core/error.h"
#include "launch/stop.h"
#include "record/host/stat_line.h"

namespace convoy {
namespace {

void inherit(int descriptor, int number) {
  dup2(descriptor, number);
  fcntl(number, F_SETFD, 0);
}

pid_t spawn(Child::Options& options) {
  std::vector<std::string> assignments;
  assignments.reserve(options.environment.size());
  for (const auto& [name, value] : options.environment) assignments.push_back(fmt::format("{}={}", name, value));
  const std::vector<char*> words = pointers_to(options.words);
  const std::vector<char*> variables = pointers_to(assignments);

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw RunError("cannot start {}: {}", options.words[0], last_error().message());
  if (child > 0) return child;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  if (options.detached) setsid();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (options.is_foreign) {
    std::signal(SIGXFSZ, SIG_DFL);
  } else {
    hold_stop_signals();
  }
  inherit(options.input, STDIN_FILENO);
  inherit(options.output, STDOUT_FILENO);
  inherit(options.errors, STDERR_FILENO);
  for (const int descriptor : options.kept) inherit(descriptor, descriptor);
  execvpe(words[0], words.data(), variables.data());
  std::perror(words[0]);
  _exit(127);
}

}  // namespace

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const size_t sign = text.find('='); sign != std::string_view::npos) {
      environment.emplace(text.substr(0, sign), text.substr(sign + 1));
    }
  }
  return environment;
}

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw RunError("cannot start the ranks: {}", last_error().message());
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::optional<ProcessStatus> ProcessStatus::of(pid_t number) {
  const StatLine line(fmt::format("/proc/{}", number));
  if (!line) return std::nullopt;
  return ProcessStatus{.id = {number, static_cast<int64_t>(line[StatLine::kStartTicks])},
                       .parent = static_cast<pid_t>(line[StatLine::kParent]),
                       .has_ended = line.state() == 'Z' && line[StatLine::kThreads] == 1};
}

std::optional<ProcessId> ProcessId::of(pid_t number) {
  const std::optional<ProcessStatus> status = ProcessStatus::of(number);
  if (!status || status->has_ended) return std::nullopt;
  return status->id;
}

double process_age() {
  const auto start_ticks = static_cast<double>(ProcessId::of(getpid()).value().start_ticks);
  return seconds_on(CLOCK_BOOTTIME) - start_ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

Child::Child(Options options) : number_(spawn(options)) {}

Child::~Child() {
  if (status_) return;
  signal(SIGKILL);
  while (waitpid(number_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

void Child::signal(int signal) const {
  if (!status_) kill(number_, signal);
}

std::optional<int> Child::status() {
  if (int status = 0; !status_ && waitpid(number_, &status, WNOHANG) == number_) status_ = status;
  return status_;
}

}  // namespace convoy
