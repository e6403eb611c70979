#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/shape.h"
#include "graph/net.h"
#include "storage/number_type.h"

namespace convoy {

struct Shares;

/// A table of samples in a file: rows in a fixed order, and columns of arrays or image files. Any thread may call
/// anything.
class Source {
 public:
  static constexpr int64_t kMaxSampleValues = int64_t{1} << 28;

  /// A label is one of these: a class (no axes, and `classes` if they have names); tags; a mask; or an array of
  /// numbers, whose meaning the format does not tell.
  struct Column {
    std::string name;               ///< Of the input that it fills.
    Shape shape;                    ///< Of one sample.
    bool may_lack_channel = false;  ///< Whether the format's habit is to store a grey image as [height, width].
    bool holds_images = false;      ///< Whether a sample is a JPEG or PNG file, which has no shape until it is decoded.
    bool holds_masks = false;       ///< Whether those images are PNGs whose palette indices or grey levels are classes.
    bool holds_tags = false;        ///< Whether a sample has a 0 or a 1 for each of `classes`.
    std::vector<std::string> classes;  ///< Each label's name, where the format has names.
    NumberType type;                   ///< As stored. Classes and tags are integers.
    std::string stored_name;           ///< Where the format names its columns.
  };

  /// Which rows will be read from now on. Any other may still be, at a higher cost.
  struct Access {
    bool in_order = false;    ///< Whether they come about in the stored order.
    std::vector<bool> share;  ///< For each row, whether it comes at all. Empty if all do.
  };

  virtual ~Source() = default;

  virtual int64_t rows() const = 0;
  /// One for each name that the source was opened with, but for optional ones that the data lack.
  virtual const std::vector<Column>& columns() const = 0;

  /// Fills one row-major array for each column that does not hold images, unless its span is empty. `scratch` is the
  /// calling thread's, kept between calls so that reading does not allocate. Throws an InputError that names the row if
  /// it is damaged.
  virtual void read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const = 0;

  /// The file in a column that holds images. It lies in `scratch`.
  virtual std::string_view read_image(int64_t row, size_t column, std::string& scratch) const;

  /// How a message points to one column of a row: `train_lmdb: record 7 (key "00000007")`.
  virtual std::string locate(int64_t row, size_t column) const = 0;

  /// What the user knows a row by: its file's relative path, its key or its id column; or else its number.
  virtual std::string id(int64_t row) const { return std::to_string(row); }

  /// As `convoy data inspect` prints it.
  virtual std::string_view format() const { return {}; }

  /// The most memory that the source itself holds.
  virtual int64_t resident_bytes() const = 0;

  /// Whether any of it is in HDFS or S3.
  virtual bool is_remote() const { return false; }
  /// About how much is copied to the local disk, because rows are compressed together, if all are read in any order.
  virtual int64_t staged_bytes() const { return 0; }
  /// Lets the source copy less than that, and fetch far files ahead. It changes no result.
  virtual void expect(const Access& /*access*/) const {}

  /// Null unless each rank holds only a part of the rows: see shares.h.
  virtual const Shares* shares() const { return nullptr; }
};

/// As in_context(), with a row's place. That is looked up only after a failure, since it may take a read.
template <typename Body>
auto in_row(const Source& source, int64_t row, size_t column, const Body& body) {
  try {
    return body();
  } catch (const InputError& error) {
    throw InputError("{}: {}", source.locate(row, column), error.what());
  }
}

/// What `read` gives for the first of so many rows at which it throws no InputError. If there is none, it fails as for
/// row 0.
template <typename Read>
auto first_sound_row(int64_t rows, const Read& read) {
  for (int64_t row = 0; row < rows; ++row) {
    try {
      return read(row);
    } catch (const InputError&) {
      continue;  // Whoever needs the row hears of it.
    }
  }
  return read(0);
}

struct SourceOptions {
  /// How many of the last inputs may stay unfilled, as labels may for a prediction. The first is always filled.
  size_t optional_inputs = 0;
  /// Where the relative paths of an image list start, as Caffe's `root_folder`.
  std::string root;
  /// Unless empty, named classes and tags get their numbers from this list, and a name that it lacks is refused.
  std::vector<std::string> classes;
  /// A stored number that needs no name among those.
  std::optional<int64_t> ignore_label;
  /// By the input's name, for those of which the net says how a DataFrame stores them.
  std::map<std::string, FrameColumn> frame;
};

/// Opens the data at `uri` for the inputs of a net that have these names. The format is told from the content. One that
/// names its columns is searched for the names; any other gives its first columns. So data without labels, such as a
/// flat folder of images, serve for one input.
std::unique_ptr<Source> open_source(const std::string& uri, std::span<const std::string> inputs, const Notify& notify,
                                    const SourceOptions& options = {});

/// Pairs the files of two folders by their names, for two inputs. Returns null unless both are folders of samples.
std::unique_ptr<Source> open_images_and_masks(const std::string& images, const std::string& masks,
                                              std::span<const std::string> inputs, const Notify& notify);

}  // namespace convoy
