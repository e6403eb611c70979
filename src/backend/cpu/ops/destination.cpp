#include "backend/cpu/ops/destination.h"

namespace convoy::cpu {

Destination Destination::of(Lowering& lowering, const Epilogue& epilogue, Epilogue::Input over) {
  const Shape y = lowering.output_shape();
  const bool keeps_choices = lowering.needs_output(Epilogue::kChoice);
  return {.output = lowering.output_rows(Epilogue::kY, over),
          .pixels = pixels_of(y),
          .channels = channels_of(y),
          .bias = lowering.input(Epilogue::kBias),
          .scale = lowering.input(Epilogue::kScale),
          .shift = lowering.input(Epilogue::kShift),
          .addend = lowering.input(Epilogue::kAddend, Layout::channels_last),
          .witness = lowering.input(Epilogue::kWitness, Layout::channels_last),
          .rectifier = epilogue.rectifier,
          .pools = epilogue.pooling.has_value(),
          .choices = keeps_choices ? lowering.opaque_output(Epilogue::kChoice, ceil_div(y.elements(), 4)) : Slot{},
          .moments = lowering.output_if_needed(Epilogue::kMoments),
          .partner = lowering.input(Epilogue::kPartner, Layout::channels_last),
          .centre = lowering.input(Epilogue::kCentre),
          .sums = lowering.output_if_needed(Epilogue::kSums)};
}

bool Destination::is_plain_store() const { return output.pitch == channels && describe().empty(); }

std::string Destination::describe() const {
  std::string text;
  if (pools) text += " + pool";
  if (bias) text += " + bias";
  if (moments) text += " + moments";
  if (scale) text += " + normalize";
  if (addend) text += " + add";
  if (rectifier) text += witness ? " + mask" : " + rectify";
  if (sums) text += " + sums";
  return text;
}

void Destination::add(Lowering& lowering, Step step,
                      std::function<void(const Task&, const kernels::Finish&)> body) const {
  const TaskRows task_moments =
      moments ? TaskRows::allocate(lowering, step.division, kernels::kMomentRows, channels) : TaskRows{};
  const TaskRows task_sums = sums ? TaskRows::allocate(lowering, step.division, 2, channels) : TaskRows{};
  step.body = [=, *this, body = std::move(body)](const Task& task) {
    body(task, {.output = task[output.slot],
                .output_pitch = output.pitch,
                .channels = channels,
                .bias = task[bias],
                .scale = task[scale],
                .shift = task[shift],
                .addend = task[addend],
                .witness = task[witness],
                .rectifier = rectifier,
                .moments = task_moments.begin(task),
                .sums = task_sums.begin(task),
                .partner = task[partner],
                .centre = task[centre]});
  };
  lowering.add(std::move(step));
  if (moments) task_moments.merge_moments(lowering, bias, moments);
  if (sums) task_sums.merge_sums(lowering, sums, sums + channels);
}

void Destination::add_from(Lowering& lowering, Slot results) const {
  const int64_t block = moments || sums ? pixels_in_cache(channels) : pixels;
  add(lowering, {lowering.divide(pixels, channels)}, [=](const Task& task, const kernels::Finish& finish) {
    for (int64_t first = task.items.begin; first < task.items.end; first += block) {
      kernels::finish(finish, {.values = task[results] + first * finish.channels,
                               .pitch = finish.channels,
                               .channels = {0, finish.channels},
                               .first = first,
                               .length = std::min(block, task.items.end - first)});
    }
  });
}

void prefetch_destination(kernels::Prefetch& prefetch, const kernels::Finish& finish, Range channels, int64_t first,
                          int64_t length, int64_t rows, int64_t step) {
  const auto add = [&](const float* tensor, int64_t pitch) {
    if (tensor == nullptr) return;
    const float* start = tensor + first * pitch + channels.begin;
    if (channels.size() == pitch) return prefetch.add(start, length * pitch, rows, step * pitch);
    for (int64_t row = 0; row < rows; ++row) prefetch.add(start + row * step * pitch, channels.size(), length, pitch);
  };
  add(finish.output, finish.output_pitch);
  if (finish.addend != finish.output) add(finish.addend, finish.channels);
  add(finish.witness, finish.channels);
  add(finish.partner, finish.channels);
}

}  // namespace convoy::cpu
