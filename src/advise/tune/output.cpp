#include "advise/tune/output.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "storage/input_file.h"

namespace convoy::tune {
namespace {

bool is_in_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

}  // namespace

std::string read_output(const std::filesystem::path& file) {
  const InputFile input(file);
  const int64_t count = std::min<int64_t>(input.size(), 16 << 20);
  return input.read(input.size() - count, count);
}

std::optional<double> find_figure(std::string_view output, std::string_view name) {
  for (size_t at = output.size(); at > 0 && (at = output.rfind(name, at - 1)) != std::string_view::npos;) {
    std::string_view rest = output.substr(at + name.size());
    if (at > 0 && is_in_word(name.front()) && is_in_word(output[at - 1])) continue;
    if (rest.empty() || (is_in_word(name.back()) && is_in_word(rest.front()))) continue;
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" \t:=\"'+")));
    double figure = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), figure);
    if (error != std::errc()) continue;
    // A loss that ends as NaN must not count with its earlier values. "loss info" is no number, though.
    if (std::isfinite(figure)) return figure;
    if (end == rest.end() || !is_in_word(*end)) break;
  }
  return std::nullopt;
}

bool tells_of_memory(std::string_view output) {
  constexpr auto kComplaints = std::to_array<std::string_view>(
      {"MemoryError", "bad_alloc", "out of memory", "Cannot allocate memory", "exceeding memory limits"});
  return std::ranges::any_of(kComplaints, [&](std::string_view words) { return output.find(words) != output.npos; });
}

std::string last_line(std::string_view output) {
  output = output.substr(0, output.find_last_not_of(" \t\r\n") + 1);
  return std::string(output.substr(output.find_last_of("\r\n") + 1, 300));
}

}  // namespace convoy::tune
