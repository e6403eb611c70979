#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "advise/tune/preset.h"
#include "core/bytes.h"
#include "core/thread_budget.h"
#include "launch/resources.h"

namespace convoy::tune {
namespace {

using enum Bottleneck;
using Settings = std::map<std::string, std::string>;

/// Of a node's memory. Spark adds a tenth to each heap, and the system needs the rest.
constexpr double kHeapShare = 0.7;

/// Spark's settings that a parameter decides, with the flags of spark-submit that mean the same.
const std::map<std::string, Words>& claims() {
  static const std::map<std::string, Words> claimed = {
      {"executors", {"spark.executor.instances", "--num-executors", "spark.executor.cores", "--executor-cores"}},
      {"cores", {"spark.executor.instances", "--num-executors", "spark.executor.cores", "--executor-cores"}},
      {"memory", {"spark.executor.memory", "--executor-memory"}},
      {"heap", {"spark.driver.memory", "--driver-memory"}},
      {"partitions", {"spark.default.parallelism", "spark.sql.shuffle.partitions"}},
      {"compression", {"spark.rdd.compress", "spark.shuffle.compress", "spark.io.compression.codec"}},
      {"serializer", {"spark.serializer"}},
      {"disks", {"spark.local.dir"}},
      {"collector", {"spark.executor.extraJavaOptions", "spark.driver.extraJavaOptions", "--driver-java-options"}},
      {"gc_threads", {"spark.executor.extraJavaOptions", "spark.driver.extraJavaOptions", "--driver-java-options"}}};
  return claimed;
}

bool mentions(const Words& command, const std::string& name) {
  return std::ranges::any_of(command, [&](const std::string& word) {
    return word == name || word.starts_with(name + '=') || word.starts_with("--conf=" + name + '=');
  });
}

/// Whole numbers from 1 on, in order and each once, with the default at the place of `usual`.
Parameter counts(std::string name, const std::vector<double>& amounts, double usual, std::string_view unit,
                 std::map<Bottleneck, int> relieves) {
  std::set<int64_t> sorted{std::llround(usual)};
  for (const double amount : amounts) sorted.insert(std::max<int64_t>(1, std::llround(amount)));
  Parameter parameter{.name = std::move(name), .is_ordered = true, .relieves = std::move(relieves)};
  for (const int64_t count : sorted) {
    if (count == std::llround(usual)) parameter.initial = parameter.values.size();
    parameter.values.push_back(count == std::llround(usual) ? kDefault : fmt::format("{}{}", count, unit));
  }
  return parameter;
}

int64_t count_in(const Values& values, const std::string& name, double otherwise) {
  if (!values.contains(name)) return std::max<int64_t>(1, std::llround(otherwise));
  const std::string_view text = values.at(name);
  int64_t count = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), count);
  const std::string_view unit(rest, text.end());
  if (error != std::errc() || count < 1 || count > 1 << 30 ||
      !(name == "memory" ? unit == "m" || unit == "g" : unit.empty()))
    throw InputError("{} takes a whole number{}, not {:?}", name, name == "memory" ? " with m or g" : "", text);
  return unit == "g" ? 1024 * count : count;
}

class Spark {
 public:
  Spark(const Words& command, plan::Cluster cluster) : command_(command), cluster_(std::move(cluster)) {
    const std::optional<std::string> master = value_of_flag(command, "--master");
    is_local_ = master ? master->starts_with("local") && !master->starts_with("local-cluster") : cluster_.cores == 0;
    has_master_ = master.has_value();
    if (cluster_.cores > 0 && cluster_.memory > 0) return;
    if (!is_local_)
      throw InputError("give --cluster FILE with nodes, node.cores and node.memory_gb: see docs/tuning.md");
    const CpuAllowance allowance = cpu_allowance(cpu_affinity());
    cluster_.cores =
        std::min<double>(allowance.cpus.size(), allowance.quota ? std::ceil(allowance.quota->amount) : INFINITY);
    cluster_.memory = static_cast<double>(host_memory_bytes());
    if (const auto limit = cgroup_memory_limit()) cluster_.memory = std::min(cluster_.memory, limit->amount);
  }

  /// `executors`, `cores` and `memory` are those of a node.
  std::vector<Parameter> parameters() const {
    const double cores = cluster_.cores;
    const double heap = kHeapShare * mebibytes(std::llround(cluster_.memory));
    const double slots = cores * (is_local_ ? 1 : cluster_.nodes);
    std::vector<Parameter> all;
    if (!is_local_) {
      all.push_back(counts("executors", {cores / 16, cores / 8, cores / 4, cores / 2}, 0, "", {{idle, 1}}));
      all.push_back(counts("cores", {cores / 4, cores / 2, cores}, 0, "", {{idle, 1}, {memory, -1}}));
      all.push_back(counts("memory", {heap / 4, heap / 2, heap}, 0, "m", {{memory, 1}}));
    } else {
      if (!has_master_) all.push_back(counts("cores", {cores / 4, cores / 2}, cores, "", {{idle, 1}, {memory, -1}}));
      all.push_back(counts("heap", {heap / 4, heap}, 1024, "m", {{memory, 1}}));
    }
    all.push_back(counts("partitions", {slots, 4 * slots}, 200, "", {{memory, 1}, {straggler, 1}}));
    all.push_back(
        {"compression", {"none", kDefault, "rdd", "zstd"}, 1, true, {{memory, 1}, {network, 1}, {storage, 1}}});
    all.push_back({"serializer", {kDefault, "kryo"}, 0, false, {{memory, 1}, {network, 1}, {storage, 1}}});
    if (const auto disks = static_cast<double>(cluster_.disks.size()); disks > 0)
      all.push_back(counts("disks", {1, disks}, 0, "", {{storage, 1}}));
    all.push_back({"collector", {kDefault, "Parallel"}, 0, false, {{memory, 1}}});
    all.push_back(counts("gc_threads", {cores / 8, cores / 2}, cores, "", {}));
    return all;
  }

