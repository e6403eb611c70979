#include "launch/hosts.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/error.h"

namespace convoy {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Host remote(const std::string& name, int first_rank, int ranks) { return {name, false, first_rank, ranks}; }

TEST(Hosts, GetOneRankEachOrAShareOfTheWorkers) {
  EXPECT_THAT(deal_ranks("a,b", {}), ElementsAre(remote("a", 0, 1), remote("b", 1, 1)));
  EXPECT_THAT(deal_ranks("a, b", 5), ElementsAre(remote("a", 0, 3), remote("b", 3, 2)));
  EXPECT_THAT(deal_ranks("a:4,me@b:2", {}), ElementsAre(remote("a", 0, 4), remote("me@b", 4, 2)));
  EXPECT_THAT(deal_ranks("a,b:1,c", 7), ElementsAre(remote("a", 0, 3), remote("b", 3, 1), remote("c", 4, 3)));
  EXPECT_THAT(deal_ranks("a,b,a", {}), ElementsAre(remote("a", 0, 2), remote("b", 2, 1)));
  EXPECT_THAT(deal_ranks("2001:db8::1,[2001:db8::2]:3", {}),
              ElementsAre(remote("2001:db8::1", 0, 1), remote("2001:db8::2", 1, 3)));
}

TEST(Hosts, AllNamesOfThisOneAreOne) {
  EXPECT_THAT(deal_ranks("", 3), ElementsAre(Host{host_name(), true, 0, 3}));
  EXPECT_THAT(deal_ranks("localhost,127.0.1.1:2," + host_name(), {}), ElementsAre(Host{host_name(), true, 0, 4}));
}

TEST(Hosts, MistakesAreNamed) {
  const auto refused = [](std::string_view list, std::optional<int> workers, const std::string& words) {
    EXPECT_THAT([&] { deal_ranks(list, workers); }, ThrowsMessage<InputError>(HasSubstr(words))) << list;
  };
  for (const char* list : {"a,,b", "a,", "-oProxyCommand", "a b", "a;b", "$(a)", ":2", "node[1-4]"}) {
    refused(list, {}, "is not the name of a host");
  }
  for (const char* list : {"a:", "a:0", "a:-1", "a:2x", "a:257", "a:99999999999"}) refused(list, {}, "from 1 to 256");
  refused("a:2,b:2", 5, "asks for 4");
  refused("a:2,b:2", 3, "asks for 4");
  refused("a,b,c", 2, "asks for at least 3");
  refused("a,b", 600, "300 ranks to a");
}

}  // namespace
}  // namespace convoy
