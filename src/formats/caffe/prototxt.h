#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/caffe/file_kind.h"
#include "formats/caffe/findings.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace convoy::caffe {

struct UnknownField {
  Location location;
  std::string name;
  std::string meant;  ///< The field that it may be a misspelling of, if any.

  void refuse(Findings& findings) const;
};

/// Reads protobuf's text format into messages, and remembers where each part stood. Protobuf's own parser stops at the
/// first value that it does not know; this one notes the problem in `findings` and reads on.
class Prototxt {
 public:
  using Message = google::protobuf::Message;

  static constexpr int kMaxDepth = 32;

  explicit Prototxt(Findings& findings) : findings_(findings) {}

  /// Throws an InputError if the file is not of this kind, or if its syntax is broken.
  void read(const std::filesystem::path& file, FileKind kind, Message& message);
  /// Replaces one field as "FIELD=VALUE" says: strings need no quotes, lists no brackets, and no value clears it.
  /// Returns the field's name.
  std::string set(std::string_view assignment, Message& message);

  /// For a message that was read in place. A field that was not written is where its message is.
  Location where(const Message& message, const std::string& field = "") const;
  bool is_written(const Message& message, const std::string& field) const {
    return locations_.contains({&message, field});
  }
  /// Those within a layer are not yet among the findings, since they may not matter.
  std::span<const UnknownField> unknown_fields(const Message& layer) const;

 private:
  class Parser;

  Findings& findings_;
  std::map<std::pair<const Message*, std::string>, Location> locations_;
  std::map<const Message*, std::vector<UnknownField>> unknown_fields_;
};

}  // namespace convoy::caffe
