#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "graph/graph.h"

namespace convoy::caffe {

/// What a .caffemodel file holds for a graph. The lists name only layers that have variables.
struct Weights {
  TensorMap variables;
  std::vector<std::string> loaded;   ///< In both the file and the graph.
  std::vector<std::string> skipped;  ///< Only in the file.
  std::vector<std::string> fresh;    ///< Only in the graph.
};

/// Matches the file's layers to the graph's by name; the graph need not have come from Caffe.
/// Throws an InputError if shapes differ, or if no layer matches.
Weights read_weights(const std::filesystem::path& file, const Graph& graph);

/// The content of a .caffemodel file with every layer of `graph`, best the one that was trained, that has variables.
/// Throws an InputError that says why, if Caffe's format cannot hold them.
std::string write_weights(const Graph& graph, const TensorMap& variables);

/// The same two for a .caffemodel.h5 file, given as its datasets by path.
Weights weights_from_datasets(TensorMap datasets, const Graph& graph, const std::filesystem::path& file);
TensorMap weights_to_datasets(const Graph& graph, const TensorMap& variables);
/// Whether Caffe could find every layer in such a file. HDF5 takes a slash in a name for a level of groups.
bool has_hdf5_names(const Graph& graph);

}  // namespace convoy::caffe
