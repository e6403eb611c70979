#include "als/ratings/results.h"

#include <gmock/gmock.h>

#include <limits>
#include <map>
#include <numeric>
#include <set>

#include "als/ratings/generator.h"
#include "als/ratings/reading.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/scratch_directory.h"

namespace convoy::als {
namespace {

using test::read_ratings;
using test::refuses;

/// Each id rates itself with its place.
void write_diagonal(const std::filesystem::path& path, const Ids& ids) {
  std::vector<int64_t> places(ids.size());
  std::iota(places.begin(), places.end(), 0);
  const std::vector<float> ratings(places.begin(), places.end());
  const auto file =
      open_results(path, {ResultColumn::of_ids("user", ids), ResultColumn::of_ids("item", ids), {"rating"}});
  file->append(ids.size(), std::array<TableValues, 3>{places, places, ratings});
  file->commit();
}

TEST(Ids, SurviveAsBytesOrAreRefused) {
  for (const Ids& ids : {Ids(), Ids({5, -1, INT64_MAX}), Ids({7}, {"b", "a", "7"})}) {
    const std::string bytes = ids.to_bytes();
    EXPECT_EQ(Ids::from_bytes(bytes), ids);
    EXPECT_THAT([&] { Ids::from_bytes(bytes.substr(0, bytes.size() - 1)); }, refuses("damaged"));
    EXPECT_THAT([&] { Ids::from_bytes("\2" + bytes.substr(1)); }, refuses("version 2"));
  }
  EXPECT_THAT(Ids({}, {"007", "7", "x"}).places_in(Ids({3, 7})), testing::ElementsAre(kUnknown, 1, kUnknown));
}

TEST(Results, ReadBackWithTheSameIds) {
  const test::ScratchDirectory scratch;
  const Ids texts({}, {"007",  "7",    "=1+1", "-",      "@a", "1e5",  "1.5E+17",
                       "MAR1", "true", "'7",   "'007",   "'",  " a ",  "a;b",
                       "a\"b", "a\nb", "# c",  "=\"x\"", "é",  "user", "12345678901234567890"});
  for (const Ids& ids : {texts, Ids({INT64_MIN, -5, 0, 99'999'999'999, 100'000'000'000, INT64_MAX})}) {
    for (const char* name : {"r.csv", "r.parquet"}) {
      write_diagonal(scratch.path() / name, ids);
      const test::Reading reading = read_ratings(scratch.path() / name, 3);
      EXPECT_EQ(reading.users, ids) << name;
      EXPECT_EQ(reading.rows.size(), ids.size()) << name;
    }
  }
}

TEST(Results, MarkWhatASpreadsheetWouldChange) {
  const test::ScratchDirectory scratch;
  const Ids ids({}, {"007", "123456789012", "42", "=cmd|x", "SEPT2", "Sepia2"});
  const std::vector<int64_t> places = {0, 1, 2, 3, 4, 5};
  std::vector<float> scores(places.size(), 0.5F);
  scores[0] = std::numeric_limits<float>::quiet_NaN();
  const auto file = open_results(scratch.path() / "new/f.csv", {ResultColumn::of_ids("id", ids), {"score"}});
  file->append(ids.size(), std::array<TableValues, 2>{places, scores});
  file->commit();
  EXPECT_EQ(test::content_of(scratch.path() / "new/f.csv"),
            "id,score\n'007,\n'123456789012,0.5\n42,0.5\n\"'=cmd|x\",0.5\n'SEPT2,0.5\nSepia2,0.5\n");
}

TEST(Generator, ReachesAnyDensityWithoutRepeatingAPair) {
  const test::ScratchDirectory scratch;
  for (const double density : {0.02, 0.5, 1.0}) {
    const Generated made = generate_ratings({.users = 300, .items = 200, .density = density}, scratch.path() / "a.csv",
                                            scratch.path() / "b.parquet");
    const double total = static_cast<double>(made.ratings + made.held_out);
    EXPECT_NEAR(total, 60'000 * density, density == 1 ? 0 : 4 * std::sqrt(total));
    EXPECT_NEAR(made.held_out, total / 10, 4 * std::sqrt(total / 10));
    std::set<std::string> pairs;
    for (const std::string& row : read_ratings(fmt::format("{0}/a.csv,{0}/b.parquet", scratch.path().string())).rows) {
      pairs.insert(row.substr(0, row.rfind('|')));
    }
    EXPECT_EQ(pairs.size(), total);
  }
  EXPECT_THAT([&] { generate_ratings({.density = 1.5}, scratch.path() / "a.csv", {}); }, refuses("at most 1"));
}

TEST(Generator, GivesFewItemsMostRatings) {
  const test::ScratchDirectory scratch;
  const Generated made =
      generate_ratings({.users = 1000, .items = 10'000, .density = 0.002}, scratch.path() / "a.csv", {});
  std::map<std::string, int64_t> of_item;
  for (const std::string& row : read_ratings(scratch.path() / "a.csv").rows) {
    ++of_item[row.substr(row.find('|'), row.rfind('|') - row.find('|'))];
  }
  std::multiset<int64_t, std::greater<>> counts;
  for (const auto& [item, count] : of_item) counts.insert(count);
  EXPECT_GT(std::accumulate(counts.begin(), std::next(counts.begin(), 500), int64_t{0}), made.ratings / 2);
}

}  // namespace
}  // namespace convoy::als
