#include "train/service.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "graph/predictions.h"
#include "storage/text.h"
#include "train/fitting.h"
#include "train/forward_plans.h"
#include "train/net_inputs.h"
#include "train/weights.h"

namespace convoy {
namespace {

using Names = std::vector<std::string>;

Names inputs_for(const TrainedNet& trained, const Names& blobs) {
  Names inputs;
  for (const Feed& feed : feeds_of(trained.net, feature_graph(trained.graph, blobs))) {
    for (const Feed::Column& column : feed.columns) inputs.push_back(column.input);
  }
  if (inputs.empty()) throw InputError("these blobs depend on no input");
  return inputs;
}

/// A net whose shapes follow its data would read a flat array as flat, and all images as grey if the first were.
Net with_shapes_of(const Graph& graph, Net net) {
  for (Feed& feed : net.feeds) {
    for (Feed::Column& column : feed.columns) {
      const ValueId input = input_named(graph, column.input);
      if (column.shape || !input) continue;
      column.shape = graph.shape(input).slice(1);
      column.resizable = column.shape->rank() > 1;
    }
  }
  return net;
}

/// All that decides whether a net can take the first sample. Throws an InputError if that is damaged.
std::string form_of(const Source& samples) {
  std::string form;
  std::string scratch;
  for (size_t i = 0; i < samples.columns().size(); ++i) {
    form += format_as(samples.columns()[i].shape);
    if (!samples.columns()[i].holds_images) continue;
    const std::string_view file = samples.read_image(0, i, scratch);
    const ImageHeader image = in_context(samples.locate(0, i), [&] { return read_image_header(file); });
    form += format_as(Shape{image.channels, image.height, image.width});
  }
  return form;
}

}  // namespace

struct Service::Results {
  Names errors;               ///< Of each row.
  std::vector<Shape> shapes;  ///< Of one sample in each blob. Empty if the net could take none.
  std::vector<std::vector<float>> blobs;
};

class Service::Compiled {
 public:
  Compiled(const Service& service, const PredictingNet& net, Names names)
      : engine(service.context_),
        blobs(std::move(names)),
        inputs(net.dataset().input_shapes(1)),
        batch(service.request_.batch ? *service.request_.batch : net.default_batch(engine.context().resources.threads)),
        plans(engine, [net](int64_t size) { return net.build(size); }, one_pass(engine, batch, batch, 0)) {
    const Graph graph = net.build(batch);
    for (const Output& output : graph.outputs()) outputs.push_back(graph.shape(output.value).slice(1));
    initialize(engine, service.trained_.weights, 0);
  }

  Engine engine;
  Names blobs;
  ShapeMap inputs;
  std::vector<Shape> outputs;
  int64_t batch;
  ForwardPlans plans;
};

Service::Service(const Request& request, const Context& context)
    : request_(request), context_(context), problem_(read_problem(request, context.notify)) {
  adopt_model_of_weights(problem_);
  // That a model's own weights fit it is no news.
  trained_ = read_trained_net(request, problem_, request.weights.empty() ? ignore_notice : context.notify);
  predictions_ = prediction_graph(trained_.graph);
  ranking_ = Ranking::of(predictions_, trained_.task, std::nullopt);
}

Service::~Service() = default;

std::string Service::answer(std::string_view stream, const Names& blobs, bool with_classes) {
  std::optional<Ranking> ranking = with_classes ? ranking_ : std::nullopt;
  Names computed = blobs;
  if (ranking && std::ranges::count(computed, ranking->blob()) == 0) computed.push_back(ranking->blob());
  Results results = compute(MemoryTable(stream, inputs_for(trained_, computed)), computed);

  std::ranges::transform(results.errors, results.errors.begin(), escape_non_utf8);
  std::vector<TableColumn> columns = {{"error", TableColumn::Type::text}};
  std::vector<TableValues> values = {results.errors};
  for (size_t i = 0; i < std::min(blobs.size(), results.shapes.size()); ++i) {
    columns.push_back({.name = "blob:" + blobs[i], .shape = results.shapes[i]});
    values.emplace_back(results.blobs[i]);
  }
  std::vector<float> probabilities;
  if (ranking && !results.shapes.empty()) {
    const size_t scores = std::ranges::find(computed, ranking->blob()) - computed.begin();
    if (!ranking->fit(results.shapes[scores])) {
      throw InputError("no class can be chosen, since {:?} has shape {} for each of these samples", ranking->blob(),
                       results.shapes[scores]);
    }
    columns.push_back(ranking->columns().front());
    values.push_back(ranking->apply(results.blobs[scores]).front());
    probabilities = ranking->probabilities(results.blobs[scores]);
  }
  if (!probabilities.empty()) {
    columns.push_back({.name = "probability", .shape = {std::ssize(probabilities) / std::ssize(results.errors)}});
    values.emplace_back(probabilities);
  }
  return arrow_module().write_stream(columns, std::ssize(results.errors), values);
}

/// The first sample that the net can take settles the shapes for all.
Service::Results Service::compute(const MemoryTable& table, const Names& blobs) {
  Results results{.errors = Names(table.rows())};
  std::map<std::string, std::string> refusals;  // By form, since building a net is slow.
  for (int64_t first = 0; first < table.rows(); ++first) {
    std::optional<PredictingNet> net;
    std::string form;
    try {
      const std::shared_ptr<const Source> samples = table.from(first);
      form = form_of(*samples);
      if (refusals.contains(form)) throw InputError("{}", refusals[form]);
      Problem fitted = problem_;
      fit_for_prediction(fitted, request_, context_.notify, samples.get());
      trained_.net = with_shapes_of(trained_.graph, fitted.testing_net());
      net.emplace(trained_, blobs, samples, context_.notify);
    } catch (const InputError& error) {
      results.errors[first] = refusals[form] = error.what();
      continue;
    }
    run(*net, blobs, first, results);
    break;
  }
  return results;
}

void Service::run(const PredictingNet& net, const Names& blobs, int64_t first, Results& results) {
  const Dataset& dataset = net.dataset();
  if (!compiled_ || compiled_->blobs != blobs || compiled_->inputs != dataset.input_shapes(1)) {
    compiled_.reset();
    compiled_ = std::make_unique<Compiled>(*this, net, blobs);
  }
  results.shapes = compiled_->outputs;
  for (const Shape& shape : results.shapes) results.blobs.emplace_back(results.errors.size() * shape.elements());

  LoaderOptions pass = one_pass(compiled_->engine, dataset.rows(), compiled_->batch, 0);
  pass.skip_bad = dataset.rows();
  Loader loader(dataset, pass);
  while (const Batch* batch = loader.next()) {
    for (const BadRow& bad : batch->skipped) results.errors[first + bad.row] = bad.problem;
    if (batch->rows.empty()) continue;
    const Plan& plan = compiled_->plans.run(*batch);
    for (size_t blob = 0; blob < blobs.size(); ++blob) {
      const int64_t width = results.shapes[blob].elements();
      for (size_t i = 0; i < batch->rows.size(); ++i) {
        std::ranges::copy(plan.output(blob).subspan(i * width, width),
                          results.blobs[blob].begin() + (first + batch->rows[i]) * width);
      }
    }
  }
}

}  // namespace convoy
