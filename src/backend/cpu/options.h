#pragma once

#include <cstdint>

namespace convoy {

struct CpuOptions {
  /// Which algorithms convolutions may use.
  enum class Convolutions : uint8_t {
    fastest,   ///< The cheapest for each shape, by a model of their costs.
    direct,    ///< The same, but never Winograd's, whose rounding errors are a few times larger.
    winograd,  ///< Winograd's wherever it applies, even if it does not pay.
    onednn,    ///< Only oneDNN's.
  };

  int threads = 1;
  Convolutions convolutions = Convolutions::fastest;
};

}  // namespace convoy
