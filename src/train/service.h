#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/memory_table.h"
#include "train/predicting_net.h"
#include "train/ranking.h"

namespace convoy {

/// A trained net that stays loaded, and predicts for one Arrow stream of samples after another.
class Service {
 public:
  /// Takes what `predict` takes, but for the data and the output. The context must outlive it.
  Service(const Request& request, const Context& context);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  const std::optional<Task>& task() const { return trained_.task; }
  /// The graph of the net's predictions, at the shapes that it states.
  const Graph& predictions() const { return predictions_; }
  /// None unless the net gives classes.
  const std::optional<Ranking>& ranking() const { return ranking_; }

  /// Returns an Arrow stream with a row for each sample. Its column "error" is empty, or says why the sample cannot be
  /// read; the other columns then hold zeros. They are "blob:NAME" for each blob and, `with_classes`, "class" and, but
  /// for maps, "probability" with that of every class. If no sample can be read, there are no other columns.
  ///
  /// Throws an InputError if there is no such blob, or no column for an input. The service can go on after that.
  std::string answer(std::string_view stream, const std::vector<std::string>& blobs, bool with_classes);

 private:
  class Compiled;
  struct Results;

  Results compute(const MemoryTable& table, const std::vector<std::string>& blobs);
  void run(const PredictingNet& net, const std::vector<std::string>& blobs, int64_t first, Results& results);

  Request request_;
  const Context& context_;
  Problem problem_;
  TrainedNet trained_;
  Graph predictions_;
  std::optional<Ranking> ranking_;
  std::unique_ptr<Compiled> compiled_;  ///< For the latest blobs and shapes.
};

}  // namespace convoy
