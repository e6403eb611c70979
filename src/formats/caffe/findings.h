#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "core/error.h"

namespace convoy::caffe {

struct Location {
  std::string source;  ///< A file, or a flag.
  int line = 0;        ///< From 1, or zero for the whole source.

  auto operator<=>(const Location&) const = default;
};

/// Formats as "net.prototxt:41".
std::string format_as(const Location& location);

/// What is wrong in a set of files, and what has no effect, gathered so that the user hears of it all at once.
/// A file may be read several times; what is found twice is told once.
class Findings {
 public:
  static constexpr size_t kMaxProblems = 1000;

  /// Throws the problems so far once there are too many.
  void problem(const Location& where, const std::string& what);
  /// For a problem that reading cannot go past: throws it with those found so far.
  [[noreturn]] void fail(const Location& where, const std::string& what);
  /// For a file that is not there, but that only running on real data needs.
  void absence(const Location& where, const std::string& what) { absences_.emplace(where, what); }
  /// For what a flag can remedy, and so is refused later if at all. It is listed with the problems, if there are any.
  void caveat(const Location& where, const std::string& what) { caveats_.emplace(where, what); }
  void notice(const Location& where, const std::string& what) { notices_[what].insert(where); }

  /// Throws an InputError with a line for each problem if there are any, and else tells of the notices.
  /// Absences are problems, unless there is an `on_absence` to tell.
  void report(const Notify& notify, const Notify& on_absence);

 private:
  [[noreturn]] void throw_problems() const;

  std::set<std::pair<Location, std::string>> problems_;
  std::set<std::pair<Location, std::string>> absences_;
  std::set<std::pair<Location, std::string>> caveats_;
  std::map<std::string, std::set<Location>> notices_;
};

}  // namespace convoy::caffe
