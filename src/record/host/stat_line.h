#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "record/host/kernel_file.h"

namespace convoy {

/// A line of /proc/N/stat: NUMBER (NAME) STATE PARENT ..., where the name may hold anything.
class StatLine {
 public:
  /// Fields, as proc(5) numbers them.
  enum Field : uint8_t {
    kParent = 4,
    kMajorFaults = 12,
    kUserTicks = 14,
    kChildrenUserTicks = 16,
    kThreads = 20,
    kStartTicks = 22,
    kResidentPages = 24
  };

  explicit StatLine(const std::string& folder) : line_(read_kernel_file(folder + "/stat")) {}

  explicit operator bool() const { return name_end_ != std::string::npos; }
  std::string_view name() const { return std::string_view(line_).substr(0, name_end_).substr(line_.find('(') + 1); }
  char state() const { return line_[name_end_ + 2]; }
  double operator[](size_t field) const { return number_at(std::string_view(line_).substr(name_end_ + 1), field - 3); }
  /// A field and the next: user and system time, or a process's own faults and its dead children's.
  double pair(size_t field) const { return (*this)[field] + (*this)[field + 1]; }

 private:
  std::string line_;
  size_t name_end_ = line_.rfind(')');
};

}  // namespace convoy
