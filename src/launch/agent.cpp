#include "launch/agent.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <optional>
#include <utility>

#include "core/environment.h"
#include "core/error.h"
#include "launch/channel.h"
#include "launch/options.h"
#include "launch/stop.h"
#include "launch/supervisor_link.h"

namespace convoy {
namespace {

/// An agent waits this much longer than the supervisor, which so gets to name a silent host before its ranks die.
constexpr double kExtraPatience = 3;

struct Rank {
  int number;
  Descriptor pmi;
  Descriptor link;
  Channel channel{link.number(), link.number()};
  std::optional<Child> process;  ///< Until it has ended.
};

class Agent {
 public:
  ~Agent() {
    signal_ranks(SIGKILL);
    ranks_.clear();
    for (const std::string& file : litter_) unlink(file.c_str());
  }

  void run() {
    while (!supervisor_.is_closed() && (suspended_ || poller_.now() - heard_ < timeout_ + kExtraPatience)) {
      wait();
      for (const Message& message : supervisor_.receive()) obey(message);
      for (Rank& rank : ranks_) pass_on(rank);
      if (leftovers_) clear_leftovers();
      if (stop_requested() && !ranks_.empty() && !std::exchange(stopping_, true)) signal_ranks(SIGTERM);
      if (!suspended_ && poller_.now() - pulsed_ >= pulse_interval(timeout_)) {
        supervisor_.send(message::Pulse{});
        pulsed_ = poller_.now();
      }
    }
  }

 private:
  void wait() {
    supervisor_.watch(poller_);
    for (const Rank& rank : ranks_) {
      rank.channel.watch(poller_);
      if (rank.pmi) poller_.watch(rank.pmi.number());
    }
    poller_.wait();
  }

  void obey(const Message& order) {
    heard_ = poller_.now();
    if (const auto* greeting = std::get_if<message::Greeting>(&order)) {
      timeout_ = greeting->timeout;
      leftovers_ = greeting->leftovers;
    } else if (const auto* job = std::get_if<message::Start>(&order)) {
      start(*job);
    } else if (const auto* reply = std::get_if<message::Pmi>(&order)) {
      const Rank& rank = ranks_.at(reply->rank - ranks_.at(0).number);
      send(rank.pmi.number(), reply->bytes.data(), reply->bytes.size(), MSG_NOSIGNAL);
    } else if (const auto* signal = std::get_if<message::Signal>(&order)) {
      suspended_ = signal->number == SIGSTOP;
      signal_ranks(signal->number);
    }
  }

  void clear_leftovers() {
    std::erase_if(*leftovers_, [](const ProcessId& process) { return ProcessId::of(process.number) != process; });
    for (const ProcessId& process : *leftovers_) kill(process.number, SIGKILL);
    if (!leftovers_->empty()) return;
    leftovers_.reset();
    supervisor_.send(message::Answer{own_ports()});
  }

  void start(const message::Start& job) {
    if (chdir(job.directory.c_str()) != 0) {
      return supervisor_.send(Failure{
          Failure::Kind::input, fmt::format("cannot enter {} on {}: {}. Every host must have that folder",
                                            job.directory, job.environment.at("CONVOY_HOST"), last_error().message())});
    }
    const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
    Child::Options options = {.words = job.arguments, .input = nothing.number(), .output = STDERR_FILENO};
    options.words.insert(options.words.begin(), environment::own_program());
    Environment& variables = options.environment;
    std::erase_if(variables, [](const auto& entry) { return entry.first.starts_with("PMI"); });  // As from `srun -n 1`.
    for (const auto& [name, value] : job.environment) variables[name] = value;

    litter_ = {job.shared_memory_file};
    announce(getpid());
    for (int number = job.first_rank; number < job.first_rank + job.ranks; ++number) {
      auto [pmi, its_pmi] = socket_pair();
      auto [link, its_link] = socket_pair();
      variables["PMI_RANK"] = std::to_string(number);
      variables["PMI_FD"] = std::to_string(its_pmi.number());
      variables[SupervisorLink::kVariable] = fmt::format("{} {}", its_link.number(), pulse_interval(timeout_));
      options.kept = {its_pmi.number(), its_link.number()};
      const Child& child = ranks_.emplace_back(number, std::move(pmi), std::move(link)).process.emplace(options);
      announce(child.number());
      litter_.push_back(fmt::format("/dev/shm/__KMP_REGISTERED_LIB_{}_{}", child.number(), getuid()));  // OpenMP's.
    }
  }

  void announce(pid_t number) {
    if (const std::optional<ProcessId> process = ProcessId::of(number)) supervisor_.send(message::Started{*process});
  }

  /// All that a rank has said goes before the news of its end.
  void pass_on(Rank& rank) {
    if (!rank.process) return;
    const bool has_news = rank.channel.is_closed() || poller_.is_ready(rank.link.number());
    const std::optional<int> status = has_news ? rank.process->status() : std::nullopt;
    if (has_news) {
      for (Message& message : rank.channel.receive()) supervisor_.send(std::move(message));
    }
    if (poller_.is_ready(rank.pmi.number())) {
      const std::optional<std::string> bytes = read_available(rank.pmi.number());
      if (bytes) supervisor_.send(message::Pmi{rank.number, *bytes});
      if (!bytes) rank.pmi = Descriptor();
    }
    if (!status) return;
    supervisor_.send(message::Ended{rank.number, *status});
    rank.process.reset();
    rank.pmi = Descriptor();
  }

  void signal_ranks(int number) const {
    for (const Rank& rank : ranks_) {
      if (rank.process) rank.process->signal(number);
    }
  }

  Channel supervisor_{STDIN_FILENO, STDOUT_FILENO};
  Poller poller_;
  std::deque<Rank> ranks_;
  std::vector<std::string> litter_;                  ///< Files that libraries leave if a rank is killed.
  std::optional<std::vector<ProcessId>> leftovers_;  ///< From the greeting until the answer.
  double timeout_ = kDefaultTimeout;
  double heard_ = 0;
  double pulsed_ = 0;
  bool suspended_ = false;
  bool stopping_ = false;
};

}  // namespace

std::vector<std::string> agent_arguments() { return {"agent", CONVOY_VERSION}; }

bool calls_for_agent(const std::vector<std::string>& arguments) {
  return arguments.size() == 2 && arguments[0] == agent_arguments()[0];
}

void run_agent(const std::vector<std::string>& arguments) {
  if (arguments != agent_arguments()) throw RunError("Convoy is {} here, not {}", CONVOY_VERSION, arguments[1]);
  prctl(PR_SET_PDEATHSIG, SIGKILL);             // With sshd's session, even if frozen.
  std::signal(SIGCHLD, [](int /*number*/) {});  // It ends a wait.
  catch_stop_signals();
  Agent().run();
}

}  // namespace convoy
