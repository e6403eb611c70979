#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <indicators/progress_bar.hpp>
#include <iostream>

#include "core/environment.h"

namespace convoy::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kBarInterval = 100ms;
constexpr auto kLineInterval = 10s;

}  // namespace

bool is_terminal() { return isatty(STDERR_FILENO) != 0 && environment::variable("TERM") != "dumb"; }

TerminalSize terminal_size() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return {};
  const TerminalSize usual;
  return {size.ws_row > 0 ? size.ws_row : usual.rows, size.ws_col > 0 ? size.ws_col : usual.columns};
}

std::string format_duration(double seconds) {
  const auto whole = static_cast<int64_t>(std::min(seconds, 1e12));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

Console::Console(bool speaks) : speaks_(speaks), is_terminal_(is_terminal()) {}

Console::~Console() { erase_bar(); }

void Console::erase_bar() {
  if (bar_) std::cerr << "\r\033[K";
  bar_.reset();
}

void Console::print(const std::string& line) {
  if (!speaks_) return;
  erase_bar();
  std::cerr << line + '\n';
}

Notify Console::notifier() {
  return [this](const std::string& notice) {
    if (notices_.insert(notice).second) print("note: " + notice);
  };
}

void Console::show_progress(int64_t done, int64_t total, std::optional<double> loss, std::string_view unit) {
  if (!speaks_) return;
  const Clock::time_point now = Clock::now();
  const bool first = first_done_ < 0;
  if (first) {
    first_done_ = done;
    first_time_ = now;
  }
  const bool due = is_terminal_ ? !bar_ || now - shown_time_ >= kBarInterval : now - shown_time_ >= kLineInterval;
  if (!first && !due && done < total) return;
  shown_time_ = now;

  std::string status = fmt::format("{}/{}", done, total);
  if (loss) status += fmt::format(", loss {:.4g}", *loss);
  if (!first && done < total) {
    const double each =
        std::chrono::duration<double>(now - first_time_).count() / static_cast<double>(done - first_done_);
    status += fmt::format(", {} left", format_duration(each * static_cast<double>(total - done)));
  }
  if (!is_terminal_ || done == total) return print(fmt::format("{} {}", loss ? "iteration" : unit, status));

  namespace option = indicators::option;
  if (!bar_) {
    constexpr int kRoomForStatus = 52;
    bar_ = std::make_unique<indicators::ProgressBar>(
        option::BarWidth(std::clamp(terminal_size().columns - kRoomForStatus, 1, 50)), option::Start("["),
        option::Fill("="), option::Lead(">"), option::Remainder(" "), option::End("]"), option::MaxProgress(total),
        option::Stream(std::cerr));
  }
  bar_->set_option(option::PostfixText(status + "\033[K"));
  bar_->set_progress(done);
}

void interject(const std::string& line) { std::cerr << (is_terminal() ? "\r\033[K" : "") + line + '\n'; }

std::string format_scores(const Scores& scores) {
  std::string text;
  for (const Score& score : scores)
    text += fmt::format("{}{} {:#.4g}", text.empty() ? "" : ", ", score.name, score.value);
  return text;
}

std::string format_speed(double samples_per_second) {
  return fmt::format("{:.{}f} samples/s", samples_per_second, samples_per_second < 100 ? 2 : 0);
}

std::string format_samples(int64_t samples, int64_t skipped) {
  return count_of(samples, "sample") + (skipped > 0 ? fmt::format(" ({} more skipped)", skipped) : "");
}

}  // namespace convoy::cli
