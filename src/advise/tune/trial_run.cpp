#include "advise/tune/trial_run.h"

#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "advise/progress.h"
#include "advise/subject.h"
#include "advise/tune/output.h"
#include "core/clock.h"
#include "launch/process_tree.h"
#include "launch/stop.h"
#include "record/host/sockets.h"
#include "run/command_recorder.h"
#include "run/record_folder.h"
#include "storage/atomic_file.h"

namespace convoy::tune {
namespace {

namespace fs = std::filesystem;

/// The kernel's killer of memory leaves no other sign that a user may read.
constexpr int kKilled = status_after_signal(SIGKILL);

Descriptor open_file(const fs::path& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!file) throw RunError("cannot open {}: {}", path.string(), last_error().message());
  return file;
}

/// Fills in its seconds and, unless it was cut short, its exit status.
Trial execute(const Words& command, double deadline, const fs::path& folder) {
  const Descriptor input = open_file("/dev/null", O_RDONLY);
  const Descriptor output = open_file(folder / kOutputName, O_WRONLY | O_CREAT | O_APPEND);
  ProcessTree tree({.words = command, .input = input.number(), .output = output.number(), .errors = output.number()},
                   "CONVOY_TRIAL=" + fs::canonical(folder).string());
  CommandRecorder recorder(command, tree.root(), storage_ports(command), /*is_fine=*/false);
  Trial trial;
  while (!(trial.exit_status = tree.exit_status()) && trial.seconds < deadline && !stop_requested()) {
    // That measures any trial to half a percent.
    std::this_thread::sleep_for(std::chrono::duration<double>(std::clamp(trial.seconds / 200, 2e-4, 0.02)));
    trial.seconds = steady_seconds() - recorder.began();
  }
  trial.seconds = steady_seconds() - recorder.began();
  save_trace(folder, recorder.file_name(), recorder.snapshot(trial.exit_status.value_or(status_after_signal(SIGTERM))));
  return trial;
}

void measure_roof(const Record& record, Trial& trial) {
  double at_roofline = 0;
  for (const OpProfile& op : record.ops) at_roofline += roofline_seconds(op, record.roofline);
  if (at_roofline > 0) {
    trial.roof = Roof::roofline;
    trial.roof_share = at_roofline / step_rate_of(record).median_step;
  } else if (const std::optional<Usage>& usage = record.hosts.empty() ? std::nullopt : record.hosts[0].command) {
    const double cores = usage->cpu_quota > 0 ? std::min<double>(usage->cpu_quota, usage->cores) : usage->cores;
    const double busy = mean_of(usage->samples, &ProcessSample::cpu) / cores;
    if (std::isfinite(busy)) trial.roof_share = std::min(1.0, busy);
  }
}

void add_diagnosis(Trial& trial, const fs::path& folder) {
  const Subject subject = read_subject(record_folder(folder).string(), "", ignore_notice);
  trial.bottleneck = subject.diagnosis.bottleneck;
  for (const Finding& finding : subject.diagnosis.findings) {
    if (std::isfinite(finding.share)) trial.losses[finding.kind] += finding.share;
  }
  trial.losses.erase(Bottleneck::compute);
  trial.losses.erase(Bottleneck::unknown);
  measure_roof(subject.record, trial);
  if (trial.bottleneck == Bottleneck::compute && trial.roof == Roof::cores && trial.roof_share > 0)
    trial.losses[Bottleneck::idle] = 1 - trial.roof_share;
}

}  // namespace

std::optional<Trial> run_trial(const Words& command, const Goal& goal, const Deadlines& deadlines,
                               const fs::path& folder) {
  fs::remove_all(folder);
  create_folder(folder);
  const double deadline = std::min({deadlines.hopeless, deadlines.timeout, deadlines.budget});
  Trial trial = execute(command, deadline, folder);
  if (stop_requested() || (!trial.exit_status && deadline == deadlines.budget)) return std::nullopt;

  try {
    add_diagnosis(trial, folder);
  } catch (const InputError&) {  // The command has spoilt its record, which leaves its result as good.
    trial.losses.clear();
  }
  const std::string output = read_output(folder / kOutputName);
  if (!trial.exit_status) {
    trial.outcome = deadline == deadlines.hopeless ? Outcome::hopeless : Outcome::timed_out;
    if (goal.figure.empty()) trial.figure = trial.seconds;
  } else if (trial.exit_status != 0) {
    trial.outcome = trial.exit_status == kKilled || tells_of_memory(output) ? Outcome::out_of_memory : Outcome::crashed;
  } else {
    trial.figure = goal.figure.empty() ? trial.seconds : find_figure(output, goal.figure).value_or(kUnknown);
    if (std::isnan(trial.figure)) trial.outcome = Outcome::silent;
  }
  if (trial.outcome == Outcome::out_of_memory) trial.losses = {{trial.bottleneck = Bottleneck::memory, 1}};
  return trial;
}

}  // namespace convoy::tune
