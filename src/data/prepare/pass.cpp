#include "data/prepare/pass.h"

#include <future>

namespace convoy {

RowReader::RowReader(const Source& stored) : source(stored) {
  for (const Source::Column& column : source.columns())
    values.emplace_back(column.holds_images ? 0 : column.shape.elements());
}

void RowReader::read(int64_t row) {
  source.read(row, std::vector<std::span<float>>(values.begin(), values.end()), scratch);
}

Pass::Pass(const Source& source, PassOptions options) : options_(std::move(options)) {
  constexpr int64_t kValuesPerThread = 1 << 21;
  constexpr int64_t kValuesPerImage = 1 << 17;
  constexpr int64_t kMaxRowsPerThread = 1 << 10;
  source.expect({.in_order = true});
  int64_t values = 0;
  for (const Source::Column& column : source.columns())
    values += column.holds_images ? kValuesPerImage : column.shape.elements();
  batch_rows_ = options_.threads * std::clamp<int64_t>(kValuesPerThread / values, 1, kMaxRowsPerThread);
  for (int i = 0; i < options_.threads; ++i) readers_.emplace_back(source);
}

void Pass::in_parallel(Range rows, const std::function<void(RowReader&, int64_t)>& work) {
  const auto do_share = [&](int thread) {
    const Range share = share_of(rows.size(), thread, options_.threads);
    for (int64_t i = share.begin; i < share.end; ++i) work(readers_[thread], rows.begin + i);
  };
  std::vector<std::future<void>> others(options_.threads - 1);
  for (int thread = 1; thread < options_.threads; ++thread)
    others[thread - 1] = std::async(std::launch::async, do_share, thread);
  do_share(0);
  for (std::future<void>& other : others) other.get();
}

void Pass::skip(const std::string& problem) {
  if (++skipped_ <= options_.skip_bad) {
    return options_.on_damage ? options_.on_damage(problem) : options_.notify("skipping " + problem);
  }
  if (options_.skip_bad == 0) throw InputError("{}; --skip-bad N passes over up to N such samples", problem);
  throw InputError("{}; that is more than the {} of --skip-bad", problem, options_.skip_bad);
}

}  // namespace convoy
