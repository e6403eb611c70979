#include "advise/subject.h"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <vector>

#include "advise/diagnose.h"
#include "advise/spark/log_files.h"
#include "record/metrics.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxFileBytes = 1 << 30;
/// A history server's folder has thousands.
constexpr size_t kMaxLogsTried = 8;

std::optional<Record> find_record(const std::vector<fs::path>& folders) {
  if (std::ranges::none_of(folders, is_remote)) {
    return std::ranges::any_of(folders, holds_record) ? std::optional(read_record(folders)) : std::nullopt;
  }
  std::vector<RecordFile> files;
  const auto fetch = [&](const fs::path& file) { files.push_back({file, read_file(file, kMaxFileBytes)}); };
  for (const fs::path& folder : folders) {
    for (const FolderEntry& entry : list_folder(folder / kTracesFolderName)) {
      if (!entry.is_folder) fetch(folder / kTracesFolderName / entry.name);
    }
  }
  if (files.empty()) return std::nullopt;
  if (const fs::path metrics = folders.front() / MetricsLog::kLinesFileName; is_file(metrics)) fetch(metrics);
  return assemble_record(files);
}

/// The folders, those in them, and a local one that the watched command names as spark.eventLog.dir.
std::vector<fs::path> places_of_logs(const std::vector<fs::path>& folders, const Record& record) {
  constexpr std::string_view kSetting = "spark.eventLog.dir=";
  std::vector<fs::path> places = folders;
  for (const fs::path& folder : folders) {
    for (const FolderEntry& entry : list_folder(folder)) {
      if (entry.is_folder && entry.name != kTracesFolderName) places.push_back(folder / entry.name);
    }
  }
  for (const std::string& word : record.job.words) {
    const size_t at = word.find(kSetting);
    if (at == std::string::npos) continue;
    // A record may be somebody else's, and so must not make the report call a server.
    const std::string place = word.substr(at + kSetting.size());
    if (place.starts_with("file:/") || place.find(':') == std::string::npos) places.push_back(path_of(place));
  }
  return places;
}

/// The application that ran for longest during the record. Names grow with time, so the last are tried.
std::optional<SparkLog> find_watched_log(const std::vector<fs::path>& places, const Record& record,
                                         const Notify& notify) {
  std::optional<SparkLog> best;
  double longest = 0;
  for (const fs::path& place : places) {
    const std::vector<fs::path> logs = find_spark_logs(place);
    for (const fs::path& path : logs | std::views::reverse | std::views::take(kMaxLogsTried)) {
      SparkLog log = read_spark_log(path, notify);
      const double overlap = std::min(log.end, record.start + record.seconds) - std::max(log.start, record.start);
      if (overlap <= longest) continue;
      longest = overlap;
      best = std::move(log);
    }
  }
  return best;
}

SparkLog read_only_log(const fs::path& path, std::string_view otherwise, const Notify& notify) {
  const std::vector<fs::path> logs = find_spark_logs(path);
  if (logs.empty()) throw InputError("{}: {}", path.string(), otherwise);
  if (logs.size() > 1) {
    throw InputError("{}: holds {} event logs; name one, such as {}", path.string(), logs.size(), logs.back().string());
  }
  return read_spark_log(logs.front(), notify);
}

fs::path existing(const std::string& uri) {
  fs::path path = path_of(uri);
  if (!is_there(path)) throw InputError("{:?}: there is no such file or folder", uri);
  return path;
}

}  // namespace

Subject read_subject(const std::string& paths, const std::string& spark_log, const Notify& notify) {
  std::vector<fs::path> folders;
  std::ranges::transform(split_uris(paths), std::back_inserter(folders), existing);
  if (folders.empty()) throw InputError("give the folder of a run or of `convoy watch`, or a Spark event log");
  const bool are_folders = std::ranges::all_of(folders, [](const fs::path& path) { return is_folder(path); });
  std::optional<Record> record = are_folders ? find_record(folders) : std::nullopt;
  Subject subject{.folder = is_folder(folders[0]) ? folders[0] : folders_above(folders[0]).front()};

  if (!record) {
    if (folders.size() > 1 || !spark_log.empty()) throw InputError("{}: holds no record of a run or of `watch`", paths);
    subject.spark =
        read_only_log(folders[0], "is neither the folder of a run or of `watch`, nor a Spark event log", notify);
  } else if (!spark_log.empty()) {
    subject.spark = read_only_log(existing(spark_log), "is not a Spark event log, and holds none", notify);
  } else if (record->workers == 0) {
    try {
      subject.spark = find_watched_log(places_of_logs(folders, *record), *record, notify);
    } catch (const InputError& error) {
      record->notes.push_back(fmt::format("Spark's log was passed over: {}", error.what()));
    }
  }
  if (record) subject.record = *std::move(record);
  subject.diagnosis = diagnose(subject.record, subject.spark ? &*subject.spark : nullptr);
  return subject;
}

}  // namespace convoy
