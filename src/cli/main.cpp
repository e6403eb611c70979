#include <algorithm>
#include <atomic>
#include <csignal>
#include <exception>
#include <iostream>
#include <memory>
#include <new>
#include <optional>
#include <string_view>

#include "cli/parser.h"
#include "cli/scaling.h"
#include "launch/agent.h"
#include "launch/attempt.h"
#include "launch/job.h"
#include "launch/stop.h"
#include "launch/supervisor.h"
#include "storage/uri.h"

namespace convoy::cli {
namespace {

/// path_of() refuses a URI with keys in it. It must see the word first, before any message can repeat it.
void expect_no_keys(std::string_view word) {
  for (const std::string_view start : {"s3://", "s3a://"}) {
    for (size_t at = word.find(start); at != std::string_view::npos; at = word.find(start, at + 1))
      path_of(word.substr(at));
  }
}

/// For a catch block. There is none if the exception only tells of another rank's failure.
std::optional<Failure> current_failure() {
  try {
    throw;
  } catch (const PeerLeft&) {
    return std::nullopt;
  } catch (const InputError& error) {
    return Failure{Failure::Kind::input, error.what()};
  } catch (const DivergedError& error) {
    return Failure{Failure::Kind::diverged, error.what()};
  } catch (const std::bad_alloc&) {
    return Failure{Failure::Kind::run, "out of memory"};
  } catch (const std::exception& error) {
    return Failure{Failure::Kind::run, error.what()};
  }
}

class Program {
 public:
  explicit Program(std::vector<std::string> words)
      : words_(std::move(words)),
        other_command_(take_other_command(words_)),
        wants_json_(std::ranges::count(words_, "--json") != 0) {}

  int run() {
    try {
      if (calls_for_agent(words_)) {
        run_agent(words_);
        return kDone;
      }
      read_words();
      invocation_.command.resumes ? catch_stop_signals() : release_stop_signals();
      if (runs_another_program(words_)) return deliver(verdict_on(run_beside()));
      if (must_supervise()) return deliver(run_supervisor());
      Job job(invocation_.arguments.launch, supervisor_.get(), [this](const Failure& fault) { announce(fault); });
      return run_in(job);
    } catch (const std::exception&) {
      return fail(current_failure());
    }
  }

 private:
  /// Misuse is told only once the ranks have joined, like any other error.
  void read_words() {
    try {
      std::ranges::for_each(words_, expect_no_keys);
      std::variant<Invocation, Report> parsed = parse(words_);
      if (auto* invocation = std::get_if<Invocation>(&parsed)) invocation_ = std::move(*invocation);
      if (auto* answer = std::get_if<Report>(&parsed)) answer_ = std::move(*answer);
    } catch (const std::exception&) {
      misuse_ = std::current_exception();
    }
  }

  /// Without a Job, since any launcher's variables and descriptors are meant for the other program.
  Report run_beside() {
    if (misuse_) std::rethrow_exception(misuse_);
    if (answer_) return *answer_;
    invocation_.arguments.other_command = other_command_;
    invocation_.arguments.wants_json = wants_json_;
    Solo alone;
    Console console(true);
    return invocation_.command.run(invocation_.arguments, alone, console);
  }

  bool must_supervise() const {
    const LaunchOptions& options = invocation_.arguments.launch;
    if (!invocation_.command.starts_workers || launcher_.ranks > 1 || supervisor_) return false;
    return (options.workers && invocation_.command.resumes) || !options.hosts.empty() || options.max_restarts > 0 ||
           is_series() || ranks_asked_for(invocation_.arguments) > 1;
  }

  bool is_series() const { return invocation_.command.name == "bench" && asks_for_series(invocation_.arguments); }

  Verdict run_supervisor() const {
    LaunchOptions options = invocation_.arguments.launch;
    if (invocation_.command.resumes && !options.max_restarts) options.max_restarts = kDefaultRestarts;
    const Notify notify = [](const std::string& notice) { interject("note: " + notice); };
    if (is_series()) return verdict_on(measure_scaling(invocation_.arguments, words_, notify));
    options.workers = ranks_asked_for(invocation_.arguments);
    return supervise(options, words_, notify);
  }

