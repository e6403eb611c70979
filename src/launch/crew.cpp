#include "launch/crew.h"

#include <algorithm>
#include <csignal>
#include <deque>
#include <filesystem>
#include <optional>
#include <utility>

#include "core/error.h"
#include "launch/connection.h"
#include "launch/inquest.h"
#include "launch/pmi_server.h"
#include "launch/route.h"
#include "launch/stop.h"

namespace convoy {
namespace {

constexpr double kSecondsToExit = 5;   ///< For ranks whose work is done.
constexpr double kSecondsToClose = 2;  ///< For agents. One that misses it kills its ranks all the same.

/// The agents and ranks of one attempt.
class Crew {
 public:
  Crew(Assignment& assignment, const std::string& name)
      : assignment_(assignment),
        hosts_(assignment.hosts),
        timeout_(assignment.options.timeout.value_or(kDefaultTimeout)),
        pmi_(name, hosts_),
        ports_(hosts_.size()) {}

  Outcome run(const Environment& variables) {
    start(connect(), variables);
    std::optional<std::string> fault;
    while (!outcome_ && !(fault = inquest_->cause(poller_.now()))) {
      if (stop_requested() && !std::exchange(stopping_, true)) tell_all(message::Signal{SIGTERM});
      turn();
    }
    if (outcome_) wait_until([this] { return inquest_->all_have_ended(); }, std::min(timeout_, kSecondsToExit));
    for (Connection& connection : connections_) connection.hang_up();
    wait_until([this] { return std::ranges::all_of(connections_, &Connection::is_closed); }, kSecondsToClose);
    return fault ? Failure{Failure::Kind::run, *fault} : *outcome_;
  }

 private:
  std::vector<HostPorts> connect() {
    const double patience = time_to_connect(timeout_);
    for (size_t host = 0; host < hosts_.size(); ++host) {
      connections_.emplace_back(hosts_[host], assignment_.program, patience)
          .send(message::Greeting{timeout_, assignment_.processes[host]});
    }
    const auto closed = [this] { return std::ranges::find_if(connections_, &Connection::is_closed); };
    const auto unanswered = [this] { return std::ranges::find_if_not(ports_, &std::optional<Ports>::has_value); };
    wait_until([&] { return closed() != connections_.end() || unanswered() == ports_.end(); }, patience);

    const size_t failed =
        closed() != connections_.end() ? closed() - connections_.begin() : unanswered() - ports_.begin();
    if (failed < hosts_.size()) {
      throw RunError("cannot start ranks on {} from {}: {}", hosts_[failed].name, host_name(),
                     why_unanswered(connections_[failed]));
    }
    std::vector<HostPorts> all;
    all.reserve(hosts_.size());
    for (size_t host = 0; host < hosts_.size(); ++host) all.push_back({hosts_[host].name, *ports_[host]});
    return all;
  }

  std::string why_unanswered(Connection& connection) {
    constexpr double kSecondsToDie = 0.2;  // A process closes its files first.
    const std::string complaint = connection.complaint();
    if (!connection.is_closed()) {
      return fmt::format("no answer for {:.0f} s{}{}", time_to_connect(timeout_),
                         complaint.empty() ? "" : ", after: ", complaint);
    }
    wait_until([&] { return connection.fatal_signal() != 0; }, kSecondsToDie);
    if (connection.fatal_signal() == 0) return complaint.empty() ? "the connection ended" : complaint;
    assignment_.was_killed = true;
    return fmt::format("ssh or the agent died of signal {}", connection.fatal_signal());
  }

  void start(const std::vector<HostPorts>& ports, const Environment& variables) {
    const std::vector<Route> routes = choose_routes(ports, hosts_.size() == 1, assignment_.options);
    std::vector<std::string> devices;
    devices.reserve(hosts_.size());
    for (size_t index = 0; index < hosts_.size(); ++index) {
      const Host& host = hosts_[index];
      Environment own = {{"PMI_SIZE", std::to_string(hosts_.back().first_rank + hosts_.back().ranks)},
                         {"CONVOY_HOST", host.name},
                         {"CONVOY_TRANSPORT", routes[index].transport},
                         {"CONVOY_DEVICE", routes[index].device}};
      for (Environment more : {variables, routes[index].variables, exported_environment()}) own.merge(more);
      connections_[index].send(message::Start{assignment_.arguments, own, std::filesystem::current_path(),
                                              host.first_rank, host.ranks, pmi_.shared_memory_file(index)});
      devices.push_back(routes[index].device);
    }
    assignment_.processes.assign(hosts_.size(), {});  // Every host has answered, so they are gone.
    assignment_.has_started = true;
    inquest_.emplace(hosts_, devices, timeout_, poller_.now());
  }

