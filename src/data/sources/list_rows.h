#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

/// The rows of a list of files: lines of "FILE LABEL..." as Caffe has them, or a table under a header, as in CSV.
class ListRows {
 public:
  /// Whether a name with no ending of an image is a sample's file nonetheless.
  using IsSample = std::function<bool(std::string_view name)>;

  /// `text` has "\n" line ends, and must outlive this.
  ListRows(std::string_view text, IsSample is_sample);

  /// Whether one of the first lines names a sample. If not, there are no rows.
  bool is_list() const { return is_list_; }
  /// Empty if there is none.
  const std::vector<std::string>& header() const { return header_; }
  /// The other lines above the first row, but for comments.
  const std::vector<std::string_view>& titles() const { return titles_; }

  /// Returns false after the last row. Without a header, the file is the first field. Throws an InputError if the row
  /// does not fit the header.
  bool next(std::vector<std::string>& fields);
  /// Where the last row began, from 1.
  int64_t line() const { return line_; }

  bool names_sample(std::string_view field) const;

 private:
  bool reach_row();
  std::string_view peek_line() const { return rest_.substr(0, rest_.find('\n')); }
  void advance(size_t count);
  bool starts_rows(std::string_view line) const;
  void take_header();
  void prefer_earlier_header();
  std::vector<std::string> split_after_file(std::string_view line) const;

  std::string_view rest_;
  IsSample is_sample_;
  bool is_list_ = false;
  char delimiter_ = 0;  ///< Of a table. Zero where each line is split after its file.
  std::vector<std::string> header_;
  std::vector<std::string_view> titles_;
  int64_t line_ = 0;
  int64_t next_line_ = 1;
};

}  // namespace convoy
