#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "data/dataset.h"
#include "train/trained_net.h"

namespace convoy {

/// The part of a trained net that computes some blobs, on data that need fill only the inputs of that part.
class PredictingNet {
 public:
  /// Throws an InputError if there are no such blobs, or the data do not fit. They may have another spatial size than
  /// the net states, if its layers allow that.
  PredictingNet(const TrainedNet& trained, const std::vector<std::string>& blobs, const std::string& data,
                const Notify& notify);
  /// The samples have a column for each input of that part.
  PredictingNet(const TrainedNet& trained, const std::vector<std::string>& blobs,
                const std::shared_ptr<const Source>& samples, const Notify& notify);

  const Dataset& dataset() const { return dataset_; }
  /// Its outputs are the blobs. Throws an InputError if one has no batch axis.
  Graph build(int64_t batch) const;
  /// For one rank. That is the net's own if a sample's result may depend on the others.
  int64_t default_batch(int threads) const;

 private:
  Net net_;
  Dataset dataset_;
};

}  // namespace convoy
