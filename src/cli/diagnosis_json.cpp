#include "cli/diagnosis_json.h"

#include "core/bytes.h"
#include "core/names.h"

namespace convoy::cli {
namespace {

Json finding_as_json(const Finding& finding) {
  const std::optional<Gain>& gain = finding.gain;
  return Json::object({{"kind", name_of(finding.kind)},
                       {"cause", finding.cause},
                       {"share", finding.share},
                       {"summary", finding.summary},
                       {"evidence", Json::array(finding.evidence)},
                       {"remedy", finding.remedy},
                       {"gain", gain ? Json::object({{"flag", gain->flag}, {"speedup", gain->speedup}}) : Json()}});
}

Json spark_as_json(const SparkLog& log) {
  const auto stage_as_json = [&](const SparkStage& stage) {
    return Json::object({{"id", stage.id},
                         {"attempt", stage.attempt},
                         {"name", stage.name},
                         {"start_s", stage.start - log.start},
                         {"seconds", stage.end - stage.start},
                         {"tasks", stage.work.tasks},
                         {"failed_tasks", stage.work.failed},
                         {"task_s", stage.work.seconds},
                         {"gc_s", stage.work.gc},
                         {"spill_mb", mebibytes(stage.work.spilled_bytes)},
                         {"shuffle_read_mb", mebibytes(stage.work.shuffle_read_bytes)},
                         {"shuffle_write_mb", mebibytes(stage.work.shuffle_write_bytes)},
                         {"skew", stage.skew()}});
  };
  return Json::object(
      {{"application", log.application}, {"version", log.version}, {"stages", array_of(log.stages, stage_as_json)}});
}

}  // namespace

Json as_json(const Subject& subject) {
  const Diagnosis& diagnosis = subject.diagnosis;
  return Json::object({{"bottleneck", name_of(diagnosis.bottleneck)},
                       {"findings", array_of(diagnosis.findings, finding_as_json)},
                       {"straggler", diagnosis.straggler},
                       {"notes", Json::array(diagnosis.caveats)},
                       {"missing_hosts", Json::array(subject.record.missing_hosts)},
                       {"spark", subject.spark ? spark_as_json(*subject.spark) : Json()}});
}

}  // namespace convoy::cli
