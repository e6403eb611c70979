#include "data/dataset.h"

#include <algorithm>
#include <optional>

#include "data/feeds.h"
#include "data/reader.h"
#include "data/row_hasher.h"
#include "data/shares.h"
#include "data/sources/renumbered.h"
#include "data/spread_rows.h"
#include "graph/ops/convolution.h"
#include "storage/checksum.h"

namespace convoy {
namespace {

using Inputs = std::vector<Dataset::Input>;

/// Beyond this, each rank copies only its share of compressed data to the local disk.
constexpr int64_t kMaxBytesStagedWhole = int64_t{1} << 30;
constexpr int64_t kFingerprintRows = 1 << 14;
constexpr int64_t kFingerprintImages = 1 << 8;  // Each may be a file to open, on a slow shared disk.
constexpr int64_t kFingerprintValues = 1 << 23;

std::vector<int64_t> extents_above_one(const Shape& shape) {
  std::vector<int64_t> dims = shape.dims();
  std::erase(dims, 1);
  return dims;
}

/// Whether there is one obvious way to see the first shape as the second: axes of extent 1 come or go, or one is flat.
bool can_view_as(const Shape& stored, const Shape& needed) {
  const bool flat = extents_above_one(stored).size() <= 1 || extents_above_one(needed).size() <= 1;
  return stored.elements() == needed.elements() && (flat || extents_above_one(stored) == extents_above_one(needed));
}

/// The shape of the samples, before their transform, as an input of a fixed shape sees them.
Shape view_for(const Shape& stored, const Shape& needed, const Transform& transform) {
  if (transform.crop == 0 && can_view_as(stored, needed)) return needed;
  return stored.rank() + 1 == needed.rank() && (transform.crop > 0 || needed[0] == 1) ? Shape{1} + stored : stored;
}

bool takes_shape(const Shape& needed, bool resizable, const Shape& given) {
  return given == needed || (resizable && given.rank() == needed.rank() && given[0] == needed[0]);
}

Dataset::Input fit_input(const Feed::Column& column, const Shape& stored, const Transform& transform) {
  Transformer transformer(transform, column.shape ? view_for(stored, *column.shape, transform) : stored);
  const Shape shape = transformer.output_shape();
  if (column.shape && !takes_shape(*column.shape, column.resizable, shape)) {
    const Shape& needed = *column.shape;
    const int last = stored.rank() - 1;
    const bool channels_last =
        last > 1 && needed.rank() == stored.rank() && stored[last] == needed[0] && stored[0] != needed[0];
    throw InputError("input {:?} takes samples of shape {}, but the data's have shape {}{}", column.input, needed,
                     stored, channels_last ? "; channels must come first" : "");
  }
  return {.name = column.input, .shape = shape, .transformer = std::move(transformer)};
}

Dataset::Input fit_images(const Feed::Column& column, const ImageHeader& first, const Transform& transform) {
  ImageTransformer images(transform, column, first);
  Dataset::Input input = fit_input(column, images.output_shape(), {});
  input.images = std::move(images);
  return input;
}

/// A map has the spatial axes of the first input, with channels before them or not.
Dataset::Input fit_map(const Feed::Column& column, const Source::Column& stored, const Dataset::Input& first,
                       const Transform& transform) {
  const int axes = first.shape.rank() - 1;
  const int leading = stored.holds_images ? 0 : stored.shape.rank() - axes;
  if (leading < 0 || (stored.holds_images && !first.images)) {
    throw InputError("input {:?} needs an array with a label for each place in {}", column.input, first.shape.slice(1));
  }
  const Shape channels = stored.holds_images ? Shape{1} : stored.shape.slice(0, leading);
  if (first.images) {
    return {.name = column.input,
            .shape = channels + first.shape.slice(1),
            .transformer = Transformer({}, stored.shape),
            .follows_image = true};
  }
  const Shape sides = stored.shape.slice(leading);
  const Shape& sample = first.transformer.input_shape();
  if (sides != sample.slice(1) && (transform.crop > 0 || transform.augmentation.value_or(Augmentation{}).rotate)) {
    throw InputError("labels of shape {} cannot be cropped or turned with samples of shape {}", stored.shape, sample);
  }
  Transformer transformer(geometry_of(transform), Shape{channels.elements()} + sides);
  const Shape shape = channels + transformer.output_shape().slice(1);
  return {.name = column.input, .shape = shape, .transformer = std::move(transformer)};
}

/// Whether a column might be an image or a volume that was stored without a channel axis.
bool could_take_channel(const Feed::Column& column, const Source::Column& stored) {
  return !column.shape && (stored.shape.rank() == 2 || stored.shape.rank() == 3);
}

/// Keras and most image libraries put the channels last, and a net whose shapes follow the data would not notice.
bool looks_channels_last(const Shape& sample) {
  constexpr int64_t kMaxChannels = 4;
  return sample.rank() >= 3 && sample.dims().back() <= kMaxChannels && sample[0] > kMaxChannels;
}

ShapeMap shapes_of(const Inputs& inputs, int64_t batch) {
  ShapeMap shapes;
  for (const Dataset::Input& input : inputs) shapes[input.name] = Shape{batch} + input.shape;
  return shapes;
}

/// One way to present the data to the net, which builds on it.
struct Fit {
  Inputs inputs;
  Graph graph;
};

Fit fit(const Net& net, const Source& source, bool add_channel) {
  Inputs inputs;
  for (const Feed& feed : net.feeds) {
    for (const Feed::Column& column : feed.columns) {
      const Source::Column& stored = source.columns()[inputs.size()];
      const bool first = &column == &feed.columns.front();
      const Shape shape =
          add_channel && first && could_take_channel(column, stored) ? Shape{1} + stored.shape : stored.shape;
      const Transform& transform = first ? feed.transform : Transform{};
      inputs.push_back(in_context(format_as(feed.origin), [&] {
        const bool is_map = !inputs.empty() && (column.is_map || stored.holds_masks);
        const ImageHeader image =
            stored.holds_images && !is_map ? first_image_header(source, inputs.size()) : ImageHeader{};
        return in_context(source.locate(0, inputs.size()), [&] {
          if (is_map) return fit_map(column, stored, inputs.front(), net.feeds.front().transform);
          return stored.holds_images ? fit_images(column, image, transform) : fit_input(column, shape, transform);
        });
      }));
    }
  }
  Graph graph = net.build(shapes_of(inputs, net.feeds.front().batch));
  return {std::move(inputs), std::move(graph)};
}

std::optional<Fit> try_with_channel(const Net& net, const Source& source) {
  try {
    return fit(net, source, true);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Whether the net would take the rows of a grey image for the channels of a signal.
bool takes_image_for_signal(const Net& net, const Source& source, const Graph& graph) {
  const auto is_grey_image = [](const Source::Column& column) {
    return column.may_lack_channel && column.shape.rank() == 2;
  };
  const auto transforms_by_axis = [](const Feed& feed) { return feed.transform.crop != 0; };
  const auto convolves_signal = [](const Node& node) {
    const auto* convolution = node.op.as<Convolution>();
    return convolution != nullptr && convolution->window.size() == 1;
  };
  return std::ranges::any_of(source.columns(), is_grey_image) &&
         (std::ranges::any_of(net.feeds, transforms_by_axis) || std::ranges::any_of(graph.nodes(), convolves_signal));
}

/// Takes the samples as they are stored, unless the net needs a channel axis and can do with a new one.
Fit best_fit(const Net& net, const Source& source) {
  try {
    Fit plain = fit(net, source, false);
    if (!takes_image_for_signal(net, source, plain.graph)) return plain;
    return try_with_channel(net, source).value_or(std::move(plain));
  } catch (const InputError&) {
    if (std::optional<Fit> other = try_with_channel(net, source)) return *std::move(other);
    throw;
  }
}

void expect_room_for(std::span<const std::string> classes, const Dataset::Input& input) {
  for (const LabelUse& use : input.label_uses) {
    if (std::ssize(classes) <= use.classes) continue;
    throw InputError(
        "the data have {} classes, {:?} to {:?}, but {} takes only {}; in training, --classes {} replaces its head",
        classes.size(), classes.front(), classes.back(), use.origin, use.classes, classes.size());
  }
}

/// Whether the task labels each pixel with 0 or 1, and has no use for 255.
bool takes_binary_map(const Task& task, const Graph& graph) {
  const ValueId value = graph.find(task.scores);
  if (!value || task.ignore_label || graph.shape(value).rank() < 3 || graph.shape(value).elements(2) == 1) return false;
  return task.kind == Task::Kind::tags || (task.kind == Task::Kind::segmentation && graph.shape(value)[1] == 2);
}

std::span<const std::string> classes_of(const Dataset& dataset) {
  for (const Source::Column& column : dataset.source().columns()) {
    if (!column.classes.empty()) return column.classes;
  }
  return {};
}

}  // namespace

Dataset::Dataset(const Net& net, const std::string& replacement, const Notify& notify, Collective* ranks)
    : Dataset(net, labelled_for(net.task, open_feeds(net.feeds, replacement, notify, net.task, ranks)), notify) {}

Dataset::Dataset(const Net& net, std::shared_ptr<const Source> source, const Notify& notify)
    : source_(std::move(source)) {
  for (const Source::Column& column : source_->columns()) {
    if (!looks_channels_last(column.shape)) continue;
    notify(fmt::format(
        "input {:?} has samples of shape {}, whose channels look last; Convoy takes the first axis for channels",
        column.name, column.shape));
  }
  Fit best = best_fit(net, *source_);
  inputs_ = std::move(best.inputs);
  const std::vector<LabelUse> uses = label_uses(best.graph);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    Input& input = inputs_[i];
    std::ranges::copy_if(uses, std::back_inserter(input.label_uses),
                         [&](auto& use) { return use.input == input.name; });
    const Source::Column& stored = source_->columns()[i];
    if (net.task && input.name == net.task->labels) {
      input.is_binary_map = takes_binary_map(*net.task, best.graph);
    }
    if (input.images) {
      notify(fmt::format("input {:?} takes images as {}", input.name, input.images->describe()));
    } else if (const Shape& seen = input.transformer.input_shape();
               seen != stored.shape && seen.elements() > 1 && seen.rank() == input.shape.rank()) {
      notify(fmt::format("input {:?} reads samples of shape {} as {}", input.name, stored.shape, seen));
    }
    if (i == 0 && !input.images && !input.transformer.is_identity()) {
      notify(fmt::format("input {:?} takes arrays: {}", input.name, input.transformer.describe()));
    }
    if (stored.classes.empty()) continue;
    if (!stored.holds_tags) expect_room_for(stored.classes, input);
    notify(fmt::format("input {:?} numbers the classes from 0 for {:?} to {} for {:?}", input.name,
                       stored.classes.front(), stored.classes.size() - 1, stored.classes.back()));
  }
  const bool is_dealt = source_->shares() != nullptr || source_->is_remote();
  if (is_dealt || source_->staged_bytes() > kMaxBytesStagedWhole) default_shuffle_ = Shuffle::shard;
  if (!std::ranges::all_of(net.feeds, &Feed::shuffle)) default_shuffle_ = Shuffle::none;
}

ShapeMap Dataset::input_shapes(int64_t batch) const { return shapes_of(inputs_, batch); }

std::string Dataset::fingerprint() const {
  if (const Shares* shares = source_->shares()) return shares->fingerprint;
  Checksum sum;
  sum.add_field(std::to_string(rows()));
  const bool has_images = std::ranges::any_of(source_->columns(), &Source::Column::holds_images);
  const int64_t count = std::clamp<int64_t>(kFingerprintValues / Reader::values_per_row(*this), 2,
                                            has_images ? kFingerprintImages : kFingerprintRows);
  RowHasher hasher(*source_);
  for (const int64_t row : spread_rows(rows(), count)) hasher.add(row, sum);
  return sum.hex();
}

int64_t Dataset::resident_bytes() const {
  int64_t bytes = source_->resident_bytes();
  for (const Input& input : inputs_) {
    bytes += input.images ? input.images->resident_bytes() : input.transformer.resident_bytes();
  }
  return bytes;
}

std::optional<Normalization> Dataset::give_up_normalization() {
  Input& input = inputs_.front();
  if (input.shape.rank() < 2 || !input.label_uses.empty()) return std::nullopt;
  if (input.images) {
    return input.images->output_shape() == input.shape ? input.images->give_up_normalization() : std::nullopt;
  }
  const NumberType& type = source_->columns().front().type;
  const bool is_byte = type.kind == NumberType::Kind::unsigned_integer && type.bytes == 1;
  return is_byte ? input.transformer.give_up_normalization() : std::nullopt;
}

ImageHeader first_image_header(const Source& source, size_t column) {
  if (const Shares* shares = source.shares()) return shares->first_images[column];
  constexpr int64_t kMostTried = 32;
  std::string scratch;
  return first_sound_row(std::min(kMostTried, source.rows()), [&](int64_t row) {
    const std::string_view file = source.read_image(row, column, scratch);
    return in_row(source, row, column, [&] { return read_image_header(file); });
  });
}

void expect_same_classes(const Dataset& training, const Dataset& validation) {
  const std::span<const std::string> trained = classes_of(training);
  const std::span<const std::string> tested = classes_of(validation);
  if (trained.empty() || tested.empty() || std::ranges::equal(trained, tested)) return;
  throw InputError(
      "the training and the validation data have different classes; a net with this loss needs the same in both");
}

}  // namespace convoy
