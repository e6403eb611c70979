#include "train/usage.h"

#include "formats/caffe/deploy.h"
#include "formats/caffe/text.h"
#include "formats/onnx/read.h"
#include "storage/files.h"
#include "train/file_kinds.h"
#include "train/trained_net.h"

namespace convoy {
namespace {

constexpr std::string_view kCommentStart = "\n# convoy: ";

}  // namespace

std::string deploy_with_usage(const Graph& graph, const ModelDefinition& definition, const Notify& notify) {
  const BuiltNet& net = definition.test.value();
  std::string text = caffe::write_deploy(graph, definition.name);
  const std::vector<Feed> feeds = feeds_of({.feeds = net.feeds}, graph);
  if (feeds.empty()) return text;
  // It comes last, since a mean image makes it long.
  const std::string comment = fmt::format("{}{}\n", kCommentStart, encode_usage({feeds, net.graph}, definition.task));
  if (text.size() + comment.size() <= caffe::kMaxTextBytes) return text + comment;
  notify("the deploy net does not record the preprocessing and the classes, as they are too large");
  return text;
}

void apply_deploy_usage(const std::filesystem::path& file, Net& net) {
  if (net.feeds.empty() || !net.feeds[0].source.empty() || net.feeds[0].transform != Transform{}) return;
  const std::string text = '\n' + caffe::read_text(file).value_or("");
  const size_t start = text.find(kCommentStart);
  if (start == std::string::npos) return;
  const std::string_view rest = std::string_view(text).substr(start + kCommentStart.size());
  if (rest.starts_with('{')) in_context(file.string(), [&] { apply_usage(rest.substr(0, rest.find('\n')), net); });
}

std::vector<std::string> stored_classes(const std::filesystem::path& weights) {
  Net net;
  if (is_onnx(weights)) {
    const auto metadata = onnx::read(weights, ignore_notice).metadata;
    if (metadata.contains(kUsageKey)) in_context(weights.string(), [&] { apply_usage(metadata.at(kUsageKey), net); });
  } else if (is_there(weights) && is_model(weights) && holds_net(weights)) {
    const Model model = read_model(weights);
    net = model.test ? *model.test : model.train.value();
  }
  return net.task ? net.task->classes : std::vector<std::string>();
}

}  // namespace convoy
