#include "train/prediction.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <ranges>

#include "core/clock.h"
#include "graph/predictions.h"
#include "run/agreement.h"
#include "run/destination.h"
#include "train/fitting.h"
#include "train/forward_plans.h"
#include "train/identity.h"
#include "train/predicting_net.h"
#include "train/prediction_file.h"
#include "train/skip_list.h"
#include "train/weights.h"

namespace convoy {
namespace {

using Layout = PredictionFile::Layout;

/// What is to be computed and written. The blobs' shapes are not yet known.
Layout choose_blobs(const Request& request, const TrainedNet& trained, bool is_table) {
  Layout layout;
  for (const auto name : std::views::split(request.features, ',')) layout.blobs.push_back({{name.begin(), name.end()}});
  if (layout.blobs.empty()) {
    const Graph predictions = prediction_graph(trained.graph);
    for (const Output& output : predictions.outputs()) layout.blobs.push_back({output.name});
  }
  layout.shown = layout.blobs.size();
  if (!is_table && request.top_k) throw InputError("--top-k needs a table: write .parquet or .jsonl");
  if (!is_table && layout.shown > 1) {
    throw InputError("a .npy file holds one array, not {::?}; choose one with --features, or write .parquet or .jsonl",
                     layout.blobs | std::views::transform(&TableColumn::name));
  }
  if (is_table && (request.features.empty() || request.top_k)) {
    layout.ranking = Ranking::of(prediction_graph(trained.graph), trained.task, request.top_k);
  }
  if (layout.ranking && std::ranges::count(layout.blobs, layout.ranking->blob(), &TableColumn::name) == 0) {
    layout.blobs.push_back({layout.ranking->blob()});
  }
  return layout;
}

std::vector<std::string> blob_names(const Layout& layout) {
  const auto names = layout.blobs | std::views::transform(&TableColumn::name);
  return {names.begin(), names.end()};
}

/// Gives the layout the shapes that the data bring about.
void fit_layout(Layout& layout, const Graph& graph, const Notify& notify) {
  for (size_t i = 0; i < layout.blobs.size(); ++i) {
    TableColumn& blob = layout.blobs[i];
    blob.shape = graph.shape(graph.outputs()[i].value).slice(1);
    if (layout.ranking && layout.ranking->blob() == blob.name && !layout.ranking->fit(blob.shape)) {
      notify(fmt::format("no class is chosen, since {:?} has shape {} for each sample", blob.name, blob.shape));
      layout.ranking.reset();
    }
  }
}

/// Between ranks, predictions travel as their rows and then each blob's values.
std::string encode(const Batch& batch, const Plan& plan, size_t blobs) {
  std::string bytes;
  const auto append = [&](auto values) {
    bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  };
  append(batch.rows);
  for (size_t i = 0; i < blobs; ++i) append(plan.output(i));
  return bytes;
}

size_t bytes_of_sample(const Layout& layout) {
  size_t bytes = sizeof(int64_t);
  for (const TableColumn& blob : layout.blobs) bytes += float_bytes(blob.shape.elements());
  return bytes;
}

Predictions decode(std::string_view bytes, const Layout& layout) {
  const size_t samples = bytes.size() / bytes_of_sample(layout);
  const auto take = [&](auto& values, size_t count) {
    values.resize(count);
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(values.data()), std::span(values).size_bytes()));
  };
  Predictions predictions;
  take(predictions.rows, samples);
  for (const TableColumn& blob : layout.blobs) take(predictions.blobs.emplace_back(), samples * blob.shape.elements());
  return predictions;
}

}  // namespace

PredictionResult predict(const Request& request, const Context& context,
                         const std::function<void(int64_t done, int64_t total)>& on_progress) {
  Collective& ranks = context.ranks;
  const std::filesystem::path path = output_file(request.output, request.inputs(), PredictionFile::kExtensions, ranks);
  Problem problem = read_problem(request, context.notify);
  fit_for_prediction(problem, request, context.notify);
  TrainedNet trained = read_trained_net(request, problem, context.notify);
  Layout layout = choose_blobs(request, trained, PredictionFile::is_table(path));
  const PredictingNet net(trained, blob_names(layout), request.data, context.notify);
  const Dataset& dataset = net.dataset();

  if (ranks.size() > 1) {
    expect_agreement(ranks, {{"the checksum of the net", fingerprint(trained.graph)},
                             {"the checksum of the preprocessing", fingerprint(trained.net.feeds)},
                             {"the checksum of the weights", fingerprint(trained.weights)},
                             {"the checksum of the data", dataset.fingerprint()}});
  }

  // Hosts may differ in their threads, but the ranks must agree on the batch.
  const int64_t wanted = request.batch ? *request.batch : net.default_batch(context.resources.threads);
  const int64_t batch = std::stoll(ranks.gather_all(std::to_string(wanted)).front());
  Engine engine(context);
  SkipList skips(engine, request.skip_bad.value_or(0));
  LoaderOptions pass =
      one_pass(engine, dataset.rows(), request.global_batch.value_or(batch * ranks.size()), request.seed.value_or(0));
  pass.skip_bad = skips.limit();
  fit_layout(layout, net.build(full_batch(pass)), context.notify);
  constexpr int64_t kCopies = 4;  // Of a global batch's results: sent, received, waiting, and being written.
  engine.reserve(dataset.resident_bytes() + Loader::memory_bytes(dataset, pass) +
                 kCopies * pass.global_batch * static_cast<int64_t>(bytes_of_sample(layout)));

  const double start = steady_seconds();
  Loader loader(dataset, pass);
  ForwardPlans plans(engine, [&](int64_t size) { return net.build(size); }, pass);
  initialize(engine, std::exchange(trained.weights, {}), pass.seed);
  std::optional<PredictionFile> file;
  if (ranks.rank() == 0) file.emplace(path, dataset.source(), layout);

  std::future<void> writing;
  int64_t done = 0;
  while (const Batch* next = loader.next()) {
    skips.add(dataset, *next);
    auto parts = ranks.gather_all(next->rows.empty() ? "" : encode(*next, plans.run(*next), layout.blobs.size()));
    if (!file) continue;
    if (writing.valid()) writing.get();
    writing = std::async(std::launch::async, [&, received = std::move(parts)] {
      for (const std::string& part : received) file->append(decode(part, layout));
    });
    done = std::min(done + pass.global_batch, dataset.rows());
    on_progress(done, dataset.rows());
  }
  if (writing.valid()) writing.get();
  if (skips.size() == dataset.rows()) throw InputError("no sample can be read");
  if (file) file->commit();

  return {.samples = dataset.rows() - skips.size(),
          .skipped = skips.size(),
          .global_batch = pass.global_batch,
          .seconds = steady_seconds() - start,
          .output = path,
          .columns = file ? file->names() : std::vector<std::string>()};
}

}  // namespace convoy
