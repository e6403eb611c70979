#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "comm/alarm.h"
#include "launch/hosts.h"

namespace convoy {

/// Finds the first cause of a fault. One fault has many symptoms: the peers of a dead rank crash, and a rank that is
/// cut off accuses all others. So it gathers them for a moment, and names the one that explains the rest. Times are
/// seconds.
class Inquest {
 public:
  /// `devices` has each host's end of the link, as "eth0 10.0.0.1". Everybody counts as heard `now`.
  Inquest(std::vector<Host> hosts, std::vector<std::string> devices, double timeout, double now);

  void heard_host(size_t host, double now) { host_heard_.at(host) = now; }
  void heard_rank(int rank, double now) { rank_heard_.at(rank) = now; }
  void joining(double now) { joining_since_ = now; }
  void joined(double now);
  void lost_host(size_t host) { lost_host_ = lost_host_.value_or(host); }
  void aborted(int rank) { aborted_.push_back(rank); }
  void alarmed(int rank, const Alarm& alarm) { alarms_.emplace(rank, alarm); }
  /// `status` is as waitpid() puts it.
  void ended(int rank, int status);

  bool all_have_ended() const { return ended_ == rank_heard_.size(); }

  /// None while there is no fault, or while more may be learnt.
  std::optional<std::string> cause(double now);

 private:
  struct Death {
    int rank;
    int status;
  };

  bool is_joining() const;
  std::string place_of(const std::vector<int>& ranks) const;
  std::string end_of_link(size_t host) const;
  std::string link_from(size_t host) const;
  std::optional<std::string> silence(double now, double longer_than) const;
  std::string explain(const Death& death) const;
  std::string explain_joining(const std::string& symptom) const;
  std::string explain_alarms() const;

  std::vector<Host> hosts_;
  std::vector<std::string> devices_;
  double timeout_;
  std::vector<double> host_heard_;
  std::vector<double> rank_heard_;       ///< Infinite once it has ended.
  std::optional<double> joining_since_;  ///< The last step that any rank took towards it.
  size_t joined_ = 0;
  size_t ended_ = 0;
  std::optional<Death> death_;
  std::optional<size_t> lost_host_;
  std::vector<int> aborted_;
  std::map<int, Alarm> alarms_;
  std::optional<double> first_symptom_;
};

/// What an alarm says by itself. `witness` names the rank that raised it.
std::string describe(const Alarm& alarm, const std::string& witness);

}  // namespace convoy
