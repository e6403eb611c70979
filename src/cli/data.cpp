#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "cli/command.h"
#include "core/bytes.h"
#include "data/feeds.h"
#include "data/prepare/convert.h"
#include "data/prepare/inspect.h"
#include "data/prepare/mean.h"
#include "storage/uri.h"

namespace convoy::cli {
namespace {

struct Task {
  std::unique_ptr<Source> source;
  PassOptions options;
};

Task begin(const Arguments& arguments, Collective& ranks, Console& console) {
  if (ranks.size() > 1) throw InputError("`convoy data` is one process; run it without a launcher");
  if (arguments.request.data.empty()) throw InputError("give the data: a file, a folder or a pattern");
  return {open_samples(arguments.request.data, console.notifier()),
          {.threads = claim_resources(ranks, arguments.threads, console.notifier()).threads,
           .skip_bad = arguments.request.skip_bad.value_or(0),
           .notify = console.notifier(),
           .progress = [&](int64_t done, int64_t total) { console.show_progress(done, total); }}};
}

NewSize new_size(const Arguments& arguments) {
  const std::optional<Shape>& size = arguments.request.preprocessing.size;
  if (size && arguments.shorter_side) throw InputError("give --size or --shorter-side, not both");
  return size ? NewSize{(*size)[0], (*size)[1]} : NewSize{arguments.shorter_side.value_or(0)};
}

Report run_convert(const Arguments& arguments, Collective& ranks, Console& console) {
  const std::string& output = arguments.request.output;
  if (output.empty()) throw InputError("give --output, ending in .parquet or .tar");
  const Conversion conversion{path_of(output), arguments.shards, new_size(arguments)};
  const auto [source, options] = begin(arguments, ranks, console);
  const Converted result = convert(*source, conversion, options);
  return {.json = Json::object({{"samples", result.samples},
                                {"skipped", result.skipped},
                                {"output", output},
                                {"shards", arguments.shards.value_or(1)},
                                {"bytes", result.bytes}}),
          .text = fmt::format("{}: {}, {}\n", output, format_samples(result.samples, result.skipped),
                              format_bytes(result.bytes))};
}

Report run_mean(const Arguments& arguments, Collective& ranks, Console& console) {
  const std::string& output = arguments.request.output;
  const NewSize size = new_size(arguments);
  const auto [source, options] = begin(arguments, ranks, console);
  const ChannelStatistics result = compute_mean(*source, size, output.empty() ? "" : path_of(output), options);
  const char* channels = result.is_rgb ? "rgb" : source->columns()[0].holds_images ? "grey" : "stored";
  return {
      .json = Json::object({{"samples", result.samples},
                            {"skipped", result.skipped},
                            {"channels", channels},
                            {"mean", Json::array(result.mean)},
                            {"std", Json::array(result.deviation)},
                            {"output", output.empty() ? Json() : Json(output)}}),
      .text = fmt::format("{}, {} channels\nmean {:.6g}\nstd  {:.6g}\n", format_samples(result.samples, result.skipped),
                          channels, fmt::join(result.mean, ","), fmt::join(result.deviation, ","))};
}

std::string class_name(const Source::Column& column, int64_t number) {
  return number >= 0 && number < std::ssize(column.classes) ? column.classes[number] : std::to_string(number);
}

Json as_json(const Source::Column& column, const ColumnSummary& summary) {
  Json::Members counts;
  for (const auto& [number, count] : summary.counts) counts.emplace_back(class_name(column, number), count);
  return Json::object({{"name", column.stored_name.empty() ? column.name : column.stored_name},
                       {"kind", summary.kind},
                       {"shape", summary.smallest == summary.largest ? Json::array(summary.largest) : Json()},
                       {"smallest", Json::array(summary.smallest)},
                       {"largest", Json::array(summary.largest)},
                       {"min", double{summary.least}},
                       {"max", double{summary.most}},
                       {"classes", counts.empty() ? Json() : Json::object(counts)}});
}

std::string as_text(const Source::Column& column, const ColumnSummary& summary) {
  constexpr int64_t kMaxShown = 20;
  std::string text = fmt::format("{}: {}", column.stored_name.empty() ? column.name : column.stored_name, summary.kind);
  if (!summary.smallest.empty()) text += fmt::format(" of shape {}", summary.smallest);
  if (summary.smallest != summary.largest) text += fmt::format(" to {}", summary.largest);
  if (summary.kind == "array") text += fmt::format(", values from {} to {}", summary.least, summary.most);
  for (const auto& [number, count] : summary.counts | std::views::take(kMaxShown)) {
    text += fmt::format("\n  {:>10}  {}", count, class_name(column, number));
  }
  if (const int64_t more = std::ssize(summary.counts) - kMaxShown; more > 0) {
    text += fmt::format("\n  and {} more, which --json lists", more);
  }
  return text + '\n';
}

Report run_inspect(const Arguments& arguments, Collective& ranks, Console& console) {
  const auto [source, options] = begin(arguments, ranks, console);
  const Inspection result = inspect(*source, options);
  std::string text = fmt::format("{}, {}\n", source->format(), count_of(source->rows(), "sample"));
  std::vector<Json> columns;
  for (size_t i = 0; i < result.columns.size(); ++i) {
    columns.push_back(as_json(source->columns()[i], result.columns[i]));
    text += as_text(source->columns()[i], result.columns[i]);
  }
  for (const std::string& problem : result.problems) text += fmt::format("problem: {}\n", problem);
  return {
      .status = result.damaged == 0 ? kDone : kBadInput,
      .json = Json::object({{"format", std::string(source->format())},
                            {"samples", source->rows()},
                            {"columns", Json::array(columns)},
                            {"damaged", result.damaged},
                            {"problems", Json::array(result.problems)},
                            {"peak_rss_mb", mebibytes(peak_resident_bytes())}}),
      .text = text + (result.damaged == 0 ? "no damaged samples" : count_of(result.damaged, "damaged sample")) + '\n'};
}

}  // namespace

Command data_command() {
  return {
      .name = "data",
      .summary = "Convert, average or examine a data set",
      .example = "inspect photos/train",
      .subcommands = {{.name = "convert",
                       .summary = "Write any data set as Parquet or as tar shards",
                       .example = "photos/train --output train.parquet --shorter-side 256 --shards 8",
                       .flags = {"DATA", "--output", "--size", "--shorter-side", "--shards", "--skip-bad", "--threads"},
                       .starts_workers = false,
                       .run = run_convert},
                      {.name = "mean",
                       .summary = "Find each channel's mean and deviation, and write Caffe's mean image",
                       .example = "photos/train --size 256 --output mean.binaryproto",
                       .flags = {"DATA", "--output", "--size", "--shorter-side", "--skip-bad", "--threads"},
                       .starts_workers = false,
                       .run = run_mean},
                      {.name = "inspect",
                       .summary = "Read every sample: format, shapes, class counts and damage",
                       .example = "'shards/train-*.tar'",
                       .flags = {"DATA", "--threads"},
                       .starts_workers = false,
                       .run = run_inspect}}};
}

}  // namespace convoy::cli