  /// Rank 0 delivers while the job stands: a launcher may kill the other ranks as soon as one exits with an error.
  int run_in(Job& job) {
    std::optional<Report> report;
    std::optional<Failure> failure;
    try {
      report = run_command(job);
    } catch (const std::exception&) {
      failure = current_failure();
    }
    failure = job.conclude(failure);
    return report && !failure ? deliver(verdict_on(*report)) : fail(failure);
  }

  Report run_command(Job& job) const {
    if (misuse_) std::rethrow_exception(misuse_);
    if (answer_) return *answer_;
    const auto& [command, arguments, program, flags] = invocation_;
    job.expect_as_asked();
    expect_agreement(job.ranks(), program);
    expect_agreement(job.ranks(), flags);
    Console console(launcher_.rank == 0);
    if (!command.starts_workers) return command.run(arguments, job.ranks(), console);

    if (!supervisor_) expect_no_ranks_of_our_own(console);
    if (launcher_.ranks > 1) console.print("link   " + job.describe_link());
    Report report = command.run(arguments, job.ranks(), console);
    report.json.add("transport", job.transport()).add("restarts", current_attempt().restarts);
    return report;
  }

  void expect_no_ranks_of_our_own(Console& console) const {
    const LaunchOptions& options = invocation_.arguments.launch;
    if (options.workers.value_or(launcher_.ranks) != launcher_.ranks) {
      throw InputError("--workers is {}, but the launcher started {} ranks; leave it out", *options.workers,
                       launcher_.ranks);
    }
    if (!options.hosts.empty() || !invocation_.arguments.scaling.empty()) {
      throw InputError("{} starts ranks, but the launcher started {} already; leave it out",
                       options.hosts.empty() ? "--scaling" : "--hosts", launcher_.ranks);
    }
    if (is_series()) throw InputError("under another launcher, bench times one --net in one --precision");
    if (options.max_restarts > 0)
      console.notifier()("--max-restarts has no effect on ranks that another launcher started");
  }

  Verdict verdict_on(const Report& report) const {
    return {.status = report.status, .output = wants_json_ ? report.json.text() + '\n' : report.text};
  }

  Verdict verdict_on(const Failure& failure) const {
    const bool is_input = failure.kind == Failure::Kind::input;
    Json error = Json::object({{"kind", is_input ? "input" : "run"}, {"message", failure.message}});
    if (failure.kind == Failure::Kind::diverged) error.add("diverged", true);
    return verdict_on(Report{.status = is_input ? kBadInput : kRunFailed, .json = Json::object({{"error", error}})});
  }

  /// A supervisor tells of a failure itself, unless it tries again.
  int fail(const std::optional<Failure>& cause) {
    const Failure failure = cause.value_or(Failure{Failure::Kind::run, "the ranks fell out of step"});
    if (supervisor_) {
      supervisor_->send(failure);
    } else if (launcher_.rank == 0) {
      announce(failure);
    }
    return verdict_on(failure).status;
  }

  /// For any rank and thread.
  void announce(const Failure& failure) {
    interject("error: " + failure.message);
    print(verdict_on(failure));
  }

  int deliver(const Verdict& verdict) {
    if (launcher_.rank != 0) has_printed_ = true;
    if (!supervisor_) return print(verdict) ? verdict.status : kRunFailed;
    if (launcher_.rank == 0) supervisor_->send(verdict);
    return kDone;
  }

  /// Only the first: a fault may follow the result.
  bool print(const Verdict& verdict) {
    if (has_printed_.exchange(true) || std::cout << verdict.output << std::flush) return true;
    std::cerr << "error: cannot write the result to standard output\n";
    return false;
  }

  std::vector<std::string> words_;
  std::vector<std::string> other_command_;
  bool wants_json_;
  Launcher launcher_ = runs_another_program(words_) ? Launcher() : Launcher::find();
  std::unique_ptr<SupervisorLink> supervisor_ = SupervisorLink::connect(launcher_.rank);
  Invocation invocation_;  ///< Of no command, if the words have an answer or are misuse.
  std::optional<Report> answer_;
  std::exception_ptr misuse_;
  std::atomic<bool> has_printed_ = false;
};

}  // namespace
}  // namespace convoy::cli

int main(int count, char** words) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file beyond `ulimit -f` is then an error like a full disk.
  return convoy::cli::Program({words + 1, words + count}).run();
}
