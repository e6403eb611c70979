#include <array>

#include "formats/caffe/layers/layer_type.h"
#include "graph/ops/activation.h"
#include "graph/ops/binary.h"
#include "graph/ops/concat.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/rearrange.h"
#include "graph/ops/reshape.h"
#include "graph/ops/unary.h"

// Sequences are [T steps, N streams, ...], and each step gets nodes of its own. folding.cpp finds the layer again in
// them: it relies on their first reading the bottoms and the variables in Caffe's order, and on a Split making the
// last states.

namespace convoy::caffe {
namespace {

constexpr int64_t kMaxSteps = 1000;
constexpr int64_t kGates = 4;

/// Each is [1, N, outputs]. An RNN has no cell.
struct State {
  ValueId hidden;
  ValueId cell;
};

ValueId sigmoid(const LayerBuilder& b, ValueId x) { return b.add(Activation{Activation::Kind::sigmoid}, {x}); }
ValueId tanh(const LayerBuilder& b, ValueId x) { return b.add(Activation{Activation::Kind::tanh}, {x}); }

/// `continues` is [1, N, 1], and 0 where a stream starts anew.
ValueId carried(const LayerBuilder& b, ValueId state, ValueId continues) {
  return b.add(Binary{Binary::Kind::multiply}, {state, continues});
}

State lstm_step(const LayerBuilder& b, ValueId cell, ValueId gates, ValueId continues) {
  enum : uint8_t { kInput, kForget, kOutput, kCandidate };
  const ValueIds gate = b.add_node(Split{2, std::vector(kGates, b.graph.shape(cell)[2])}, {gates});
  const ValueId kept = b.add(Product{}, {sigmoid(b, gate[kForget]), carried(b, cell, continues)});
  const ValueId added = b.add(Product{}, {sigmoid(b, gate[kInput]), tanh(b, gate[kCandidate])});
  const ValueId next = b.add(Sum{}, {kept, added});
  return {b.add(Product{}, {sigmoid(b, gate[kOutput]), tanh(b, next)}), next};
}

int state_count(const proto::LayerParameter& spec) { return spec.type() == "LSTM" ? 2 : 1; }
int exposed_count(const proto::LayerParameter& spec) {
  return spec.recurrent_param().expose_hidden() ? state_count(spec) : 0;
}
bool has_static_input(const proto::LayerParameter& spec) { return spec.bottom_size() > 2 + exposed_count(spec); }

void expect_shape(const LayerBuilder& b, int bottom, const Shape& shape) {
  if (b.shape(bottom) == shape) return;
  throw InputError("its bottom \"{}\" should have shape {}, not {}", b.spec.bottom(bottom), shape, b.shape(bottom));
}

class Unroller {
 public:
  explicit Unroller(const LayerBuilder& b) : b_(b), spec_(b.spec.recurrent_param()), outputs_(spec_.num_output()) {}

  ValueIds unroll() && {
    const Shape x = b_.shape();
    if (x.rank() < 2) throw InputError("its input {} should begin with the steps and the streams", x);
    if (x[0] > kMaxSteps) throw InputError("its {} steps are beyond the limit of {}", x[0], kMaxSteps);
    expect_shape(b_, 1, x.slice(0, 2));

    const int64_t width = is_lstm() ? kGates * outputs_ : outputs_;
    ValueId inputs = dense(x.rank() == 2 ? with_last_axis(b_.bottoms[0]) : b_.bottoms[0], 2, width, true);
    const ValueIds continues = steps_of(with_last_axis(b_.bottoms[1]));
    if (has_static_input(b_.spec)) {
      if (b_.shape(2).rank() < 2 || b_.shape(2)[0] != x[1]) {
        throw InputError("its static input {} should have a row for each of the {} streams", b_.shape(2), x[1]);
      }
      inputs = b_.add(Binary{Binary::Kind::add}, {inputs, dense(b_.bottoms[2], 1, width, false)});
    }

    State state = first_state(continues[0]);
    const ValueId weight = b_.parameter(next_variable_++, {width, outputs_}, spec_.weight_filler());
    ValueIds hidden = steps_of(inputs);
    for (size_t t = 0; t < hidden.size(); ++t) {
      const ValueId recalled = b_.add(InnerProduct{2}, {carried(b_, state.hidden, continues[t]), weight});
      const ValueId total = b_.add(Sum{}, {hidden[t], recalled});
      state = is_lstm() ? lstm_step(b_, state.cell, total, continues[t]) : State{tanh(b_, total)};
      hidden[t] = state.hidden;
    }

    const ValueId all = b_.add(Concat{0}, hidden);
    ValueIds tops{is_lstm() ? all : tanh(b_, dense(all, 2, outputs_, true))};
    if (!spec_.expose_hidden()) return tops;
    const ValueId last = is_lstm() ? b_.add(Concat{0}, {state.hidden, state.cell}) : state.hidden;
    std::ranges::copy(steps_of(last), std::back_inserter(tops));
    return tops;
  }

