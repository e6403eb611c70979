#include "cli/report_json.h"

#include <string>

#include "advise/figures.h"
#include "cli/diagnosis_json.h"
#include "cli/sweep_json.h"

namespace convoy::cli {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json port_as_json(const PortLoad& load) {
  return Json::object({{"port", load.port.name},
                       {"device", text_or_null(load.port.device)},
                       {"queue", text_or_null(load.queue)},
                       {"congested", load.is_congested()},
                       {"drops", load.if_logged(PortCounter::dropped, load.dropped)},
                       {"ecn_marks", load.if_logged(PortCounter::marked, load.marked)},
                       {"pauses_received", load.if_logged(PortCounter::paused, load.paused)},
                       {"pauses_sent", load.if_logged(PortCounter::pausing, load.pausing)},
                       {"peak_queue", load.if_logged(PortCounter::queued, load.peak_queue)},
                       {"peak_gbps", load.if_logged(PortCounter::sent, load.peak_sent / kGigabit)}});
}

Json switch_as_json(const Congestion& congestion) {
  const PortLoad* worst = congestion.congested();
  return Json::object({{"congested_port", worst != nullptr ? Json(worst->port.name) : Json()},
                       {"during_run", congestion.is_during_run},
                       {"ports", array_of(congestion.ports, port_as_json)}});
}

Json run_as_json(const ExplainedRun& run) {
  return as_json(run)
      .add("switch", run.congestion ? switch_as_json(*run.congestion) : Json())
      .add("sweep", run.sweep ? as_json(*run.sweep) : Json());
}

Json point_as_json(const Curve::Point& point) {
  return Json::object({{"iteration", point.iteration}, {"seconds", point.elapsed}, {"value", point.value}});
}

Json side_as_json(const ExplainedRun& run, const Comparison::Side& side) {
  return run_as_json(run)
      .add("seconds", run.seconds())
      .add("samples_per_s", side.pace.samples_per_second)
      .add("step_ms", 1e3 * side.pace.median_step)
      .add("seconds_to_target", side.reached ? Json(side.reached->elapsed) : Json())
      .add("curve", side.curve ? array_of(side.curve->points, point_as_json) : Json());
}

}  // namespace

Json report_as_json(std::span<const ExplainedRun> runs, const std::optional<Comparison>& comparison,
                    const ReportFiles& files) {
  Json json = run_as_json(runs.back());
  if (comparison) {
    const std::optional<Target>& target = comparison->target;
    json.add("speedup", comparison->speedup)
        .add("target", target ? Json::object({{"score", target->score}, {"value", target->value}}) : Json())
        .add("runs", Json::array<Json>(
                         {side_as_json(runs[0], comparison->sides[0]), side_as_json(runs[1], comparison->sides[1])}));
  }
  return json.add("page", files.page).add("trace", files.trace);
}

}  // namespace convoy::cli
