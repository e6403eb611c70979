#include <algorithm>
#include <ranges>

#include "backend/cpu/convolution/algorithms.h"
#include "backend/cpu/fused_ops.h"
#include "backend/cpu/passes/passes.h"
#include "graph/ops/elementwise.h"
#include "graph/rewrite.h"

namespace convoy::cpu {
namespace {

/// Grows an epilogue behind one node. Each `take` function absorbs the sole reader of the result so far, if that is
/// the op that it looks for; they must be called in the order in which a kernel applies them.
class Chain {
 public:
  Chain(const Graph& graph, const Readers& readers, Edits& edits, const Node& head)
      : graph_(graph), readers_(readers), edits_(edits), head_(head), last_(&head), inputs_(head.inputs) {
    inputs_.resize(Epilogue::kInputs);
    outputs_[Epilogue::kY] = head.outputs[0];
  }

  void take_pooling(const ConvolutionShape& shape, const CpuOptions& options) {
    const auto* pooling = next<Pooling>();
    if (pooling == nullptr || !choose_algorithm(shape, Pass::forward, options).can_pool(shape, *pooling)) return;
    epilogue_.pooling = *pooling;
    outputs_[Epilogue::kChoice] = advance().outputs[1];
  }

  void take_normalization() {
    if (epilogue_.pooling || next<Fused<Pointwise>>() == nullptr) return;
    const Node& node = advance();
    for (const auto input : {Epilogue::kScale, Epilogue::kShift}) inputs_[input] = node.inputs[input];
  }

  void take_addend() {
    const auto* sum = next<Sum>();
    const ValueId own = result();
    if (sum == nullptr || readers_.only(own)->inputs.size() != 2) return;
    if (sum->coefficient(0) != 1 || sum->coefficient(1) != 1) return;
    const Node& node = advance();
    inputs_[Epilogue::kAddend] = node.inputs[node.inputs[0] == own ? 1 : 0];
  }

  void take_rectifier() {
    if (const auto* activation = next<Activation>()) {
      epilogue_.rectifier = Rectifier::from(*activation);
      if (epilogue_.rectifier) advance();
    } else if (const auto* gradient = next<ActivationGradient>()) {
      if (readers_.only(result())->inputs[0] != result()) return;
      epilogue_.rectifier = Rectifier::from(gradient->forward);
      if (epilogue_.rectifier) inputs_[Epilogue::kWitness] = advance().inputs[1];
    }
  }

  /// The moments are one of several readers, and the node stays where it is.
  void take_moments() {
    if (last_ != &head_) return;
    for (const Node* reader : readers_.of(result())) {
      if (reader->op.as<ChannelMoments>() == nullptr) continue;
      outputs_[Epilogue::kMoments] = reader->outputs[0];
      return edits_.remove(*reader);
    }
  }

  void take_gradient_sums() {
    for (const Node* reader : readers_.of(result())) {
      if (reader->op.as<GradientSums>() == nullptr || reader->inputs[0] != result()) continue;
      if (graph_.producer(reader->inputs[2]) > last_) continue;  // Stored statistics are worked out later.
      inputs_[Epilogue::kPartner] = reader->inputs[1];
      inputs_[Epilogue::kCentre] = reader->inputs[2];
      outputs_[Epilogue::kSums] = reader->outputs[0];
      return edits_.remove(*reader);
    }
  }

  /// The fused node stands where the last of its ops stood, since only there are all its inputs known.
  template <typename Core>
  void close(const Core& core) {
    edits_.replace(*last_, {Fused<Core>{core, epilogue_}, inputs_, outputs_, head_.origin});
  }

 private:
  ValueId result() const { return outputs_[Epilogue::kY]; }

  template <typename T>
  const T* next() const {
    const Node* reader = readers_.only(result());
    const bool is_free =
        reader != nullptr && !edits_.touches(*reader) && graph_.variable(reader->outputs[0]) == nullptr;
    return is_free ? reader->op.as<T>() : nullptr;
  }

  const Node& advance() {
    edits_.remove(*last_);
    last_ = readers_.only(result());
    outputs_[Epilogue::kY] = last_->outputs[0];
    return *last_;
  }

  const Graph& graph_;
  const Readers& readers_;
  Edits& edits_;
  const Node& head_;
  const Node* last_;
  Epilogue epilogue_;
  ValueIds inputs_;
  ValueIds outputs_ = ValueIds(Epilogue::kResults);
};

}  // namespace

Graph fuse_epilogues(const Graph& graph, const CpuOptions& options) {
  const Readers readers(graph);
  Edits edits;
  // Backwards, so that of two nodes that meet in a sum the later takes it, and nothing waits longer than before.
  for (const Node& node : std::views::reverse(graph.nodes())) {
    Chain chain(graph, readers, edits, node);
    if (const auto* convolution = node.op.as<Convolution>()) {
      const auto shape = ConvolutionShape::of(*convolution, graph.shape(node.inputs[0]), graph.shape(node.inputs[1]));
      chain.take_pooling(shape, options);
      chain.take_normalization();
      chain.take_addend();
      chain.take_rectifier();
      chain.take_moments();
      chain.close(*convolution);
    } else if (const auto* gradient = node.op.as<ConvolutionInputGradient>()) {
      chain.take_addend();
      chain.take_rectifier();
      // With a stride, the results come in several steps.
      if (std::ranges::all_of(gradient->forward.window, [](const WindowAxis& axis) { return axis.stride == 1; }))
        chain.take_gradient_sums();
      chain.close(*gradient);
    } else if (node.op.as<Fused<Pointwise>>() != nullptr) {
      const Node* producer = graph.producer(node.inputs[0]);
      if (producer != nullptr && producer->op.as<Convolution>() != nullptr && readers.only(node.inputs[0]) != nullptr) {
        continue;  // The convolution will take it.
      }
      chain.take_addend();
      chain.take_rectifier();
      chain.close(Pointwise{});
    }
  }
  return edits.apply(graph);
}

}  // namespace convoy::cpu
