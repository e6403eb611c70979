#include "als/inference.h"
#include "als/ratings/generator.h"
#include "als/ratings/results.h"
#include "als/trainer.h"
#include "cli/command.h"
#include "cli/run_summary.h"
#include "core/bytes.h"
#include "core/names.h"
#include "run/destination.h"
#include "storage/files.h"

namespace convoy::cli {
namespace {

als::Request request_of(const Arguments& arguments) {
  const Request& common = arguments.request;
  return {arguments.als,    common.model, common.data,
          common.val,       common.out,   common.output,
          common.seed,      common.top_k, common.checkpoint_seconds,
          common.time_limit};
}

std::string evaluation_as_text(const als::Evaluation& test, const als::Request& request) {
  std::string text = fmt::format("test   {} on {}\n", format_scores(test.scores), count_of(test.ratings, "rating"));
  if (test.cold.ratings == 0) return text;
  return text + fmt::format("cold   {} of {} and {} that the model lacks, with --cold-start {}\n",
                            count_of(test.cold.ratings, "rating"), count_of(test.cold.users, "user"),
                            count_of(test.cold.items, "item"),
                            name_of(request.cold_start.value_or(als::ColdStart::drop)));
}

Json::Members evaluation_members(const std::optional<als::Evaluation>& test) {
  if (!test) return {{"rmse", Json()}, {"test", Scores()}, {"cold", Json()}};
  return {{"rmse", test->rmse()},
          {"test", test->scores},
          {"cold",
           Json::object({{"ratings", test->cold.ratings}, {"users", test->cold.users}, {"items", test->cold.items}})}};
}

void print_outline(const als::Outline& outline, const Context& context, Console& console) {
  const als::Hyperparameters& chosen = outline.hyperparameters;
  console.print(fmt::format("data   {} of {} and {}, read in {:.2f} s", count_of(outline.ratings, "rating"),
                            count_of(outline.users, "user"), count_of(outline.items, "item"), outline.read_seconds));
  console.print(fmt::format("als    {}{}, {}, reg {}, method {}; {} of memory a rank",
                            count_of(chosen.factors, "factor"), chosen.nonnegative ? ", none negative" : "",
                            chosen.implicit ? fmt::format("implicit with alpha {}", chosen.alpha) : "explicit",
                            chosen.reg, name_of(chosen.method), format_bytes(outline.memory_bytes)));
  console.print(fmt::format("ranks  {} of {}", context.ranks.size(), count_of(context.resources.threads, "thread")));
  console.print(out_as_text(outline.out, outline.first_iteration));
}

Report run_train(const Arguments& arguments, Collective& ranks, Console& console) {
  const Context context = make_context(arguments, ranks, console);
  const als::Request request = request_of(arguments);
  int64_t iterations = 0;
  const als::Trained result = als::train(
      request, context,
      {.on_start =
           [&](const als::Outline& outline) {
             iterations = outline.iterations;
             print_outline(outline, context, console);
           },
       .on_step = [&](int64_t iteration, double loss) { console.show_progress(iteration, iterations, loss); },
       .on_test =
           [&](int64_t iteration, const als::Evaluation& test) {
             if (iteration < iterations)
               console.print(fmt::format("test at {}: {}", iteration, format_scores(test.scores)));
           }});

  const als::Outline& outline = result.outline;
  const TimeSplit& time = result.time;
  std::string text = fmt::format("loss   {:.4g} after {}\n", result.loss,
                                 count_of(result.stop ? result.stop->iteration : iterations, "iteration"));
  if (result.test) text += evaluation_as_text(*result.test, request);
  if (time.iterations > 0) text += fmt::format("step   {}\n", split_as_text(time));
  if (result.model) text += fmt::format("model  {}\n", result.model->string());
  text += verdict_as_text(result.record);
  if (result.stop) text += stop_as_text(*result.stop, iterations, outline.out);
  Json json = Json::object({{"iterations", iterations},
                            {"first_iteration", outline.first_iteration},
                            {"stopped", result.stop ? stop_as_json(*result.stop) : Json()},
                            {"loss", result.loss},
                            {"seconds_per_iteration", time.step_seconds() / static_cast<double>(time.iterations)},
                            {"step_split_ms", split_as_json(time)},
                            {"read_seconds", outline.read_seconds},
                            {"peak_rss_mb", mebibytes(most_resident_bytes(ranks))},
                            {"users", outline.users},
                            {"items", outline.items},
                            {"ratings", outline.ratings},
                            {"workers", ranks.size()},
                            {"threads", context.resources.threads},
                            {"out", outline.out.string()},
                            {"model", result.model}});
  json.add(evaluation_members(result.test));
  return {.status = result.stop ? kStopped : kDone, .json = json, .text = text};
}

Report run_evaluate(const Arguments& arguments, Collective& ranks, Console& console) {
  const als::Request request = request_of(arguments);
  const als::Evaluation test = als::evaluate(request, make_context(arguments, ranks, console));
  return {.json = Json::object(evaluation_members(test)).add("ratings", test.ratings).add("users", test.users),
          .text = evaluation_as_text(test, request)};
}

Report run_recommend(const Arguments& arguments, Collective& ranks, Console& console) {
  const als::Request request = request_of(arguments);
  const std::string_view unit = request.audience == als::Side::items ? "item" : "user";
  const als::Recommended result =
      als::recommend(request, make_context(arguments, ranks, console),
                     [&](int64_t done, int64_t total) { console.show_progress(done, total, std::nullopt, unit); });
  std::string text = fmt::format("wrote {} of {} to {}\n", count_of(result.rows, "row"), count_of(result.lists, "list"),
                                 result.output.string());
  if (result.unknown > 0) {
    text += fmt::format("cold   {} that the model lacks, with --cold-start {}\n", count_of(result.unknown, "id"),
                        name_of(request.cold_start.value_or(als::ColdStart::drop)));
  }
  return {.json = Json::object(
              {{"output", result.output.string()},
               {"lists", result.lists},
               {"rows", result.rows},
               {"cold", Json::object({{name_of(request.audience.value_or(als::Side::users)), result.unknown}})},
               {"peak_rss_mb", mebibytes(most_resident_bytes(ranks))}}),
          .text = text};
}

Report run_generate(const Arguments& arguments, Collective& ranks, Console& /*console*/) {
  const als::Request request = request_of(arguments);
  if (ranks.size() > 1) throw InputError("als generate runs in one process; start it without a launcher");
  const std::filesystem::path output = output_file(request.output, {}, als::kResultExtensions, ranks);
  const std::filesystem::path held_out = request.val.empty() ? "" : in_context("--val", [&] {
    return output_file(request.val, {}, als::kResultExtensions, ranks);
  });
  if (!held_out.empty() && (held_out.lexically_normal() == output.lexically_normal() || same_file(held_out, output)))
    throw InputError("--val and --output name the same file");
  const als::SyntheticRatings defaults;
  const als::Generated result = als::generate_ratings({.users = request.users.value_or(defaults.users),
                                                       .items = request.items.value_or(defaults.items),
                                                       .density = request.density.value_or(defaults.density),
                                                       .seed = request.seed.value_or(defaults.seed)},
                                                      output, held_out);
  return {
      .json = Json::object({{"output", output.string()}, {"ratings", result.ratings}, {"held_out", result.held_out}}),
      .text = fmt::format("wrote {} to {}{}\n", count_of(result.ratings, "rating"), output.string(),
                          held_out.empty() ? "" : fmt::format(", and {} to {}", result.held_out, held_out.string()))};
}

}  // namespace

Command als_command() {
  return {.name = "als",
          .summary = "Train and use a recommender, by alternating least squares",
          .example = "train --data ratings.csv --factors 64 --out runs/als",
          .subcommands = {
              {.name = "train",
               .summary = "Factorize ratings, or resume the run in --out",
               .example = "--data ratings.csv --val held-out.csv --factors 64 --iterations 10 --reg 0.1",
               .flags = {"RATINGS", "HELD-OUT", "FACTORIZATION", "LIST-LENGTH", "--cold-start", "ALS-SEED", "--workers",
                         "--threads", "--out", "--checkpoint-seconds", "--time-limit", "--profile"},
               .resumes = true,
               .run = run_train},
              {.name = "evaluate",
               .summary = "Score a model by RMSE, precision and NDCG, and write its predictions",
               .example = "--model runs/als --data held-out.csv --seen ratings.csv",
               .flags = {"ALS-MODEL", "RATINGS", "--seen", "LIST-LENGTH", "--cold-start", "--output", "--workers",
                         "--threads"},
               .run = run_evaluate},
              {.name = "recommend",
               .summary = "Write the best items for each user, or the best users for each item",
               .example = "--model runs/als --seen ratings.csv --top-k 10 --output lists.parquet",
               .flags = {"ALS-MODEL", "--output", "LIST-LENGTH", "--seen", "--for", "AUDIENCE", "--cold-start",
                         "--workers", "--threads"},
               .run = run_recommend},
              {.name = "generate",
               .summary = "Write skewed synthetic ratings, for benchmarks",
               .example = "--output ratings.parquet --val held-out.parquet --density 0.0013",
               .flags = {"--output", "HELD-OUT-FILE", "--users", "--items", "--density", "ALS-SEED"},
               .starts_workers = false,
               .run = run_generate}}};
}

}  // namespace convoy::cli
