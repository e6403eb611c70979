#pragma once

#include <cstdint>
#include <filesystem>

namespace convoy::caffe {

enum class FileKind : uint8_t {
  net,
  solver,
  binary,  ///< Not text: weights, perhaps.
};

/// Tells by content. Text that is not clearly a solver counts as a net, whose reader then says what is wrong with it.
/// Throws an InputError if the file cannot be read far enough to tell.
FileKind kind_of(const std::filesystem::path& file);

}  // namespace convoy::caffe
