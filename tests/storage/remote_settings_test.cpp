// What is decided about a remote URI before any server is asked. tests/cluster has the servers.

#include <fmt/ranges.h>

#include <deque>
#include <map>
#include <ranges>

#include "storage/remote/hadoop_tokens.h"
#include "storage/remote/name_nodes.h"
#include "storage/remote/s3_settings.h"
#include "storage/uri.h"
#include "support/expect.h"
#include "support/scoped_variable.h"
#include "support/scratch_directory.h"

namespace convoy::test {
namespace {

using namespace std::string_literals;
using remote::HadoopConfig;
using testing::Contains;
using testing::ElementsAre;

using Properties = std::map<std::string, std::string>;

std::string site(const Properties& properties, const std::string& more = "") {
  std::string text = "<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>";
  for (const auto& [name, value] : properties) {
    text += fmt::format("<property><name>{}</name><value>{}</value></property>\n", name, value);
  }
  return text + more + "</configuration>";
}

HadoopConfig config_of(const Properties& properties) {
  const ScratchDirectory folder;
  folder.write("core-site.xml", site(properties));
  return HadoopConfig(folder.path());
}

TEST(Uri, KeepsRemoteOnesWhole) {
  EXPECT_EQ(path_of("s3://bucket/a b").native(), "s3://bucket/a b");
  EXPECT_TRUE(is_remote(path_of("hdfs:///a").parent_path() / "b"));
  EXPECT_FALSE(is_remote("data/hdfs://a"));
  EXPECT_EQ(path_from("lists", "hdfs:///a").native(), "hdfs:///a");
  const auto above = [](const char* uri) {
    return fmt::to_string(fmt::join(folders_above(uri) | std::views::transform(&std::filesystem::path::native), " "));
  };
  EXPECT_EQ(above("hdfs://host:1/a/b/c"), "hdfs://host:1/a/b hdfs://host:1/a hdfs://host:1/");
  EXPECT_EQ(above("hdfs:///a/b"), "hdfs:///a hdfs:///");
  EXPECT_EQ(above("hdfs:/a"), "hdfs:/");
  EXPECT_EQ(above("/a/b"), "/a /");
}

TEST(HadoopConfig, FollowsIncludesFinalsAndVariables) {
  const ScratchDirectory folder;
  const ScopedVariable port("CONVOY_TEST_PORT", "81");
  folder.write("core-site.xml", site({{"host", "\n  a<!-- b --><![CDATA[c]]> "}, {"which", "host"}, {"later", "1"}},
                                     "<xi:include href='more/more.xml'/><xi:include href='absent'><xi:fallback>"
                                     "<property name='spare' value='2'/></xi:fallback></xi:include>"));
  folder.write("more/more.xml", site({}, "<property><name>fixed</name><value>3</value><final>true</final></property>"));
  folder.write("hdfs-site.xml",
               site({{"fixed", "4"},
                     {"later", "5"},
                     {"address", "${${which}}:${env.CONVOY_TEST_PORT}/${env.CONVOY_UNSET:-x}${unknown}"},
                     {"loop", "a${loop}"}}));
  const HadoopConfig config(folder.path());
  EXPECT_EQ(config.get("address"), "ac:81/x${unknown}");
  EXPECT_EQ(config.get("spare") + config.get("fixed") + config.get("later"), "235");
  EXPECT_THAT([&] { config.get("loop"); }, refuses("more than 20 substitutions"));

  const auto with = [&](const std::string& text) {
    folder.write("core-site.xml", text);
    return [&] { HadoopConfig{folder.path()}; };
  };
  EXPECT_THAT(with("<configuration>\n<property>\n</configuration>"), refuses("core-site.xml:3: it is not well-formed"));
  EXPECT_THAT(with(site({}, "<xi:include href='core-site.xml'/>")), refuses("nest more than 16 deep"));
  EXPECT_THAT(with(site({}, "<xi:include href='absent'/>")), refuses("absent, which is no local file"));
}

TEST(NameNodes, AreFoundByAnyOfTheirNames) {
  Properties properties{{"fs.defaultFS", "hdfs://pair/"},
                        {"dfs.nameservices", "pair, lone"},
                        {"dfs.ha.namenodes.pair", "a, b"},
                        {"dfs.namenode.rpc-address.pair.a", "one:8020"},
                        {"dfs.namenode.rpc-address.pair.b", "two:9000"},
                        {"dfs.namenode.http-address.pair.a", "0.0.0.0:81"},
                        {"dfs.namenode.http-address.pair.b", "web:82"},
                        {"dfs.namenode.rpc-address.lone", "three:8020"},
                        {"dfs.namenode.https-address", "0.0.0.0:83"}};
  const auto find = [&](const char* scheme, const char* authority) {
    return remote::find_name_nodes(config_of(properties), scheme, authority);
  };
  EXPECT_THAT(find("hdfs", "").urls, ElementsAre("http://one:81", "http://web:82"));
  EXPECT_THAT(find("webhdfs", "pair").services, Contains("ha-hdfs:pair"));
  EXPECT_THAT(find("hdfs", "lone").urls, ElementsAre("http://three:9870"));
  EXPECT_THAT(find("hdfs", "one").urls, ElementsAre("http://one:81"));
  EXPECT_THAT(find("webhdfs", "web:82").services, Contains("two:9000"));
  EXPECT_THAT(find("hdfs", "other:1").urls, ElementsAre("http://other:9870"));
  EXPECT_THAT(find("swebhdfs", "other").urls, ElementsAre("https://other:9871"));
  EXPECT_THAT([&] { find("hdfs", "a?b"); }, refuses("not the address of a NameNode"));
  properties["dfs.http.policy"] = "HTTPS_ONLY";
  EXPECT_THAT(find("hdfs", "other").urls, ElementsAre("https://other:83"));
  properties["fs.defaultFS"] = "viewfs://all";
  EXPECT_THAT([&] { find("hdfs", ""); }, refuses("names no NameNode"));
}

TEST(Tokens, GoOnlyToTheirOwnCluster) {
  const std::vector<remote::Token> tokens{{"1", "", "YARN_AM_RM_TOKEN", "ha-hdfs:a"},
                                          {"2", "", "HDFS_DELEGATION_TOKEN", "ha-hdfs:b"},
                                          {"3", "", "HDFS_DELEGATION_TOKEN", "127.0.0.1:8020"}};
  const auto chosen = [&](const std::string& service) {
    return remote::choose_token(tokens, {&service, 1}).value_or(remote::Token{}).identifier;
  };
  EXPECT_EQ(chosen("ha-hdfs:a"), "");
  EXPECT_EQ(chosen("ha-hdfs:b"), "2");
  EXPECT_EQ(chosen("localhost:8020"), "3");
  EXPECT_EQ(chosen("localhost:9000"), "");
}

TEST(Tokens, AreRefusedIfCutAnywhere) {
  const std::string identifier(300, 'i');
  const std::string file = "HDTS\0\1\1a\x8e\x01\x2c"s + identifier + "\1p\1k\1s";
  EXPECT_EQ(remote::parse_tokens(file).at(0).identifier, identifier);
  EXPECT_THAT(remote::parse_tokens(file).at(0).for_url(), testing::StartsWith("jgEsaWlp"));
  for (size_t size = 0; size < file.size(); ++size)
    EXPECT_THROW(remote::parse_tokens(file.substr(0, size)), InputError);
  EXPECT_THAT([] { remote::parse_tokens("HDTS\2"); }, refuses("format 2"));
}

class S3Settings : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE",
                             "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3",
                             "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"}) {
      variables_.emplace_back(name, "");
    }
    variables_.emplace_back("HOME", home_.path());
  }

  static remote::S3Settings of(const char* bucket, const Properties& hadoop = {}) {
    return {bucket, config_of(hadoop)};
  }

  ScratchDirectory home_;
  std::deque<ScopedVariable> variables_;
};

