#include "record/record.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <map>
#include <ranges>
#include <set>
#include <system_error>
#include <utility>

#include "core/error.h"
#include "record/fields.h"
#include "record/metric_points.h"
#include "record/trace_file.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMaxFileBytes = 256 << 20;

struct Part {
  std::string path;
  TraceFile trace;
};

/// A trace has a peak only where readings were merged.
void fill_in_peaks(HostUse& host) {
  for (Link& link : host.links) {
    for (Traffic& traffic : link.traffic) traffic.peak = std::max(traffic.peak, rate_of(traffic));
  }
}

void add_host(Record& record, HostRecord host) {
  fill_in_peaks(host.use);
  record.hosts.push_back(std::move(host));
}

/// `parts` are the latest first.
void take_latest_attempt(Record& record, std::vector<Part>& parts) {
  const TraceFile& latest = parts.front().trace;
  record.start = latest.start;
  record.workers = latest.workers;
  record.job = latest.job;
  std::vector<TraceFile*> by_rank(record.workers);
  for (auto& [path, trace] : parts) {
    if (trace.start == record.start && trace.workers == record.workers) by_rank[trace.rank->rank] = &trace;
  }
  if (by_rank[0] != nullptr) record.job = by_rank[0]->job;
  const std::vector<std::string> hosts = by_rank[0] != nullptr ? by_rank[0]->hosts : std::vector<std::string>();
  record.is_complete = true;
  for (int rank = 0; rank < record.workers; ++rank) {
    TraceFile* trace = by_rank[rank];
    if (trace == nullptr) {
      record.missing_ranks.push_back(rank);
      continue;
    }
    record.seconds = std::max(record.seconds, trace->end);
    record.is_complete &= trace->is_complete;
    record.ranks.push_back(*std::move(trace->rank));
    if (trace->host) add_host(record, *std::move(trace->host));
    if (rank == 0) {
      record.ops = std::move(trace->ops);
      record.roofline = trace->roofline;
    }
  }
  std::set<std::string> named;
  for (const HostRecord& host : record.hosts) named.insert(host.name);
  for (const std::string& host : hosts) {
    if (named.insert(host).second) record.missing_hosts.push_back(host);
  }
}

/// Keeps the latest, those that ran at the same time, and the latest of each other host, whose clock may be wrong.
void keep_simultaneous(std::vector<Part>& parts, std::vector<std::string>& notes) {
  std::vector<Part> kept;
  double start = parts.front().trace.start;
  for (Part& part : parts) {
    const std::string& name = part.trace.host->name;
    const bool overlaps = part.trace.start + part.trace.end >= start;
    if (!overlaps && std::ranges::any_of(kept, [&](const Part& other) { return other.trace.host->name == name; })) {
      notes.push_back(fmt::format("{} is passed over, since it is of an earlier watch", part.path));
      continue;
    }
    if (!overlaps) {
      notes.push_back(fmt::format(
          "the record of {} ends before the others begin: its clock is wrong, or it is of another run", name));
    } else {
      start = part.trace.start;
    }
    kept.push_back(std::move(part));
  }
  parts = std::move(kept);
}

void take_watches(Record& record, std::vector<Part>& parts) {
  keep_simultaneous(parts, record.notes);
  record.start = parts.back().trace.start;
  record.job = parts.back().trace.job;
  record.is_complete = true;
  std::ranges::reverse(parts);
  std::ranges::stable_sort(parts, {}, [](const Part& part) { return part.trace.host->name; });

  std::vector<std::string> names;
  std::map<std::string, std::string> peers;
  for (auto& [path, trace] : parts) {
    rebase(trace, record.start);
    record.seconds = std::max(record.seconds, trace.end);
    record.is_complete &= trace.is_complete;
    peers.merge(trace.contacts.peers);
    names.push_back(trace.host->name);
    trace.host->name = numbered(trace.host->name, std::ranges::count(names, names.back()));
    add_host(record, *std::move(trace.host));
  }
  for (const Part& part : parts) {
    for (const std::string& address : part.trace.contacts.addresses) peers.erase(address);
  }
  for (const auto& [address, name] : peers) {
    record.missing_hosts.push_back(name.empty() ? address : fmt::format("{} ({})", name, address));
  }
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code absent;
  const fs::directory_iterator entries(folder, absent);
  std::vector<fs::path> paths(begin(entries), end(entries));
  std::ranges::sort(paths);
  return paths;
}

