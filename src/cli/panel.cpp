#include "cli/panel.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "cli/console.h"

namespace convoy::cli {
namespace {

// The VT100's sequences.
constexpr std::string_view kSaveCursor = "\0337";
constexpr std::string_view kRestoreCursor = "\0338";
constexpr std::string_view kFeedLine = "\033D";  // Unlike a newline, it keeps the column.
constexpr std::string_view kWrapOff = "\033[?7l";
constexpr std::string_view kWrapOn = "\033[?7h";
constexpr std::string_view kScrollAll = "\033[r";

}  // namespace

Panel::~Panel() {
  if (height_ == 0) return;
  const size_t rows = terminal_size().rows;
  std::cerr << fmt::format("{}{}\033[{}H\033[J{}", kSaveCursor, kScrollAll, rows - std::min(height_, rows / 2) + 1,
                           kRestoreCursor);
}

bool Panel::is_visible() { return is_terminal() && tcgetpgrp(STDERR_FILENO) == getpgrp(); }

void Panel::show(const std::vector<std::string>& lines) {
  const size_t rows = terminal_size().rows;
  const size_t height = std::min(std::max(height_, lines.size()), rows / 2);
  std::string text;  // One write, into which the command's output cannot come.
  if (height > height_) {
    for (size_t i = height_; i < height; ++i) text += kFeedLine;
    text += fmt::format("\033[{}A", height - height_);
  }
  height_ = height;
  text += fmt::format("{}\033[1;{}r{}\033[m", kSaveCursor, rows - height, kWrapOff);
  for (size_t i = 0; i < height; ++i) {
    text += fmt::format("\033[{}H\033[K{}", rows - height + 1 + i, i < lines.size() ? lines[i] : "");
  }
  std::cerr << text.append(kWrapOn).append(kRestoreCursor);
}

}  // namespace convoy::cli
