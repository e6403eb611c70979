#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "advise/tune/output.h"
#include "advise/tune/preset.h"
#include "advise/tune/trial_run.h"
#include "core/thread_budget.h"
#include "launch/hosts.h"
#include "storage/files.h"

namespace convoy::tune {
namespace {

namespace fs = std::filesystem;
using enum Bottleneck;

constexpr double kTrialSeconds = 4;
constexpr double kLeastIterations = 5;

/// The parameters that are simply a flag of `train`.
constexpr auto kFlagsOfParameters = std::to_array<std::pair<const char*, const char*>>(
    {{"workers", "--workers"}, {"loader_threads", "--loader-threads"}, {"bucket_mb", "--bucket-mb"}});

/// Takes out each of these flags, with its value.
Words without(const Words& words, const std::set<std::string_view>& flags) {
  Words kept;
  for (size_t i = 0; i < words.size(); ++i) {
    if (flags.contains(words[i])) {
      ++i;
    } else if (!flags.contains(std::string_view(words[i]).substr(0, words[i].find('=')))) {
      kept.push_back(words[i]);
    }
  }
  return kept;
}

/// It leaves the user's own run and snapshots alone, and spends no time on tests.
Words as_trial(const Words& command, const fs::path& folder) {
  Words words = without(command, {"--out", "--val", "--best", "--time-limit", "--snapshot", "-snapshot"});
  std::erase(words, "--json");
  std::erase(words, "--profile");
  words.insert(words.end(), {"--out", (folder / "run").string(), "--json", "--set", "snapshot_prefix=", "--set",
                             "snapshot=0", "--set", "test_interval=1000000000", "--set", "test_initialization=false"});
  return words;
}

void remove_models(const fs::path& folder) {
  fs::remove_all(folder / "run/checkpoints");
  for (const FolderEntry& entry : list_folder(folder / "run")) {
    if (entry.name.starts_with("model.") || entry.name.starts_with("best.")) discard_file(folder / "run" / entry.name);
  }
}

bool chooses_ranks(const Words& command) {
  const std::string program = fs::path(command.front()).filename();
  return program != "srun" && !program.starts_with("mpi") && value_of_flag(command, "--device") != "gpu" &&
         !value_of_flag(command, "-gpu") && !value_of_flag(command, "--gpu") &&
         value_of_flag(command, "--hosts").value_or("").find(':') == std::string::npos;
}

/// As many on each host, with as many cores for each.
Parameter workers_of(int hosts, int cores, int64_t usual, int64_t global_batch) {
  Words values{std::to_string(usual)};
  for (int each = 1; each <= cores && each * hosts <= global_batch; ++each) {
    if (cores % each == 0 && each * hosts != usual) values.push_back(std::to_string(each * hosts));
  }
  Parameter parameter = make_parameter("workers", std::move(values));
  parameter.relieves = {{input, 1}, {network, -1}, {straggler, -1}, {memory, -1}};
  return parameter;
}

std::string complaint_in(const std::string& output) {
  constexpr std::string_view kLabel = "error: ";
  const std::string line = last_line(output.substr(0, output.rfind("{\"error\"")));
  return line.substr(line.starts_with(kLabel) ? kLabel.size() : 0);
}

}  // namespace

std::map<std::string, double> probe_training(const Words& command, const fs::path& folder) {
  if (std::ranges::count(command, "train") == 0)
    throw InputError("--preset train needs a command such as convoy train SOLVER");
  Words words = as_trial(command, folder);
  words.insert(words.end(), {"--time-limit", fmt::to_string(kTrialSeconds + 2)});
  if (!run_trial(words, {}, {}, folder)) throw RunError("the sweep was stopped before its first trial");
  const std::string output = read_output(folder / kOutputName);
  fs::remove_all(folder);
  std::map<std::string, double> facts;
  for (const char* name : {"global_batch", "workers", "iterations", "samples_per_s"}) {
    const std::optional<double> figure = find_figure(output, fmt::format("\"{}\"", name));
    if (!figure) throw InputError("the command does not train as it is: {}", complaint_in(output));
    facts[name] = *figure;
  }
  return facts;
}

Preset train_preset(const Words& command, const std::map<std::string, double>& facts, const Notify& notify) {
  const int64_t global_batch = std::llround(facts.at("global_batch"));
  const int64_t workers = std::llround(facts.at("workers"));
  const int64_t iterations = std::llround(std::max(
      kLeastIterations, std::min(facts.at("iterations"), kTrialSeconds * facts.at("samples_per_s") / global_batch)));
  const int hosts = static_cast<int>(deal_ranks(value_of_flag(command, "--hosts").value_or(""), std::nullopt).size());
  const CpuAllowance allowance = cpu_allowance(cpu_affinity());
  const int cores = thread_budget(allowance, std::span(&allowance, 1));

  Preset preset{.goal = {.figure = "samples_per_s", .is_maximum = true}, .tidy = remove_models};
  std::set<std::string_view> replaced = {"--batch", "--global-batch", "--epochs", "--loader-threads", "--bucket-mb"};
  Values usual;  // What the command has of the flags that are replaced, and so keeps at kDefault.
  if (chooses_ranks(command)) {
    replaced.insert({"--workers", "--threads"});
    usual["workers"] = std::to_string(workers);
    preset.space.add(workers_of(hosts, cores, workers, global_batch));
    if (const int64_t each = std::ssize(allowance.cpus) / allowance.cores; each > 1)
      preset.space.add({"threads_per_core", {kDefault, std::to_string(each)}, 0, true});
    notify("the global batch stays as it is, but a BatchNorm that is not synchronized sees only its rank's share");
  }
  preset.space.add({"loader_threads", {kDefault, "2", "4"}, 0, true, {{input, 1}, {storage, 1}}});
  if (workers > 1 || (chooses_ranks(command) && cores > 1))
    preset.space.add({"bucket_mb", {"0.5", kDefault, "32"}, 1, true});

  for (const auto& [name, flag] : kFlagsOfParameters) {
    const std::optional<std::string> value = value_of_flag(command, flag);
    if (value && replaced.contains(flag)) usual.try_emplace(name, *value);
  }

  const auto flags_for = [=](Values values) {
    values.insert(usual.begin(), usual.end());
    Words flags{"--global-batch", std::to_string(global_batch)};
    for (const auto& [name, flag] : kFlagsOfParameters) {
      if (values.contains(name)) flags.insert(flags.end(), {flag, values.at(name)});
    }
    if (values.contains("threads_per_core")) {
      const auto number = [&](const char* name) { return std::strtod(values.at(name).c_str(), nullptr); };
      const double threads = number("threads_per_core") * cores * hosts / number("workers");
      flags.insert(flags.end(), {"--threads", fmt::to_string(std::max(1.0, std::floor(threads)))});
    }
    return flags;
  };
  preset.command = [=, rest = without(command, replaced)](const Values& values, const fs::path& folder) {
    Words words = as_trial(rest, folder);
    std::ranges::copy(flags_for(values), std::back_inserter(words));
    words.insert(words.end(), {"--set", fmt::format("max_iter={}", iterations), "--profile"});
    return words;
  };
  preset.advice = [=](const Values& values) { return fmt::format("{}\n", fmt::join(flags_for(values), " ")); };
  return preset;
}

}  // namespace convoy::tune
