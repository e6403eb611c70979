#include "run/settings.h"

#include <gmock/gmock.h>

#include <string>

#include "support/expect.h"

namespace convoy::test {
namespace {

TEST(Settings, KeepTheirKindOrAreRefused) {
  std::string text = Settings{.kind = RunKind::als}.to_json();
  EXPECT_EQ(Settings::from_json(text).kind, RunKind::als);
  text.replace(text.find("als"), 3, "trees");
  EXPECT_THAT([&] { Settings::from_json(text); }, refuses("trees"));
}

}  // namespace
}  // namespace convoy::test
