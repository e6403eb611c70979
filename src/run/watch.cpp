#include "run/watch.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "core/clock.h"
#include "record/host/sockets.h"
#include "record/prometheus.h"
#include "record/saver.h"
#include "run/command_recorder.h"
#include "run/record_folder.h"
#include "run/watched_command.h"
#include "storage/atomic_file.h"
#include "storage/files.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr double kTick = 0.5;
constexpr double kGlanceSeconds = 5;

void expect_sound(const WatchRequest& request) {
  if (request.command.empty() == !request.duration) {
    throw InputError("give a command after --, or --duration to watch the whole host{}",
                     request.duration ? ", not both" : "");
  }
  if (request.prometheus.empty()) return;
  const fs::path file = request.prometheus;
  if (is_folder(file)) throw InputError("--prometheus {}: is a folder", request.prometheus);
  probe_writable(absolute(file).parent_path());
}

class Watcher {
 public:
  Watcher(const WatchRequest& request, std::set<int> ports, fs::path folder, const Notify& notify)
      : request_(request),
        folder_(std::move(folder)),
        command_(request.command, request.output_to_errors),
        recorder_(request.command, command_.process(), std::move(ports), /*is_fine=*/true),
        saver_("the record", notify),
        exporter_(request.prometheus, notify) {}

  WatchResult run(const WatchObserver& observer) {
    const double began = recorder_.began();
    const double end = began + request_.duration.value_or(std::numeric_limits<double>::infinity());
    double next_save = began;
    double next_export = began;
    std::optional<int> status;
    for (double now = began;;) {
      status = command_.wait(std::min(kTick, end - now));
      now = steady_seconds();
      if (status || now >= end) break;
      const HostRecord latest = recorder_.host(now - kGlanceSeconds);
      observer(latest, now, now - began);
      if (!request_.prometheus.empty() && now >= next_export) {
        exporter_.offer(export_of(latest));
        next_export = now + 1.5 * kTick;
      }
      if (now >= next_save) next_save = now + save_so_far(now - began);
    }
    const std::string content = recorder_.snapshot(status.value_or(0));
    saver_.finish([&] { save_trace(folder_, recorder_.file_name(), content); });
    if (!request_.prometheus.empty()) exporter_.finish(export_of(recorder_.host(steady_seconds() - kGlanceSeconds)));
    return {folder_, assemble_record({{recorder_.file_name(), content}})};
  }

 private:
  /// Returns the seconds until the next save.
  double save_so_far(double elapsed) {
    const double before = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    saver_.offer(
        [this, content = recorder_.snapshot(std::nullopt)] { save_trace(folder_, recorder_.file_name(), content); });
    const double cost = seconds_on(CLOCK_THREAD_CPUTIME_ID) - before;
    return std::max(least_save_interval(folder_), seconds_to_next_save(elapsed, cost));
  }

  std::function<void()> export_of(const HostRecord& latest) const {
    return
        [file = fs::absolute(request_.prometheus), text = prometheus_text(latest, steady_seconds() - kGlanceSeconds)] {
          create_folder(file.parent_path());
          write_file(file, text);
        };
  }

  const WatchRequest& request_;
  fs::path folder_;
  WatchedCommand command_;
  CommandRecorder recorder_;
  Saver saver_;
  Saver exporter_;
};

}  // namespace

WatchResult watch(const WatchRequest& request, const WatchObserver& observer, const Notify& notify) {
  expect_sound(request);
  std::set<int> ports = storage_ports(request.command);
  const fs::path folder = open_record_folder(request.out, "watch");
  try {
    return Watcher(request, std::move(ports), folder, notify).run(observer);
  } catch (const InputError&) {
    if (request.out.empty()) discard_file(folder);
    throw;
  }
}

}  // namespace convoy
