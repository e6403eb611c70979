#include "record/trace_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <type_traits>

#include "core/error.h"
#include "core/names.h"
#include "record/schema.h"

namespace convoy {
namespace {

using Json = nlohmann::json;
using schema::Described;
using schema::Moment;
using schema::Table;

constexpr std::string_view kFormat = "convoy trace";
constexpr double kLatestMoment = 1e9;
constexpr int kMaxWorkers = 1 << 20;

template <typename T>
concept Enum = std::is_enum_v<T>;

/// Writes JSON straight into a string: the ranks stand still meanwhile, and a tree takes thirty times as long.
class Writer {
 public:
  Writer(const ClockMap& clock, double start) : clock_(clock), start_(start) {}

  std::string document(TraceFile& trace) {
    text_ = fmt::format(R"({{"format":"{}","version":{},)", kFormat, TraceFile::kVersion);
    schema::describe(*this, trace);
    text_.back() = '}';
    return std::move(text_ += '\n');
  }

  void operator()(std::string_view name, auto&& value) {
    text_.append("\"").append(name).append("\":");
    put(value);
    text_ += ',';
  }

 private:
  /// Replaces the comma after the last item, if there was one.
  void close(char bracket) {
    if (text_.back() == ',') text_.pop_back();
    text_ += bracket;
  }

  void put(bool value) { text_ += value ? "true" : "false"; }
  void put(double value) { text_ += std::isfinite(value) ? fmt::to_string(value) : "null"; }
  void put(Moment moment) { put_rounded(clock_(moment.seconds) - start_); }
  void put(const std::string& text) { text_ += Json(text).dump(-1, ' ', false, Json::error_handler_t::replace); }
  void put(Enum auto value) { text_.append("\"").append(name_of(value)).append("\""); }
  void put(std::signed_integral auto value) {
    std::array<char, 24> digits{};
    text_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  }

  /// To a millionth.
  void put_rounded(double value) {
    constexpr int64_t kMillion = 1'000'000;
    if (!(std::abs(value) < 1e12)) return put(value);
    if (value == std::floor(value)) return put(std::llround(value));
    const int64_t millionths = std::llround(std::abs(value) * kMillion);
    if (value < 0) text_ += '-';
    put(millionths / kMillion);
    const size_t point = text_.size();
    put(kMillion + millionths % kMillion);
    text_[point] = '.';
  }

  template <typename T>
  void put(std::optional<T>& value) {
    value ? put(*value) : put(kUnknown);
  }

  template <typename T>
  void put(std::vector<T>& items) {
    text_ += '[';
    for (T& item : items) {
      put(item);
      text_ += ',';
    }
    close(']');
  }

  void put(std::map<std::string, std::string>& members) {
    text_ += Json(members).dump(-1, ' ', false, Json::error_handler_t::replace);
  }

  void put(Described auto& value) {
    text_ += '{';
    schema::describe(*this, value);
    close('}');
  }

  template <typename Row>
  void put(Table<Row> table) {
    auto put_name = [this](std::string_view name, auto&& /*value*/) { text_.append("\"").append(name).append("\","); };
    auto put_cell = [this]<typename T>(std::string_view /*name*/, T&& value) {
      if constexpr (std::is_same_v<T, double&>) {
        put_rounded(value >= 1e6 ? std::round(value) : value);
      } else {
        put(value);
      }
      text_ += ',';
    };
    Row blank;
    text_ += R"({"columns":[)";
    schema::describe(put_name, blank);
    close(']');
    text_ += R"(,"rows":[)";
    for (Row& row : table.rows) {
      text_ += '[';
      schema::describe(put_cell, row);
      close(']');
      text_ += ',';
    }
    close(']');
    text_ += '}';
  }

  const ClockMap& clock_;
  double start_;
  std::string text_;
};

void expect(bool is_sound) {
  if (!is_sound) throw InputError("it is damaged");
}

/// Every member must be there, but a table may lack columns or have more: a later release may measure more.
class Reader {
 public:
  explicit Reader(const Json& object) : object_(object) {}

