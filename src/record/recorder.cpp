#include "record/recorder.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "core/clock.h"
#include "core/environment.h"
#include "record/clock_map.h"
#include "record/host/kernel_file.h"
#include "record/host/sampler.h"
#include "record/host/sockets.h"
#include "record/saver.h"
#include "record/trace_file.h"

namespace convoy {
namespace {

constexpr int kFirstClockRounds = 8;
constexpr int kClockRounds = 4;

/// All traces pass through rank 0, so the ranks of a large job keep less.
size_t thrift_for(int ranks) { return std::clamp<size_t>(std::bit_floor(static_cast<size_t>(ranks)) / 32, 1, 32); }

/// Where the ranks are. Containers may share a name, but each that has a network of its own is a host of its own.
struct Whereabouts {
  /// Collective.
  Whereabouts(Collective& ranks, const std::vector<std::string>& names) {
    const std::string own_processes = environment::own_namespace("pid");
    const std::vector<std::string> places =
        ranks.gather_all(fmt::format("{} net{} pid{}", getpid(), environment::own_namespace("net"), own_processes));
    std::map<std::string, std::vector<std::string_view>> networks;
    for (size_t rank = 0; rank < places.size(); ++rank) {
      std::vector<std::string_view>& seen = networks[names.at(rank)];
      const std::string_view network = word_at(places[rank], 1);
      if (std::ranges::count(seen, network) == 0) seen.push_back(network);
      hosts.push_back(numbered(names[rank], std::ranges::find(seen, network) - seen.begin() + 1));
    }
    const std::string& own = hosts[ranks.rank()];
    leads_host = std::ranges::find(hosts, own) - hosts.begin() == ranks.rank();
    for (size_t rank = 0; rank < places.size(); ++rank) {
      if (hosts[rank] == own && word_at(places[rank], 2).substr(3) == own_processes)
        companions.insert(static_cast<pid_t>(number_at(places[rank])));
    }
  }

  std::vector<std::string> hosts;  ///< Of every rank.
  bool leads_host = false;
  std::set<pid_t> companions;
};

std::vector<std::string> values_of(const std::map<std::string, std::string>& settings) {
  std::vector<std::string> values;
  values.reserve(settings.size());
  for (const auto& [name, value] : settings) values.push_back(value);
  return values;
}

}  // namespace

class Recorder::State {
 public:
  State(Collective& ranks, Trace& trace, RecorderOptions options)
      : ranks_(ranks),
        trace_(trace),
        options_(std::move(options)),
        where_(ranks, options_.hosts),
        saver_("the record", options_.notify) {
    clock_.follow_first_rank(ranks_, kFirstClockRounds);
    start_ = from_first_rank(clock_(began_));
    sampler_.emplace(SamplerOptions{.process = getpid(),
                                    .with_host = where_.leads_host,
                                    .companions = where_.companions,
                                    .is_fine = options_.profile,
                                    .storage_ports = storage_ports(values_of(options_.job.settings)),
                                    .thrift = thrift_for(ranks.size())});
    trace_ = Trace(options_.first_iteration, thrift_for(ranks.size()));
  }

  double end_iteration() {
    const double seconds = trace_.end_iteration();
    ++iterations_;
    if (ranks_.size() == 1 ? steady_seconds() >= next_time_ : iterations_ == next_iteration_) save_now();
    return seconds;
  }

  void stop() {
    if (final_steps_) return;
    sampler_->stop();
    final_steps_ = trace_.steps();
    ended_ = steady_seconds();
  }

  std::optional<Record> finish(std::vector<OpProfile> ops, Roofline roofline) {
    stop();
    if (iterations_ == 0) return std::nullopt;  // It would only hide the attempt that did the work.
    clock_.follow_first_rank(ranks_, kClockRounds);
    TraceFile file = snapshot();
    file.is_complete = true;
    if (leads()) {
      file.ops = std::move(ops);
      file.roofline = roofline;
    }
    const std::vector<RecordFile> files = collect(std::move(file));
    if (!leads()) return std::nullopt;
    saver_.finish([&] { write(files); });
    return assemble_record(files);
  }

