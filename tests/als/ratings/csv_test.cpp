#include <gmock/gmock.h>

#include "als/ratings/reading.h"
#include "support/expect.h"
#include "support/scratch_directory.h"

namespace convoy::als {
namespace {

using namespace std::string_literals;
using test::read_ratings;
using test::refuses;
using testing::ElementsAre;
using testing::HasSubstr;

class RatingsCsv : public testing::Test {
 protected:
  test::Reading read(std::string_view text, const std::string& picks = "", int ranks = 1, int threads = 1) const {
    return read_ratings(scratch_.write("r.csv", text).string() + picks, ranks, threads);
  }

  test::ScratchDirectory scratch_;
};

std::string in_utf16(std::string_view text) {
  std::string bytes = "\xFF\xFE";
  for (const char c : text) bytes += {c, '\0'};
  return bytes;
}

TEST_F(RatingsCsv, IsReadAsPeopleSaveIt) {
  for (const std::string& text : {
           "1,10,3.5\n2,20,4\n"s,
           "1,10,3.5,881250949\n2,20,4,881250950"s,
           "1::10::3.5::978300760\n2::20::4::978302109\n"s,
           "1\t10\t3.5\n2\t20\t4\n"s,
           "1 10  3.5\n 2 20 4\n"s,
           "1|10|3.5|\n2|20|4|\n"s,
           "1;10;3,5\n2;20;4\n"s,
           "1\t10\t3,5\n2\t20\t4,0\n"s,
           "1,10,\"3,5\"\n2,20,\"4\"\n"s,
           "1,10,3.5,\n2,20,4,seen twice\n"s,
           "userId,movieId,rating,timestamp\n1,10,3.5,7\n2,20,4.0,\n"s,
           "\xEF\xBB\xBFuser,item,rating\r\n\r\n1,10,3.5\r\n,,\r\n2,20,4\r\n\r\n\x1A"s,
           "\xEF\xBB\xBF"
           "1,10,3.5\n2,20,4\n"s,
           "user,item,rating\r1,10,3.5\r2,20,4\r"s,
           "Ratings, all shops, 2024\n\nRating;Item ID;User ID\n3,5;10;1\n4;20;2\n"s,
           "Bewertungen;;\nKunde;Artikel;Note\n1;10;3,5\n2;20;4\n"s,
           "sep=;\n1;10;3,5\n2;20;4\n"s,
           "# made on Monday, by hand, in haste\n1,10,3.5\n2,20,4\n"s,
           ",user,item,rating\n0,1,10,3.5\n1,2,20,4\n"s,
           "\"user\" , \"item\" , \"rating\"\n \"1\" , 10 , +3.5\n=\"2\",20,4e0\n"s,
           "user,item,rating\n1,10,3.5\nuser,item,rating\n2,20,4\n"s,
           "user,review,item,rating\n1,\"good,\n\"\"very\"\"\n7,x,7,7\n\",10,3.5\n2,5\" tall,20,4\n"s,
           in_utf16("user\titem\trating\r\n1\t10\t3.5\r\n2\t20\t4\r\n"),
       }) {
    for (const int ranks : {1, 2, 3, 7, 16}) {
      EXPECT_THAT(read(text, "", ranks).rows, ElementsAre("1|10|3.5", "2|20|4")) << text << "on " << ranks;
    }
  }
}

TEST_F(RatingsCsv, KeepsEveryIdApart) {
  const test::Reading large = read("9223372036854775807,1,1\n9223372036854775806,1,1\n-9223372036854775808,1,1\n");
  EXPECT_THAT(large.users.integers(), ElementsAre(INT64_MIN, INT64_MAX - 1, INT64_MAX));

  const test::Reading texts = read("7,a,1\n007,\"b,\"\"c\",2\n18446744073709551615,a,3\n8,a,4\n9,a,5\n", "", 3);
  EXPECT_THAT(texts.rows, ElementsAre("7|a|1", "007|b,\"c|2", "18446744073709551615|a|3", "8|a|4", "9|a|5"));
  EXPECT_EQ(texts.users.find(7), 2);
  EXPECT_THAT(texts.notes, ElementsAre(HasSubstr("2 of 5 are not plain integers, such as \"007\"")));
}

TEST_F(RatingsCsv, TakesColumnsByNameOrNumber) {
  const std::string text = "a,b,c,d\n1,2,3,4\n";
  EXPECT_THAT(read(text, "#D+b+a").rows, ElementsAre("4|2|1"));
  EXPECT_THAT(read(text, "#3+1+2").rows, ElementsAre("3|1|2"));
  EXPECT_THAT(read("ann,up\nbob,jaws\n", "#1+2").rows, ElementsAre("ann|up|1", "bob|jaws|1"));
  EXPECT_FALSE(read("user,item,timestamp\n1,2,881250949\n").has_values);
  EXPECT_THAT([&] { read(text); }, refuses("cannot tell the user, the item and the rating among"));
  EXPECT_THAT([&] { read(text, "#a+x"); }, refuses("it has no column \"x\", only [\"a\", \"b\""));
  EXPECT_THAT([&] { read(text, "#a+1"); }, refuses("picked twice"));
}

TEST_F(RatingsCsv, LearnsTheDecimalMarkFromOtherRows) {
  EXPECT_THAT(read("1;1;1.234\n1;2;2,5\n").rows, ElementsAre("1|1|1234", "1|2|2.5"));
  EXPECT_THAT(read("1;1;1.234\n1;2;2.5\n").rows, ElementsAre("1|1|1.234", "1|2|2.5"));
  EXPECT_THAT(read("1,1,\"1,234\"\n1,2,\"1,234,567\"\n").rows, ElementsAre("1|1|1234", "1|2|1234567"));
}

TEST_F(RatingsCsv, NamesTheFirstBadRowOrTheAmbiguity) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"Title\n\nuser,item,rating\n1,1,1\n\n1,2,good\n1,3,bad\n", "r.csv:6: the rating is \"good\", not a number"},
      {"user,item,rating,text\r\n1,1,1,\"a\r\nb\"\r\n1,2,,c\r\n", "r.csv:4: the rating is empty"},
      {"1,1,NaN\n1,2,3\n", "r.csv:1: the rating is \"NaN\""},
      {"ann,up,n/a\nbob,jaws,3\n", "r.csv:1: the rating is \"n/a\""},
      {"1,1\n1,2,3\n1,3,3\n", "r.csv:1: it has 2 field(s)"},
      {"1,1,1e39\n", "r.csv:1: the rating is 1e+39, not a finite"},
      {"1,1,1\n,2,3\n", "r.csv:2: the user is empty"},
      {"user,item,rating\n1,1,1\n1,2,3,5\n", "r.csv:3: it has 4 field(s) between \",\", but the table has 3"},
      {"1,1,1\n1,2,3\n2,\"3,4\n5,5,5\n", "r.csv:3: a quotation mark is not closed"},
      {"1,1,1\n1.23457E+17,2,3\n", "r.csv:2: the user is 1.23457E+17, which a spreadsheet has rounded"},
      {"1,1,1\n1," + std::string(5000, 'x') + ",3\n", "r.csv:2: the item is longer than the limit of 4096 bytes"},
      {"1,1,1\n1,1,1\n" + std::string(3 << 20, 'x') + "\n", "r.csv:3: it is longer than the limit"},
      {"1;1;2\n1;2;1,234\n", "r.csv:2: the rating is 1,234, whose mark may be a decimal one or may group"},
      {"1,1,3,5\n1,2,4,0\n", "line 1 ends in \"3,5\", which is either a rating with a decimal comma"},
      {"ann,up\nbob,jaws\n", "cannot tell whether line 1 is a header"},
      {"user,item,score,stars\n1,1,1,1\n", "both \"score\" and \"stars\" could be the rating"},
      {"user,item,rating\n", "has no ratings"},
      {"", "has no ratings"},
      {"1\n2\n", "it has 1 column(s)"},
      {"PK\3\4....", "zip archive or a workbook"},
      {"{\"user\": 1, \"item\": 2}\n", "it is JSON"},
  };
  for (const auto& [text, message] : cases) {
    for (const int ranks : {1, 5}) EXPECT_THAT([&] { read(text, "", ranks); }, refuses(message)) << ranks;
  }
}

