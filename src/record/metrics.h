#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace convoy {

/// The value of one of a net's scalar outputs.
struct Score {
  std::string name;
  double value = 0;
};

using Scores = std::vector<Score>;

/// Appends to metrics.jsonl, one JSON object a line. `iteration` is the number of updates made so far. The lines hold
/// no times, so a run that is killed and resumed leaves the same file as an unbroken one.
/// Throws a RunError if the file cannot be written.
class MetricsLog {
 public:
  /// Continues the file from a checkpoint at `iteration`: drops the lines that the run is about to write again.
  MetricsLog(std::filesystem::path file, int64_t iteration);

  void add_training(int64_t iteration, double loss, double rate, const Scores& outputs);
  void add_test(int64_t iteration, const Scores& scores);

 private:
  void append(const std::string& line);

  std::filesystem::path path_;
  std::ofstream file_;
};

}  // namespace convoy
