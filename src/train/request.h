#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backend/cpu/options.h"
#include "core/collective.h"
#include "core/error.h"
#include "data/sampler.h"
#include "launch/resources.h"

namespace convoy {

/// What the user asked for, flag by flag: see docs/commands.md. An empty string was not given.
struct Request {
  std::string solver;
  std::string net;
  std::string model;
  std::string weights;
  std::string data;
  std::string val;
  std::string out;
  std::vector<std::string> overrides;
  std::optional<int64_t> batch;
  std::optional<int64_t> global_batch;
  std::optional<double> epochs;
  std::optional<uint64_t> seed;
  std::optional<Shuffle> shuffle;
};

/// Where a rank does it.
struct Context {
  Collective& ranks;
  Resources resources;
  Notify notify;
  Convolutions convolutions = Convolutions::fastest;
};

}  // namespace convoy
