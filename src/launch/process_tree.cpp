#include "launch/process_tree.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <map>
#include <set>
#include <thread>

#include "core/clock.h"
#include "record/host/kernel_file.h"

namespace convoy {
namespace {

constexpr double kGraceSeconds = 2;
/// A process that waits for a dead file server cannot be killed.
constexpr double kPatienceSeconds = 30;

/// Of every process of the host.
std::map<pid_t, pid_t> read_parents() {
  std::map<pid_t, pid_t> parents;
  for (const std::string& name : names_in("/proc")) {
    if (name[0] < '0' || name[0] > '9') continue;
    if (const auto status = ProcessStatus::of(std::stoi(name))) parents[status->id.number] = status->parent;
  }
  return parents;
}

bool has_mark(pid_t process, const std::string& mark) {
  std::ifstream environment("/proc/" + std::to_string(process) + "/environ");
  for (std::string entry; std::getline(environment, entry, '\0');) {
    if (entry == mark) return true;
  }
  return false;
}

}  // namespace

ProcessTree::ProcessTree(Child::Options options, std::string mark) : mark_(std::move(mark)) {
  end();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the exit status would be lost.
  const size_t sign = mark_.find('=');
  options.environment[mark_.substr(0, sign)] = mark_.substr(sign + 1);
  options.detached = options.is_foreign = true;
  root_.emplace(std::move(options));
}

std::optional<int> ProcessTree::exit_status() {
  const std::optional<int> status = root_->status();
  if (!status) return std::nullopt;
  return WIFEXITED(*status) ? WEXITSTATUS(*status) : status_after_signal(WTERMSIG(*status));
}

/// Those that live. It reaps the others.
std::vector<pid_t> ProcessTree::members() {
  const std::map<pid_t, pid_t> parents = read_parents();
  // A shell that became this process may have left it children, but those are in its own session.
  const auto descends = [&](pid_t process) {
    for (auto at = parents.find(process); at != parents.end(); at = parents.find(at->second)) {
      if (at->second == getpid()) return getsid(at->first) != getsid(0);
    }
    return false;
  };
  std::vector<pid_t> found;
  for (const auto& [process, parent] : parents) {
    if (process == getpid() || !((root_ && descends(process)) || has_mark(process, mark_))) continue;
    const bool is_root = root_ && process == root_->number();
    if (parent == getpid() && !is_root) waitpid(process, nullptr, WNOHANG);
    if (ProcessId::of(process)) found.push_back(process);
  }
  return found;
}

void ProcessTree::end() {
  const double began = steady_seconds();
  std::set<pid_t> asked;
  for (std::vector<pid_t> left; !(left = members()).empty() && steady_seconds() < began + kPatienceSeconds;) {
    for (const pid_t process : left) {
      if (asked.insert(process).second) kill(process, SIGTERM);
      if (steady_seconds() > began + kGraceSeconds) kill(process, SIGKILL);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace convoy
