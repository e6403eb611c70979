#include "run/destination.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "checkpoint/model_file.h"
#include "core/error.h"
#include "run/agreement.h"
#include "storage/atomic_file.h"
#include "storage/files.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

void expect_no_input(const fs::path& output, const std::vector<std::string>& inputs) {
  for (const std::string& list : inputs) {
    if (list.empty()) continue;
    for (const std::string& uri : split_uris(list)) {
      const fs::path input = path_of(uri);
      if (same_file(output, input) || same_file(output, input / kModelFileName)) {
        throw InputError("{}: is also an input, and would be lost; choose another --output", output.string());
      }
    }
  }
}

}  // namespace

fs::path output_file(const std::string& output, const std::vector<std::string>& inputs,
                     std::span<const std::string_view> extensions, Collective& ranks) {
  if (output.empty()) throw InputError("give --output, with a name that ends in {}", fmt::join(extensions, ", "));
  fs::path path = path_of(output);
  if (std::ranges::count(extensions, extension_of(path)) == 0) {
    throw InputError("{}: the name of --output must end in one of {}", path.string(), fmt::join(extensions, ", "));
  }
  check_on_first_rank(ranks, [&] {
    if (is_there(path) && !is_file(path)) {
      throw InputError("{}: cannot be replaced, since it is not a plain file", path.string());
    }
    expect_no_input(path, inputs);
    probe_writable(path.has_parent_path() ? path.parent_path() : ".");
  });
  return path;
}

}  // namespace convoy
