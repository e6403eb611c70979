#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

/// Between two checkpoints, unless --checkpoint-seconds says otherwise.
inline constexpr double kDefaultCheckpointSeconds = 600;

/// What a run trains.
enum class RunKind : uint8_t { net, als };

constexpr auto names_of(RunKind /*tag*/) { return std::to_array<std::string_view>({"net", "als"}); }

/// What run.json and every checkpoint say of a run.
struct Settings {
  static constexpr int kVersion = 1;

  std::string net;  ///< Or the name of another kind of model.
  int64_t iterations = 0;
  int64_t batch = 0;         ///< As the user or the net states it for one rank, whatever came of that.
  int64_t global_batch = 0;  ///< Of one run of the plan.
  int threads = 0;           ///< On rank 0.
  std::vector<std::string> hosts;
  /// All that decides the weights, but for the length: by the name of its flag or solver field, with fingerprints for
  /// what is large. A run is only resumed with the same.
  std::map<std::string, std::string> identity;
  /// What the parts that an identity may lack then stand for, so that an earlier release's runs resume. Not stored.
  std::map<std::string, std::string> defaults;
  RunKind kind = RunKind::net;
  // These change only the rounding, so a run may be resumed with others.
  std::string device = "cpu";
  std::string backend = "native";
  std::string precision = "fp32";

  std::string to_json() const;
  /// Throws an InputError if the text is something else, or of a later version.
  static Settings from_json(const std::string& text);

  /// One phrase for each part of the identity that has changed. Weights and validation data may be left out.
  std::vector<std::string> changes_since(const Settings& earlier) const;
};

/// Whether this part of Settings::identity stands for something large, and means nothing to a reader.
bool is_fingerprint(const std::string& name);

std::string fingerprint(const std::vector<std::string>& names);

}  // namespace convoy
