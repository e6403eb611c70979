#include "launch/process.h"

#include <gtest/gtest.h>
#include <sys/prctl.h>

#include <array>

namespace convoy {
namespace {

TEST(ProcessStatuses, AreReadWhateverTheNameHolds) {
  const std::optional<ProcessId> own = ProcessId::of(getpid());
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  prctl(PR_SET_NAME, "a) Z 1\nb");
  const std::optional<ProcessStatus> status = ProcessStatus::of(getpid());
  prctl(PR_SET_NAME, name.data());

  ASSERT_TRUE(status.has_value());
  EXPECT_TRUE(own == status->id);
  EXPECT_EQ(status->parent, getppid());
  EXPECT_FALSE(status->has_ended);
  EXPECT_FALSE(ProcessStatus::of(-1).has_value());
}

}  // namespace
}  // namespace convoy
