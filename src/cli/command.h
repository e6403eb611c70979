#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "advise/plan/planner.h"
#include "advise/tune/tuner.h"
#include "als/flags.h"
#include "cli/console.h"
#include "cli/device_flags.h"
#include "cli/json.h"
#include "launch/options.h"
#include "train/request.h"

namespace convoy::cli {

/// `watch` has its command's instead.
enum Status : uint8_t { kDone = 0, kRunFailed = 1, kBadInput = 2, kStopped = 75 };

/// The values of all flags.
struct Arguments {
  Request request;
  std::string file;  ///< What `check` checks.
  LaunchOptions launch;
  DeviceFlags devices;
  als::Flags als;
  plan::PlanRequest plan;
  tune::TuneRequest tune;
  Tuning tuning;
  std::optional<int> threads;
  std::optional<Convolutions> convolutions;
  std::optional<int64_t> steps;
  std::optional<int64_t> shards;
  std::optional<int64_t> shorter_side;
  bool profile = false;
  std::vector<std::string> other_command;  ///< The words after `--`.
  std::optional<double> duration;
  std::string prometheus;
  bool wants_json = false;
  bool layers = false;
  bool allreduce = false;
  std::vector<int> scaling;          ///< Numbers of ranks.
  std::vector<std::string> records;  ///< What `report` explains, or the two that it compares.
  std::string spark_log;
  std::string switch_log;
  std::string target;  ///< The score whose time `report` compares.
};

ContextRequest context_request(const Arguments& arguments);

/// Claims this rank's GPU, threads and memory. Collective.
Context make_context(const Arguments& arguments, Collective& ranks, Console& console);

/// Those of --workers, or else one for each entry of -gpu on each host. None if neither flag is given.
std::optional<int> ranks_asked_for(const Arguments& arguments);

/// The keys `device`, `gpu`, `backend` and `precision`.
Json::Members device_members(const Context& context);

/// What a command has to say on standard output, in either form.
struct Report {
  Status status = kDone;
  Json json;
  std::string text;
};

struct Command {
  std::string_view name;
  std::string_view caffe_name;  ///< If Caffe calls it something else.
  std::string_view summary;
  std::string_view example;
  std::vector<std::string_view> flags;  ///< As flags.cpp names them.
  bool starts_workers = true;           ///< If so, its --workers brings --hosts and the other flags of LaunchOptions.
  bool resumes = false;  ///< Whether it stops in good order when a signal asks, and is restarted after a fault.
  bool hidden = false;   ///< Whether it is only for Convoy's own use.
  /// Runs on every rank.
  Report (*run)(const Arguments& arguments, Collective& ranks, Console& console) = nullptr;
  std::vector<Command> subcommands;  ///< If there are any, one of them runs in its place.
};

Command train_command();
Command test_command();
Command predict_command();
Command export_command();
Command check_command();
Command bench_command();
Command report_command();
Command data_command();
Command als_command();
Command watch_command();
Command tune_command();
Command plan_command();
Command serve_command();

}  // namespace convoy::cli