TEST_F(S3Settings, GiveEachBucketItsAddress) {
  EXPECT_EQ(of("b").bucket_url(), "https://b.s3.us-east-1.amazonaws.com");
  EXPECT_EQ(of("b.c", {{"fs.s3a.endpoint.region", "eu-west-1"}}).bucket_url(),
            "https://s3.eu-west-1.amazonaws.com/b.c");
  EXPECT_EQ(of("b", {{"fs.s3a.endpoint", "store:9000/"}}).bucket_url(), "https://store:9000/b");
  EXPECT_EQ(of("b", {{"fs.s3a.endpoint", "http://store"}, {"fs.s3a.path.style.access", "false"}}).bucket_url(),
            "http://b.store");
  EXPECT_THAT([] { of("b", {{"fs.s3a.endpoint", "http://me:secret@store"}}); }, refuses("no user or password"));
  EXPECT_THAT([] { of(""); }, refuses("names no bucket"));
}

TEST_F(S3Settings, TakeKeysFromOnePlace) {
  home_.write(
      ".aws/credentials",
      "\xEF\xBB\xBF[default]\r\n; aws_session_token = old\r\nAWS_ACCESS_KEY_ID=file\r\naws_secret_access_key = a=b \r\n"
      "[named]\naws_access_key_id = named\naws_secret_access_key = c\naws_session_token = d");
  home_.write(".aws/config", "[profile named]\nregion = eu-north-1\n[profile role]\nrole_arn = x");
  Properties hadoop{{"fs.s3a.access.key", "hadoop"}, {"fs.s3a.secret.key", "e"}};
  EXPECT_EQ(of("b").key + of("b").secret + of("b").token, "filea=b");
  EXPECT_EQ(of("b", hadoop).key, "hadoop");
  for (const char* name : {"role", "absent"}) {
    const ScopedVariable profile("AWS_PROFILE", name);
    EXPECT_THAT([&] { of("b", hadoop); }, refuses(name));
  }
  const ScopedVariable profile("AWS_PROFILE", "named");
  EXPECT_EQ(of("b", hadoop).token + of("b", hadoop).region, "deu-north-1");
  const ScopedVariable key("AWS_ACCESS_KEY_ID", "environment");
  EXPECT_THAT([&] { of("b"); }, refuses("the environment gives only one"));
  const ScopedVariable secret("AWS_SECRET_ACCESS_KEY", "f");
  EXPECT_EQ(of("b").key + of("b").token, "environment");
  EXPECT_EQ(of("b", {{"fs.s3a.bucket.b.access.key", "own"}, {"fs.s3a.bucket.b.secret.key", "g"}}).key, "own");
}

}  // namespace
}  // namespace convoy::test
