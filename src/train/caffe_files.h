#pragma once

#include <filesystem>
#include <string>

#include "formats/caffe/solver_state.h"
#include "formats/caffe/weights.h"

// Caffe's weights and solver states, as protobuf or as HDF5. Readers tell the two by content.

namespace convoy {

/// See caffe::read_weights().
caffe::Weights read_caffe_weights(const std::filesystem::path& file, const Graph& graph);

/// Its `weights` are the path at which they were found. Throws an InputError if they are not there.
caffe::SolverState read_caffe_state(const std::filesystem::path& file);

/// The content of a file.
std::string write_caffe_weights(const Graph& graph, const TensorMap& variables, bool as_hdf5);
std::string write_caffe_state(caffe::SolverState state, bool as_hdf5);

}  // namespace convoy
