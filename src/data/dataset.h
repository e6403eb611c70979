#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/random.h"
#include "data/sampler.h"
#include "data/source.h"
#include "data/transformer.h"
#include "graph/labels.h"
#include "graph/net.h"

namespace convoy {

/// All the feeds of a net, opened and checked against it: rows of samples as the graph takes them. It is immutable, and
/// threads may share it.
class Dataset {
 public:
  /// One input of the graph.
  struct Input {
    std::string name;
    Shape shape;  ///< Of one sample, after the transform.
    Transformer transformer;
    std::vector<LabelUse> label_uses;
  };

  /// `replacement`, from --data or --val, stands for all the feeds' own sources unless it is empty. It is one URI, or a
  /// comma-separated list with one for each input or for each feed. Builds the net, to see what it needs; throws an
  /// InputError if that fails, or if the data are missing, damaged, empty or do not fit.
  Dataset(const Net& net, const std::string& replacement, const Notify& notify);

  int64_t rows() const { return parts_.front().source->rows(); }
  /// In the graph's order.
  const std::vector<Input>& inputs() const { return inputs_; }
  /// What Net::build takes.
  ShapeMap input_shapes(int64_t batch) const;
  /// The order to train in unless the user chooses: none if a feed says so, else global.
  Shuffle default_shuffle() const { return default_shuffle_; }

  /// Sixteen hex digits that depend on the row count, the shapes and the stored values, but not on paths or formats. Of
  /// large data it reads only a sample: see SpreadRows.
  std::string fingerprint() const;
  int64_t resident_bytes() const;

  /// Reads rows for one thread, and holds the buffers for that.
  class Reader;

 private:
  /// A source that fills some consecutive inputs.
  struct Part {
    std::unique_ptr<Source> source;
    size_t first_input = 0;
  };

  std::vector<Part> parts_;
  std::vector<Input> inputs_;
  Shuffle default_shuffle_ = Shuffle::global;
};

}  // namespace convoy
