#include "advise/tune/sweep.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/names.h"
#include "record/record.h"
#include "storage/atomic_file.h"
#include "storage/input_file.h"

namespace convoy::tune {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::string_view kFileName = "sweep.json";
constexpr std::string_view kFormat = "convoy sweep";
constexpr int64_t kMaxBytes = 64 << 20;

void expect(bool is_sound) {
  if (!is_sound) throw InputError("it is damaged, or another program wrote it");
}

template <typename Enum>
Enum named(const std::string& name) {
  const std::optional<Enum> value = value_named<Enum>(name);
  expect(value.has_value());
  return *value;
}

template <typename T>
Json encode(const std::map<Bottleneck, T>& by_kind) {
  Json json = Json::object();
  for (const auto& [kind, value] : by_kind) json[name_of(kind)] = value;
  return json;
}

template <typename T>
std::map<Bottleneck, T> decode_by_kind(const Json& json) {
  std::map<Bottleneck, T> by_kind;
  for (const auto& [name, value] : json.items()) by_kind[named<Bottleneck>(name)] = value.template get<T>();
  return by_kind;
}

double number_or_unknown(const Json& json) { return json.is_null() ? kUnknown : json.get<double>(); }

Json encode(const Parameter& parameter) {
  return {{"name", parameter.name},
          {"values", parameter.values},
          {"default", parameter.initial},
          {"ordered", parameter.is_ordered},
          {"relieves", encode(parameter.relieves)}};
}

Parameter decode_parameter(const Json& json) {
  Parameter parameter{json.at("name"), json.at("values"), json.at("default"), json.at("ordered"),
                      decode_by_kind<int>(json.at("relieves"))};
  expect(parameter.initial < parameter.values.size());
  return parameter;
}

Json encode(const Trial& trial) {
  return {{"setting", trial.setting},
          {"outcome", name_of(trial.outcome)},
          {"seconds", trial.seconds},
          {"figure", trial.figure},
          {"exit_status", trial.exit_status ? Json(*trial.exit_status) : Json()},
          {"bottleneck", name_of(trial.bottleneck)},
          {"losses", encode(trial.losses)},
          {"roof", name_of(trial.roof)},
          {"roof_share", trial.roof_share}};
}

Trial decode_trial(const Json& json, const Space& space) {
  Trial trial{.setting = json.at("setting"),
              .outcome = named<Outcome>(json.at("outcome")),
              .seconds = json.at("seconds"),
              .figure = number_or_unknown(json.at("figure")),
              .bottleneck = named<Bottleneck>(json.at("bottleneck")),
              .losses = decode_by_kind<double>(json.at("losses")),
              .roof = named<Roof>(json.at("roof")),
              .roof_share = number_or_unknown(json.at("roof_share"))};
  if (!json.at("exit_status").is_null()) trial.exit_status = json.at("exit_status");
  const auto fits = [](size_t index, const Parameter& parameter) { return index < parameter.values.size(); };
  expect(std::ranges::equal(trial.setting, space.parameters, fits));
  expect(trial.outcome != Outcome::done || std::isfinite(trial.figure));
  return trial;
}

Sweep decode(const Json& json) {
  expect(json.at("format") == kFormat);
  if (const int version = json.at("version"); version > Sweep::kVersion)
    throw InputError("it has format version {}, and this release reads version {}", version, Sweep::kVersion);
  const Json& goal = json.at("goal");
  Sweep sweep{.command = json.at("command"),
              .preset = json.at("preset"),
              .facts = json.at("facts"),
              .goal = {goal.at("figure"), goal.at("maximum"), goal.at("follows_time")}};
  for (const Json& parameter : json.at("parameters")) sweep.space.add(decode_parameter(parameter));
  for (const Json& trial : json.at("trials")) sweep.trials.push_back(decode_trial(trial, sweep.space));
  return sweep;
}

}  // namespace

bool holds_sweep(const fs::path& folder) { return is_folder(folder) && is_file(folder / kFileName); }

Sweep read_sweep(const fs::path& folder) {
  const std::string text = read_file(folder / kFileName, kMaxBytes);
  return in_context((folder / kFileName).string(), [&] {
    try {
      return decode(Json::parse(text));
    } catch (const Json::exception&) {
      throw InputError("it is damaged, or another program wrote it");
    }
  });
}

void write_sweep(const fs::path& folder, const Sweep& sweep) {
  const auto& [figure, is_maximum, follows_time] = sweep.goal;
  Json json = {{"format", kFormat},
               {"version", Sweep::kVersion},
               {"command", sweep.command},
               {"preset", sweep.preset},
               {"facts", sweep.facts},
               {"goal", {{"figure", figure}, {"maximum", is_maximum}, {"follows_time", follows_time}}},
               {"parameters", Json::array()},
               {"trials", Json::array()}};
  for (const Parameter& parameter : sweep.space.parameters) json["parameters"].push_back(encode(parameter));
  for (const Trial& trial : sweep.trials) json["trials"].push_back(encode(trial));
  write_file(folder / kFileName, json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
}

fs::path trial_folder(const fs::path& sweep_folder, size_t index) {
  return sweep_folder / "trials" / std::to_string(index + 1);
}

fs::path record_folder(const fs::path& trial_folder) {
  return is_folder(trial_folder / "run" / kTracesFolderName) ? trial_folder / "run" : trial_folder;
}

}  // namespace convoy::tune
