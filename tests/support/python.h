#pragma once

#include <fmt/format.h>

#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "support/scratch_directory.h"

namespace convoy::test {

/// Runs a script in `directory`, with NumPy as np, so that tests can meet files as other programs write and read them.
/// The script may be indented as a whole. Throws if it fails. The test's CMakeLists.txt defines CONVOY_PYTHON.
inline void run_python(const ScratchDirectory& directory, std::string_view script) {
  directory.write("script.py", fmt::format("import numpy as np\nif True:{}\n", script));
  const std::string command = fmt::format("cd '{}' && '{}' script.py", directory.path().string(), CONVOY_PYTHON);
  // NOLINTNEXTLINE(bugprone-command-processor): the command is the test's own.
  if (std::system(command.c_str()) != 0) throw std::runtime_error("the test's Python script failed");
}

}  // namespace convoy::test
