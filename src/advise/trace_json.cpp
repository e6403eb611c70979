#include "advise/trace_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <nlohmann/json.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "core/bytes.h"
#include "core/names.h"
#include "record/bursts.h"

namespace convoy {
namespace {

constexpr size_t kMaxEvents = 1'000'000;
constexpr size_t kEventsPerItem = 5;  // About so many series of a rank or a host are long.

std::string quote(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// Writes the events of one process after another.
class TraceWriter {
 public:
  explicit TraceWriter(size_t max_items) : max_items_(max_items) {}

  template <typename Item>
  std::span<const Item> latest(const std::vector<Item>& items) const {
    return std::span(items).last(std::min(items.size(), max_items_));
  }

  void begin_process(const std::string& name) {
    ++process_;
    threads_.clear();
    add(R"("ph":"M","name":"process_name","args":{{"name":{}}})", quote(name));
    add(R"("ph":"M","name":"process_sort_index","args":{{"sort_index":{}}})", process_);
  }

  /// The slices of a thread must not overlap, so a track gets as many threads as it needs. Give them by their begins.
  void slice(const std::string& track, const std::string& name, double begin, double end, std::string_view args = "") {
    const int64_t from = nanoseconds(begin);
    const int64_t to = nanoseconds(end);
    if (to <= from) return;
    auto thread = std::ranges::find_if(threads_, [&](const Thread& t) { return t.track == track && t.free <= from; });
    if (thread == threads_.end()) {
      thread = threads_.insert(thread, {track, ++last_thread_});
      add(R"("ph":"M","name":"thread_name","tid":{},"args":{{"name":{}}})", thread->id, quote(track));
    }
    thread->free = to;
    add(R"("ph":"X","name":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}})", quote(name), thread->id, from / 1e3,
        (to - from) / 1e3, args);
  }

  /// A value that holds over each of the samples, which follow one another.
  template <typename Sample>
  void counter(const std::string& name, const std::vector<Sample>& samples, const auto& value_of, double scale = 1) {
    const std::string quoted = quote(name);
    const auto set = [&](double time, double value) {
      add(R"("ph":"C","name":{},"ts":{:.3f},"args":{{"value":{:.6g}}})", quoted, nanoseconds(time) / 1e3, value);
    };
    double last = kUnknown;
    for (const Sample& sample : latest(samples)) {
      const double value = std::invoke(value_of, sample) * scale;
      if (std::isfinite(value) && value != last) set(sample.begin, last = value);
    }
    if (!std::isnan(last)) set(samples.back().end, 0);
  }

  std::string finish(double start) const {
    return fmt::format(
               R"({{"displayTimeUnit":"ms","otherData":{{"generator":"convoy report","start":{:.6f}}},"traceEvents":[{}]}})",
               start, events_) +
           '\n';
  }

 private:
  struct Thread {
    std::string track;
    int id = 0;
    int64_t free = 0;
  };

  /// Viewers drop events before zero.
  static int64_t nanoseconds(double seconds) { return std::llround(1e9 * std::max(seconds, 0.0)); }

  template <typename... Args>
  void add(fmt::format_string<Args...> members, Args&&... args) {
    fmt::format_to(std::back_inserter(events_), "{}\n{{\"pid\":{},", events_.empty() ? "" : ",", process_);
    fmt::format_to(std::back_inserter(events_), members, std::forward<Args>(args)...);
    events_ += '}';
  }

  size_t max_items_;
  std::string events_;
  int process_ = 0;
  int last_thread_ = 1'000'000;  ///< A thread with a process's number would be taken for its main one.
  std::vector<Thread> threads_;
};

void add_usage(TraceWriter& trace, const Usage& usage) {
  trace.counter("cores used", usage.samples, &ProcessSample::cpu);
  trace.counter("cores throttled", usage.samples, &ProcessSample::throttled);
  trace.counter("resident MiB", usage.samples, &ProcessSample::resident, mebibytes(1));
}

void add_rank(TraceWriter& trace, const RankRecord& rank) {
  trace.begin_process(fmt::format("rank {} on {}", rank.rank, rank.host));
  for (const StepWindow& window : trace.latest(rank.steps.windows)) {
    std::string args = fmt::format(R"("first":{},"count":{})", window.first_iteration + 1, window.time.iterations);
    for (size_t i = 0; i < window.time.seconds.size(); ++i) {
      const double seconds = window.time.seconds[i];
      if (seconds > 0) args += fmt::format(R"(,"{}_ms":{:.6g})", names_of(Activity{})[i], 1e3 * seconds);
    }
    trace.slice("iterations", window.time.iterations == 1 ? "iteration" : "iterations", window.begin, window.end, args);
  }
  for (const Span& span : trace.latest(rank.steps.spans)) {
    if (span.activity != Activity::other) trace.slice("activity", name_of(span.activity), span.begin, span.end);
  }
  for (const Bucket& bucket : trace.latest(rank.steps.buckets)) {
    const std::string args = fmt::format(R"("iteration":{},"bytes":{})", bucket.iteration, bucket.bytes);
    trace.slice("buckets", "bucket waits for peers", bucket.ready, bucket.agreed, args);
    trace.slice("buckets", "bucket travels", bucket.started, bucket.finished, args);
  }
  add_usage(trace, rank.usage);
}

void add_host(TraceWriter& trace, const HostRecord& host) {
  trace.begin_process("host " + host.name);
  for (const Link& link : host.use.links) {
    const auto add_rate = [&](const char* what, const std::vector<Traffic>& traffic, double Traffic::* direction) {
      const auto rate_of = [&](const Traffic& t) { return (t.*direction) / (t.end - t.begin); };
      trace.counter(fmt::format("{} {}, Mbit/s", link.name, what), traffic, rate_of, 8e-6);
    };
    add_rate("sent", link.traffic, &Traffic::sent);
    add_rate("received", link.traffic, &Traffic::received);
    add_rate("one-second average", resample(link.traffic, 1),
             link.sent >= link.received ? &Traffic::sent : &Traffic::received);
  }
  const std::vector<HostSample>& samples = host.use.samples;
  trace.counter("busy cores", samples, &HostSample::cpu);
  trace.counter("available MiB", samples, &HostSample::memory_available, mebibytes(1));
  trace.counter("disk read, MB/s", samples, &HostSample::disk_read, 1e-6);
  trace.counter("disk written, MB/s", samples, &HostSample::disk_written, 1e-6);
  for (const GpuUse& gpu : host.use.gpus) {
    trace.counter(fmt::format("GPU {} busy, %", gpu.bus_id), gpu.samples, &GpuSample::busy, 100);
  }
  if (host.command) add_usage(trace, *host.command);
}

void add_spark(TraceWriter& trace, const SparkLog& log, double origin) {
  trace.begin_process("Spark: " + log.application);
  for (const SparkStage& stage : trace.latest(log.stages)) {
    const SparkWork& work = stage.work;
    trace.slice("stages", stage.name, stage.start - origin, stage.end - origin,
                fmt::format(R"("stage":{},"tasks":{},"gc_ms":{:.0f},"spilled_bytes":{},"shuffle_read_bytes":{})",
                            stage.id, work.tasks, 1e3 * work.gc, work.spilled_bytes, work.shuffle_read_bytes));
  }
}

void add_switch(TraceWriter& trace, const ExplainedRun& run) {
  struct Level {
    double begin;
    double end;
    double value;
  };
  trace.begin_process("switch");
  for (const PortLoad& load : run.congestion->ports) {
    if (&load != run.congestion->ports.data() && !load.is_congested()) break;
    for (const PortSeries& series : load.port.series) {
      std::vector<Level> levels;
      for (size_t i = 0; i < series.values.size(); ++i) {
        const Level level{series.times[i] - run.start(), series.times[i + 1] - run.start(), series.values[i]};
        if (level.end > 0 && level.begin < run.seconds()) levels.push_back(level);
      }
      trace.counter(fmt::format("{}{} {}{}", load.port.label(), series.queue.empty() ? "" : " queue " + series.queue,
                                name_of(series.counter), series.counter == PortCounter::queued ? "" : " a second"),
                    levels, &Level::value);
    }
  }
}

}  // namespace

std::string trace_json(const ExplainedRun& run) {
  const Record& record = run.record;
  TraceWriter trace(kMaxEvents / kEventsPerItem / (record.ranks.size() + record.hosts.size() + 1));
  for (const RankRecord& rank : record.ranks) add_rank(trace, rank);
  for (const HostRecord& host : record.hosts) add_host(trace, host);
  if (run.spark) add_spark(trace, *run.spark, run.start());
  if (run.has_switch_timeline()) add_switch(trace, run);
  return trace.finish(run.start());
}

}  // namespace convoy
