#include "launch/supervisor.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <system_error>

#include "launch/job.h"
#include "storage/descriptor.h"

namespace convoy {
namespace {

/// Holds the numbers of two inherited descriptors: the supervisor's standard error, and the file for the verdict.
constexpr const char* kLinkVariable = "CONVOY_SUPERVISOR";

int checked(int result, std::string_view action) {
  if (result < 0) throw RunError("cannot {}: {}", action, last_error().message());
  return result;
}

Descriptor memory_file(unsigned flags) { return Descriptor(checked(memfd_create("convoy", flags), "start the ranks")); }

std::string content_of(const Descriptor& file) {
  std::string text(lseek(file.number(), 0, SEEK_END), '\0');
  std::error_code error;
  text.resize(file.read(0, text, error));
  return text;
}

/// Starts a program that is killed when this process ends. The caller must not have other threads.
pid_t spawn(std::vector<std::string> command, const Descriptor& output) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  const pid_t parent = getpid();
  const pid_t child = checked(fork(), "start mpiexec");
  if (child != 0) return child;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  std::signal(SIGINT, SIG_DFL);  // mpiexec ends the ranks with it, and a shell's background jobs ignore it.
  dup2(output.number(), STDOUT_FILENO);
  dup2(output.number(), STDERR_FILENO);
  execv(words[0], words.data());
  std::perror(words[0]);
  _exit(1);
}

/// Passes on what mpiexec printed, but for its lines on how ranks ended, and returns the cause that those give:
///
///     [0]1:Return code = 0, signaled with Killed
///     [0]2:Return code = 3
std::optional<std::string> first_death(const std::string& output, const Notify& notify) {
  constexpr std::string_view kWorld = "[0]";
  constexpr std::string_view kCode = ":Return code = ";
  constexpr std::string_view kSignal = "signaled with ";
  std::optional<std::string> death;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    const size_t code = line.find(kCode);
    if (!line.starts_with(kWorld) || code == std::string::npos) {
      notify(line);
      continue;
    }
    const size_t signal = line.find(kSignal);
    const std::string how = signal == std::string::npos ? "exit status " + line.substr(code + kCode.size())
                                                        : line.substr(signal + kSignal.size());
    if (death || how == "Interrupt" || how == "Quit") continue;  // So mpiexec ends the others.
    death = fmt::format("rank {} on {} died ({}){}", line.substr(kWorld.size(), code - kWorld.size()), host_name(), how,
                        how == "Killed" ? "; if nobody killed it, the system ran out of memory" : "");
  }
  return death;
}

}  // namespace

Verdict supervise(int workers, const std::vector<std::string>& arguments, const Notify& notify) {
  if (std::ranges::count(arguments, ":") != 0) throw InputError("with --workers, write the path \":\" as \"./:\"");

  const Descriptor errors(checked(dup(STDERR_FILENO), "start the ranks"));
  const Descriptor verdict = memory_file(0);
  const Descriptor output = memory_file(MFD_CLOEXEC);
  setenv(kLinkVariable, fmt::format("{} {}", errors.number(), verdict.number()).c_str(), 1);
  setenv("UCX_TLS", "self,sm", 1);  // Shared memory only: no port is opened.
  setenv("UCX_MEM_EVENTS", "no", 1);
  for (const char* outer : {"PMI_FD", "PMI_PORT", "PMI_ID", "PMI_JOBID"}) unsetenv(outer);  // As under `srun -n 1`.

  std::vector<std::string> command = {CONVOY_MPIEXEC, "-exitinfo", "-n", std::to_string(workers),
                                      std::filesystem::read_symlink("/proc/self/exe")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const pid_t mpiexec = spawn(std::move(command), output);
  waitpid(mpiexec, nullptr, 0);

  const std::optional<std::string> death = first_death(content_of(output), notify);
  const std::string sent = content_of(verdict);
  if (sent.empty()) throw RunError("{}", death.value_or("the ranks were stopped before they had a result"));
  return {.status = sent[0], .output = sent.substr(1)};
}

std::optional<SupervisorLink> SupervisorLink::connect() {
  const char* link = std::getenv(kLinkVariable);
  int errors = 0;
  int verdict = 0;
  if (link == nullptr || !(std::istringstream(link) >> errors >> verdict)) return std::nullopt;
  dup2(errors, STDERR_FILENO);
  return SupervisorLink(verdict);
}

void SupervisorLink::send(const Verdict& verdict) const {
  const std::string bytes = static_cast<char>(verdict.status) + verdict.output;
  checked(static_cast<int>(write(descriptor_, bytes.data(), bytes.size())), "pass the result to the supervisor");
}

}  // namespace convoy
