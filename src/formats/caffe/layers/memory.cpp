// The layers that a program fills from outside: Caffe's MemoryData, to which CaffeOnSpark adds a source, and its
// CoSData.

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <regex>

#include "formats/caffe/layers/feed.h"
#include "formats/caffe/layers/layer_type.h"
#include "formats/caffe/text.h"
#include "graph/ops/rearrange.h"

namespace convoy::caffe {
namespace {

using Kind = FrameColumn::Kind;
using Spec = proto::CoSDataParameter;
using Renaming = std::map<std::string, std::string>;

constexpr std::string_view kPackage = "com.yahoo.ml.caffe.";
constexpr auto kSourceClasses =
    std::to_array<std::string_view>({"LMDB", "ImageDataFrame", "DataFrameSource", "SeqImageDataSource"});

bool has_class(const Layer& layer, std::string_view name) {
  return layer.spec.source_class() == fmt::format("{}{}", kPackage, name);
}

/// CaffeOnSpark takes "file:../data" too, which is no URI.
std::string plain_source(const std::string& source) {
  constexpr std::string_view kScheme = "file:";
  return source.starts_with(kScheme) && !source.starts_with("file://") ? source.substr(kScheme.size()) : source;
}

void check_source(const Layer& layer, const std::string& format, Findings& findings) {
  const auto is_it = [&](std::string_view name) { return has_class(layer, name); };
  if (layer.spec.has_source_class() && std::ranges::none_of(kSourceClasses, is_it)) {
    findings.notice(layer.location,
                    fmt::format("source_class {:?} is not run; the source's format is told from its content",
                                layer.spec.source_class()));
  }
  if (!same_word(format, "parquet")) {
    findings.notice(layer.location,
                    fmt::format("dataframe_format {:?} has no effect: a DataFrame must be Parquet or Arrow", format));
  }
}

/// For each column of an ImageDataFrame, the stored one that stands for it.
Renaming selected_columns(const proto::MemoryDataParameter& spec) {
  constexpr size_t kMaxLength = 1000;
  static const std::regex renaming(
      R"(\s*(?:cast\s*\(\s*(\w+|`[^`]+`)\s+as\s+string\s*\)|(\w+|`[^`]+`))(?:\s+(?:as\s+)?(\w+|`[^`]+`))?\s*)",
      std::regex::icase);
  const auto unquoted = [](const std::string& name) { return name[0] == '`' ? name.substr(1, name.size() - 2) : name; };

  Renaming columns;
  const auto& selection = spec.dataframe_column_select();
  if (selection.empty() || std::ranges::count(selection, "*") > 0) {
    for (const char* name : {"data", "label", "id", "channels", "height", "width", "encoded"}) columns[name] = name;
  }
  for (const std::string& item : selection) {
    if (item == "*") continue;
    std::smatch parts;
    if (item.size() > kMaxLength || !std::regex_match(item, parts, renaming)) {
      throw InputError(
          "dataframe_column_select {:?} computes a column, but only COLUMN, COLUMN AS NAME and "
          "CAST(COLUMN AS STRING) AS NAME are supported; store the result in the DataFrame",
          item.substr(0, kMaxLength));
    }
    const std::string stored = unquoted(parts[parts[1].matched ? 1 : 2]);
    columns[parts[3].matched ? unquoted(parts[3]) : stored] = stored;
  }
  return columns;
}

void read_as_image_frame(const proto::MemoryDataParameter& spec, Feed& feed) {
  Renaming columns = selected_columns(spec);
  const auto take = [&](const std::string& name) {
    auto column = columns.extract(name);
    if (!column) throw InputError("its dataframe_column_select gives no column {:?}", name);
    return column.mapped();
  };
  if (feed.columns.size() > 1) feed.columns[1].stored = FrameColumn{.name = take("label"), .shape = {1, 1, 1}};
  FrameColumn& images = feed.columns[0].stored.value();
  images.name = take("data");
  images.details = columns;
}

void feed_memory(const Layer& layer, std::vector<Feed>& feeds) {
  const proto::MemoryDataParameter& spec = layer.spec.memory_data_param();
  Feed feed = make_feed(layer, plain_source(spec.source()), spec.batch_size());
  const int64_t crop = feed.transform.crop;
  const Shape stored{spec.channels(), spec.height(), spec.width()};
  const Shape sample = crop > 0 ? Shape{spec.channels(), crop, crop} : stored;
  if (sample.elements() == 0) throw InputError("it needs channels, height and width");
  feed.columns[0].shape = sample;
  if (feed.columns.size() > 1) feed.columns[1].shape = Shape{};
  if (layer.spec.has_source_class()) {
    feed.columns[0].stored = FrameColumn{.kind = spec.image_encoded() ? Kind::image : Kind::pixels, .shape = stored};
  }
  if (has_class(layer, "ImageDataFrame")) read_as_image_frame(spec, feed);
  feeds.push_back(std::move(feed));
}

void check_memory(const Layer& layer, Findings& findings) {
  const proto::MemoryDataParameter& spec = layer.spec.memory_data_param();
  check_mean(layer, findings);
  check_source(layer, spec.dataframe_format(), findings);
  if (!has_class(layer, "ImageDataFrame") && (spec.has_image_encoded() || !spec.dataframe_column_select().empty())) {
    findings.notice(layer.location,
                    "image_encoded and dataframe_column_select have no effect but on an ImageDataFrame");
  }
}

Kind kind_of(Spec::DataType type) {
  if (type == Spec::RAW_IMAGE) return Kind::pixels;
  return type == Spec::ENCODED_IMAGE || type == Spec::ENCODED_IMAGE_WITH_DIM ? Kind::image : Kind::numbers;
}

Feed::Column column_of(const std::string& input, const Spec::TopBlob& top) {
  const auto either = [](uint32_t out, uint32_t in) -> int64_t { return out != 0 ? out : in; };
  const Shape stored{top.channels(), top.height(), top.width()};
  const Shape sample{either(top.out_channels(), top.channels()), either(top.out_height(), top.height()),
                     either(top.out_width(), top.width())};
  if (top.name().empty()) throw InputError("it needs the name of a column");
  if (top.sample_num_axes() > 3) throw InputError("sample_num_axes is at most 3");
  if (top.transpose() && top.sample_num_axes() != 1) throw InputError("transpose needs a sample_num_axes of 1");
  const Shape shape = sample.slice(0, static_cast<int>(top.sample_num_axes()));
  if (shape.elements() == 0) throw InputError("its shape {} is empty", shape);
  return {.input = input,
          .shape = shape,
          .stored =
              FrameColumn{.name = top.name(), .kind = kind_of(top.type()), .shape = stored, .details = {{"id", "id"}}}};
}

/// A feed transforms only its first column, so each top with a transform starts another.
void feed_frame(const Layer& layer, std::vector<Feed>& feeds) {
  const Spec& spec = layer.spec.cos_data_param();
  if (spec.top_size() != layer.spec.top_size()) {
    throw InputError("it has {} top(s), but its cos_data_param describes {}", layer.spec.top_size(), spec.top_size());
  }
  Feed empty = make_feed(layer, plain_source(spec.source()), spec.batch_size());
  empty.columns.clear();
  empty.shuffle = !spec.has_shuffle() || spec.shuffle();
  for (int i = 0; i < spec.top_size(); ++i) {
    in_context(fmt::format("top {} of its cos_data_param", i + 1), [&] {
      const Spec::TopBlob& top = spec.top(i);
      if (i == 0 || top.has_transform_param() || kind_of(top.type()) != Kind::numbers) {
        feeds.emplace_back(empty).transform = to_transform(layer, top.transform_param());
      }
      feeds.back().columns.push_back(column_of(layer.spec.top(i), top));
    });
  }
}

void check_frame(const Layer& layer, Findings& findings) {
  const Spec& spec = layer.spec.cos_data_param();
  for (const Spec::TopBlob& top : spec.top()) check_mean_of(layer, top.transform_param(), findings);
  check_source(layer, spec.dataframe_format(), findings);
}

ValueIds transpose(const LayerBuilder& b) { return {b.add(Transpose{{1, 0}}, b.bottoms)}; }

constexpr auto kTypes = std::to_array<LayerType>({
    {"CoSData", "cos_data_param", nullptr, kNone, kAny, nullptr, check_frame, feed_frame},
    {"MemoryData", "memory_data_param transform_param", nullptr, kNone, {1, 2}, nullptr, check_memory, feed_memory},
});

constexpr LayerType kTranspose{"CoSData", "", transpose};

}  // namespace

std::span<const LayerType> memory_layers() { return kTypes; }

void split_transposed_tops(std::vector<Layer>& layers) {
  std::vector<Layer> split;
  for (const Layer& layer : layers) {
    const size_t data = split.size();
    split.push_back(layer);
    if (layer.type == nullptr || layer.type->feed != feed_frame) continue;
    const auto& tops = layer.spec.cos_data_param().top();
    for (int i = 0; i < std::min(tops.size(), layer.spec.top_size()); ++i) {
      if (!tops[i].transpose()) continue;
      const std::string input = layer.spec.top(i) + "/by_sample";
      split[data].spec.set_top(i, input);
      Layer& added = split.emplace_back(Layer{.location = layer.location, .type = &kTranspose});
      added.spec.set_name(layer.spec.name());
      added.spec.set_phase(layer.spec.phase());
      added.spec.add_bottom(input);
      added.spec.add_top(layer.spec.top(i));
    }
  }
  layers = std::move(split);
}

}  // namespace convoy::caffe
