#include <fmt/ranges.h>

#include "cli/command.h"
#include "train/prediction.h"

namespace convoy::cli {
namespace {

Report run(const Arguments& arguments, Collective& ranks, Console& console) {
  const Context context = make_context(arguments, ranks, console);
  const PredictionResult result =
      predict(arguments.request, context, [&](int64_t done, int64_t total) { console.show_progress(done, total); });
  const double speed = static_cast<double>(result.samples) / result.seconds;
  return {.json = Json::object({{"samples", result.samples},
                                {"skipped", result.skipped},
                                {"output", result.output.string()},
                                {"columns", Json::array(result.columns)},
                                {"samples_per_s", speed},
                                {"workers", ranks.size()},
                                {"global_batch", result.global_batch}}),
          .text = fmt::format("{}: {}, at {}; columns: {}\n", result.output.string(),
                              format_samples(result.samples, result.skipped), format_speed(speed),
                              fmt::join(result.columns, ", "))};
}

}  // namespace

Command predict_command() {
  return {.name = "predict",
          .summary = "Write a trained net's outputs or inner blobs for every sample",
          .example = "--model runs/first --data new_photos --output labels.parquet",
          .flags = {"SOLVER", "--model", "--net", "--weights", "--data", "--output", "--features", "--top-k",
                    "--skip-bad", "PREPROCESSING", "--batch", "--global-batch", "--workers", "--threads",
                    "--convolutions", "--device", "--seed"},
          .run = run};
}

}  // namespace convoy::cli
