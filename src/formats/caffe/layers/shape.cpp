#include <array>

#include "formats/caffe/layers/layer_type.h"
#include "graph/ops/concat.h"
#include "graph/ops/gather.h"
#include "graph/ops/rearrange.h"
#include "graph/ops/reshape.h"

namespace convoy::caffe {
namespace {

ValueIds concat(const LayerBuilder& b) {
  const proto::ConcatParameter& spec = b.spec.concat_param();
  if (spec.has_axis() && spec.has_concat_dim()) throw InputError("give axis or concat_dim, not both");
  return {b.add(Concat{spec.has_concat_dim() ? int64_t{spec.concat_dim()} : spec.axis()}, b.bottoms)};
}

ValueIds slice(const LayerBuilder& b) {
  const proto::SliceParameter& spec = b.spec.slice_param();
  if (spec.has_axis() && spec.has_slice_dim()) throw InputError("give axis or slice_dim, not both");
  const int axis = b.shape().resolve_axis(spec.has_slice_dim() ? int64_t{spec.slice_dim()} : spec.axis());
  const int64_t whole = b.shape()[axis];
  const int parts = b.spec.top_size();

  Split op{axis};
  if (spec.slice_point().empty()) {
    if (whole % parts != 0) throw InputError("its {} tops do not divide axis {} of {}", parts, axis, b.shape());
    op.extents.assign(parts, whole / parts);
  } else {
    if (spec.slice_point_size() != parts - 1) throw InputError("its {} tops need {} slice_point", parts, parts - 1);
    int64_t start = 0;
    for (const int64_t point : spec.slice_point()) op.extents.push_back(point - std::exchange(start, point));
    op.extents.push_back(whole - start);
  }
  return b.add_node(op, b.bottoms);
}

/// Puts `middle` in the place of axes [first, end). Those before them are copied, so that any batch will do.
ValueIds replace_axes(const LayerBuilder& b, int first, int end, const std::vector<int64_t>& middle) {
  const Shape last = b.shape().slice(end);
  Reshape op{std::vector<int64_t>(first, 0)};
  op.dims.insert(op.dims.end(), middle.begin(), middle.end());
  op.dims.insert(op.dims.end(), last.dims().begin(), last.dims().end());
  return {b.add(op, b.bottoms)};
}

ValueIds flatten(const LayerBuilder& b) {
  const int first = b.shape().resolve_axis(b.spec.flatten_param().axis());
  const int last = b.shape().resolve_axis(b.spec.flatten_param().end_axis());
  if (last < first) throw InputError("its end_axis {} comes before its axis {}", last, first);
  return replace_axes(b, first, last + 1, {-1});
}

ValueIds reshape(const LayerBuilder& b) {
  const proto::ReshapeParameter& spec = b.spec.reshape_param();
  const int rank = b.shape().rank();
  const int first = spec.axis() >= 0 ? spec.axis() : rank + 1 + spec.axis();
  if (first < 0 || first > rank || spec.num_axes() < -1 || spec.num_axes() > rank - first) {
    throw InputError("axis {} and num_axes {} do not fit its input {}", spec.axis(), spec.num_axes(), b.shape());
  }
  const int end = spec.num_axes() == -1 ? rank : first + spec.num_axes();
  return replace_axes(b, first, end, {spec.shape().dim().begin(), spec.shape().dim().end()});
}

ValueIds split(const LayerBuilder& b) {
  ValueIds tops(b.spec.top_size());
  for (ValueId& top : tops) top = b.copy(b.bottoms[0]);
  return tops;
}

ValueIds crop(const LayerBuilder& b) {
  const proto::CropParameter& spec = b.spec.crop_param();
  return {b.add(Crop{spec.axis(), {spec.offset().begin(), spec.offset().end()}}, b.bottoms)};
}

ValueIds tile(const LayerBuilder& b) {
  const proto::TileParameter& spec = b.spec.tile_param();
  Tile op{std::vector<int64_t>(b.shape().rank(), 1)};
  op.repeats[b.shape().resolve_axis(spec.axis())] = spec.tiles();
  return {b.add(op, b.bottoms)};
}

ValueIds batch_reindex(const LayerBuilder& b) {
  if (b.shape(1).rank() != 1) throw InputError("its indices {} should have one axis", b.shape(1));
  return {b.add(Gather{0}, b.bottoms)};
}

/// Reading its bottoms is all that it takes to keep them from being outputs.
ValueIds silence(const LayerBuilder& /*b*/) { return {}; }

void check_hdf5_output(const Layer& layer, Findings& findings) {
  findings.notice(layer.location, "HDF5Output writes no file; `convoy predict --features` saves blobs");
}

constexpr auto kTypes = std::to_array<LayerType>({
    {"BatchReindex", "", batch_reindex, {2, 2}},
    {"Concat", "concat_param", concat, kAny},
    {"Crop", "crop_param", crop, {2, 2}},
    {"Flatten", "flatten_param", flatten},
    {"HDF5Output", "hdf5_output_param", silence, kAny, kNone, nullptr, check_hdf5_output},
    {"Reshape", "reshape_param", reshape},
    {"Silence", "", silence, kAny, kNone},
    {"Slice", "slice_param", slice, {1, 1}, kAny},
    {"Split", "", split, {1, 1}, kAny},
    {"Tile", "tile_param", tile},
});

}  // namespace

std::span<const LayerType> shape_layers() { return kTypes; }

}  // namespace convoy::caffe
