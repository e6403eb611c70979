#include "formats/caffe/findings.h"

#include <fmt/ranges.h>

#include <vector>

namespace convoy::caffe {

std::string format_as(const Location& location) {
  return location.line > 0 ? fmt::format("{}:{}", location.source, location.line) : location.source;
}

void Findings::problem(const Location& where, const std::string& what) {
  problems_.emplace(where, what);
  if (problems_.size() >= kMaxProblems) fail(where, fmt::format("reading stopped after {} problems", kMaxProblems));
}

void Findings::fail(const Location& where, const std::string& what) {
  problems_.emplace(where, what);
  throw_problems();
}

void Findings::report(const Notify& notify, const Notify& on_absence) {
  for (const auto& [where, what] : absences_) {
    on_absence ? on_absence(fmt::format("{}: {}", where, what)) : problem(where, what);
  }
  if (!problems_.empty()) throw_problems();
  if (!notify) return;
  for (const auto& [what, places] : notices_) {
    const std::string others = places.size() > 1 ? fmt::format(" (here and in {} more)", places.size() - 1) : "";
    notify(fmt::format("{}: {}{}", *places.begin(), what, others));
  }
}

void Findings::throw_problems() const {
  auto all = problems_;
  all.insert(caveats_.begin(), caveats_.end());
  std::vector<std::string> lines;
  lines.reserve(all.size());
  for (const auto& [where, what] : all) lines.push_back(fmt::format("{}: {}", where, what));
  throw InputError("{}", fmt::join(lines, "\n"));
}

}  // namespace convoy::caffe