  template <typename Condition>
  void wait_until(const Condition& condition, double seconds) {
    for (const double deadline = poller_.now() + seconds; !condition() && poller_.now() < deadline;) turn();
  }

  void turn() {
    if (Suspension::is_due()) {
      tell_all(message::Signal{SIGSTOP});
      Suspension::take();
      tell_all(message::Signal{SIGCONT});
    }
    if (poller_.now() - pulsed_ >= pulse_interval(timeout_)) {
      tell_all(message::Pulse{});
      pulsed_ = poller_.now();
    }
    for (const Connection& connection : connections_) connection.watch(poller_);
    poller_.wait();
    for (size_t host = 0; host < hosts_.size(); ++host) {
      for (const Message& message : connections_[host].receive()) take(host, message);
      if (inquest_ && connections_[host].is_closed()) inquest_->lost_host(host);
    }
  }

  void take(size_t host, const Message& news) {
    if (const auto* answer = std::get_if<message::Answer>(&news)) ports_[host] = answer->ports;
    if (!inquest_) return;
    inquest_->heard_host(host, poller_.now());
    if (const auto* started = std::get_if<message::Started>(&news)) {
      assignment_.processes[host].push_back(started->process);
      for (int i = 0; i < hosts_[host].ranks; ++i) inquest_->heard_rank(hosts_[host].first_rank + i, poller_.now());
    } else if (const auto* pulse = std::get_if<message::Pulse>(&news); pulse != nullptr && pulse->rank >= 0) {
      inquest_->heard_rank(pulse->rank, poller_.now());
    } else if (const auto* request = std::get_if<message::Pmi>(&news)) {
      for (const message::Pmi& reply : pmi_.receive(*request)) {
        connections_[host_of(hosts_, reply.rank)].send(reply);
        inquest_->joining(poller_.now());  // The first reply waits until every rank has loaded.
      }
      if (pmi_.has_aborted(request->rank)) inquest_->aborted(request->rank);
    } else if (std::holds_alternative<message::Joined>(news)) {
      inquest_->joined(poller_.now());
    } else if (const auto* alarmed = std::get_if<message::Alarmed>(&news)) {
      inquest_->alarmed(alarmed->rank, alarmed->alarm);
    } else if (const auto* ended = std::get_if<message::Ended>(&news)) {
      inquest_->ended(ended->rank, ended->status);
    } else if (const auto* verdict = std::get_if<Verdict>(&news)) {
      outcome_ = *verdict;
    } else if (const auto* failure = std::get_if<Failure>(&news); failure != nullptr && !outcome_) {
      outcome_ = *failure;
    }
  }

  void tell_all(const Message& order) {
    for (Connection& connection : connections_) connection.send(order);
  }

  Assignment& assignment_;
  const std::vector<Host>& hosts_;
  double timeout_;
  Suspension suspension_;
  Poller poller_;
  PmiServer pmi_;
  std::deque<Connection> connections_;
  std::vector<std::optional<Ports>> ports_;
  std::optional<Inquest> inquest_;  ///< Once the ranks are started.
  std::optional<Outcome> outcome_;
  double pulsed_ = 0;
  bool stopping_ = false;
};

}  // namespace

Outcome run_crew(Assignment& assignment, const std::string& name, const Environment& variables) {
  try {
    return Crew(assignment, name).run(variables);
  } catch (const InputError& error) {  // If the hosts would do before, an interface has gone down since.
    return Failure{assignment.has_started ? Failure::Kind::run : Failure::Kind::input, error.what()};
  } catch (const RunError& error) {
    return Failure{Failure::Kind::run, error.what()};
  }
}

}  // namespace convoy