  void operator()(std::string_view name, auto&& value) const { get(object_.at(name), value); }

 private:
  static void get(const Json& json, bool& value) { json.get_to(value); }
  static void get(const Json& json, std::string& value) { json.get_to(value); }
  static void get(const Json& json, std::map<std::string, std::string>& value) { json.get_to(value); }

  /// No measure is negative.
  static void get(const Json& json, double& value) {
    if (!json.is_null()) expect(json.get_to(value) >= 0);
  }

  static void get(const Json& json, Moment moment) { expect(std::abs(json.get_to(moment.seconds)) < kLatestMoment); }

  template <std::signed_integral T>
  static void get(const Json& json, T& value) {
    expect(json.is_number_unsigned() && json.get<uint64_t>() <= std::numeric_limits<T>::max() / 4);
    json.get_to(value);
  }

  template <Enum T>
  static void get(const Json& json, T& value) {
    const std::optional<T> named = value_named<T>(json.get_ref<const std::string&>());
    expect(named.has_value());
    value = *named;
  }

  template <typename T>
  static void get(const Json& json, std::optional<T>& value) {
    if (!json.is_null()) get(json, value.emplace());
  }

  template <typename T>
  static void get(const Json& json, std::vector<T>& items) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) get(item, items.emplace_back());
  }

  static void get(const Json& json, Described auto& value) {
    const Reader reader(json);
    schema::describe(reader, value);
  }

  template <typename Row>
  static void get(const Json& json, Table<Row> table) {
    const auto& names = json.at("columns").get_ref<const Json::array_t&>();
    std::vector<size_t> columns;
    auto find_column = [&](std::string_view name, auto&& /*value*/) {
      columns.push_back(std::find(names.begin(), names.end(), Json(name)) - names.begin());
    };
    Row blank;
    schema::describe(find_column, blank);
    for (const Json& cells : json.at("rows").get_ref<const Json::array_t&>()) {
      auto column = columns.begin();
      auto get_cell = [&](std::string_view /*name*/, auto&& value) {
        if (const size_t index = *column++; index < names.size()) get(cells.at(index), value);
      };
      Row& row = table.rows.emplace_back();
      schema::describe(get_cell, row);
      if constexpr (requires { row.begin; }) expect(row.begin <= row.end);
    }
  }

  const Json& object_;
};

struct Shifter {
  double seconds;

  template <typename T>
  void operator()(std::string_view name, T&& value) const {
    using Value = std::remove_reference_t<T>;
    if constexpr (std::is_same_v<Value, Moment>) {
      value.seconds += seconds;
    } else if constexpr (Described<Value>) {
      schema::describe(*this, value);
    } else if constexpr (requires { value.rows; }) {
      (*this)(name, value.rows);
    } else if constexpr (requires { value.has_value(); }) {
      if (value) (*this)(name, *value);
    } else if constexpr (requires { value.emplace_back(); }) {
      for (auto& item : value) (*this)(name, item);
    }
  }
};

}  // namespace

std::string numbered(const std::string& host, int64_t number) {
  return number == 1 ? host : fmt::format("{} ({})", host, number);
}

std::string encode(TraceFile trace, const ClockMap& clock) { return Writer(clock, trace.start).document(trace); }

TraceFile decode_trace(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    if (const int version = json.at("version"); version != TraceFile::kVersion) {
      throw InputError("it has format version {}, and this release reads version {}", version, TraceFile::kVersion);
    }
    expect(json.at("format") == kFormat);
    TraceFile trace;
    const Reader reader(json);
    schema::describe(reader, trace);
    expect(trace.start < 1e11 && trace.workers <= kMaxWorkers);
    expect(trace.rank ? trace.rank->rank < trace.workers : trace.host.has_value());
    return trace;
  } catch (const Json::exception&) {
    throw InputError("it is damaged, or another program wrote it");
  }
}

void rebase(TraceFile& trace, double start) {
  const Shifter shifter{trace.start - start};
  schema::describe(shifter, trace);
  trace.start = start;
}

}  // namespace convoy
