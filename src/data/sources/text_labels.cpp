#include "data/sources/text_labels.h"

#include <algorithm>
#include <optional>
#include <set>

#include "core/words.h"

namespace convoy {
namespace {

/// What the labels that are numbers have in common.
struct Survey {
  explicit Survey(const StringTable& texts) {
    for (int64_t row = 0; row < texts.size(); ++row) {
      const std::optional<Numbers> numbers = parse_numbers(texts[row]);
      if (!numbers) {
        if (!trimmed(texts[row]).empty() && words++ == 0) first_word = row;
        if (trimmed(texts[row]).empty() && !first_empty) first_empty = row;
        continue;
      }
      if (numeric++ == 0) sample = *numbers;
      sample.whole &= numbers->whole;
      binary &= std::ranges::all_of(numbers->values, [](float value) { return value == 0 || value == 1; });
      if (numbers->values.size() != sample.values.size() && !first_uneven) first_uneven = row;
    }
  }

  int64_t numeric = 0;
  int64_t words = 0;
  Numbers sample{.whole = true};  ///< The first, but `whole` speaks for all.
  bool binary = true;
  int64_t first_word = 0;
  std::optional<int64_t> first_empty;
  std::optional<int64_t> first_uneven;
};

/// Whether there are fewer words than combinations of them.
bool look_like_tags(std::span<const std::string> classes) {
  std::set<std::string_view> words;
  for (const std::string& name : classes) {
    for (const std::string_view word : words_of(name, " ")) words.insert(word);
  }
  return words.size() < classes.size();
}

}  // namespace

TextLabels::TextLabels(StringTable texts, std::span<const std::string> headings, const Locate& locate,
                       const Notify& notify)
    : texts_(std::move(texts)) {
  const bool are_called_tags = headings.size() == 1 && lower_case(headings[0]) == "tags";
  const Survey survey(texts_);
  // Classes may be named "7" and "A", but a few words among many numbers are mistakes.
  if (survey.words > 0 && (headings.size() > 1 || !survey.sample.whole || survey.numeric >= 9 * survey.words)) {
    throw InputError("{}: the label {:?} is not made of numbers{}", locate(survey.first_word),
                     texts_[survey.first_word].substr(0, 100),
                     survey.numeric > 0 ? ", as others are" : "; name the one column to use, as in LIST#FILE+LABEL");
  }
  if (survey.first_uneven && (headings.size() > 1 || !survey.sample.whole)) {
    throw InputError("{}: the label does not have {} number(s), as the first does", locate(*survey.first_uneven),
                     survey.sample.values.size());
  }

  if (are_called_tags || (survey.words == 0 && survey.first_uneven)) {
    separators_ += ' ';
    names_.add({.is_list = true});
  }
  if (are_called_tags || survey.words > 0 || survey.first_uneven) {
    take_as_names(locate, notify);
  } else if (survey.numeric > 0) {
    column_ = column_like(survey.sample, "");
    column_.holds_tags = survey.binary && headings.size() > 1 && column_.shape == Shape{std::ssize(headings)};
    if (column_.holds_tags) column_.classes.assign(headings.begin(), headings.end());
  }
  if (survey.first_empty && (names_.empty() || !column_.holds_tags)) {
    throw InputError("{}: the label is missing", locate(*survey.first_empty));
  }
}

void TextLabels::take_as_names(const Locate& locate, const Notify& notify) {
  std::optional<int64_t> first_with_several;
  for (int64_t row = 0; row < texts_.size(); ++row) {
    const LabelNames label = names_in(row);
    if (label.names.size() > 1 && !first_with_several) first_with_several = row;
    if (!label.names.empty()) names_.add(label);
  }
  in_context(locate(0), [&] { names_.describe(column_); });
  std::set<std::string> folded;
  for (const std::string& name : column_.classes) {
    if (folded.insert(lower_case(name)).second) continue;
    notify(fmt::format("{}: {:?} differs from another class only in its case; they stay apart", locate(0), name));
    break;
  }
  if (first_with_several) {
    notify(fmt::format("{}: the label has several parts, so all labels are read as tags", locate(*first_with_several)));
  } else if (!column_.holds_tags && look_like_tags(column_.classes)) {
    notify(fmt::format("{}: blanks are part of a class's name; to part tags, use commas, or head the column \"tags\"",
                       locate(0)));
  }
}

LabelNames TextLabels::names_in(int64_t row) const {
  // As pandas writes a list: ['cat', 'dog'].
  const std::string_view text = trimmed(texts_[row]);
  const bool in_brackets = text.starts_with('[') && text.ends_with(']');
  LabelNames label{.is_list = in_brackets};
  for (const std::string_view word : words_of(in_brackets ? trimmed(text, "[]") : text, separators_)) {
    label.names.emplace_back(in_brackets ? trimmed(word, "'\"") : word);
  }
  return label;
}

void TextLabels::read(int64_t row, std::span<float> values) const {
  if (!names_.empty()) return names_.decode(names_in(row), column_, values);
  decode_numbers(parse_numbers(texts_[row]).value(), column_, values);
}

}  // namespace convoy