 private:
  bool is_lstm() const { return state_count(b_.spec) == 2; }
  ValueId with_last_axis(ValueId matrix) const { return b_.add(Reshape{{0, 0, 1}}, {matrix}); }
  ValueIds steps_of(ValueId sequence) const {
    return b_.add_node(Split{0, std::vector<int64_t>(b_.graph.shape(sequence)[0], 1)}, {sequence});
  }

  /// Takes the layer's next variables.
  ValueId dense(ValueId x, int64_t axis, int64_t width, bool has_bias) {
    const InnerProduct op{axis};
    const ValueId weight =
        b_.parameter(next_variable_++, op.weight_shape(b_.graph.shape(x), width), spec_.weight_filler());
    const ValueId bias = has_bias ? b_.parameter(next_variable_++, {width}, spec_.bias_filler()) : ValueId{};
    return b_.add(op, {x, weight, bias});
  }

  State first_state(ValueId continues) const {
    if (!spec_.expose_hidden()) {
      const ValueId zeros = b_.add(Expand{{1, 1, outputs_}}, {b_.add(Unary{.scale = 0}, {continues})});
      return {zeros, zeros};
    }
    const auto given = [&](int index) {
      const int bottom = b_.spec.bottom_size() - state_count(b_.spec) + index;
      expect_shape(b_, bottom, {1, b_.shape()[1], outputs_});
      return b_.copy(b_.bottoms[bottom]);
    };
    return {given(0), is_lstm() ? given(1) : ValueId{}};
  }

  const LayerBuilder& b_;
  const proto::RecurrentParameter& spec_;
  int64_t outputs_;
  size_t next_variable_ = 0;
};

ValueIds recurrent(const LayerBuilder& b) { return Unroller(b).unroll(); }

Names recurrent_variables(const proto::LayerParameter& spec) {
  Names names = weight_and_bias(true);
  if (has_static_input(spec)) names.emplace_back("static_weight");
  names.emplace_back("recurrent_weight");
  if (spec.type() == "RNN") names.insert(names.end(), {"output_weight", "output_bias"});
  return names;
}

void check_recurrent(const Layer& layer, Findings& /*findings*/) {
  const proto::LayerParameter& spec = layer.spec;
  if (spec.recurrent_param().num_output() == 0) throw InputError("it needs a num_output of at least 1");
  const int states = exposed_count(spec);
  if (spec.bottom_size() < 2 + states || spec.bottom_size() > 3 + states || spec.top_size() != 1 + states) {
    throw InputError("{} expose_hidden, it needs {} or {} bottoms and {} top(s)", states > 0 ? "with" : "without",
                     2 + states, 3 + states, 1 + states);
  }
}

ValueIds lstm_unit(const LayerBuilder& b) {
  const Shape cell = b.shape();
  if (cell.rank() != 3 || cell[0] != 1) throw InputError("its cell {} should be [1, streams, outputs]", cell);
  expect_shape(b, 1, cell.with(2, kGates * cell[2]));
  expect_shape(b, 2, {1, cell[1]});
  const State next = lstm_step(b, b.bottoms[0], b.bottoms[1], b.add(Reshape{{1, -1, 1}}, {b.bottoms[2]}));
  return {next.cell, next.hidden};
}

constexpr auto kTypes = std::to_array<LayerType>({
    {"LSTM", "recurrent_param", recurrent, {2, 5}, {1, 3}, recurrent_variables, check_recurrent},
    {"LSTMUnit", "", lstm_unit, {3, 3}, {2, 2}},
    {"RNN", "recurrent_param", recurrent, {2, 4}, {1, 2}, recurrent_variables, check_recurrent},
});

}  // namespace

std::span<const LayerType> recurrent_layers() { return kTypes; }

}  // namespace convoy::caffe
