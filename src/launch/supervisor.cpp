#include "launch/supervisor.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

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

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

/// A shell script that becomes a rank. mpiexec itself would refuse more than 193 environment variables, and take an
/// argument ":" for its own.
std::string rank_script(const std::vector<std::string>& arguments, const std::string& link) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("PMI")) variables.emplace_back(*variable);  // As from `srun -n 1`.
  }
  variables.insert(variables.end(), {link, "UCX_TLS=self,sm", "UCX_MEM_EVENTS=no"});  // Shared memory, and no port.

  std::string script;
  for (const std::string& variable : variables) {
    script += fmt::format("command export {} 2>/dev/null\n", shell_word(variable));  // A shell refuses some names.
  }
  script += "exec " + shell_word(std::filesystem::read_symlink("/proc/self/exe").string());
  for (const std::string& argument : arguments) script += " " + shell_word(argument);
  return script + '\n';
}

/// Starts a program, without an environment, that is killed when this process ends. There must be no other threads.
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
  execve(words[0], words.data(), &words.back());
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
  const Descriptor errors(checked(dup(STDERR_FILENO), "start the ranks"));
  const Descriptor verdict = memory_file(0);
  const Descriptor output = memory_file(MFD_CLOEXEC);
  const Descriptor script = memory_file(0);
  const std::string link = fmt::format("{}={} {}", kLinkVariable, errors.number(), verdict.number());
  if (const std::error_code error = script.write(0, rank_script(arguments, link))) {
    throw RunError("cannot start the ranks: {}", error.message());
  }

  const pid_t mpiexec = spawn({CONVOY_MPIEXEC, "-exitinfo", "-n", std::to_string(workers), "/bin/sh",
                               fmt::format("/proc/self/fd/{}", script.number())},
                              output);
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
