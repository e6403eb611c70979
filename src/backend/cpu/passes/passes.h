#pragma once

#include "backend/cpu/options.h"
#include "graph/graph.h"

// Each pass returns a graph with the same inputs, variables and outputs. It may leave dead nodes.

namespace convoy::cpu {

/// Takes each BatchNorm apart into statistics and a pointwise normalization. The first can then join the convolution
/// before it, and the second what comes after; with stored statistics, all of it folds into the convolution. Its
/// gradient's sums are likewise set apart, for the input gradient before them.
Graph expand_batch_norms(const Graph& graph);

/// Makes each Deconvolution the input gradient that it is, with its bias as a third input for the epilogue.
Graph expand_deconvolutions(const Graph& graph);

/// Where the parts of a concatenation all end in the same activation, applies its gradient once, to the whole. The
/// parts are then read by nothing else, and need not exist apart.
Graph mask_before_split(const Graph& graph);

/// Takes a convolution's gradients straight from the gradient of the max pooling behind it, where that is cheaper.
Graph use_pooling_sparsity(const Graph& graph, const CpuOptions& options);

/// Lets convolutions, their input gradients and normalizations take on the cheap ops that follow them.
Graph fuse_epilogues(const Graph& graph, const CpuOptions& options);

/// Where only a Unary and its gradient read a normalization, lets each compute that in passing.
Graph normalize_within_unaries(const Graph& graph);

/// Computes a normalization again for the backward pass, rather than keeping it, where its input is kept anyway.
Graph recompute_normalizations(const Graph& graph);

}  // namespace convoy::cpu
