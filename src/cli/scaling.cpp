#include "cli/scaling.h"

#include <algorithm>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "launch/hosts.h"
#include "launch/supervisor.h"

namespace convoy::cli {
namespace {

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

/// The result of `bench` on each number of ranks. The largest job goes first, and the others get as many threads a rank
/// as it had: were one rank given the whole host, more ranks would have nothing to add.
std::map<int, nlohmann::json> run_jobs(const Arguments& arguments, std::vector<std::string> words,
                                       const Notify& notify) {
  std::set<int, std::greater<>> sizes(arguments.scaling.begin(), arguments.scaling.end());
  sizes.insert(1);
  const std::vector<Host> hosts = deal_ranks(arguments.launch.hosts, *sizes.begin());
  if (std::ranges::count(words, "--json") == 0) words.emplace_back("--json");

  std::map<int, nlohmann::json> results;
  for (const int ranks : sizes) {
    LaunchOptions options = arguments.launch;
    options.workers = ranks;
    if (!options.hosts.empty()) options.hosts = hosts_of_first(hosts, ranks);
    const nlohmann::json& result = results[ranks] = nlohmann::json::parse(supervise(options, words, notify).output);
    if (results.size() == 1 && !arguments.threads)
      words.insert(words.end(), {"--threads", result.at("threads").dump()});
  }
  return results;
}

}  // namespace

Report measure_scaling(const Arguments& arguments, std::vector<std::string> words, const Notify& notify) {
  if (arguments.launch.workers) throw InputError("give --scaling or --workers, not both");
  if (arguments.allreduce || arguments.layers)
    throw InputError("--scaling times whole steps, so it takes neither --allreduce nor --layers");
  const std::map<int, nlohmann::json> results = run_jobs(arguments, std::move(words), notify);
  const auto speed_on = [&](int ranks) { return results.at(ranks).at("samples_per_s").get<double>(); };
  const int threads = results.at(1).at("threads");

  std::vector<Json> rows;
  std::string text = "ranks  global batch   samples/s    step, ms  efficiency\n";
  for (const int ranks : arguments.scaling) {
    const int64_t batch = results.at(ranks).at("global_batch");
    const double step = results.at(ranks).at("step_ms");
    const double efficiency = speed_on(ranks) / speed_on(1) / ranks;
    rows.push_back(Json::object({{"workers", ranks},
                                 {"global_batch", batch},
                                 {"samples_per_s", speed_on(ranks)},
                                 {"step_ms", step},
                                 {"efficiency", efficiency}}));
    text +=
        fmt::format("{:5} {:13} {:11.2f} {:11.2f} {:10.0f}%\n", ranks, batch, speed_on(ranks), step, 100 * efficiency);
  }
  return {.json = Json::object({{"scaling", Json::array(rows)}, {"threads", threads}}),
          .text = text + fmt::format("Each rank had {}.\n", count_of(threads, "thread"))};
}

}  // namespace convoy::cli
