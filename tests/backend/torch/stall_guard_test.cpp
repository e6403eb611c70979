#include "backend/torch/stall_guard.h"

#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <string>

#include "core/error.h"

namespace convoy::aten {
namespace {

constexpr auto kType = c10::DeviceType::PrivateUse1;
constexpr double kPatient = 3600;
constexpr double kImpatient = 0.01;

/// A device whose marks pass when a test says so.
struct HeldDevice final : c10::impl::NoOpDeviceGuardImpl<kType> {
  void record(void** /*event*/, const c10::Stream& /*stream*/, c10::DeviceIndex /*device*/,
              c10::EventFlag /*flag*/) const override {}
  bool queryEvent(void* /*event*/) const override { return is_done; }

  std::atomic<bool> is_done = false;
};

struct StallGuardTest : testing::Test {
  static Stream stream_of(const HeldDevice& held) {
    const c10::impl::DeviceGuardImplRegistrar registrar(kType, &held);
    return Stream::main_of(kType);
  }

  /// To give up twice would throw.
  StallGuard guard(double timeout, const std::string& fault = "") {
    return {stream, timeout, [fault] { return fault; }, [this] { giving_up.set_value(); }};
  }

  void add_sum(StallGuard& guard) const {
    guard.watch([&] { return stream.mark(); });
  }

  bool is_given_up_within(int seconds) const {
    return given_up.wait_for(std::chrono::seconds(seconds)) == std::future_status::ready;
  }

  static auto fails_with(const std::string& text) { return testing::ThrowsMessage<RunError>(testing::HasSubstr(text)); }

  HeldDevice device;
  Stream stream = stream_of(device);
  std::promise<void> giving_up;
  std::future<void> given_up = giving_up.get_future();
};

TEST_F(StallGuardTest, GivesUpASumThatStandsStill) {
  StallGuard watching = guard(kImpatient);
  add_sum(watching);
  ASSERT_TRUE(is_given_up_within(60));
  EXPECT_THAT([&] { watching.check(); }, fails_with("it stood still"));
  EXPECT_FALSE(watching.finish());
}

TEST_F(StallGuardTest, QueuesNothingAfterAFaultOfTheNetwork) {
  StallGuard watching = guard(kPatient, "the link is down");
  ASSERT_TRUE(is_given_up_within(60));
  testing::MockFunction<Mark()> queue;
  EXPECT_CALL(queue, Call).Times(0);
  EXPECT_THAT([&] { watching.watch(queue.AsStdFunction()); }, fails_with("the link is down"));
}

TEST_F(StallGuardTest, WaitsWithoutLimitForTheNextSum) {
  device.is_done = true;
  StallGuard watching = guard(kImpatient);
  add_sum(watching);
  EXPECT_FALSE(is_given_up_within(1));
  EXPECT_TRUE(watching.finish());
}

TEST_F(StallGuardTest, GivesUpWhatIsLeftAtTheEnd) {
  StallGuard watching = guard(kPatient);
  add_sum(watching);
  EXPECT_FALSE(watching.finish());
  EXPECT_TRUE(is_given_up_within(0));
}

}  // namespace
}  // namespace convoy::aten
