#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "core/range.h"
#include "data/images/resampler.h"
#include "data/source.h"

namespace convoy {

struct PassOptions {
  int threads = 1;
  int64_t skip_bad = 0;  ///< So many damaged rows are passed over.
  Notify notify;
  Notify on_damage;  ///< If set, it is told what is wrong with each of those rows, in place of `notify`.
  std::function<void(int64_t done, int64_t total)> progress;
};

/// One row at a time as it is stored, and the memory that a thread keeps between rows.
struct RowReader {
  explicit RowReader(const Source& stored);

  void read(int64_t row);
  /// Calls `use` on a column's image, and adds its place to an InputError.
  template <typename Use>
  auto with_image(int64_t row, size_t column, const Use& use) {
    const std::string_view file = source.read_image(row, column, scratch);
    return in_row(source, row, column, [&] { return use(file); });
  }

  const Source& source;
  std::vector<std::vector<float>> values;  ///< Of each column that does not hold images.
  std::string scratch;
  std::vector<Pixel> pixels;
  Resampler resampler;
};

/// Reads a source once, in its order, on several threads.
class Pass {
 public:
  Pass(const Source& source, PassOptions options);

  /// `work(reader, row)` runs on any thread, after the reader has read the row. Its results go to `take` on this
  /// thread, in order. A row for which either of the first two throws an InputError is damaged.
  template <typename Work, typename Take>
  void run(Range rows, const Work& work, const Take& take) {
    using Outcome = std::variant<std::string, std::invoke_result_t<Work, RowReader&, int64_t>>;
    for (Range batch{rows.begin, std::min(rows.end, rows.begin + batch_rows_)}; batch.size() > 0;
         batch = batch.next(rows.end)) {
      std::vector<Outcome> outcomes(batch.size());
      in_parallel(batch, [&](RowReader& reader, int64_t row) {
        Outcome& outcome = outcomes[row - batch.begin];
        try {
          reader.read(row);
          outcome.template emplace<1>(work(reader, row));
        } catch (const InputError& error) {
          outcome.template emplace<0>(error.what());
        }
      });
      for (int64_t i = 0; i < batch.size(); ++i) {
        if (outcomes[i].index() == 0) {
          skip(std::get<0>(outcomes[i]));
        } else {
          take(batch.begin + i, std::get<1>(outcomes[i]));
        }
      }
      if (options_.progress) options_.progress(batch.end, readers_[0].source.rows());
    }
  }

  int64_t skipped() const { return skipped_; }

 private:
  void in_parallel(Range rows, const std::function<void(RowReader& reader, int64_t row)>& work);
  void skip(const std::string& problem);

  PassOptions options_;
  std::vector<RowReader> readers_;
  int64_t batch_rows_ = 0;
  int64_t skipped_ = 0;
};

}  // namespace convoy
