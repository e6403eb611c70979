#include "cli/scaling.h"

#include <algorithm>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/names.h"
#include "launch/hosts.h"
#include "launch/supervisor.h"
#include "storage/uri.h"

namespace convoy::cli {
namespace {

using Words = std::vector<std::string>;

/// One job.
struct Row {
  std::string net;
  nlohmann::json result;  ///< What `bench` printed.
  double efficiency = 1;

  double operator[](const char* key) const { return result.at(key); }
  int64_t count(const char* key) const { return result.at(key); }
  std::string precision() const { return result.at("precision"); }
};

Words nets_named(const Request& request) {
  return request.model.empty() ? split_uris(request.net) : Words{request.model};
}

std::vector<Precision> precisions_to_time(const Arguments& arguments) {
  const DeviceFlags& flags = arguments.devices;
  if (!flags.precisions.empty()) return flags.precisions;
  if (flags.use_gpu() && nets_named(arguments.request).empty()) return {Precision::fp32, Precision::fp16};
  return {Precision::fp32};
}

/// Unless --scaling says otherwise: 1, 2, 4 and so on, and all the ranks that there are.
std::vector<int> sizes_to_time(Arguments arguments) {
  if (!arguments.scaling.empty()) return arguments.scaling;
  if (arguments.devices.use_gpu() && !arguments.devices.gpus) arguments.devices.gpus.emplace();
  const Host last = deal_ranks(arguments.launch.hosts, ranks_asked_for(arguments)).back();
  std::vector<int> sizes;
  for (int ranks = 1; ranks < last.first_rank + last.ranks; ranks *= 2) sizes.push_back(ranks);
  sizes.push_back(last.first_rank + last.ranks);
  return sizes;
}

/// Where the first so many of the ranks are, as a value for --hosts.
std::string hosts_of_first(const std::vector<Host>& hosts, int ranks) {
  std::string list;
  for (const Host& host : hosts) {
    if (host.first_rank >= ranks) break;
    const bool is_ipv6 = host.name.find(':') != std::string::npos;
    list += fmt::format("{}{}:{}", list.empty() ? "" : ",", is_ipv6 ? '[' + host.name + ']' : host.name,
                        std::min(host.ranks, ranks - host.first_rank));
  }
  return list;
}

/// Gives a flag this value, whether or not it had another.
void set_flag(Words& words, const std::string& flag, const std::string& value) {
  if (const auto given = std::ranges::find(words, flag); given != words.end()) words.erase(given, given + 2);
  std::erase_if(words, [&](const std::string& word) { return word.starts_with(flag + '='); });
  words.push_back(flag + '=' + value);
}

Words words_for(Words words, const Arguments& arguments, const std::string& net, Precision precision) {
  const Request& request = arguments.request;
  if (std::ranges::count(words, "--json") == 0) words.emplace_back("--json");
  if (request.model.empty()) set_flag(words, "--net", net);
  set_flag(words, "--precision", name_of(precision));
  // The nets' own batches are for CPUs, and would leave a GPU half idle.
  if (arguments.devices.use_gpu() && nets_named(request).empty() && !request.batch && !request.global_batch)
    set_flag(words, "--batch", precision == Precision::fp16 || precision == Precision::bf16 ? "128" : "64");
  return words;
}

/// A row for each size. The largest job goes first, and the others get as many threads a rank as it had: were one rank
/// given the whole host, more ranks would have nothing to add.
std::vector<Row> run_jobs(const LaunchOptions& launch, const std::string& net, const std::vector<int>& sizes,
                          Words words, const Notify& notify) {
  std::set<int, std::greater<>> needed(sizes.begin(), sizes.end());
  needed.insert(1);
  const std::vector<Host> hosts = deal_ranks(launch.hosts, *needed.begin());

  std::map<int, Row> jobs;
  for (const int ranks : needed) {
    LaunchOptions options = launch;
    options.workers = ranks;
    if (!options.hosts.empty()) options.hosts = hosts_of_first(hosts, ranks);
    const Row& job = jobs[ranks] = {net, nlohmann::json::parse(supervise(options, words, notify).output)};
    notify(fmt::format("{} in {} on {}: {}", net, job.precision(), count_of(ranks, "rank"),
                       format_speed(job["samples_per_s"])));
    set_flag(words, "--threads", std::to_string(job.count("threads")));
  }

  std::vector<Row> rows;
  rows.reserve(sizes.size());
  for (const int ranks : sizes) {
    Row& row = rows.emplace_back(jobs.at(ranks));
    row.efficiency = row["samples_per_s"] / jobs.at(1)["samples_per_s"] / ranks;
  }
  return rows;
}

Json row_as_json(const Row& row) {
  Json::Members members = {{"net", row.net},
                           {"precision", row.precision()},
                           {"workers", row.count("workers")},
                           {"global_batch", row.count("global_batch")},
                           {"efficiency", row.efficiency}};
  for (const char* key :
       {"samples_per_s", "step_ms", "copy_share", "copy_wait_share", "allreduce_share", "allreduce_wait_share"}) {
    members.emplace_back(key, row[key]);
  }
  return Json::object(members);
}

std::string rows_as_text(const std::vector<Row>& rows) {
  size_t width = 3;
  for (const Row& row : rows) width = std::max(width, row.net.size());
  const auto shares = [](double whole, double waited) {
    return fmt::format("{:.0f}% ({:.0f}%)", 100 * whole, 100 * waited);
  };
  std::string text = fmt::format(
      "{:{}}  precision  ranks  global batch   samples/s    step, ms  efficiency       copies   all-reduce\n", "net",
      width);
  for (const Row& row : rows) {
    text += fmt::format("{:{}}  {:9} {:6} {:13} {:11.2f} {:11.2f} {:10.0f}% {:>12} {:>12}\n", row.net, width,
                        row.precision(), row.count("workers"), row.count("global_batch"), row["samples_per_s"],
                        row["step_ms"], 100 * row.efficiency, shares(row["copy_share"], row["copy_wait_share"]),
                        shares(row["allreduce_share"], row["allreduce_wait_share"]));
  }
  const nlohmann::json& first = rows.front().result;
  return text + fmt::format(
                    "Each rank had {}{}. Copies and all-reduce: the share of a step for which they ran (and for which "
                    "it waited).\n",
                    first.at("gpu").is_null() ? "" : fmt::format("one {} and ", first.at("gpu").get<std::string>()),
                    count_of(rows.front().count("threads"), "thread"));
}

}  // namespace

bool asks_for_series(const Arguments& arguments) {
  const size_t nets = nets_named(arguments.request).size();
  return !arguments.scaling.empty() || arguments.devices.precisions.size() > 1 || nets > 1 ||
         (nets == 0 && !arguments.allreduce && !arguments.layers);
}

Report measure_scaling(const Arguments& arguments, const Words& words, const Notify& notify) {
  if (arguments.launch.workers && !arguments.scaling.empty()) throw InputError("give --scaling or --workers, not both");
  if (arguments.allreduce || arguments.layers || arguments.profile || !arguments.request.out.empty()) {
    throw InputError(
        "--allreduce, --layers, --profile and --out are for one job: one --net, one --precision and no --scaling");
  }
  const std::vector<int> sizes = sizes_to_time(arguments);
  Words nets = nets_named(arguments.request);
  if (nets.empty()) {
    notify("no --net is given, so resnet50 and vgg16 are timed, which takes minutes on a CPU");
    nets = {"resnet50", "vgg16"};
  }

  std::vector<Row> rows;
  for (const std::string& net : nets) {
    for (const Precision precision : precisions_to_time(arguments)) {
      std::ranges::move(run_jobs(arguments.launch, net, sizes, words_for(words, arguments, net, precision), notify),
                        std::back_inserter(rows));
    }
  }
  return {.json = Json::object({{"scaling", array_of(rows, row_as_json)}, {"threads", rows.front().count("threads")}}),
          .text = rows_as_text(rows)};
}

}  // namespace convoy::cli
