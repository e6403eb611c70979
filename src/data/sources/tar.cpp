// Tar shards as WebDataset has them: adjacent members whose names agree up to the first dot make one sample, and what
// follows that dot names the column.

#include <algorithm>
#include <functional>

#include "core/words.h"
#include "data/sources/column_choice.h"
#include "data/sources/folder_walk.h"
#include "data/sources/json_labels.h"
#include "data/sources/record_files.h"
#include "data/sources/record_source.h"
#include "data/sources/tar_file.h"

namespace convoy {
namespace {

constexpr auto kImageEndings = std::to_array<std::string_view>({"jpg", "jpeg", "png"});
constexpr auto kTextEndings = std::to_array<std::string_view>({"cls", "cls2", "class", "label", "tags", "txt", "text"});
/// The column of an archive of class folders, whose samples have no member for a label.
constexpr std::string_view kFolder = "(folder)";
constexpr size_t kMaxMembers = 1 << 12;

std::string_view ending_of(std::string_view column) { return column.substr(column.rfind('.') + 1); }
bool is_text(std::string_view column) { return is_among(ending_of(column), kTextEndings); }

/// What archivers leave behind, and what WebDataset reserves.
bool is_litter(std::string_view name) {
  return std::ranges::any_of(words_of(name, "/"), [](std::string_view part) {
    return (part != "." && part != ".." && is_hidden(part)) || (part.starts_with("__") && part.ends_with("__"));
  });
}

struct MemberName {
  /// Both parts are empty if the member belongs to no sample.
  explicit MemberName(std::string_view name) {
    if (name.starts_with("./")) name.remove_prefix(2);
    const size_t dot = name.find('.', name.rfind('/') + 1);
    if (dot == std::string_view::npos || is_litter(name)) return;
    key = name.substr(0, dot);
    column = lower_case(name.substr(dot + 1));
  }

  std::string key;
  std::string column;
};

/// The members of one record.
class Sample {
 public:
  explicit Sample(std::string_view record) : record_(record) {
    ByteStream stream(record);
    TarReader reader(stream);
    while (std::optional<TarMember> member = reader.next()) {
      MemberName name(member->name);
      if (name.key.empty()) continue;
      if (members_.size() == kMaxMembers) throw InputError("it has more than {} members", kMaxMembers);
      if (has(name.column)) throw InputError("it has {:?} twice", member->name);
      key_ = std::move(name.key);
      members_.emplace(std::move(name.column), *std::move(member));
    }
  }

  const std::string& key() const { return key_; }
  bool has(const std::string& column) const { return members_.contains(column); }

  std::string folder() const { return std::filesystem::path(key_).parent_path().filename(); }

  std::vector<StoredColumn> columns() const {
    std::vector<StoredColumn> columns;
    columns.reserve(members_.size());
    for (const auto& [name, member] : members_) columns.push_back({name, !is_text(name) && ending_of(name) != "json"});
    return columns;
  }

  std::string_view content(const std::string& column) const {
    if (!has(column)) {
      throw InputError("it is missing; the members of a sample must be adjacent, as `tar --sort=name` puts them");
    }
    const TarMember& member = members_.at(column);
    if (member.is_link) throw InputError("it is a link or a sparse file; pack with `tar -h --hard-dereference`");
    return record_.substr(member.content.begin, member.content.size());
  }

 private:
  std::string_view record_;
  std::string key_;
  std::map<std::string, TarMember> members_;
};

class TarSource final : public RecordSource {
 public:
  TarSource(const Paths& shards, const Opening& opening)
      : files_(shards, {"tar", starts_tar, std::bind_front(&TarSource::index_samples, this)}, opening.notify) {
    passed_over_.tell(opening, "member(s) with no ending");
    std::vector<StoredColumn> stored;
    probe_records(0, [&](std::string_view bytes) {
      const Sample sample(bytes);
      stored = sample.columns();
      if (stored.size() == 1 && !sample.folder().empty()) stored.push_back({std::string(kFolder)});
    });
    for (const size_t chosen : choose_columns(stored, opening)) names_.push_back(stored[chosen].name);
    for (size_t i = 0; i < names_.size(); ++i) {
      holds_numbers_.push_back(false);
      if (is_text(names_[i]) && ending_of(names_[i]) != "tags") {
        probe_records(i, [&](std::string_view bytes) {
          holds_numbers_[i] = parse_numbers(Sample(bytes).content(names_[i])).has_value();
        });
      }
      add_column(opening, names_[i], is_label_name(names_[i]) ? classes_ : std::vector<std::string>{});
    }
  }

