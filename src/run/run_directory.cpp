#include "run/run_directory.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "launch/attempt.h"
#include "launch/hosts.h"
#include "run/agreement.h"
#include "run/record_folder.h"
#include "storage/atomic_file.h"
#include "storage/files.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr std::array kModelFileNames = {kModelFileName, kWeightsFileName, kDeployFileName, kOnnxFileName};
constexpr std::array kLogFileNames = {MetricsLog::kLinesFileName, MetricsLog::kEventsFileName};
/// What a run may write before its first checkpoint.
constexpr std::array kRecordFileNames = {MetricsLog::kLinesFileName, MetricsLog::kEventsFileName, kBestModelFileName};
constexpr int64_t kMaxRunFileBytes = 16 << 20;

/// Rather than that of a `watch` of this very run.
bool is_ranks_trace(const std::string& name) { return name.starts_with("from-") && name.ends_with(".json"); }

Claimant own_claim() {
  const Attempt attempt = current_attempt();
  return {host_name(), attempt.job, attempt.number};
}

/// What ends the name of a fresh folder, so that the job's later attempts find it. Empty if there will be none.
std::string job_mark() {
  constexpr size_t kDigits = 8;
  const std::string job = current_attempt().job;
  return job.empty() ? "" : '-' + fingerprint(std::vector{job}).substr(0, kDigits);
}

std::optional<fs::path> folder_of_earlier_attempt(const fs::path& parent) {
  const std::string mark = job_mark();
  if (mark.empty() || current_attempt().number == 0) return std::nullopt;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, missing)) {
    if (entry.path().string().ends_with(mark)) return entry.path();
  }
  return std::nullopt;
}

}  // namespace

RunDirectory::RunDirectory(const std::string& out, RunKind kind, const Context& context)
    : context_(context), kind_(kind), wants_fresh_(out.empty()), path_(wants_fresh_ ? kRunsFolderName : path_of(out)) {
  check_on_first_rank(context.ranks, [this] { inspect(); });
  share_progress();
}

void RunDirectory::share_progress() {
  using nlohmann::json;
  const std::string own = checkpoint_ ? json::array({checkpoint_->step, checkpoint_->file.metadata()}).dump() : "";
  const std::string shared = context_.ranks.gather_all(own)[0];
  if (shared.empty()) return;
  const json parts = json::parse(shared);
  progress_ = {parts[0].get<int64_t>(), parts[1].get<Metadata>()};
  earlier_ = in_context(fmt::format("{}: the checkpoint of step {}", path_.string(), progress_->step), [&] {
    if (!progress_->metadata.contains(kSettingsKey)) throw InputError("it is not of a training run");
    return Settings::from_json(progress_->metadata.at(kSettingsKey));
  });
  if (earlier_->kind != kind_) {
    throw InputError("{} holds a run of `convoy {}`; choose another --out", path_.string(),
                     earlier_->kind == RunKind::als ? "als train" : "train");
  }
}

bool RunDirectory::holds(std::string_view name) const {
  std::error_code missing;
  return is_there(path_ / name) || fs::is_symlink(path_ / name, missing);
}

void RunDirectory::inspect() {
  probe_writable(path_);
  if (wants_fresh_) {
    const std::optional<fs::path> begun = folder_of_earlier_attempt(path_);
    if (!begun) return;
    path_ = *begun;
    wants_fresh_ = false;
  }
  lock_.emplace(path_, own_claim());
  probe_writable(path_ / CheckpointStore::kFolderName);
  probe_writable(path_ / kTracesFolderName);

  if (holds(kRunFileName)) {
    const std::string text = read_file(path_ / kRunFileName, kMaxRunFileBytes);
    in_context(fmt::format("cannot use {}", (path_ / kRunFileName).string()), [&] { Settings::from_json(text); });
  }
  checkpoint_ = CheckpointStore(path_).newest(context_.notify);
  if (!checkpoint_) expect_no_results();
}

/// With no checkpoint to go on from, training starts at the beginning, and would write over whatever is here.
void RunDirectory::expect_no_results() const {
  const bool had_checkpoint = CheckpointStore(path_).last_committed().has_value();
  const auto expect_own = [&](std::string_view name) {
    if (holds(name) && !holds(kRunFileName) && !had_checkpoint) {
      throw InputError("{} is not from a run of Convoy's, and training would replace it; choose another --out",
                       (path_ / name).string());
    }
  };
  std::ranges::for_each(kModelFileNames, expect_own);
  std::ranges::for_each(kRecordFileNames, expect_own);
  const auto is_here = [this](std::string_view name) { return holds(name); };
  if (had_checkpoint || std::ranges::any_of(kModelFileNames, is_here)) {
    throw InputError(
        "the run in {} has no whole checkpoint to go on from, and starting again would replace its results. Choose "
        "another --out{}",
        path_.string(),
        kind_ == RunKind::net && holds(kModelFileName)
            ? fmt::format(", with --weights {} to start from its model", (path_ / kModelFileName).string())
            : "");
  }
}

void RunDirectory::reconcile(Settings& settings) const {
  check_on_first_rank(context_.ranks, [&] { expect_same_run(settings); });
  if (earlier_) settings.identity.insert(earlier_->identity.begin(), earlier_->identity.end());
}

