#include <array>

#include "advise/report_files.h"
#include "advise/tune/summary.h"
#include "cli/command.h"
#include "cli/printable.h"
#include "cli/sweep_json.h"

namespace convoy::cli {
namespace {

tune::TuneResult sweep_in_view(const Arguments& arguments, Console& console) {
  tune::TuneRequest request = arguments.tune;
  request.command = arguments.other_command;
  request.seed = arguments.request.seed.value_or(0);
  request.out = arguments.request.out;
  const auto on_start = [&](const tune::Sweep& sweep, const std::filesystem::path& folder) {
    console.print(
        fmt::format("space  {:.0f} settings of {}\nout    {}{}", sweep.space.size(),
                    count_of(std::ssize(sweep.space.parameters), "parameter"), folder.string(),
                    sweep.trials.empty() ? "" : ", resumed after " + count_of(std::ssize(sweep.trials), "trial")));
  };
  const auto on_trial = [&](const tune::Sweep& sweep) {
    const tune::Trial& trial = sweep.trials.back();
    const std::string setting = sweep.space.describe(trial.setting, /*is_brief=*/true);
    console.print(
        printable(fmt::format("{:<6} {}: {}", sweep.trials.size(), setting, describe_result(sweep.goal, trial))));
  };
  return run_sweep(request, {on_start, on_trial}, console.notifier());
}

/// The sweep's result stands even if its best trial's folder has been cleared away.
std::optional<std::filesystem::path> write_page(const tune::TuneResult& result, const Notify& notify) {
  if (!summarize(result.sweep)) return std::nullopt;
  try {
    return write_report_files(std::array{explain_run(result.folder.string(), "", "", notify)}, std::nullopt, "", notify)
        .page;
  } catch (const InputError& error) {
    notify(fmt::format("report.html was not written: {}", error.what()));
    return std::nullopt;
  }
}

Report run(const Arguments& arguments, Collective& /*ranks*/, Console& console) {
  const tune::TuneResult result = sweep_in_view(arguments, console);
  const std::optional<std::filesystem::path> page = write_page(result, console.notifier());
  std::string text = as_text(result.sweep);
  if (page) text += fmt::format("page   {}\n", page->string());
  if (result.was_stopped)
    text += fmt::format("The sweep was stopped; run it again with --out {}\n", result.folder.string());
  if (result.advice_file) text += fmt::format("\n# {}\n{}", result.advice_file->string(), result.advice);
  if (!result.advice_file && !result.advice.empty()) text += "flags  " + result.advice;
  return {.status = result.was_stopped ? kStopped : kDone,
          .json = as_json(result.sweep)
                      .add("advice", arguments.tune.preset ? Json(result.advice) : Json())
                      .add("out", result.folder.string())
                      .add("page", page),
          .text = printable(text)};
}

}  // namespace

Command tune_command() {
  return {.name = "tune",
          .summary = "Find the best settings of any command, of spark-submit, or of `convoy train`",
          .example = "--param level=1,6,9 --param threads=1,2 -- xz -k -f -{level} -T{threads} big.tar",
          .flags = {"TUNE"},
          .starts_workers = false,
          .resumes = true,
          .run = run};
}

}  // namespace convoy::cli
