#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

/// The value of one of a net's scalar outputs, or of a metric.
struct Score {
  std::string name;
  double value = 0;
};

using Scores = std::vector<Score>;

/// Appends to metrics.jsonl, one JSON object a line, and gives TensorBoard the same numbers. `iteration` is the number
/// of updates made so far. The lines hold no times, so a run that is killed and resumed leaves the same as an unbroken
/// one. Throws a RunError if a file cannot be written.
class MetricsLog {
 public:
  static constexpr std::string_view kLinesFileName = "metrics.jsonl";
  static constexpr std::string_view kEventsFileName = "events.out.tfevents.convoy";

  /// Continues the files from a checkpoint at `iteration`: drops what the run is about to write again.
  MetricsLog(const std::filesystem::path& lines_file, const std::filesystem::path& events_file, int64_t iteration);

  void add_training(int64_t iteration, double loss, double rate, const Scores& outputs);
  void add_test(int64_t iteration, const Scores& outputs, const Scores& metrics);

 private:
  class File {
   public:
    using Measure = uintmax_t (*)(std::istream& file, int64_t checkpoint);

    File(std::filesystem::path path, Measure bytes_before, int64_t checkpoint);

    bool was_empty() const { return was_empty_; }
    void append(const std::string& bytes);

   private:
    std::filesystem::path path_;
    std::ofstream stream_;
    bool was_empty_ = true;
  };

  File lines_;
  File events_;
};

}  // namespace convoy