TEST_F(RatingsCsv, IsDividedAmongRanksAndThreads) {
  constexpr int kRows = 150'000;
  std::string text = "user,item,rating,note\n";
  for (int row = 0; row < kRows; ++row) text += fmt::format("{},i{},{},{:.>110}\n", row / 7, row % 1001, row % 5, "");
  const test::Reading alone = read(text);
  const test::Reading divided = read(text, "", 2, 2);
  ASSERT_EQ(alone.rows.size(), kRows);
  EXPECT_EQ(alone.rows.back(), "21428|i850|4");
  EXPECT_EQ(divided.rows, alone.rows);
  EXPECT_EQ(divided.users, alone.users);
  EXPECT_EQ(divided.fingerprint, alone.fingerprint);
  EXPECT_NEAR(divided.sizes[0], 0.5 * kRows, 0.01 * kRows);
  EXPECT_THAT([&] { read(text + "1,2,x,\n", "", 2, 2); }, refuses("r.csv:150002:"));
}

TEST_F(RatingsCsv, HasAFingerprintOfItsRowsAlone) {
  const std::string fingerprint = read("1,1,1\n1,2,2\n2,1,3\n").fingerprint;
  EXPECT_EQ(read("item;user;rating\n1;2;3\n2;1;2\n1;1;1\n").fingerprint, fingerprint);
  EXPECT_NE(read("1,1,2\n1,2,1\n2,1,3\n").fingerprint, fingerprint);
  EXPECT_NE(read("1,1,1\n1,2,2\n3,1,3\n").fingerprint, fingerprint);
}

