#include "cli/command.h"
#include "cli/evaluation.h"
#include "cli/run_summary.h"
#include "core/bytes.h"
#include "train/device_use.h"
#include "train/schedule.h"
#include "train/trainer.h"

namespace convoy::cli {
namespace {

void print_plan(const Setup& setup, Console& console) {
  const Settings& settings = setup.settings;
  const int64_t ranks = std::ssize(settings.hosts);
  const int64_t accumulation = setup.solver.recipe.accumulation;
  const double epochs = static_cast<double>(settings.iterations * setup.samples_per_iteration()) /
                        static_cast<double>(setup.dataset.rows());
  console.print(fmt::format("net    {}{} parameters, {} of memory a rank",
                            settings.net.empty() ? "" : settings.net + ": ", setup.graph.parameter_count(),
                            format_bytes(setup.engine.memory_bytes())));
  console.print("solver " + summarize(setup.solver.recipe));
  console.print("device " + describe_device(setup.engine.context()));
  console.print(fmt::format("ranks  {} of {}", ranks, count_of(settings.threads, "thread")));
  console.print(fmt::format("batch  {}{} a rank, {} global{}", settings.global_batch % ranks != 0 ? "up to " : "",
                            ceil_div(settings.global_batch, ranks), settings.global_batch,
                            accumulation > 1 ? fmt::format(", × {} for an update", accumulation) : ""));
  console.print(fmt::format("data   {} samples, shuffle {}; {}, or {:.4g} epoch{}", setup.dataset.rows(),
                            settings.identity.at("shuffle"), count_of(settings.iterations, "iteration"), epochs,
                            epochs == 1 ? "" : "s"));
  console.print(out_as_text(setup.directory.path(), setup.first_iteration()));
}

Json best_as_json(const BestModel::Record& best) {
  return Json::object({{"model", best.model.string()},
                       {"metric", best.criterion},
                       {"value", best.value},
                       {"iteration", best.iteration}});
}

Report run(const Arguments& arguments, Collective& ranks, Console& console) {
  const Context context = make_context(arguments, ranks, console);
  Setup setup(arguments.request, context);
  const int64_t iterations = setup.settings.iterations;
  const TrainingResult result = train(
      setup, {.on_start = [&] { print_plan(setup, console); },
              .on_step = [&](int64_t iteration, double loss) { console.show_progress(iteration, iterations, loss); },
              .on_test =
                  [&](int64_t iteration, const Evaluation& test) {
                    if (iteration < iterations)
                      console.print(fmt::format("test at {}: {}", iteration, format_evaluation(test)));
                  }});

  if (const std::optional<std::string> scaling = describe_loss_scale(setup.engine)) context.notify(*scaling);

  const TimeSplit& time = result.time;
  const double speed = static_cast<double>(time.iterations * setup.samples_per_iteration()) / time.step_seconds();
  std::string text = fmt::format("loss   {:.4g} after {}\n", result.loss,
                                 count_of(result.stop ? result.stop->iteration : iterations, "iteration"));
  if (result.test.samples > 0) text += fmt::format("test   {}\n", format_evaluation(result.test));
  if (result.skipped > 0) text += fmt::format("bad    {} skipped\n", count_of(result.skipped, "sample"));
  if (time.iterations > 0) text += fmt::format("speed  {}\nstep   {}\n", format_speed(speed), split_as_text(time));
  if (result.model) text += fmt::format("model  {}\n", result.model->string());
  if (const std::optional<BestModel::Record>& best = result.best) {
    text += fmt::format("best   {}, with {} at iteration {}\n", best->model.string(),
                        format_scores({{best->criterion, best->value}}), best->iteration);
  }
  text += verdict_as_text(result.record);
  if (result.stop) text += stop_as_text(*result.stop, iterations, setup.directory.path());
  Json json = Json::object({{"iterations", iterations},
                            {"stopped", result.stop ? stop_as_json(*result.stop) : Json()},
                            {"loss", result.loss},
                            {"skipped", result.skipped},
                            {"samples_per_s", speed},
                            {"workers", ranks.size()},
                            {"threads", context.resources.threads},
                            {"global_batch", setup.global_batch},
                            {"first_iteration", setup.first_iteration()},
                            {"step_split_ms", split_as_json(time)},
                            {"out", setup.directory.path().string()},
                            {"model", result.model},
                            {"best", result.best ? best_as_json(*result.best) : Json()}});
  json.add(device_members(context)).add(evaluation_members(result.test));
  return {.status = result.stop ? kStopped : kDone, .json = json, .text = text};
}

}  // namespace

Command train_command() {
  return {.name = "train",
          .summary = "Train a net, or resume the run in --out",
          .example = "examples/fashion-mnist/solver.prototxt --workers 2 --out runs/first",
          .flags = {"SOLVER",        "--net",     "--model",          "--weights",       "--data",
                    "--val",         "--batch",   "--global-batch",   "--epochs",        "--set",
                    "--task",        "--classes", "--ignore-label",   "--class-weights", "--freeze",
                    "PREPROCESSING", "--augment", "--workers",        "--threads",       "--convolutions",
                    "--device",      "--seed",    "--shuffle",        "--out",           "--snapshot",
                    "--best",        "--top-k",   "--skip-bad",       "--compress",      "--checkpoint-seconds",
                    "--time-limit",  "--profile", "--loader-threads", "--bucket-mb"},
          .resumes = true,
          .run = run};
}

}  // namespace convoy::cli
