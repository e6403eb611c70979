#include "launch/messages.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/error.h"
#include "launch/pmi_server.h"

namespace convoy {
namespace {

using testing::ElementsAre;

TEST(Messages, ArriveWholeHoweverTheyAreCutAndWhateverALoginPrints) {
  const std::string awkward("\0convoy\0\xff\n'", 11);
  const message::Start sent = {{"train", "", awkward}, {{"NAME", awkward}}, "/tmp", 4, 2};
  const std::string stream = "Welcome to b!\n" + encode(sent) + encode(message::Pulse{7});

  std::vector<Message> received;
  std::string unread;
  for (const char byte : stream) {
    std::string_view rest = unread += byte;
    if (const auto message = decode_next(rest)) received.push_back(*message);
    unread = std::string(rest);
  }
  ASSERT_EQ(received.size(), 2);
  const auto& start = std::get<message::Start>(received[0]);
  EXPECT_EQ(start.arguments, sent.arguments);
  EXPECT_EQ(start.environment, sent.environment);
  EXPECT_EQ(start.ranks, 2);
  EXPECT_EQ(std::get<message::Pulse>(received[1]).rank, 7);
}

TEST(Messages, ASizeBeyondTheEndIsRefused) {
  std::string bytes = encode(Verdict{0, "x"});
  bytes[bytes.size() - 2] = '\x7f';
  std::string_view rest = bytes;
  EXPECT_THROW(decode_next(rest), RunError);
}

std::vector<std::string> replies(PmiServer& server, int rank, const std::string& bytes) {
  std::vector<std::string> texts;
  for (const message::Pmi& reply : server.receive({rank, bytes})) {
    texts.push_back(fmt::format("{} {}", reply.rank, reply.bytes));
  }
  return texts;
}

TEST(PmiServer, TellsWhichRanksShareAHost) {
  PmiServer server("job", deal_ranks("a:2,b:2,c:1", {}));
  EXPECT_THAT(replies(server, 4, "cmd=get kvsname=job key=PMI_proc"), ElementsAre());
  EXPECT_THAT(replies(server, 4, "ess_mapping\n"),
              ElementsAre("4 cmd=get_result rc=0 value=(vector,(0,2,2),(2,1,1))\n"));
  EXPECT_THROW(replies(server, 0, "mcmd=spawn\n"), RunError);
}

}  // namespace
}  // namespace convoy