  int64_t rows() const override { return files_.rows(); }
  std::string_view format() const override { return "tar"; }
  int64_t resident_bytes() const override { return files_.resident_bytes(); }
  int64_t staged_bytes() const override { return files_.staged_bytes(); }
  void expect(const Access& access) const override { files_.expect(access); }

  std::string locate(int64_t row, size_t column) const override {
    try {
      std::string scratch;
      const std::string ending = column < names_.size() && names_[column] != kFolder ? "." + names_[column] : "";
      return fmt::format("{} ({:?})", files_.locate(row), Sample(record(row, scratch)).key() + ending);
    } catch (const InputError&) {
      return files_.locate(row);
    }
  }

  std::string id(int64_t row) const override {
    return in_context(files_.locate(row), [&] {
      std::string scratch;
      const Sample sample(record(row, scratch));
      return sample.has("id") ? std::string(sample.content("id")) : sample.key();
    });
  }

 private:
  void index_samples(ByteStream& shard, std::vector<int64_t>& starts) {
    std::string key;
    TarReader reader(shard);
    while (const std::optional<TarMember> member = reader.next()) {
      if (const int64_t size = member->content.size(); size > kMaxRecordBytes) {
        throw InputError("{:?} has {} bytes; the limit is {}", member->name, size, kMaxRecordBytes);
      }
      MemberName name(member->name);
      if (member->name == kClassesKey) {
        take_classes(decode_classes(shard.read(member->content.size())));
      } else if (name.key.empty()) {
        if (!is_litter(member->name)) passed_over_.add(member->name);
      } else if (name.key != key) {
        starts.push_back(member->start);
        key = std::move(name.key);
      }
    }
    if (!reader.is_complete()) throw InputError("is cut short: the mark of its end is missing");
  }

  void take_classes(std::vector<std::string> classes) {
    if (!classes_.empty() && classes != classes_) {
      throw RecordFiles::Mismatch("has other classes than the shards before it");
    }
    classes_ = std::move(classes);
  }

  std::string_view record(int64_t row, std::string& scratch) const override { return files_.read(row, scratch); }

  Cell cell(std::string_view bytes, size_t column) const override {
    const Sample sample(bytes);
    const std::string& name = names_[column];
    if (name == kFolder) return LabelNames{{sample.folder()}};
    const std::string_view content = sample.content(member_for(sample, name));
    if (ending_of(name) == "json") return label_in_json(content);
    if (!is_text(name)) return cell_of_file(content);
    if (ending_of(name) == "tags") {
      const std::vector<std::string_view> tags = words_of(content, "\n,;|");
      return LabelNames{{tags.begin(), tags.end()}, true};
    }
    if (!holds_numbers_[column]) return LabelNames{{std::string(trimmed(content))}};
    if (std::optional<Numbers> numbers = parse_numbers(content)) return *std::move(numbers);
    throw InputError("{:?} is not a number, as the first label is", content.substr(0, 100));
  }

  /// One column may mix JPEG and PNG files.
  std::string member_for(const Sample& sample, const std::string& name) const {
    if (sample.has(name) || !is_among(ending_of(name), kImageEndings)) return name;
    for (const std::string_view ending : kImageEndings) {
      std::string other = name.substr(0, name.rfind('.') + 1).append(ending);
      if (sample.has(other) && !is_among(other, names_)) return other;
    }
    return name;
  }

  // Making the index fills these two.
  std::vector<std::string> classes_;
  PassedOver passed_over_;

  RecordFiles files_;
  std::vector<std::string> names_;
  std::vector<bool> holds_numbers_;  ///< For each column of text.
};

}  // namespace

bool is_tar(const InputFile& file) { return RecordFiles::recognizes(file, starts_tar); }

std::unique_ptr<Source> open_tar(const Paths& shards, const Opening& opening) {
  return std::make_unique<TarSource>(shards, opening);
}

}  // namespace convoy
