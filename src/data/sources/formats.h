#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "data/source.h"
#include "storage/input_file.h"

// Each format is one function, which returns null if the file is not of its kind. data/source.cpp tries them in turn.

namespace convoy {

using InputNames = std::span<const std::string>;

std::unique_ptr<Source> open_npy(const InputFile& file, InputNames inputs);
std::unique_ptr<Source> open_lmdb(const InputFile& file, InputNames inputs);
std::unique_ptr<Source> open_hdf5(const InputFile& file, InputNames inputs);
std::unique_ptr<Source> open_idx(const InputFile& file, InputNames inputs);
std::unique_ptr<Source> open_hdf5_list(const InputFile& file, InputNames inputs);

/// For any folder that holds no database.
std::unique_ptr<Source> open_image_folder(const std::filesystem::path& folder, InputNames inputs, const Notify& notify);

/// Throws an InputError if the net has more inputs than a format of `columns` unnamed columns can fill.
void expect_columns(size_t columns, InputNames inputs, const std::filesystem::path& path);

/// The shape of one sample of an array whose first axis counts the samples. Throws an InputError that starts with
/// `where` if there is no such axis, or if a sample is empty or beyond the limit.
Shape sample_shape(const Shape& array, const std::string& where);

}  // namespace convoy
