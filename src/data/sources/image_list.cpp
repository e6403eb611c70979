// A text file with a row for each sample: its file, and a label or the file of a mask.

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "core/words.h"
#include "data/images/image.h"
#include "data/sources/column_choice.h"
#include "data/sources/file_source.h"
#include "data/sources/list_rows.h"
#include "data/sources/text_labels.h"
#include "storage/files.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

using Fields = std::vector<std::string>;

bool has_file(const fs::path& root, std::string_view entry) {
  const fs::path path = path_from(root, entry);
  return is_visible(path, Use::data) && is_file(path, Use::data);
}

/// The folders that a relative path may start from. Caffe knows only the given root or the working directory.
Paths roots_for(const fs::path& list, const Opening& opening) {
  Paths roots{list.parent_path(), ""};
  const Paths above = folders_above(list);
  roots.insert(roots.end(), above.begin() + 1, above.end());
  if (opening.root.empty()) return roots;
  Paths given(roots.size());
  std::ranges::transform(roots, given.begin(),
                         [&](const fs::path& root) { return path_from(root, opening.root.native()); });
  std::swap(given[0], given[1]);
  given.push_back(list.parent_path());  // The list may have come from --data.
  return given;
}

/// Of these, the first that has one of the first files.
fs::path find_root(const Paths& roots, const StringTable& files) {
  for (int64_t row = 0; row < std::min(files.size(), kProbedRows); ++row) {
    const auto found = std::ranges::find_if(roots, [&](const fs::path& root) { return has_file(root, files[row]); });
    if (found != roots.end()) return *found;
  }
  const auto shown = [](const fs::path& root) { return is_remote(root) ? root : (root / ".").lexically_normal(); };
  throw InputError("there is no file {:?}, in {:?}, in {:?} or above the list", files[0].substr(0, 200),
                   shown(roots[0]).string(), shown(roots[1]).string());
}

/// Which fields are the sample's file and its label.
struct Layout {
  size_t file = 0;
  std::vector<size_t> label;  ///< Under a header. Without one, all that follow the file.
};

Layout layout_under(const ListRows& rows, const Fields& first, const Opening& opening) {
  const Fields& header = rows.header();
  const auto find = [&](const auto& matches) {
    std::vector<size_t> found(header.size());
    std::iota(found.begin(), found.end(), 0);
    std::erase_if(found, [&](size_t i) { return !matches(i); });
    return found;
  };
  const auto picked = [&](const std::string& name) {
    const std::vector<size_t> found = find([&](size_t i) { return header[i] == name; });
    if (found.empty()) throw InputError("has no column {:?}; it has {::?}", name, header);
    return found[0];
  };

  Layout layout;
  const auto files = find([&](size_t i) { return rows.names_sample(first[i]) && !is_label_name(header[i]); });
  layout.file = !opening.picks.empty() ? picked(opening.picks[0]) : files.empty() ? 0 : files[0];
  if (opening.inputs.size() < 2) return layout;
  for (size_t i = 1; i < opening.picks.size(); ++i) layout.label.push_back(picked(opening.picks[i]));
  if (!layout.label.empty()) return layout;

  layout.label = find([&](size_t i) { return i != layout.file && header[i] == opening.inputs[1]; });
  const auto others = find([&](size_t i) {
    const StoredColumn column{header[i]};
    return i != layout.file && !column.name.empty() && !find_id_column({&column, 1});
  });
  // A column "y" is a label, unless there is an "x" beside it.
  const auto usual = find([&](size_t i) {
    return i != layout.file && is_label_name(header[i]) && !(header[i] == "y" && is_among("x", header));
  });
  if (layout.label.empty()) layout.label = usual.empty() ? others : std::vector{usual[0]};
  return layout;
}

/// The columns of a list, as text.
struct Entries {
  StringTable files;
  StringTable labels;
  std::vector<uint32_t> lines;
  Fields headings;  ///< Of the label.
  bool has_labels = false;
  bool has_masks = false;
};

/// A list that was made on Windows has backslashes.
void add_path(StringTable& paths, std::string path, const Paths& roots) {
  if (path.find('\\') != std::string::npos && !has_file(roots[0], path)) std::ranges::replace(path, '\\', '/');
  if (path.empty() || path.find('\0') != std::string::npos)
    throw InputError("the name of a file is missing or damaged");
  paths.add(path);
}

