#include "advise/tune/tuner.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "advise/tune/output.h"
#include "advise/tune/preset.h"
#include "advise/tune/summary.h"
#include "advise/tune/trial_run.h"
#include "core/names.h"
#include "core/plural.h"
#include "launch/hosts.h"
#include "launch/stop.h"
#include "run/command_recorder.h"
#include "run/record_folder.h"
#include "storage/atomic_file.h"
#include "storage/files.h"
#include "storage/folder_lock.h"
#include "storage/text.h"
#include "storage/uri.h"

namespace convoy::tune {
namespace {

namespace fs = std::filesystem;

constexpr double kLargestGrid = 10'000;

void expect_runnable(const std::string& program) {
  const bool is_for_shell = program.find('/') == std::string::npos && program.find_first_of("= ") != std::string::npos;
  if (program.find('{') != std::string::npos && !is_for_shell) return;
  const auto runs = [](const fs::path& file) { return access(file.c_str(), X_OK) == 0 && !fs::is_directory(file); };
  if (program.find('/') != std::string::npos && runs(program)) return;
  const char* path = std::getenv("PATH");
  for (const auto folder : std::views::split(std::string_view(path != nullptr ? path : "/bin:/usr/bin"), ':')) {
    if (program.find('/') == std::string::npos && runs(fs::path(folder.begin(), folder.end()) / program)) return;
  }
  throw InputError("cannot run {:?}: there is no such program, or it is not executable{}", program,
                   is_for_shell ? ". No shell is involved; write env NAME=VALUE COMMAND, or sh -c 'LINE'" : "");
}

/// Those of the user's own.
Space space_of(const TuneRequest& request) {
  if (request.command.empty()) throw InputError("give the command to tune after --");
  if (!request.minimize.empty() && !request.maximize.empty())
    throw InputError("give --minimize or --maximize, not both");
  if (!request.cluster.empty() && request.preset != PresetKind::spark)
    throw InputError("--cluster is for --preset spark");
  expect_runnable(request.command.front());
  Space space = request.space.empty() ? Space() : read_space(path_of(request.space));
  for (const std::string& text : request.parameters) {
    if (!is_utf8(text)) throw InputError("--param {:?} is not in UTF-8", text);
    space.add(parse_parameter(text));
  }
  if (space.parameters.empty() && !request.preset)
    throw InputError("give --param NAME=a,b,c, --space FILE or --preset");
  return space;
}

/// A parameter that the preset has too gives that its values. Any other must have a place in the command.
Space joined(Space preset, const Space& own, const Words& command) {
  for (const Parameter& parameter : own.parameters) {
    const auto same = std::ranges::find(preset.parameters, parameter.name, &Parameter::name);
    if (same != preset.parameters.end()) {
      const auto usual = std::ranges::find(parameter.values, kDefault);
      same->values = parameter.values;
      same->initial = usual != parameter.values.end() ? usual - parameter.values.begin() : parameter.initial;
    } else if (fill_in(command, {{parameter.name, ""}}) != command) {
      preset.add(parameter);
    } else {
      throw InputError("the command has no {{{}}}, so that parameter would change nothing", parameter.name);
    }
  }
  return preset;
}

fs::path open_folder(const TuneRequest& request) {
  if (request.out.empty()) return open_record_folder("", "tune");
  fs::path folder = path_of(request.out);
  if (is_remote(folder)) throw InputError("--out {}: a sweep needs a local folder", request.out);
  probe_writable(folder);
  const auto is_hidden = [](const FolderEntry& entry) { return entry.name.starts_with('.') || entry.name == "probe"; };
  if (!holds_sweep(folder) && !std::ranges::all_of(list_folder(folder), is_hidden))
    throw InputError("{} holds other files than a sweep's; choose another --out", request.out);
  create_folder(folder);
  return folder;
}

void expect_same(const Sweep& earlier, const Sweep& asked, const fs::path& folder) {
  const auto expect = [&](bool is_same, std::string_view what) {
    if (!is_same) throw InputError("{} holds a sweep with {}; choose another --out", folder.string(), what);
  };
  expect(earlier.command == asked.command && earlier.preset == asked.preset, "another command");
  expect(earlier.space == asked.space, "other parameters");
  expect(earlier.goal == asked.goal, "another goal");
}

class Tuner {
 public:
  Tuner(const TuneRequest& request, const Notify& notify)
      : request_(request),
        sweep_{.command = without_secrets(request.command), .preset = request.preset ? name_of(*request.preset) : ""} {
    const Space own = space_of(request);
    if (request.preset == PresetKind::spark) {
      preset_ = spark_preset(request.command,
                             request.cluster.empty() ? plan::Cluster() : plan::read_cluster(path_of(request.cluster)),
                             notify);
    }
    // All that can be refused without running anything is refused before there is a folder.
    if (request.preset != PresetKind::train) resolve(own);
    folder_ = open_folder(request);
    lock_.emplace(folder_, Claimant{host_name()});
    lock_->claim();
    const std::optional<Sweep> earlier = holds_sweep(folder_) ? std::optional(read_sweep(folder_)) : std::nullopt;
    if (request.preset == PresetKind::train) {
      const bool is_probed = earlier && earlier->preset == sweep_.preset;
      sweep_.facts = is_probed ? earlier->facts : probe(own);
      preset_ = train_preset(request.command, sweep_.facts, notify);
      resolve(own);
    }
    if (earlier) resume(*earlier, notify);
  }

