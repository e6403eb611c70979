#include "cli/command.h"
#include "train/benchmark.h"

namespace convoy::cli {
namespace {

constexpr int64_t kDefaultSteps = 20;

Report run(const Arguments& arguments, Collective& ranks, Console& console) {
  const Context context = {ranks, claim_resources(ranks, arguments.threads, console.notifier()), console.notifier()};
  const BenchmarkResult result = benchmark(arguments.request, arguments.steps.value_or(kDefaultSteps), context);
  return {.json = Json::object({{"samples_per_s", result.samples_per_second},
                                {"step_ms", 1000 * result.step_seconds},
                                {"peak_rss_mb", mebibytes(result.peak_resident_bytes)},
                                {"parameters", result.parameters},
                                {"first_step_s", result.first_step_seconds},
                                {"loss", result.loss},
                                {"workers", ranks.size()},
                                {"threads", context.resources.threads},
                                {"global_batch", result.global_batch}}),
          .text = fmt::format("net     {}{} parameters, global batch {} on {} of {}\n"
                              "speed   {:.5g} samples/s, {:.4g} ms a step\n"
                              "start   {:.2f} s to the end of the first step\n"
                              "memory  {} at the peak\n",
                              result.net.empty() ? "" : result.net + ": ", result.parameters, result.global_batch,
                              count_of(ranks.size(), "rank"), count_of(context.resources.threads, "thread"),
                              result.samples_per_second, 1000 * result.step_seconds, result.first_step_seconds,
                              format_bytes(result.peak_resident_bytes))};
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .caffe_name = "time",
          .summary = "Time whole training steps on synthetic data",
          .example = "--net resnet50 --batch 16",
          .flags = {"--net", "--model", "--weights", "--data", "--batch", "--global-batch", "--steps", "--set",
                    "--workers", "--threads", "--device", "--seed"},
          .run = run};
}

}  // namespace convoy::cli
