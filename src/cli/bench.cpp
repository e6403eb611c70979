#include <algorithm>

#include "cli/command.h"
#include "core/bytes.h"
#include "train/benchmark.h"
#include "train/sum_benchmark.h"

namespace convoy::cli {
namespace {

constexpr int64_t kDefaultSteps = 20;

Json layers_as_json(const BenchmarkResult& result) {
  return array_of(result.ops, [&](const OpProfile& op) {
    return Json::object({{"layer", op.layer},
                         {"op", op.op},
                         {"kernel", op.kernel},
                         {"ms", 1000 * op.seconds},
                         {"gflop_per_s", op.flops / op.seconds / 1e9},
                         {"gb_per_s", op.bytes / op.seconds / 1e9},
                         {"roofline_share", roofline_share(op, result.roofline)}});
  });
}

std::string layers_as_text(const BenchmarkResult& result) {
  const auto widest = [&](std::string OpProfile::* column, std::string_view title) {
    size_t width = title.size();
    for (const OpProfile& op : result.ops) width = std::max(width, (op.*column).size());
    return width;
  };
  const size_t layer = widest(&OpProfile::layer, "layer");
  const size_t name = widest(&OpProfile::op, "op");
  const size_t kernel = widest(&OpProfile::kernel, "kernel");
  std::string text = fmt::format("{:{}}  {:{}}  {:{}}        ms  GFLOP/s   GB/s  roofline\n", "layer", layer, "op",
                                 name, "kernel", kernel);
  for (const OpProfile& op : result.ops) {
    text += fmt::format("{:{}}  {:{}}  {:{}} {:9.3f} {:8.0f} {:6.1f} {:8.0f}%\n", op.layer, layer, op.op, name,
                        op.kernel, kernel, 1000 * op.seconds, op.flops / op.seconds / 1e9, op.bytes / op.seconds / 1e9,
                        100 * roofline_share(op, result.roofline));
  }
  return text +
         fmt::format("\nroof    {:.0f} GFLOP/s and {:.0f} GB/s, measured; Winograd and sparse kernels can pass 100%\n",
                     result.roofline.flops / 1e9, result.roofline.bytes / 1e9);
}

std::string share_as_text(std::string_view title, const StepShare& share) {
  return fmt::format("{:8}{:.0f}% of a step, which waits for them for {:.0f}%\n", title, 100 * share.running,
                     100 * share.waiting);
}

Report time_sums(const Arguments& arguments, Collective& ranks) {
  std::vector<Json> rows;
  std::string text = "     bytes  latency, µs  bus Gbit/s\n";
  const std::vector<SumTiming> timings =
      benchmark_sums(ranks, arguments.request.compression.value_or(Compression::none));
  for (const SumTiming& timing : timings) {
    rows.push_back(
        Json::object({{"bytes", timing.bytes}, {"latency_us", 1e6 * timing.seconds}, {"bus_gbps", timing.bus_gbps}}));
    text += fmt::format("{:10} {:12.1f} {:11.3f}\n", timing.bytes, 1e6 * timing.seconds, timing.bus_gbps);
  }
  return {.json = Json::object(
              {{"allreduce", Json::array(rows)}, {"bus_gbps", timings.back().bus_gbps}, {"workers", ranks.size()}}),
          .text = text};
}

Report run(const Arguments& arguments, Collective& ranks, Console& console) {
  const Context context = make_context(arguments, ranks, console);
  if (arguments.allreduce && context.gpu) context.notify("--allreduce times sums in the hosts' memory, not the GPUs'");
  if (arguments.allreduce) return time_sums(arguments, ranks);
  const BenchmarkResult result =
      benchmark(arguments.request, arguments.steps.value_or(kDefaultSteps), arguments.layers, context);
  Json json = Json::object({{"samples_per_s", result.samples_per_second},
                            {"step_ms", 1000 * result.step_seconds},
                            {"peak_rss_mb", mebibytes(result.peak_resident_bytes)},
                            {"parameters", result.parameters},
                            {"first_step_s", result.first_step_seconds},
                            {"loss", result.loss},
                            {"workers", ranks.size()},
                            {"threads", context.resources.threads},
                            {"global_batch", result.global_batch},
                            {"copy_share", result.copies.running},
                            {"copy_wait_share", result.copies.waiting},
                            {"allreduce_share", result.sums.running},
                            {"allreduce_wait_share", result.sums.waiting},
                            {"out", result.out}});
  json.add(device_members(context));
  if (arguments.layers) {
    json.add("layers", layers_as_json(result));
    json.add("roofline",
             Json::object({{"gflop_per_s", result.roofline.flops / 1e9}, {"gb_per_s", result.roofline.bytes / 1e9}}));
  }
  return {.json = json,
          .text = (arguments.layers ? layers_as_text(result) : "") +
                  fmt::format("net     {}{} parameters, global batch {} on {} of {}\n"
                              "device  {}\n"
                              "speed   {}, {:.2f} ms a step\n{}{}"
                              "start   {:.2f} s to the end of the first step\n"
                              "memory  {} at the peak\n{}",
                              result.net.empty() ? "" : result.net + ": ", result.parameters, result.global_batch,
                              count_of(ranks.size(), "rank"), count_of(context.resources.threads, "thread"),
                              describe_device(context), format_speed(result.samples_per_second),
                              1000 * result.step_seconds, context.gpu ? share_as_text("copies", result.copies) : "",
                              ranks.size() > 1 ? share_as_text("sums", result.sums) : "", result.first_step_seconds,
                              format_bytes(result.peak_resident_bytes),
                              result.out ? fmt::format("record  {}\n", result.out->string()) : "")};
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .caffe_name = "time",
          .summary = "Time whole training steps on synthetic data",
          .example = "--net resnet50 --batch 16",
          .flags = {"--net",         "--model",   "--weights",  "--data",      "--batch",   "--global-batch",
                    "--steps",       "--layers",  "--set",      "--workers",   "--threads", "--convolutions",
                    "--device",      "--seed",    "--compress", "--allreduce", "--scaling", "--size",
                    "RECORD-FOLDER", "--profile", "--bucket-mb"},
          .run = run};
}

}  // namespace convoy::cli
