#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "record/metrics.h"
#include "record/trace.h"
#include "support/scratch_directory.h"

namespace convoy {
namespace {

TEST(Trace, ChargesEachMomentToTheInnermostActivityAlone) {
  const auto start = std::chrono::steady_clock::now();
  Trace trace;
  trace.time(Activity::compute,
             [&] { trace.time(Activity::peers, [] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }); });
  trace.end_iteration();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  EXPECT_GE(trace.total()[Activity::peers], 0.02);
  EXPECT_EQ(trace.total()[Activity::transfer], 0);
  EXPECT_LE(trace.total().step_seconds(), elapsed.count());
}

TEST(Trace, StaysBoundedAndCoversEveryIteration) {
  constexpr int64_t kIterations = 100'003;
  Trace trace;
  for (int64_t i = 0; i < kIterations; ++i) trace.end_iteration();
  const auto json = nlohmann::json::parse(trace.to_json(3, "node\xff", 50));

  EXPECT_EQ(json["version"], 1);
  EXPECT_LE(json["windows"].size(), Trace::kMaxWindows);
  EXPECT_GT(json["windows"].size(), Trace::kMaxWindows / 2);
  int64_t next = 50;
  for (const auto& window : json["windows"]) {
    EXPECT_EQ(window["first_iteration"], next);
    next += window["iterations"].get<int64_t>();
  }
  EXPECT_EQ(next, 50 + kIterations);
}

TEST(MetricsLog, DropsWhatAResumedRunWillWriteAgain) {
  const std::string before = "{\"iteration\":0,\"test\":{}}\n{\"iteration\":10,\"loss\":1}\n";
  for (const char* after : {"", "{\"iteration\":10,\"test\":{}}\n", "{\"iteration\":11,\"loss\":1}\n", "{\"itera"}) {
    const test::ScratchDirectory folder;
    const std::filesystem::path file = folder.write("metrics.jsonl", before + after);
    MetricsLog(file.parent_path(), 10).add_test(10, {{"loss", std::numeric_limits<double>::infinity()}}, {});

    std::ostringstream content;
    content << std::ifstream(file).rdbuf();
    EXPECT_EQ(content.str(), before + "{\"iteration\":10,\"test\":{\"loss\":null}}\n") << after;
  }
}

}  // namespace
}  // namespace convoy
