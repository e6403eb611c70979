#include "cli/command.h"
#include "cli/evaluation.h"
#include "train/scoring.h"

namespace convoy::cli {
namespace {

Report run(const Arguments& arguments, Collective& ranks, Console& console) {
  const Context context = make_context(arguments, ranks, console);
  const ScoringResult result = score(arguments.request, arguments.steps, context);
  const Evaluation& evaluation = result.evaluation;
  Json::Members means;
  for (const ArrayMean& mean : evaluation.means) means.emplace_back(mean.name, Json::array(mean.values));
  Json json =
      Json::object({{"samples", evaluation.samples}, {"skipped", result.skipped}, {"means", Json::object(means)}});
  return {.json = json.add(evaluation_members(evaluation)),
          .text = fmt::format("{}: {}\n{}", format_samples(evaluation.samples, result.skipped),
                              format_evaluation(evaluation), format_classes(evaluation.metrics))};
}

}  // namespace

Command test_command() {
  return {.name = "test",
          .summary = "Score a trained net once on every sample",
          .example = "--model runs/first --data test_lmdb",
          .flags = {"SOLVER", "--model", "--net", "--weights", "--data", "--batch", "--global-batch", "--iterations",
                    "--task", "--ignore-label", "PREPROCESSING", "--workers", "--threads", "--convolutions", "--device",
                    "--seed", "--top-k", "--skip-bad"},
          .run = run};
}

}  // namespace convoy::cli
