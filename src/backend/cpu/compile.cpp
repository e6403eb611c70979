#include "backend/cpu/compile.h"

#include "backend/cpu/lowering.h"
#include "backend/cpu/passes/passes.h"
#include "graph/simplify.h"

namespace convoy::cpu {

Program compile_program(const Graph& graph, const CpuOptions& options) {
  Graph result = simplify(graph);
  result = expand_batch_norms(result);
  result = expand_deconvolutions(result);
  result = mask_before_split(result);
  result = use_pooling_sparsity(result, options);
  result = fuse_epilogues(result, options);
  result = normalize_within_unaries(result);
  result = recompute_normalizations(result);
  return Lowering::lower(with_outputs(result, result.outputs()), options);
}

}  // namespace convoy::cpu