std::vector<fs::path> own_traces(const fs::path& folder) {
  std::vector<fs::path> paths = entries_of(folder / kTracesFolderName);
  std::erase_if(paths, [](const fs::path& path) { return path.extension() != ".json"; });
  return paths;
}

std::vector<fs::path> files_of_record(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& holder : own_traces(folder).empty() ? entries_of(folder) : std::vector{folder}) {
    const std::vector<fs::path> traces = own_traces(holder);
    files.insert(files.end(), traces.begin(), traces.end());
    if (!traces.empty() && fs::exists(holder / MetricsLog::kLinesFileName))
      files.push_back(holder / MetricsLog::kLinesFileName);
  }
  return files;
}

std::string content_of(const fs::path& path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) throw InputError("it cannot be read: {}", error.message());
  if (size > kMaxFileBytes) throw InputError("it has {} bytes, and the limit is {}", size, kMaxFileBytes);
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("it cannot be read: {}", std::generic_category().message(errno));
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Those of the latest trace's run, dated by all its attempts. A run is one folder's files. Only ranks that were copied
/// apart have the same start in another.
void take_metrics(Record& record, const std::vector<Part>& ranks, const std::vector<RecordFile>& files) {
  const auto run_of = [](const fs::path& trace) { return trace.parent_path().parent_path(); };
  const fs::path run = run_of(ranks.front().path);
  std::set<std::string> others;
  std::vector<AttemptTimes> attempts;
  for (const auto& [path, trace] : ranks | std::views::reverse) {
    if (run_of(path) != run && trace.start != ranks.front().trace.start) {
      others.insert(run_of(path).string());
    } else if (trace.rank->rank == 0) {
      attempts.push_back({trace.rank->steps.windows, trace.end});
    }
  }
  for (const std::string& other : others)
    record.notes.push_back(fmt::format("{} is passed over, since it is another run than {}", other, run.string()));
  for (const auto& [path, content] : files) {
    if (path == run / MetricsLog::kLinesFileName) record.metrics = read_metric_points(content, attempts);
  }
}

Record assemble(const std::vector<RecordFile>& files, std::vector<std::string> notes) {
  Record record = {.notes = std::move(notes)};
  std::vector<Part> ranks;
  std::vector<Part> watches;
  for (const auto& [path, content] : files) {
    if (path.filename() == MetricsLog::kLinesFileName) continue;
    try {
      TraceFile trace = decode_trace(content);
      (trace.rank ? ranks : watches).push_back({path.string(), std::move(trace)});
    } catch (const InputError& error) {
      record.notes.push_back(fmt::format("{} is passed over: {}", path.string(), error.what()));
    }
  }
  std::vector<Part>& parts = ranks.empty() ? watches : ranks;
  if (parts.empty()) {
    throw InputError("there is no trace to read{}", record.notes.empty() ? "" : "; " + record.notes.front());
  }
  std::ranges::stable_sort(parts, std::greater(), [](const Part& part) { return part.trace.start; });
  if (ranks.empty()) {
    take_watches(record, watches);
    return record;
  }
  take_metrics(record, ranks, files);
  for (const Part& watch : watches)
    record.notes.push_back(fmt::format("{} is passed over, since the run has its own record", watch.path));
  take_latest_attempt(record, ranks);
  return record;
}

}  // namespace

Record assemble_record(const std::vector<RecordFile>& files) { return assemble(files, {}); }

Record read_record(const std::vector<fs::path>& folders) {
  std::vector<RecordFile> files;
  std::vector<std::string> notes;
  std::set<fs::path> seen;
  for (const fs::path& folder : folders) {
    if (!holds_record(folder)) {
      throw InputError("{} holds no record; give the --out of train, bench, als or watch", folder.string());
    }
    for (const fs::path& path : files_of_record(folder)) {
      try {
        if (seen.insert(fs::weakly_canonical(path)).second) files.push_back({path, content_of(path)});
      } catch (const InputError& error) {
        notes.push_back(fmt::format("{} is passed over: {}", path.string(), error.what()));
      }
    }
  }
  return assemble(files, std::move(notes));
}

bool holds_record(const fs::path& folder) { return !files_of_record(folder).empty(); }

}  // namespace convoy
