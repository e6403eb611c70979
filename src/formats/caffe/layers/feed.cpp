#include "formats/caffe/layers/feed.h"

#include "formats/caffe/files.h"
#include "formats/caffe/mean.h"

namespace convoy::caffe {

Transform to_transform(const Layer& layer, const proto::TransformationParameter& spec) {
  Transform transform{.scale = spec.scale(), .crop = spec.crop_size(), .mirror = spec.mirror()};
  if (spec.has_mean_file() && !spec.mean_value().empty()) throw InputError("give mean_file or mean_value, not both");
  if (spec.has_mean_file()) {
    if (const auto file = locate(spec.mean_file(), layer.location.source)) transform.mean = read_mean(*file);
  } else if (!spec.mean_value().empty()) {
    transform.mean = Tensor{{spec.mean_value_size()}, {spec.mean_value().begin(), spec.mean_value().end()}};
  }

  const bool force_color = spec.force_color() || layer.spec.data_param().force_encoded_color();
  if (force_color && spec.force_gray()) throw InputError("it forces both color and gray; choose one");
  if (force_color) transform.color = Color::bgr;
  if (spec.force_gray()) transform.color = Color::grey;
  return transform;
}

void check_mean(const Layer& layer, Findings& findings) {
  check_mean_of(layer, layer.spec.transform_param(), findings);
}

void check_mean_of(const Layer& layer, const proto::TransformationParameter& spec, Findings& findings) {
  if (!spec.has_mean_file() || locate(spec.mean_file(), layer.location.source)) return;
  findings.absence(layer.location, layer.says(fmt::format("its mean_file \"{}\" is not there", spec.mean_file())));
}

Feed make_feed(const Layer& layer, const std::string& source, int64_t batch) {
  if (batch < 1) throw InputError("it needs a batch_size of at least 1");
  Feed feed{.origin = layer.origin(),
            .source = locate(source, layer.location.source).value_or(source),
            .batch = batch,
            .transform = to_transform(layer, layer.spec.transform_param())};
  for (const std::string& top : layer.spec.top()) feed.columns.push_back({top});
  return feed;
}

}  // namespace convoy::caffe
