#include "train/export.h"

#include <fmt/ranges.h>

#include <ranges>

#include "cli/command.h"

namespace convoy::cli {
namespace {

using Blob = ExportResult::Blob;

std::string format_blob(const Blob& blob) {
  return fmt::format("{:?} [batch{}{}]", blob.name, blob.shape.rank() > 0 ? ", " : "",
                     fmt::join(blob.shape.dims(), ", "));
}

Json as_json(const std::vector<Blob>& blobs) {
  Json::Members members;
  for (const Blob& blob : blobs) {
    Json::Members fields = {{"shape", Json::array(blob.shape.dims())}};
    if (!blob.preprocessing.empty()) fields.emplace_back("preprocessing", blob.preprocessing);
    members.emplace_back(blob.name, Json::object(fields));
  }
  return Json::object(members);
}

Report run(const Arguments& arguments, Collective& ranks, Console& console) {
  constexpr size_t kClassesShown = 20;
  const ExportResult result = export_model(arguments.request, ranks, console.notifier());
  std::string text = fmt::format("wrote    {}\n", result.output.string());
  for (const Blob& input : result.inputs)
    text += fmt::format("input    {}: {}\n", format_blob(input), input.preprocessing);
  for (const Blob& output : result.outputs) text += fmt::format("output   {}\n", format_blob(output));
  if (!result.classes.empty()) {
    text += fmt::format("classes  {}{}\n", fmt::join(result.classes | std::views::take(kClassesShown), ", "),
                        result.classes.size() > kClassesShown ? ", and more, which --json lists" : "");
  }
  return {.json = Json::object({{"output", result.output.string()},
                                {"inputs", as_json(result.inputs)},
                                {"outputs", as_json(result.outputs)},
                                {"classes", Json::array(result.classes)}}),
          .text = text};
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .summary = "Write a trained net as .onnx, .prototxt, .caffemodel or .safetensors",
          .example = "--model runs/first --output model.onnx",
          .flags = {"--model", "--net", "--weights", "--data", "--output", "PREPROCESSING"},
          .starts_workers = false,
          .run = run};
}

}  // namespace convoy::cli
