#pragma once

#include <cstdint>
#include <functional>

namespace convoy::staging {

/// Has a few threads call `step` with 0 to `count` − 1, after the steps that were asked for before. A step that returns
/// false or throws ends the rest: a reader who needs those bytes meets the same error. The threads start with the first
/// call, and are cancelled when the process exits.
void in_background(int64_t count, std::function<bool(int64_t)> step);

}  // namespace convoy::staging
