#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "data/sources/formats.h"
#include "data/sources/string_table.h"
#include "storage/descriptor.h"

namespace convoy {

/// A source with a file for each sample, an image or a .npy array. A mask is such a file too; any other label comes
/// from the derived class.
class FileSource : public Source {
 public:
  explicit FileSource(std::string_view format) : format_(format) {}

  /// Adds a column of the files at these paths from `root`, but for the first `skipped`.
  void add_files(const std::filesystem::path& root, StringTable paths, const std::string& input, int64_t skipped = 0);

  int64_t rows() const override { return files_[0]->paths.size() - files_[0]->skipped; }
  const std::vector<Column>& columns() const override { return columns_; }
  void read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const override;
  std::string_view read_image(int64_t row, size_t column, std::string& scratch) const override;
  std::string locate(int64_t row, size_t column) const override;
  std::string id(int64_t row) const override { return std::string(files_[0]->path(row)); }
  std::string_view format() const override { return format_; }
  int64_t resident_bytes() const override;
  void expect(const Access& access) const override;

 protected:
  /// After the columns of files.
  void add_labels(Column column) { columns_.push_back(std::move(column)); }
  /// Its errors need not say which row it is.
  virtual void read_label(int64_t /*row*/, std::span<float> /*values*/) const {}

 private:
  struct Files {
    std::filesystem::path root;
    Descriptor descriptor;
    StringTable paths;
    int64_t skipped = 0;
    bool are_far = false;

    std::string_view path(int64_t row) const { return paths[skipped + row]; }
    std::string_view read(int64_t row, std::string& scratch) const;
  };

  Column probe(size_t column, const std::string& input) const;

  std::string_view format_;
  std::vector<std::shared_ptr<const Files>> files_;  ///< Staging may outlast the source.
  std::vector<Column> columns_;
  mutable std::once_flag staging_;
};

}  // namespace convoy
