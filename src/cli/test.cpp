#include "cli/command.h"
#include "train/scoring.h"

namespace convoy::cli {
namespace {

Report run(const Arguments& arguments, Collective& ranks, Console& console) {
  const Context context = make_context(arguments, ranks, console);
  const ScoringResult result = score(arguments.request, arguments.steps, context);
  return {.json = Json::object({{"samples", result.samples}, {"test", result.scores}}),
          .text = fmt::format("{}: {}\n", count_of(result.samples, "sample"), format_scores(result.scores))};
}

}  // namespace

Command test_command() {
  return {.name = "test",
          .summary = "Score a trained net once on every sample",
          .example = "--model runs/first --data test_lmdb",
          .flags = {"--model", "--net", "--weights", "--data", "--batch", "--global-batch", "--iterations", "--workers",
                    "--threads", "--convolutions", "--device", "--seed"},
          .run = run};
}

}  // namespace convoy::cli
