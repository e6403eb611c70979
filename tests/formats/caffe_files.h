#pragma once

#include <gmock/gmock.h>

#include <sstream>
#include <string>
#include <vector>

#include "formats/caffe/net.h"
#include "support/expect.h"
#include "support/scratch_directory.h"

namespace convoy::test {

/// Builds a net at its own batch. An input without a shape has one number for each sample.
inline Graph build(const Net& net) {
  ShapeMap inputs;
  for (const Feed& feed : net.feeds) {
    for (const Feed::Column& column : feed.columns)
      inputs[column.input] = Shape{feed.batch} + column.shape.value_or(Shape{});
  }
  return net.build(inputs);
}

inline std::vector<std::string> variable_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const Variable& variable : graph.variables()) names.push_back(variable.name);
  return names;
}

/// Reads nets from text, and keeps the notices.
class CaffeFiles : public testing::Test {
 protected:
  Net net(const std::string& text, const caffe::NetState& state = {Phase::train}) {
    std::filesystem::remove(scratch_.path() / "net.prototxt");  // Overwriting makes ext4 wait for the disk.
    return caffe::read_net(scratch_.write("net.prototxt", text), state, notify_);
  }
  Graph graph(const std::string& text, const caffe::NetState& state = {Phase::train}) {
    return build(net(text, state));
  }

  /// The lines of the InputError that `body` throws, without the scratch directory's path.
  std::vector<std::string> problems(auto&& body) {
    std::vector<std::string> lines;
    try {
      body();
    } catch (const InputError& error) {
      std::istringstream message(error.what());
      for (std::string line; std::getline(message, line);) lines.push_back(shortened(line));
    }
    return lines;
  }

  std::string shortened(std::string line) const {
    const std::string folder = scratch_.path().string() + "/";
    for (size_t at = line.find(folder); at != std::string::npos; at = line.find(folder)) line.erase(at, folder.size());
    return line;
  }

  ScratchDirectory scratch_;
  std::vector<std::string> notices_;
  Notify notify_ = [this](const std::string& line) { notices_.push_back(shortened(line)); };
};

}  // namespace convoy::test
