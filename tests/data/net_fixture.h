#pragma once

#include <ranges>

#include "data/dataset.h"
#include "data/source_fixture.h"
#include "graph/ops/classification.h"
#include "graph/ops/convolution.h"
#include "graph/ops/inner_product.h"

namespace convoy::test {

struct NetFixture : SourceFixture {
  /// Sorts "data" into ten classes, after a convolution with so many spatial axes, if any.
  static Net classifier(int axes = 0) {
    const auto build = [axes](const ShapeMap& shapes) {
      Graph graph;
      ValueId x = graph.add_input("data", shapes.at("data"));
      const ValueId labels = graph.add_input("label", shapes.at("label"));
      if (axes != 0) {
        // As in Caffe, a negative number leaves the axes to the data.
        const Convolution convolution{cubic_window(axes > 0 ? axes : graph.shape(x).rank() - 2, 1)};
        x = graph.add(convolution,
                      {x, graph.add_variable({.name = "k", .shape = convolution.weight_shape(graph.shape(x), 1)})});
      }
      x = graph.add(InnerProduct{}, {x, graph.add_variable({.name = "w", .shape = {10, graph.shape(x).elements(1)}})});
      graph.add_output(
          {"loss", graph.add(SoftmaxLoss{.ignore_label = 255}, {x, labels}, {"loss", "net.prototxt:9"}), 1});
      return graph;
    };
    return {.feeds = {{.origin = {"source", "net.prototxt:2"}, .columns = {{"data"}, {"label"}}}}, .build = build};
  }

  /// A comma-separated list of files in the directory.
  std::string uris(std::string_view names) const {
    std::string list;
    for (const auto name : std::views::split(names, ',')) {
      list += fmt::format("{}{}/{}", list.empty() ? "" : ",", directory.path().string(),
                          std::string_view(name.begin(), name.end()));
    }
    return list;
  }

  Dataset dataset(std::string_view names, const Net& net = classifier()) {
    return {net, uris(names), [&](const std::string& line) { lines.push_back(line); }};
  }

  std::vector<std::string> lines;
};

}  // namespace convoy::test