void RunDirectory::expect_same_run(const Settings& settings) const {
  if (!earlier_ || !checkpoint_) return;
  const std::string folder = path_.string();
  if (const std::vector<std::string> changes = settings.changes_since(*earlier_); !changes.empty()) {
    const fs::path weights = holds(kModelFileName) ? path_ / kModelFileName : checkpoint_->file.path();
    throw InputError(
        "{} holds another run: {}. Choose another --out{}", folder, fmt::join(changes, "; "),
        kind_ == RunKind::net ? "; to start from this run's weights, add --weights " + weights.string() : "");
  }
  // The model may be that of a later checkpoint, which has been damaged since.
  const int64_t made = CheckpointStore(path_).last_committed().value_or(checkpoint_->step);
  if (settings.iterations < made) {
    throw InputError("the run in {} has made {} iterations, more than the {} asked for; choose another --out", folder,
                     made, settings.iterations);
  }
}

void RunDirectory::begin(const Settings& settings) {
  if (context_.ranks.rank() == 0) {
    if (wants_fresh_) path_ = create_fresh_folder(settings.net, job_mark());
    create_folder(path_);
    if (!lock_) lock_.emplace(path_, own_claim());
    lock_->claim();
    remove_temporaries();
    if (!progress_) set_aside_failed_attempt();
    if (lock_->was_seized()) detach_logs();
    write_file(path_ / kRunFileName, settings.to_json());
    for (const std::string_view name : kLogFileNames) logs_.emplace_back(path_ / name);
  }
  path_ = context_.ranks.gather_all(path_.string())[0];
  described_ = settings.identity;
  std::erase_if(described_, [](const auto& part) { return is_fingerprint(part.first); });
}

/// A run that ended before its first checkpoint binds nobody to its settings, but its record may still be wanted.
void RunDirectory::set_aside_failed_attempt() const {
  std::vector<fs::path> files = CheckpointStore(path_).files();
  for (const std::string_view name : kRecordFileNames) {
    if (holds(name)) files.push_back(path_ / name);
  }
  if (holds(kRunFileName)) files.push_back(path_ / kRunFileName);
  std::vector<fs::path> traces;
  for (const FolderEntry& entry : list_folder(path_ / kTracesFolderName)) {
    if (is_ranks_trace(entry.name)) traces.push_back(fs::path(kTracesFolderName) / entry.name);
  }
  if (files.empty() && traces.empty()) return;

  int number = 1;
  while (holds(fmt::format("attempt-{}", number))) ++number;
  const fs::path aside = path_ / fmt::format("attempt-{}", number);
  create_folder(aside);
  for (const fs::path& file : files) move_file(file, aside / file.filename());
  if (!traces.empty()) create_folder(aside / kTracesFolderName);
  for (const fs::path& trace : traces) move_file(path_ / trace, aside / trace);
  context_.notify(fmt::format("an earlier run left no checkpoint here; its record is now in {}", aside.string()));
}

/// What a killed run was writing. The store looks after its own.
void RunDirectory::remove_temporaries() const {
  const auto is_own = [](const fs::path& file) {
    const std::string name = file.filename();
    return name == kRunFileName || name == kBestModelFileName || std::ranges::count(kModelFileNames, name) != 0 ||
           (file.parent_path().filename() == kTracesFolderName && is_ranks_trace(name));
  };
  for (const fs::path& folder : {path_, path_ / kTracesFolderName}) {
    for (const FolderEntry& entry : list_folder(folder)) {
      const std::optional<fs::path> destination = destination_of_temporary(folder / entry.name);
      if (destination && is_own(*destination)) discard_file(folder / entry.name);
    }
  }
}

void RunDirectory::expect_held() const {
  if (lock_) lock_->expect_held();
}

MetricsLog RunDirectory::open_logs(int64_t iteration) const {
  return {logs_.at(0).local(), logs_.at(1).local(), iteration};
}

RecorderOptions RunDirectory::recording(JobDescription job, int64_t first_iteration) const {
  job.settings.insert(described_.begin(), described_.end());
  RecorderOptions options = recording_in(path_, std::move(job), context_);
  options.first_iteration = first_iteration;
  options.save = [this, save = options.save](const std::string& name, const std::string& content) {
    expect_held();
    save(name, content);
  };
  return options;
}

/// Puts copies in their place, so that what the last holder may yet append goes nowhere.
void RunDirectory::detach_logs() const {
  for (const std::string_view name : kLogFileNames) {
    if (holds(name)) write_file(path_ / name, read_file(path_ / name, std::numeric_limits<int64_t>::max()));
  }
}

/// Else a host that loses its power might keep a checkpoint, and lose the lines before it.
void RunDirectory::sync_logs() const {
  expect_held();
  for (const MirroredFile& log : logs_) log.sync();
}

void RunDirectory::commit(int64_t step, const TensorStream& tensors, const Metadata& metadata) const {
  sync_logs();
  expect_held();
  CheckpointStore(path_).save(step, tensors, metadata);
}

void RunDirectory::end() const { sync_logs(); }

}  // namespace convoy