  TuneResult run(const TuneObserver& observer) {
    write_sweep(folder_, sweep_);
    observer.on_start(sweep_, folder_);
    while (const std::optional<Setting> setting = next_setting(sweep_, request_.budget, Random(request_.seed))) {
      std::optional<Trial> trial = try_setting(*setting);
      if (!trial) break;
      sweep_.trials.push_back(*std::move(trial));
      lock_->expect_held();
      write_sweep(folder_, sweep_);
      observer.on_trial(sweep_);
    }
    return conclude();
  }

 private:
  std::map<std::string, double> probe(const Space& own) {
    Values initial;
    for (const Parameter& parameter : own.parameters) initial[parameter.name] = parameter.values[parameter.initial];
    try {
      return probe_training(fill_in(request_.command, initial), absolute(folder_ / "probe"));
    } catch (const InputError&) {
      lock_.reset();
      if (request_.out.empty()) fs::remove_all(folder_);  // It was made just now.
      throw;
    }
  }

  /// If a sweep has ended with nothing but failures, their cause, such as a missing file, may be mended by now.
  void resume(const Sweep& earlier, const Notify& notify) {
    expect_same(earlier, sweep_, folder_);
    sweep_.trials = earlier.trials;
    if (sweep_.trials.empty() || summarize(sweep_) || next_setting(sweep_, request_.budget, Random(request_.seed)))
      return;
    notify(fmt::format("no trial in {} has finished, so the sweep starts anew", folder_.string()));
    sweep_.trials.clear();
  }

  void resolve(const Space& own) {
    sweep_.space = joined(preset_.space, own, request_.command);
    const std::string figure = request_.minimize + request_.maximize;
    sweep_.goal = figure.empty() ? preset_.goal : Goal{figure, !request_.maximize.empty(), false};
    if (!request_.budget.trials && !request_.budget.seconds && sweep_.space.size() > kLargestGrid) {
      throw InputError("a grid of {:.0f} settings is beyond the limit of {}; give --trials or --seconds",
                       sweep_.space.size(), kLargestGrid);
    }
    for (size_t i = 0; preset_.advice && i < sweep_.space.parameters.size(); ++i) {  // It checks the values.
      Setting setting = sweep_.space.initial();
      for (setting[i] = 0; setting[i] < sweep_.space.parameters[i].values.size(); ++setting[i])
        preset_.advice(values_of(setting));
    }
  }

  Values values_of(const Setting& setting) const {
    Values values;
    for (const Parameter& parameter : preset_.space.parameters) {
      const std::string value = sweep_.space.value(setting, parameter.name).value();
      if (value != kDefault) values[parameter.name] = value;
    }
    return values;
  }

  std::optional<Trial> try_setting(const Setting& setting) const {
    const fs::path folder = absolute(trial_folder(folder_, sweep_.trials.size()));
    Values all{{"trial", folder}};
    for (const Parameter& parameter : sweep_.space.parameters)
      all[parameter.name] = sweep_.space.value(setting, parameter.name).value();
    const Words command =
        fill_in(preset_.command ? preset_.command(values_of(setting), folder) : request_.command, all);
    std::optional<Trial> trial = run_trial(
        command, sweep_.goal,
        {hopeless_after(sweep_, setting), request_.timeout.value_or(INFINITY), request_.budget.seconds_left(sweep_)},
        folder);
    if (preset_.tidy) preset_.tidy(folder);
    if (trial) trial->setting = setting;
    return trial;
  }

  TuneResult conclude() const {
    TuneResult result{folder_, sweep_, stop_requested()};
    const std::optional<Summary> summary = summarize(sweep_);
    if (summary && preset_.advice) result.advice = preset_.advice(values_of(summary->best));
    if (summary && request_.preset == PresetKind::spark) {
      write_file(result.advice_file.emplace(folder_ / "spark-defaults.conf"), result.advice);
    }
    if (summary || result.was_stopped) return result;
    if (sweep_.trials.empty()) throw RunError("the first trial did not end within --seconds");
    const fs::path log = trial_folder(folder_, 0) / kOutputName;
    const std::string line = is_file(log) ? last_line(read_output(log)) : "";
    throw RunError("none of {} has finished. The first {}{}{}; see {}", count_of(std::ssize(sweep_.trials), "trial"),
                   describe_result(sweep_.goal, sweep_.trials[0]), line.empty() ? "" : ": ", line, log.string());
  }

  const TuneRequest& request_;
  Sweep sweep_;
  Preset preset_;
  fs::path folder_;
  std::optional<FolderLock> lock_;
};

}  // namespace

TuneResult run_sweep(const TuneRequest& request, const TuneObserver& observer, const Notify& notify) {
  return Tuner(request, notify).run(observer);
}

}  // namespace convoy::tune
