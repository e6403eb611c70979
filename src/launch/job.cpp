#include "launch/job.h"

#include <sys/prctl.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "core/error.h"

namespace convoy {
namespace {

/// The variables by which a launcher tells a process its place.
struct Launcher {
  const char* size;
  const char* rank;
};

// Slurm's come last, since mpiexec may run inside a step. SLURM_NTASKS would not do: a batch script has it too.
constexpr std::array kLaunchers = {Launcher{"PMI_SIZE", "PMI_RANK"},
                                   Launcher{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                                   Launcher{"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};

int number_in(const char* variable) {
  int number = 0;
  if (const char* text = std::getenv(variable)) std::from_chars(text, text + std::strlen(text), number);
  return number;
}

const Launcher* find_launcher() {
  const auto* found = std::ranges::find_if(kLaunchers, [](const Launcher& one) { return number_in(one.size) > 0; });
  return found != kLaunchers.end() ? found : nullptr;
}

// A rank's note is empty, or a digit for the kind, the host, a line break and the message.
std::string to_note(const Failure& failure) {
  return fmt::format("{}{}\n{}", static_cast<int>(failure.kind), host_name(), failure.message);
}
Failure failure_in(const std::string& note) {
  return {static_cast<Failure::Kind>(note[0] - '0'), note.substr(note.find('\n') + 1)};
}
std::string host_in(const std::string& note) { return note.substr(1, note.find('\n') - 1); }

}  // namespace

Job::Job() {
  const Launcher* launcher = find_launcher();
  if (launcher == nullptr || number_in(launcher->size) == 1) return;

  prctl(PR_SET_PDEATHSIG, SIGKILL);  // A launcher that is killed cannot end its ranks.
  world_ = join_world();
  if (world_->size() != number_in(launcher->size)) {
    throw InputError(
        "the launcher started {} ranks ({}), but MPI finds {}, so they would not work together. Start Convoy with the "
        "mpiexec of its own environment, with `srun --mpi=pmi2`, or with --workers",
        number_in(launcher->size), launcher->size, world_->size());
  }
}

std::optional<Failure> Job::conclude(const std::optional<Failure>& own) {
  if (!world_) return own;
  const std::vector<std::string> notes = world_->leave(own ? to_note(*own) : "");
  const auto failed = [](const std::string& note) { return !note.empty(); };
  const auto first = std::ranges::find_if(notes, failed);
  if (first == notes.end()) return std::nullopt;

  Failure failure = failure_in(*first);
  if (std::ranges::all_of(notes,
                          [&](const std::string& note) { return failed(note) && failure_in(note) == failure; })) {
    return failure;
  }
  const auto count = std::ranges::count_if(notes, failed);
  failure.message = fmt::format("rank {} on {}{}: {}", first - notes.begin(), host_in(*first),
                                count > 1 ? fmt::format(", the first of {} that failed", count) : "", failure.message);
  return failure;
}

int launcher_rank() {
  const Launcher* launcher = find_launcher();
  return launcher != nullptr ? number_in(launcher->rank) : 0;
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

}  // namespace convoy
