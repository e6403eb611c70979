#include "cli/flags.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <functional>
#include <limits>
#include <map>

#include "cli/flag_values.h"
#include "core/names.h"
#include "core/words.h"
#include "train/snapshot.h"

namespace convoy::cli {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int64_t kMaxClasses = 1 << 24;  // As many as a float tells apart.
constexpr int64_t kMaxSkipped = 1'000'000;
constexpr int64_t kMaxCount = std::numeric_limits<int32_t>::max();

/// Declares the flags of one command, each with the meaning that it has everywhere.
class Flags {
 public:
  Flags(CLI::App& app, Arguments& arguments) : app_(app), arguments_(arguments), request_(arguments.request) {}

  void add(std::string_view flag) {
    const std::map<std::string_view, std::function<void()>> flags = {
        {"SOLVER", [&] { text("solver,--solver", "FILE", request_.solver, "A Caffe solver file"); }},
        {"FILE", [&] { text("file", "FILE", arguments_.file, "A solver, a net, a model or a built-in net"); }},
        {"RECORDS", [&] { add_records(); }},
        {"--spark-log",
         [&] { text("--spark-log", "PATH", arguments_.spark_log, "The watched application's event log"); }},
        {"--switch", [&] { text("--switch", "FILE", arguments_.switch_log, "A switch's counters: gNMI JSON or CSV"); }},
        {"--target", [&] { text("--target", "SCORE=VALUE", arguments_.target, "What two runs race to"); }},
        {"REPORT-FOLDER", [&] { text("--out", "DIR", request_.out, "For the page and trace (default: the run's)"); }},
        {"--net", [&] { text("--net", "NAME|FILE", request_.net, "A built-in net, .prototxt or .onnx"); }},
        {"--model", [&] { text("--model", "PATH", request_.model, "A run directory or model file: net and weights"); }},
        {"--weights",
         [&] { text("--weights", "FILE", request_.weights, "A .caffemodel, .onnx or .safetensors file"); }},
        {"--data", [&] { text("--data", "URI", request_.data, "Replaces the net's data"); }},
        {"--val", [&] { text("--val", "URI", request_.val, "Replaces the net's test data"); }},
        {"--out", [&] { text("--out", "DIR", request_.out, "The run directory (default: a fresh one in runs/)"); }},
        {"RECORD-FOLDER",
         [&] { text("--out", "DIR", request_.out, "For the record (default: a fresh one in runs/)"); }},
        {"--output", [&] { text("--output", "FILE", request_.output, "Its extension chooses the format"); }},
        {"--features", [&] { text("--features", "A,B", request_.features, "Blobs in place of the net's outputs"); }},
        {"--best", [&] { text("--best", "METRIC", request_.best, "What best.safetensors is the best by"); }},
        {"--top-k", [&] { count("--top-k", request_.top_k, kMaxCount, "The likeliest classes (default: 5)"); }},
        {"--skip-bad", [&] { add_skip_bad(); }},
        {"--batch", [&] { count("--batch", request_.batch, kMaxCount, "Samples in a batch on each rank"); }},
        {"--global-batch", [&] { count("--global-batch", request_.global_batch, kMaxCount, "On all ranks together"); }},
        {"--workers", [&] { count("--workers", arguments_.launch.workers, kMaxRanks, "Ranks in all"); }},
        {"LAUNCH", [&] { add_launch(); }},
        {"--threads", [&] { count("--threads", arguments_.threads, kMaxThreads, "Compute threads on each rank"); }},
        {"--steps", [&] { count("--steps,--iterations", arguments_.steps, kMaxCount, "Timed steps (default: 20)"); }},
        {"--iterations", [&] { count("--iterations", arguments_.steps, kMaxCount, "Score only the first N batches"); }},
        {"DATA", [&] { text("data,--data", "URI", request_.data, "A file, a folder or a pattern"); }},
        {"--size", [&] { add_size(); }},
        {"--shorter-side",
         [&] { count<int64_t>("--shorter-side", arguments_.shorter_side, 1 << 14, "Resizes in proportion"); }},
        {"--shards", [&] { count<int64_t>("--shards", arguments_.shards, 100'000, "Write a folder of N files"); }},
        {"--checkpoint-seconds", [&] { add_checkpoint_seconds(); }},
        {"--time-limit", [&] { add_time_limit(); }},
        {"--epochs", [&] { add_epochs(); }},
        {"--seed", [&] { add_seed("For weights, order and dropout (default: the solver's, or 0)"); }},
        {"ALS-SEED", [&] { add_seed("For all that is random (default: 0)"); }},
        {"--set",
         [&] { repeated("--set", "FIELD=VALUE", request_.overrides, "Any field of a solver; may be repeated"); }},
        {"--shuffle", [&] { choice("--shuffle", request_.shuffle, "The order of training"); }},
        {"--compress", [&] { choice("--compress", request_.compression, "How gradients travel between ranks"); }},
        {"--allreduce",
         [&] { app_.add_flag("--allreduce", arguments_.allreduce, "Time sums over the ranks instead"); }},
        {"--scaling", [&] { add_scaling(); }},
        {"--convolutions", [&] { choice("--convolutions", arguments_.convolutions, "Their algorithms"); }},
        {"PREPROCESSING", [&] { add_preprocessing(); }},
        {"--augment", [&] { add_augment(); }},
        {"--task", [&] { choice("--task", request_.task, "What the labels are (default: told from the data)"); }},
        {"--classes",
         [&] {
           number<int64_t>("--classes", request_.classes, 2, kMaxClasses,
                           "For the net's head (default: as the labels have)");
         }},
        {"--ignore-label",
         [&] {
           number("--ignore-label", request_.ignore_label, -kMaxClasses, kMaxClasses,
                  "A label that counts for nothing");
         }},
        {"--class-weights",
         [&] { text("--class-weights", "balanced|LIST", request_.class_weights, "For the loss: 1,5 or cat=5"); }},
        {"--freeze", [&] { text("--freeze", "body|LIST", request_.freeze, "Layers that do not learn; * matches"); }},
        {"--profile",
         [&] {
           app_.add_flag("--profile", arguments_.profile, "Record links by the millisecond, and each op's time");
         }},
        {"--duration", [&] { number("--duration", arguments_.duration, 0.001, 1e9, "Watch the host for N seconds"); }},
        {"--prometheus", [&] { text("--prometheus", "FILE", arguments_.prometheus, "Keep the latest figures in it"); }},
        {"--layers", [&] { app_.add_flag("--layers", arguments_.layers, "Also time each op"); }},
        {"FACTORIZATION", [&] { add_factorization(); }},
        {"ALS-MODEL", [&] { text("--model", "PATH", request_.model, "A run directory, or its model file"); }},
        {"RATINGS", [&] { text("--data", "URI", request_.data, "Ratings, in CSV or Parquet"); }},
        {"HELD-OUT", [&] { text("--val", "URI", request_.val, "Ratings on which the model is scored"); }},
        {"HELD-OUT-FILE", [&] { text("--val", "URI", request_.val, "Gets a tenth of the ratings, to score by"); }},
        {"LIST-LENGTH", [&] { count("--top-k", request_.top_k, kMaxCount, "The length of a list (default: 10)"); }},
        {"AUDIENCE", [&] { text("--data", "URI", request_.data, "The ids that get lists (default: all)"); }},
        {"--users", [&] { count("--users", als_.users, kMaxCount, "Their number (default: 62000)"); }},
        {"--items", [&] { count("--items", als_.items, kMaxCount, "Their number (default: 62000)"); }},
        {"--density",
         [&] {
           number("--density", als_.density, 1e-12, 1.0, "The part of all pairs that is rated (default: 0.0013)");
         }},
        {"--seen", [&] { text("--seen", "URI", als_.seen, "Ratings whose items a user's list leaves out"); }},
        {"--cold-start", [&] { choice("--cold-start", als_.cold_start, "For unknown ids (default: drop)"); }},
        {"--for", [&] { choice("--for", als_.audience, "Who gets the lists (default: users)"); }},
        {"--device", [&] { add_device(); }},
        {"--loader-threads",
         [&] { count("--loader-threads", arguments_.tuning.loader_threads, 256, "That read ahead on each rank"); }},
        {"--bucket-mb",
         [&] {
           // A share of a bucket is one message, whose bytes MPI counts in an int.
           number("--bucket-mb", arguments_.tuning.bucket_megabytes, 1.0 / 16, 1024.0,
                  "The gradients that travel together");
         }},
        {"TUNE", [&] { add_tune(); }},
        {"PLAN", [&] { add_plan(); }},
        {"--snapshot", [&] { add_snapshot(); }}};
    flags.at(flag)();
  }

 private:
  CLI::Option* option(const std::string& names, const std::string& type, const std::string& help,
                      const std::function<void(const std::string&)>& take) {
    return app_.add_option_function<std::string>(names, take, help)->type_name(type);
  }

  void text(const std::string& names, const std::string& type, std::string& target, const std::string& help) {
    option(names, type, help, [names, &target](const std::string& value) {
      if (value.empty()) throw InputError("{} is empty", names.substr(0, names.find(',')));
      target = value;
    });
  }

  void repeated(const std::string& name, const std::string& type, std::vector<std::string>& target,
                const std::string& help) {
    option(name, type, help, [&target](const std::string& value) { target.push_back(value); })->trigger_on_parse();
  }

  /// Decimal only, where CLI11 would take 010 for eight.
  template <typename T>
  void number(const std::string& names, std::optional<T>& target, T least, T most, const std::string& help) {
    option(names, "N", help, [names, least, most, &target](const std::string& value) {
      const std::optional<T> parsed = as_number<T>(value);
      if (!parsed || !(*parsed >= least && *parsed <= most)) {
        throw InputError("{} takes a {}number from {} to {}, not \"{}\"", names.substr(0, names.find(',')),
                         std::is_integral_v<T> ? "whole " : "", least, most, value);
      }
      target = parsed;
    });
  }

  template <typename T>
  void count(const std::string& names, std::optional<T>& target, T most, const std::string& help) {
    number<T>(names, target, 1, most, help);
  }

  template <typename Enum>
  void choice(const std::string& name, std::optional<Enum>& target, const std::string& help) {
    static constexpr auto kNames = names_of(Enum{});
    option(name, fmt::format("{}", fmt::join(kNames, "|")), help, [name, &target](const std::string& value) {
      target = value_named<Enum>(value);
      if (!target) throw InputError("{} is one of {}, not \"{}\"", name, fmt::join(kNames, ", "), value);
    });
  }

  void add_launch() {
    LaunchOptions& launch = arguments_.launch;
    text("--hosts", "LIST", launch.hosts, "Where to start them, through ssh: a,b or a:4,b:4");
    text("--network", "NAME|CIDR", launch.network, "The interface or subnet for TCP between hosts");
    choice("--transport", launch.transport, "How ranks talk; tcp holds within a host too");
    number("--timeout", launch.timeout, 0.5, 1e6, "Seconds that a silent rank is waited for (default: 60)");
    number("--max-restarts", launch.max_restarts, 0, 1'000'000, "After faults (default: 3 for train, else 0)");
  }

  void add_factorization() {
    count("--factors", als_.factors, als::kMaxFactors, "The rank of the model (default: 10)");
    number<int64_t>("--iterations", als_.iterations, 0, kMaxCount,
                    "Each solves the items, then the users (default: 10)");
    number("--reg", als_.reg, 0.0, 1e9, "Regularization for each of a row's ratings (default: 0.1)");
    app_.add_flag("--plain-reg", als_.plain_reg, "Apply --reg once to a row, however many ratings it has");
    app_.add_flag("--implicit", als_.implicit, "Ratings are strengths of interest, such as counts");
    number("--alpha", als_.alpha, 0.0, 1e9, "With --implicit, the confidence in a rating of 1 (default: 1)");
    app_.add_flag("--nonnegative", als_.nonnegative, "No factor may be below zero");
    choice("--method", als_.method, "Solve exactly (default), or by three conjugate-gradient steps");
  }

  void add_tune() {
    tune::TuneRequest& tune = arguments_.tune;
    repeated("--param", "NAME=A,B,C", tune.parameters, "Values for {NAME} in the command, the default first");
    text("--space", "FILE", tune.space, "Parameters, in TOML");
    choice("--preset", tune.preset, "Parameters for spark-submit, or for `convoy train`");
    text("--cluster", "FILE", tune.cluster, "The nodes that Spark has (default: this host)");
    text("--minimize", "NAME", tune.minimize, "A figure that the command prints (default: the wall time)");
    text("--maximize", "NAME", tune.maximize, "Likewise");
    count("--trials", tune.budget.trials, int64_t{100'000}, "The most runs of the command (default: the whole grid)");
    number("--seconds", tune.budget.seconds, 0.001, 1e9, "The most that they may take together");
    number("--trial-seconds", tune.timeout, 0.001, 1e9, "The most seconds that one may take");
    add_seed("For the search (default: 0)");
    text("--out", "DIR", request_.out, "The sweep's folder, in which it resumes (default: a fresh one in runs/)");
  }

  void add_plan() {
    plan::PlanRequest& plan = arguments_.plan;
    text("record", "DIR", plan.record, "A run of `train` or `bench`, or folders of `watch` as A,B,C");
    number("--step-ms", plan.step_ms, 0.001, 1e9, "The step of one device by itself");
    number("--gradient-mb", plan.gradient_mb, 0.001, 1e7, "The size of the gradients, in place of the net's");
    choice("--precision", plan.precision, "In which batches are copied to the devices (default: fp32)");
    count("--samples", plan.samples, int64_t{1} << 50, "Of an epoch (default: the run's)");
    number("--sample-kb", plan.sample_kb, 0.001, 1e9, "The size of one in storage (default: the run's)");
    repeated("--cluster", "FILE", plan.clusters, "The cluster, in TOML; twice to compare two");
    count("--nodes", plan.nodes, plan::kMaxNodes, "In place of the cluster's");
    count("--devices-per-node", plan.devices_per_node, plan::kMaxDevices, "Likewise; each is a rank");
    number("--link-gbps", plan.link_gbps, 0.001, 1e6, "Between a node and the network, each way");
    number("--local-gbps", plan.local_gbps, 0.001, 1e6, "Between a device and the others of its node (default: 100)");
    text("--out", "DIR", request_.out, "For the page (default: the run's)");
  }

  void add_records() {
    app_.add_option("records", arguments_.records, "A run, a Spark event log, or folders of `watch` as A,B,C; or two")
        ->type_name("DIR");
  }

  void add_epochs() { number("--epochs", request_.epochs, 1e-9, 1e9, "Passes over the data, in place of max_iter"); }

  void add_checkpoint_seconds() {
    number("--checkpoint-seconds", request_.checkpoint_seconds, 0.0, 1e9, "Also save this often (default: 600)");
  }

  void add_time_limit() {
    option("--time-limit", "SECONDS|[D-]H:M:S", "Save and exit with 75 by then (default: Slurm's)",
           [&request = request_](const std::string& value) { request.time_limit = parse_time_limit(value); });
  }

  void add_skip_bad() {
    number<int64_t>("--skip-bad", request_.skip_bad, 0, kMaxSkipped, "Pass over up to N unreadable samples");
  }

  void add_seed(const std::string& help) {
    number<uint64_t>("--seed", request_.seed, 0, std::numeric_limits<uint64_t>::max(), help);
  }

  void add_size() {
    option("--size", "N|WxH", "What images are resized to, or arrays cropped to",
           [&asked = request_.preprocessing](const std::string& value) { asked.size = parse_size(value); });
  }

  void add_preprocessing() {
    Preprocessing& asked = request_.preprocessing;
    add_size();
    choice("--resize", asked.resize, "How images get that size");
    choice("--color", asked.color, "The channels of images");
    option("--mean", "A,B,C", "Subtracted from each channel",
           [&asked](const std::string& value) { asked.mean = parse_numbers("--mean", value); });
    option("--std", "A,B,C", "Then divides each channel",
           [&asked](const std::string& value) { asked.deviation = parse_numbers("--std", value); });
    app_.add_flag("--log1p", asked.log1p, "First take log(1 + x) of arrays");
  }

  void add_scaling() {
    option("--scaling", "1,2,4", "Repeat on each of these numbers of ranks",
           [&sizes = arguments_.scaling](const std::string& value) {
             sizes = parse_counts("--scaling", value, kMaxRanks);
           });
  }

  void add_augment() {
    option("--augment", "none|LIST", "Of crop, mirror, flip and rotate",
           [&asked = request_.preprocessing](const std::string& value) {
             asked.augmentation = parse_augmentation(value);
           });
  }

  void add_device() {
    DeviceFlags& flags = arguments_.devices;
    choice("--device", flags.device, "Where to compute; each rank takes a GPU of its own");
    option("--gpu", "0,1|all", "Starts a rank on each of these GPUs",
           [&flags](const std::string& value) { flags.gpus = parse_gpus(value); });
    choice("--backend", flags.backend, "What computes (default: torch on a GPU, else native)");
    option("--precision", fmt::to_string(fmt::join(names_of(Precision{}), "|")), "Of convolutions and products",
           [&flags](const std::string& value) { flags.precisions = parse_precisions(value); });
    app_.add_flag("--deterministic", flags.deterministic, "Make a GPU repeat bit for bit, as a CPU does");
  }

  void add_snapshot() {
    option("--snapshot", "PATH", "", [&app = app_, &request = request_](const std::string& value) {
      const auto run = in_context("-snapshot " + value, [&] { return run_of_snapshot(value); });
      if (run && app.count("--out") > 0) throw InputError("-snapshot names a run to go on with, so --out has no use");
      (run ? request.out : request.snapshot) = run.value_or(value);
    })->group("");
  }

  CLI::App& app_;
  Arguments& arguments_;
  Request& request_;
  als::Flags& als_ = arguments_.als;
};

}  // namespace

void add_flags(CLI::App& app, std::string_view name, Arguments& arguments) { Flags(app, arguments).add(name); }

}  // namespace convoy::cli
