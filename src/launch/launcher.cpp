#include "launch/launcher.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>

#include "core/environment.h"

namespace convoy {
namespace {

struct Variables {
  const char* ranks;
  const char* rank;
};

// Slurm's come last, since mpiexec may run inside a step. SLURM_NTASKS would not do: a batch script has it too.
constexpr std::array kVariables = {Variables{"PMI_SIZE", "PMI_RANK"},
                                   Variables{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                                   Variables{"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};

int number_in(const char* variable) {
  const std::string text = environment::variable(variable);
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool shares_one_host(int ranks) {
  for (const char* local_ranks : {"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"}) {
    if (number_in(local_ranks) > 0) return number_in(local_ranks) == ranks;
  }
  const bool is_gforker = std::getenv("MPI_APPNUM") != nullptr;
  return ranks == 1 || is_gforker || number_in("SLURM_STEP_NUM_NODES") == 1;
}

}  // namespace

Launcher Launcher::find() {
  for (const Variables& names : kVariables) {
    if (const int ranks = number_in(names.ranks); ranks > 0) {
      return {number_in(names.rank), ranks, names.ranks, shares_one_host(ranks)};
    }
  }
  return {};
}

std::optional<int> Launcher::slurms_socket() {
  if (std::getenv("PMI_JOBID") == nullptr || std::getenv("PMI_FD") == nullptr) return std::nullopt;
  return number_in("PMI_FD");
}

void Launcher::abort_job() {
  constexpr std::string_view kRequest = "cmd=abort exitcode=1\n";
  if (std::getenv("PMI_FD") == nullptr) return;
  send(number_in("PMI_FD"), kRequest.data(), kRequest.size(), MSG_NOSIGNAL);
  sleep(1);  // A launcher may not read what a rank has written before it exits.
  _exit(1);
}

}  // namespace convoy