Entries read_entries(ListRows& rows, const Paths& roots, const Opening& opening) {
  Entries entries;
  Layout layout;
  for (Fields fields; rows.next(fields);) {
    if (entries.lines.empty() && !rows.header().empty()) {
      layout = layout_under(rows, fields, opening);
      for (const size_t i : layout.label) entries.headings.push_back(rows.header()[i]);
    }
    entries.lines.push_back(rows.line());
    add_path(entries.files, fields[layout.file], roots);
    if (opening.inputs.size() < 2) continue;

    Fields parts(rows.header().empty() ? fields.begin() + 1 : fields.end(), fields.end());
    for (const size_t i : layout.label) parts.push_back(fields[i]);
    const std::string label = fmt::to_string(fmt::join(parts, "\t"));
    if (entries.lines.size() == 1) entries.has_masks = parts.size() == 1 && rows.names_sample(label);
    entries.has_labels |= !trimmed(label).empty();
    if (entries.has_masks) {
      add_path(entries.labels, label, roots);
    } else {
      entries.labels.add(label);
    }
  }
  return entries;
}

class ImageList final : public FileSource {
 public:
  ImageList(const fs::path& list, Entries entries, const Paths& roots, const Opening& opening)
      : FileSource("image list"), list_(list), lines_(std::move(entries.lines)) {
    const auto add = [&](StringTable files, const std::string& input) {
      const fs::path root = in_context(locate_line(0), [&] { return find_root(roots, files); });
      add_files(root, std::move(files), input);
    };
    add(std::move(entries.files), opening.inputs[0]);
    if (entries.has_masks) {
      add(std::move(entries.labels), opening.inputs[1]);
    } else if (entries.has_labels) {
      const auto locate = [this](int64_t row) { return locate_line(row); };
      Column column = labels_.emplace(std::move(entries.labels), entries.headings, locate, opening.notify).column();
      column.name = opening.inputs[1];
      column.stored_name = fmt::to_string(fmt::join(entries.headings, "+"));
      add_labels(std::move(column));
    } else if (opening.required > 1) {
      throw InputError("{}: has no labels for input {:?}; write each after its file", list_, opening.inputs[1]);
    }
  }

  std::string locate(int64_t row, size_t column) const override {
    return column > 0 && labels_ ? locate_line(row) : FileSource::locate(row, column);
  }

  int64_t resident_bytes() const override {
    return FileSource::resident_bytes() + rows() * int64_t{sizeof(uint32_t)} +
           (labels_ ? labels_->resident_bytes() : 0);
  }

 private:
  std::string locate_line(int64_t row) const { return fmt::format("{}:{}", list_, lines_[row]); }
  void read_label(int64_t row, std::span<float> values) const override { labels_->read(row, values); }

  std::string list_;
  std::vector<uint32_t> lines_;
  std::optional<TextLabels> labels_;
};

}  // namespace

std::unique_ptr<Source> open_image_list(const fs::path& list, std::string_view text, const Opening& opening) {
  const Paths roots = roots_for(list, opening);
  const auto is_sample = [&](std::string_view name) {
    return std::ranges::any_of(std::span(roots).first(2), [&](const fs::path& root) {
      return has_file(root, name) && is_image(InputFile(path_from(root, name), Use::data).head(8));
    });
  };
  ListRows rows = in_context(list.native(), [&] { return ListRows(text, is_sample); });
  if (!rows.is_list()) return nullptr;
  opening.fill(2);
  if (rows.header().empty() && !opening.picks.empty())
    throw InputError("{}: has no header to name columns", opening.uri);

  Entries entries;
  try {
    entries = read_entries(rows, roots, opening);
  } catch (const InputError& error) {
    throw InputError("{}:{}: {}", list.string(), rows.line(), error.what());
  }
  if (!rows.titles().empty()) {
    opening.notify(fmt::format("{}: passed over {} line(s) above the first sample, such as {:?}", opening.uri,
                               rows.titles().size(), rows.titles()[0].substr(0, 100)));
  }
  if (!entries.headings.empty()) {
    opening.notify(fmt::format("{}: the label is in the column(s) {::?}", opening.uri, entries.headings));
  }
  return std::make_unique<ImageList>(list, std::move(entries), roots, opening);
}

}  // namespace convoy