  Settings settings(const Values& values) const {
    Settings settings;
    const int64_t cores = count_in(values, "cores", cluster_.cores);
    const int64_t executors = std::min(cores, count_in(values, "executors", static_cast<double>(cores) / 4));
    if (is_local_ && values.contains("cores")) settings["spark.master"] = fmt::format("local[{}]", cores);
    const bool sizes_executors = values.contains("executors") || values.contains("cores") || values.contains("memory");
    if (!is_local_ && sizes_executors && !is_fixed("executors")) {
      settings["spark.executor.instances"] = std::to_string(executors * std::llround(cluster_.nodes));
      settings["spark.executor.cores"] = std::to_string(cores / executors);
      settings["spark.cores.max"] = std::to_string(cores * std::llround(cluster_.nodes));  // For a standalone master.
    }
    if (values.contains("memory"))
      settings["spark.executor.memory"] = fmt::format("{}m", count_in(values, "memory", 0) / executors);
    if (values.contains("heap")) settings["spark.driver.memory"] = values.at("heap");
    if (values.contains("partitions"))
      settings["spark.default.parallelism"] = settings["spark.sql.shuffle.partitions"] = values.at("partitions");
    if (values.contains("compression")) add_compression(values.at("compression"), settings);
    if (values.contains("serializer")) {
      const std::string& name = values.at("serializer");
      settings["spark.serializer"] = name == "kryo" ? "org.apache.spark.serializer.KryoSerializer" : name;
    }
    if (values.contains("disks")) {
      const auto count = std::min<size_t>(cluster_.disks.size(), count_in(values, "disks", 1));
      settings["spark.local.dir"] = fmt::to_string(fmt::join(std::span(cluster_.disks).first(count), ","));
    }
    Words options;
    if (values.contains("collector")) options.push_back(fmt::format("-XX:+Use{}GC", values.at("collector")));
    if (values.contains("gc_threads")) options.push_back("-XX:ParallelGCThreads=" + values.at("gc_threads"));
    if (!options.empty()) {
      settings[is_local_ ? "spark.driver.extraJavaOptions" : "spark.executor.extraJavaOptions"] =
          fmt::to_string(fmt::join(options, " "));
    }
    return settings;
  }

  /// Whether the command itself sets what the parameter would.
  bool is_fixed(const std::string& parameter) const {
    return std::ranges::any_of(claims().at(parameter),
                               [&](const std::string& name) { return mentions(command_, name); });
  }

  /// The event log tells the diagnosis what the executors did. A driver on another host could not write it here.
  Words command(const Values& values, const std::filesystem::path& folder, size_t place) const {
    Settings all = settings(values);
    if (!mentions(command_, "spark.eventLog.dir") && value_of_flag(command_, "--deploy-mode") != "cluster")
      all.insert({{"spark.eventLog.enabled", "true"}, {"spark.eventLog.dir", "file:" + folder.string()}});
    Words added;
    for (const auto& [name, value] : all) added.insert(added.end(), {"--conf", fmt::format("{}={}", name, value)});
    Words words = command_;
    words.insert(words.begin() + static_cast<std::ptrdiff_t>(place), added.begin(), added.end());
    return words;
  }

 private:
  static void add_compression(const std::string& choice, Settings& settings) {
    if (choice == "none") {
      settings["spark.shuffle.compress"] = settings["spark.shuffle.spill.compress"] = "false";
      return;
    }
    settings["spark.rdd.compress"] = "true";
    if (choice != "rdd") settings["spark.io.compression.codec"] = choice;
  }

  Words command_;
  plan::Cluster cluster_;
  bool is_local_ = false;
  bool has_master_ = false;
};

}  // namespace

Preset spark_preset(const Words& command, plan::Cluster cluster, const Notify& notify) {
  const auto submit = std::ranges::find_if(command, [](const std::string& word) { return word.ends_with("-submit"); });
  if (submit == command.end()) throw InputError("--preset spark needs a command with spark-submit");
  const Spark spark(command, std::move(cluster));
  Preset preset{
      .command = [spark, place = submit + 1 - command.begin()](
                     const Values& values, const auto& folder) { return spark.command(values, folder, place); },
      .advice =
          [spark](const Values& values) {
            std::string lines;
            for (const auto& [name, value] : spark.settings(values)) lines += fmt::format("{:32} {}\n", name, value);
            return lines;
          }};
  for (Parameter& parameter : spark.parameters()) {
    if (spark.is_fixed(parameter.name)) {
      notify(fmt::format("the command decides {} itself, so that is not tuned", parameter.name));
    } else if (parameter.values.size() > 1) {
      preset.space.add(std::move(parameter));
    }
  }
  if (std::ranges::any_of(command, [](const std::string& word) { return word.find("{storage_level}") != word.npos; })) {
    preset.space.add({"storage_level",
                      {"MEMORY_ONLY", "MEMORY_AND_DISK", "MEMORY_AND_DISK_SER", "DISK_ONLY"},
                      1,
                      true,
                      {{memory, 1}}});
  }
  return preset;
}

}  // namespace convoy::tune