TEST_F(RatingsCsv, ComesInFoldersOfParts) {
  scratch_.write("t/part-0.csv", "");
  scratch_.write("t/part-1.csv", "item,user,rating\n10,1,1\n");
  scratch_.write("t/part-2.csv", "20,2,2\n");
  scratch_.write("t/day=2/part-0.csv", "rating,user,item\n3,3,30\n");
  scratch_.write("t/_SUCCESS", "done");
  scratch_.write("t/README.txt", "Some ratings");
  const std::string folder = scratch_.path() / "t";
  EXPECT_THAT(read_ratings(folder, 4).rows, ElementsAre("1|10|1", "2|20|2", "3|30|3"));
  EXPECT_THAT(read_ratings(folder + "/part-[01].csv," + folder + "/day=2").rows, ElementsAre("1|10|1", "3|30|3"));

  scratch_.write("t/part-2.csv", "20,2,2\n20,2\n");
  EXPECT_THAT([&] { read_ratings(folder, 4); }, refuses("part-2.csv:2: it has 2 field(s)"));
  scratch_.write("t/part-2.csv", "userId,movieId,tag\n1,2,3\n");
  EXPECT_THAT([&] { read_ratings(folder); }, refuses("part-2.csv: it has the columns"));
}

TEST_F(RatingsCsv, ListsIds) {
  const auto ids = [&](std::string_view text, const std::string& pick = "") {
    return read_ids(scratch_.write("ids.csv", text).string() + pick, ignore_notice);
  };
  EXPECT_EQ(ids("3\n1\n3\n"), Ids({1, 3}));
  EXPECT_EQ(ids("Kunde\n3\n1\n"), Ids({1, 3}));
  EXPECT_EQ(ids("user\nAnn Lee\nBob Ray\n"), Ids({}, {"Ann Lee", "Bob Ray"}));
  EXPECT_EQ(ids("user,item\n1,5\n", "#item"), Ids({5}));
}

}  // namespace
}  // namespace convoy::als
