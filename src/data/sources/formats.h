#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/source.h"
#include "storage/input_file.h"

// Each format has a function that opens it, and data/source.cpp tries them in turn.

namespace convoy {

/// Of one file that holds a sample, and of one record in a shard.
inline constexpr int64_t kMaxRecordBytes = int64_t{1} << 30;
/// Shapes and columns are taken from the first of so many rows that is not damaged.
inline constexpr int64_t kProbedRows = 64;

using InputNames = std::span<const std::string>;
using Paths = std::vector<std::filesystem::path>;

/// What a source is opened for.
struct Opening {
  std::string uri;
  InputNames inputs;
  size_t required = 0;             ///< So many of the first inputs must be filled.
  std::vector<std::string> picks;  ///< The columns that the user named for the inputs, as in `file#image+label`.
  std::filesystem::path root;      ///< See SourceOptions.
  std::map<std::string, FrameColumn> frame;  ///< The same.
  Notify notify;

  /// The inputs that a format of so many unnamed columns fills. Throws an InputError if they are too few.
  InputNames fill(size_t columns) const;
};

// Single files. These return null if the file is not of their kind.
std::unique_ptr<Source> open_npy(const InputFile& file, const Opening& opening);
std::unique_ptr<Source> open_lmdb(const InputFile& file, const Opening& opening);
std::unique_ptr<Source> open_idx(const InputFile& file, const Opening& opening);

// Text files, which come decoded.
std::unique_ptr<Source> open_image_list(const std::filesystem::path& list, std::string_view text,
                                        const Opening& opening);
std::unique_ptr<Source> open_hdf5_list(const std::filesystem::path& list, std::string_view text,
                                       const Opening& opening);

// Formats that come in any number of shards, whose rows follow each other.
bool is_hdf5(const InputFile& file);
std::unique_ptr<Source> open_hdf5(const Paths& shards, const Opening& opening);
bool is_table(const InputFile& file);
/// With `opening.frame`, the tables are read as that says.
std::unique_ptr<Source> open_table(const Paths& shards, const Opening& opening);
bool is_sequence_file(const InputFile& file);
std::unique_ptr<Source> open_sequence_files(const Paths& shards, const Opening& opening);
bool is_tfrecord(const InputFile& file);
std::unique_ptr<Source> open_tfrecord(const Paths& shards, const Opening& opening);
bool is_tar(const InputFile& file);
std::unique_ptr<Source> open_tar(const Paths& shards, const Opening& opening);

// A file for each sample: an image, or a .npy array.
std::unique_ptr<Source> open_image_folder(const std::filesystem::path& folder, const Opening& opening);
std::unique_ptr<Source> open_loose_files(const Paths& files, const Opening& opening);
/// Returns null unless the folder has a subfolder of images and one of their masks.
std::unique_ptr<Source> open_mask_folder(const std::filesystem::path& folder, const Opening& opening);
std::unique_ptr<Source> open_mask_folders(const std::filesystem::path& images, const std::filesystem::path& masks,
                                          const Opening& opening);

/// The shape of one sample of an array whose first axis counts the samples. Throws an InputError that starts with
/// `where` if there is no such axis, or if a sample is empty or beyond the limit.
Shape sample_shape(const Shape& array, const std::string& where);

}  // namespace convoy
