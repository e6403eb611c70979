#include "advise/switch/switch_log.h"

#include <optional>

#include "advise/switch/formats.h"
#include "core/words.h"
#include "storage/input_file.h"
#include "storage/text.h"

namespace convoy {

SwitchLog read_switch_log(const std::filesystem::path& path, double origin, const Notify& notify) {
  constexpr int64_t kMaxBytes = int64_t{256} << 20;
  std::optional<std::string> text = decode_text(read_file(path, kMaxBytes));
  const Notify note = [&](const std::string& line) { notify(fmt::format("{}: {}", path.string(), line)); };
  return in_context(path.native(), [&] {
    if (!text) throw InputError("it is not text; save the counters as JSON or CSV, uncompressed");
    const std::string_view content = trimmed(*text);
    if (content.empty()) throw InputError("it is empty");
    TimestampParser times(origin);
    Readings readings;
    if (content.starts_with('{') || content.starts_with('[')) {
      read_gnmi(std::move(*text), times, readings, note);
    } else {
      read_counter_table(*text, times, readings, note);
    }
    times.explain(note);
    return std::move(readings).finish(note);
  });
}

}  // namespace convoy
