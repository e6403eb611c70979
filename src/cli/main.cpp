#include <algorithm>
#include <csignal>
#include <iostream>
#include <new>

#include "cli/parser.h"
#include "launch/job.h"
#include "launch/stop.h"
#include "launch/supervisor.h"

namespace convoy::cli {
namespace {

/// For a catch block. There is none if the exception only tells of another rank's failure.
std::optional<Failure> current_failure() {
  try {
    throw;
  } catch (const PeerLeft&) {
    return std::nullopt;
  } catch (const InputError& error) {
    return Failure{Failure::Kind::input, error.what()};
  } catch (const std::bad_alloc&) {
    return Failure{Failure::Kind::run, "out of memory"};
  } catch (const std::exception& error) {
    return Failure{Failure::Kind::run, error.what()};
  }
}

class Program {
 public:
  explicit Program(std::vector<std::string> words)
      : words_(std::move(words)), wants_json_(std::ranges::count(words_, "--json") != 0) {}

  int run() {
    try {
      Job job;
      return run_in(job);
    } catch (const std::exception&) {
      return deliver(verdict_on(current_failure()));
    }
  }

 private:
  /// Rank 0 delivers while the job stands: a launcher may kill the other ranks as soon as one exits with an error.
  int run_in(Job& job) {
    Verdict verdict;
    std::optional<Failure> failure;
    bool finished = false;
    try {
      verdict = run_command(job.ranks());
      finished = true;
    } catch (const std::exception&) {
      failure = current_failure();
    }
    failure = job.conclude(failure);
    return deliver(finished && !failure ? verdict : verdict_on(failure));
  }

  Verdict run_command(Collective& ranks) const {
    const std::variant<Invocation, Report> parsed = parse(words_);
    if (const auto* answer = std::get_if<Report>(&parsed)) return verdict_on(*answer);
    const auto& [command, arguments] = std::get<Invocation>(parsed);

    Console console(speaks_);
    const int workers = arguments.launch.workers.value_or(ranks.size());
    if (command.starts_workers && workers != ranks.size()) {
      if (ranks.size() == 1 && !supervisor_) return supervise(workers, words_, console.notifier());
      throw InputError("--workers is {}, but the launcher started {} ranks; leave it out", workers, ranks.size());
    }
    if (command.resumes) catch_stop_signals();
    return verdict_on(command.run(arguments, ranks, console));
  }

  Verdict verdict_on(const Report& report) const {
    return {.status = report.status, .output = wants_json_ ? report.json.text() + '\n' : report.text};
  }

  Verdict verdict_on(const std::optional<Failure>& cause) const {
    const Failure failure = cause.value_or(Failure{Failure::Kind::run, "the ranks fell out of step"});
    if (speaks_) std::cerr << "error: " + failure.message + '\n';
    const bool is_input = failure.kind == Failure::Kind::input;
    const Json error = Json::object({{"kind", is_input ? "input" : "run"}, {"message", failure.message}});
    return verdict_on(Report{.status = is_input ? kBadInput : kRunFailed, .json = Json::object({{"error", error}})});
  }

  int deliver(const Verdict& verdict) const {
    if (!speaks_) return verdict.status;
    if (supervisor_) {
      supervisor_->send(verdict);
    } else if (!(std::cout << verdict.output << std::flush)) {
      std::cerr << "error: cannot write the result to standard output\n";
      return kRunFailed;
    }
    return verdict.status;
  }

  std::vector<std::string> words_;
  bool wants_json_;
  bool speaks_ = launcher_rank() == 0;
  std::optional<SupervisorLink> supervisor_ = SupervisorLink::connect();
};

}  // namespace
}  // namespace convoy::cli

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape)
  std::signal(SIGXFSZ, SIG_IGN);     // A file beyond `ulimit -f` is then an error like a full disk.
  return convoy::cli::Program({words + 1, words + count}).run();
}
