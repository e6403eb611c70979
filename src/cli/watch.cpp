#include "run/watch.h"

#include <fmt/format.h>

#include <string>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/host_view.h"
#include "cli/json.h"
#include "cli/panel.h"
#include "cli/run_summary.h"
#include "core/collective.h"
#include "record/record.h"

namespace convoy::cli {
namespace {

WatchResult watch_in_view(const Arguments& arguments, Console& console) {
  Panel panel;
  return watch(
      {.command = arguments.other_command,
       .duration = arguments.duration,
       .out = arguments.request.out,
       .prometheus = arguments.prometheus,
       .output_to_errors = arguments.wants_json},
      [&](const HostRecord& host, double now, double elapsed) {
        if (Panel::is_visible()) panel.show(view_of(host, now, elapsed));
      },
      console.notifier());
}

Report run(const Arguments& arguments, Collective& /*ranks*/, Console& console) {
  const auto [folder, record] = watch_in_view(arguments, console);
  const HostRecord& host = record.hosts.front();
  Report report = {
      .status = static_cast<Status>(host.exit_status.value_or(kDone)),
      .json = Json::object({{"exit_status", host.exit_status},
                            {"seconds", record.seconds},
                            {"out", folder.string()},
                            {"links", links_as_json(host.use.links)}}),
      .text = fmt::format("{}{}record {}\n", links_as_text(host.use.links), verdict_as_text(record), folder.string())};
  if (host.command) {  // Standard output is the command's.
    console.print(report.text.substr(0, report.text.size() - 1));
    report.text.clear();
  }
  return report;
}

}  // namespace

Command watch_command() {
  return {.name = "watch",
          .summary = "Record how any command, or the whole host, uses processors, memory, disks and links",
          .example = "--out runs/ddp -- torchrun --nnodes 2 train.py",
          .flags = {"RECORD-FOLDER", "--duration", "--prometheus"},
          .starts_workers = false,
          .run = run};
}

}  // namespace convoy::cli
