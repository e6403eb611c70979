// Prints the CPU time in milliseconds that one loader thread takes for an image, over one pass through a data set.
// Usage: loader_benchmark NET DATA train|test BATCH SEED

#include "data/loader.h"

#include <ctime>
#include <string>
#include <vector>

#include "graph/zoo/zoo.h"

int main(int count, char** words) try {
  using namespace convoy;
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.size() != 5) throw InputError("usage: loader_benchmark NET DATA train|test BATCH SEED");
  const Phase phase = arguments[2] == "train" ? Phase::train : Phase::test;
  const Dataset dataset(zoo::net(arguments[0], phase), arguments[1], ignore_notice);

  const std::clock_t start = std::clock();
  Loader loader(dataset, {.phase = phase,
                          .positions = {0, dataset.rows()},
                          .seed = std::stoull(arguments[4]),
                          .global_batch = std::stoll(arguments[3])});
  int64_t images = 0;
  while (const Batch* batch = loader.next()) images += batch->positions.size();
  fmt::print("{}\n", 1000 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / static_cast<double>(images));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
