#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/error.h"
#include "core/plural.h"
#include "record/metrics.h"

namespace indicators {
class ProgressBar;
}

namespace convoy::cli {

/// Standard error: notices, and progress as a bar on a terminal or as a line now and then in a log.
class Console {
 public:
  /// One that does not `speak` prints nothing, as on every rank but the first.
  explicit Console(bool speaks);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  void print(const std::string& line);
  /// Prints each notice once, though files are read for each phase. The console must outlive it.
  Notify notifier();

  /// Of iterations if there is a loss, else of `unit`s. May be called as often as there is news.
  void show_progress(int64_t done, int64_t total, std::optional<double> loss = std::nullopt,
                     std::string_view unit = "sample");

 private:
  using Clock = std::chrono::steady_clock;

  void erase_bar();

  bool speaks_;
  bool is_terminal_;
  std::set<std::string> notices_;
  std::unique_ptr<indicators::ProgressBar> bar_;  ///< While one is on the screen.
  int64_t first_done_ = -1;
  Clock::time_point first_time_;
  Clock::time_point shown_time_;
};

/// Whether standard error is a terminal that can be drawn on.
bool is_terminal();

struct TerminalSize {
  int rows = 24;
  int columns = 80;
};

/// Of that terminal, as far as it tells.
TerminalSize terminal_size();

/// Formats as "1:05" or "2:01:05".
std::string format_duration(double seconds);

/// Prints a line on standard error, in place of any bar that a rank has left there. For any process and thread.
void interject(const std::string& line);

/// Formats as "accuracy 0.8875, loss 0.3120".
std::string format_scores(const Scores& scores);

/// Formats as "2.61 samples/s" or "13920 samples/s".
std::string format_speed(double samples_per_second);

/// Formats as "40 samples" or "38 samples (2 more skipped)".
std::string format_samples(int64_t samples, int64_t skipped);

}  // namespace convoy::cli