 private:
  bool leads() const { return ranks_.rank() == 0; }

  double from_first_rank(double value) {
    if (!leads()) value = 0;
    ranks_.sum(std::span(&value, 1));
    return value;
  }

  /// The ranks must agree when to meet next, without meeting meanwhile. So rank 0 turns the time into iterations.
  void save_now() {
    clock_.follow_first_rank(ranks_, kClockRounds);
    const double met = steady_seconds();
    std::vector<RecordFile> files = collect(snapshot());
    const double now = steady_seconds();
    if (leads()) saver_.offer([this, files = std::move(files)] { write(files); });
    const double interval = std::max(options_.least_interval, seconds_to_next_save(now - began_, now - met));
    const double step = (met - saved_at_) / static_cast<double>(iterations_ - saved_);
    saved_at_ = now;
    saved_ = iterations_;
    // The first steps find their batches waiting, and say little about the rest.
    const double steps = std::clamp(interval / step, 1.0, 16 * static_cast<double>(iterations_));
    next_iteration_ = iterations_ + static_cast<int64_t>(from_first_rank(steps));
    next_time_ = now + interval;
  }

  TraceFile snapshot() const {
    const std::string& host = where_.hosts[ranks_.rank()];
    TraceFile file = {.job = options_.job,
                      .start = start_,
                      .workers = ranks_.size(),
                      .rank = RankRecord{.rank = ranks_.rank(),
                                         .host = host,
                                         .threads = options_.threads,
                                         .loader_threads = options_.loader_threads,
                                         .steps = final_steps_ ? *final_steps_ : trace_.steps(),
                                         .usage = sampler_->usage()}};
    if (leads()) file.hosts = where_.hosts;
    if (!leads()) file.job.gradients.clear();
    if (where_.leads_host) file.host = {.name = host, .clock_error = clock_.error(), .use = sampler_->host()};
    file.end = final_steps_ ? ended_ : steady_seconds();
    return file;
  }

  /// All ranks' files on rank 0, and none elsewhere.
  std::vector<RecordFile> collect(TraceFile own) {
    std::vector<std::string> to_each(ranks_.size());
    to_each[0] = encode(std::move(own), clock_);
    std::vector<std::string> contents = ranks_.exchange(std::move(to_each));
    std::vector<RecordFile> files;
    for (int rank = 0; leads() && rank < ranks_.size(); ++rank) {
      files.push_back({fmt::format("from-{}-rank-{}.json", options_.first_iteration, rank), std::move(contents[rank])});
    }
    return files;
  }

  void write(const std::vector<RecordFile>& files) const {
    for (const auto& [name, content] : files) options_.save(name, content);
  }

  Collective& ranks_;
  Trace& trace_;
  const RecorderOptions options_;
  const Whereabouts where_;
  ClockMap clock_;
  const double began_ = steady_seconds();
  double start_ = 0;  ///< That of rank 0, in seconds since 1970.
  std::optional<HostSampler> sampler_;

  int64_t iterations_ = 0;
  int64_t saved_ = 0;
  double saved_at_ = began_;
  int64_t next_iteration_ = 1;
  double next_time_ = 0;
  std::optional<Steps> final_steps_;
  double ended_ = 0;
  Saver saver_;  ///< Last, since its thread reads the options.
};

Recorder::Recorder(Collective& ranks, Trace& trace, RecorderOptions options)
    : state_(std::make_unique<State>(ranks, trace, std::move(options))) {}
Recorder::~Recorder() = default;

double Recorder::end_iteration() { return state_->end_iteration(); }
void Recorder::stop() { state_->stop(); }

std::optional<Record> Recorder::finish(std::vector<OpProfile> ops, Roofline roofline) {
  return state_->finish(std::move(ops), roofline);
}

}  // namespace convoy
