#include "advise/tune/space.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <ranges>
#include <set>

#include "advise/toml_table.h"
#include "core/words.h"

namespace convoy::tune {
namespace {

constexpr size_t kMaxParameters = 32;
constexpr size_t kMaxValues = 1000;

/// Of "8", "0.5" or "512m".
std::optional<double> amount_of(std::string_view text) {
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  if (rest == text.end()) return number;
  const size_t power = std::string_view("kmgt").find(static_cast<char>(std::tolower(static_cast<uint8_t>(*rest))));
  if (power == std::string_view::npos || text.end() - rest > 3) return std::nullopt;
  return number * std::pow(1024, power + 1);
}

std::map<Bottleneck, int> guess_remedies(std::string_view parameter) {
  using enum Bottleneck;
  const std::string name = lower_case(parameter);
  const auto has = [&](auto... parts) { return (... || (name.find(parts) != std::string::npos)); };
  if (has("mem", "heap")) return {{memory, 1}};
  if (has("loader", "prefetch", "reader")) return {{input, 1}, {storage, 1}};
  if (has("partition")) return {{memory, 1}, {straggler, 1}, {idle, 1}};
  if (has("thread", "core", "worker", "job", "executor")) return {{idle, 1}, {input, 1}, {memory, -1}};
  return {};
}

Parameter read_parameter(const TomlTable& all, const std::string& name) {
  if (!all.has_table(name)) return make_parameter(name, all.words(name));
  const TomlTable table = all.table(name);
  table.expect_only({"values", "default", "more_for", "less_for"});
  Parameter parameter = make_parameter(name, table.words("values"));
  if (const std::optional<std::string> initial = table.word("default")) {
    parameter.initial = std::ranges::find(parameter.values, *initial) - parameter.values.begin();
    if (parameter.initial == parameter.values.size()) table.refuse("default", "is none of the values");
  }
  std::map<Bottleneck, int> stated;
  for (const Bottleneck kind : table.choices<Bottleneck>("more_for")) stated[kind] = 1;
  for (const Bottleneck kind : table.choices<Bottleneck>("less_for")) stated[kind] = -1;
  if (!stated.empty()) parameter.relieves = stated;
  return parameter;
}

}  // namespace

double Space::size() const {
  double size = 1;
  for (const Parameter& parameter : parameters) size *= static_cast<double>(parameter.values.size());
  return size;
}

Setting Space::initial() const {
  Setting setting(parameters.size());
  std::ranges::transform(parameters, setting.begin(), &Parameter::initial);
  return setting;
}

Setting Space::at(uint64_t index) const {
  Setting setting(parameters.size());
  for (size_t i = setting.size(); i-- > 0; index /= parameters[i].values.size()) {
    setting[i] = index % parameters[i].values.size();
  }
  return setting;
}

const Parameter* Space::find(std::string_view name) const {
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  return found != parameters.end() ? &*found : nullptr;
}

std::optional<std::string> Space::value(const Setting& setting, std::string_view name) const {
  const Parameter* parameter = find(name);
  if (parameter == nullptr) return std::nullopt;
  return parameter->values[setting[parameter - parameters.data()]];
}

std::string Space::describe(const Setting& setting, bool is_brief) const {
  std::string text;
  for (size_t i = 0; i < setting.size(); ++i) {
    if (is_brief && parameters[i].values.size() == 1 && size() > 1) continue;
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", parameters[i].name, parameters[i].values[setting[i]]);
  }
  return text;
}

void Space::add(Parameter parameter) {
  const auto& [name, values, initial, is_ordered, relieves] = parameter;
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; };
  if (name.empty() || !std::ranges::all_of(name, is_plain))
    throw InputError("{:?} is no name for a parameter; use letters, digits, dots, dashes and underscores", name);
  if (find(name) != nullptr) throw InputError("the parameter {} is given twice", name);
  if (values.empty()) throw InputError("the parameter {} has no values", name);
  if (values.size() > kMaxValues) throw InputError("{} is beyond the limit of {} values", name, kMaxValues);
  if (std::set(values.begin(), values.end()).size() != values.size()) throw InputError("{} has a value twice", name);
  if (parameters.size() == kMaxParameters)
    throw InputError("{} is beyond the limit of {} parameters", name, kMaxParameters);
  parameters.push_back(std::move(parameter));
}

Parameter make_parameter(std::string name, Words values) {
  Parameter parameter{.name = std::move(name), .values = std::move(values)};
  Words& own = parameter.values;
  if (own.empty() || !std::ranges::all_of(own, [](const std::string& value) { return amount_of(value).has_value(); }))
    return parameter;
  const std::string first = own.front();
  std::ranges::stable_sort(own, {}, amount_of);
  parameter.initial = std::ranges::find(own, first) - own.begin();
  parameter.is_ordered = true;
  parameter.relieves = guess_remedies(parameter.name);
  return parameter;
}

Parameter parse_parameter(std::string_view text) {
  const size_t sign = text.find('=');
  if (sign == std::string_view::npos) throw InputError("--param takes NAME=a,b,c, not {:?}", text);
  Words values;
  for (const auto value : std::views::split(text.substr(sign + 1), ','))
    values.emplace_back(value.begin(), value.end());
  return make_parameter(std::string(text.substr(0, sign)), std::move(values));
}

Space read_space(const std::filesystem::path& file) {
  const TomlTable root(file);
  root.expect_only({"parameters"});
  const TomlTable all = root.table("parameters");
  Space space;
  for (const std::string& name : all.keys()) {
    Parameter parameter = read_parameter(all, name);
    in_context(file.string(), [&] { space.add(std::move(parameter)); });
  }
  if (space.parameters.empty())
    root.refuse("parameters", "is missing or empty; write such as threads = [1, 2] under it");
  return space;
}

Words fill_in(Words words, const std::map<std::string, std::string>& values) {
  for (std::string& word : words) {
    for (size_t open = word.find('{'); open != std::string::npos; open = word.find('{', open)) {
      const size_t close = word.find('}', open);
      const auto found =
          close != std::string::npos ? values.find(word.substr(open + 1, close - open - 1)) : values.end();
      if (found != values.end()) word.replace(open, close + 1 - open, found->second);
      open += found != values.end() ? found->second.size() : 1;
    }
  }
  return words;
}

}  // namespace convoy::tune
