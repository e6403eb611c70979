#include "train/array_means.h"

namespace convoy {

ArrayMeans::ArrayMeans(const Graph& small, const Graph& large, const Notify& notify) {
  for (size_t i = 0; i < small.outputs().size(); ++i) {
    const std::string& name = small.outputs()[i].name;
    const Shape shape = small.shape(small.outputs()[i].value);
    const Shape other = large.shape(large.outputs()[i].value);
    if (shape.rank() == 0) continue;
    const int64_t count = shape == other ? shape.elements() : shape.elements(1);
    if (shape.slice(1) != other.slice(1) || count > kMaxValues) {
      notify(fmt::format("the output {:?} is left out, since it has shape {}", name, shape));
      continue;
    }
    places_.push_back(i);
    totals_.push_back({name, std::vector<double>(count)});
  }
}

void ArrayMeans::add_outputs(const Graph& net, std::vector<Output>& outputs) const {
  for (const size_t place : places_) outputs.push_back({.value = net.outputs()[place].value});
}

void ArrayMeans::add(const Plan& plan, size_t first, int64_t samples) {
  for (ArrayMean& total : totals_) {
    const std::span<const float> rows = plan.output(first++);
    const double weight = static_cast<double>(samples * total.values.size()) / static_cast<double>(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) total.values[i % total.values.size()] += weight * rows[i];
  }
}

std::vector<ArrayMean> ArrayMeans::conclude(Collective& ranks, double samples) && {
  for (ArrayMean& total : totals_) {
    ranks.sum(total.values);
    for (double& value : total.values) value /= samples;
  }
  return std::move(totals_);
}

}  // namespace convoy
