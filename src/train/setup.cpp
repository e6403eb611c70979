#include "train/setup.h"

#include <algorithm>
#include <cmath>

#include "core/names.h"
#include "graph/tuning.h"
#include "run/agreement.h"
#include "run/checkpointer.h"
#include "train/best_model.h"
#include "train/default_recipe.h"
#include "train/device_use.h"
#include "train/identity.h"
#include "train/inference.h"
#include "train/net_inputs.h"
#include "train/schedule.h"
#include "train/state.h"
#include "train/validation.h"
#include "train/weights.h"

namespace convoy {
namespace {

/// A run keeps its global batch when only the number of ranks has changed.
int64_t resolve_global_batch(const Request& request, const Net& net, const std::optional<Settings>& earlier,
                             const Context& context) {
  for (const Feed& feed : net.feeds) {
    if (feed.batch != own_batch(net) && !request.batch && !request.global_batch) {
      throw InputError("{}: the batch is {} here, but {} in the first data layer; choose one with --batch", feed.origin,
                       feed.batch, own_batch(net));
    }
  }
  const int64_t requested = requested_global_batch(request, net, context.ranks.size());
  if (!earlier || request.global_batch || earlier->batch != stated_batch(request, net)) return requested;
  if (earlier->global_batch != requested) {
    context.notify(fmt::format("the run keeps its global batch of {}, rather than {} × {}", earlier->global_batch,
                               earlier->batch, context.ranks.size()));
  }
  return earlier->global_batch;
}

/// A run that began from weights may be resumed without them.
Fitting fit(Setup& setup, const Context& context) {
  const std::optional<Settings>& earlier = setup.directory.earlier();
  const bool had_weights = earlier && earlier->identity.contains("weights");
  if (had_weights && setup.problem.kind != Problem::Kind::onnx) setup.problem.pretrained = true;
  return fit_for_training(setup.problem, setup.request, context.notify, &context.ranks);
}

bool overrides(const Request& request, std::string_view field) {
  return std::ranges::any_of(request.overrides,
                             [&](const std::string& assignment) { return assignment.starts_with(field); });
}

float default_rate(const Setup& setup) {
  const Problem& problem = setup.problem;
  if (!problem.pretrained) return kFreshRate;
  if (problem.solver.weights.empty()) return std::stof(setup.directory.earlier().value().identity.at("base_lr"));
  const Graph graph = setup.net.build(setup.dataset.input_shapes(own_batch(setup.net)));
  if (!normalizes(graph)) return fine_tuning_rate(false, {});
  return fine_tuning_rate(true, load_weights(problem, graph, setup.fitting, ignore_notice));
}

Recipe resolve_recipe(const Setup& setup, const Context& context) {
  const Request& request = setup.request;
  if (!request.solver.empty()) return setup.problem.solver.recipe;
  Recipe recipe = own_recipe(request);
  if (setup.fitting.needs_recipe) {
    const int64_t epoch = setup.dataset.rows() / setup.global_batch / setup.problem.solver.recipe.accumulation;
    recipe = default_recipe(default_rate(setup), overrides(request, "lr_policy") ? 0 : epoch);
  }
  return caffe::make_solver(recipe, {.overrides = request.overrides, .read_nets = false}, context.notify).recipe;
}

Graph resolve_graph(const Setup& setup, const Context& context) {
  const Request& request = setup.request;
  Graph graph = as_trained(setup.net.build(setup.dataset.input_shapes(local_batch(setup.global_batch, context.ranks))),
                           setup.fitting, request, context.notify);
  const bool chooses_rate = !request.solver.empty() || overrides(request, "base_lr");
  const float rate = setup.solver.recipe.schedule.base;
  const bool is_slow = rate > 0 && rate < kFreshRate;
  if (chooses_rate || !setup.fitting.needs_recipe || !setup.fitting.head_is_new || !is_slow) return graph;
  context.notify(fmt::format("the new head learns at a rate of {}", kFreshRate));
  return with_rate_factor(graph, setup.fitting.head.variables, kFreshRate / rate);
}

caffe::Solver resolve_solver(const Setup& setup, const Context& context) {
  constexpr double kMaxSamples = 0x1p60;
  constexpr int64_t kDefaultDisplayInterval = 20;
  constexpr int64_t kShortestDefaultInterval = 100;

  const Request& request = setup.request;
  const int64_t rows = setup.dataset.rows();
  caffe::Solver solver = setup.problem.solver;
  solver.recipe = fitted_to_data(resolve_recipe(setup, context), rows, setup.global_batch);
  const double samples_per_iteration =
      static_cast<double>(setup.global_batch) * static_cast<double>(solver.recipe.accumulation);
  const auto iterations_in = [&](double epochs) {
    constexpr double kRounding = 1e-12;  // 0.1 epochs of 30 samples are 3, not 3.0000000000000004.
    return std::ceil(epochs * static_cast<double>(rows) / samples_per_iteration * (1 - kRounding));
  };
  const double iterations = request.epochs ? iterations_in(*request.epochs) : static_cast<double>(solver.iterations);
  if (iterations < 1) throw InputError("the run has no length: give --epochs, or max_iter in the solver or with --set");
  if (iterations * samples_per_iteration > kMaxSamples) throw InputError("the run is beyond the limit of 2^60 samples");
  solver.iterations = static_cast<int64_t>(iterations);

  if (solver.display_interval == 0) solver.display_interval = kDefaultDisplayInterval;
  if (request.solver.empty()) {
    const int64_t epoch = std::max(kShortestDefaultInterval, static_cast<int64_t>(iterations_in(1)));
    if (solver.snapshot_interval == 0) solver.snapshot_interval = epoch;
    if (solver.test_interval == 0) {
      solver.test_interval = epoch;
      solver.test_at_start = false;
    }
  }
  return solver;
}

LoaderOptions resolve_loading(const Setup& setup, const Context& context) {
  const Request& request = setup.request;
  return {.shuffle = request.shuffle.value_or(setup.dataset.default_shuffle()),
          .positions = {setup.first_iteration() * setup.samples_per_iteration(), LoaderOptions::kEndless},
          .seed = request.seed.value_or(setup.solver.seed.value_or(0)),
          .global_batch = setup.global_batch,
          .rank = context.ranks.rank(),
          .ranks = context.ranks.size(),
          .threads = loader_threads(context, Phase::train),
          .skip_bad = request.skip_bad.value_or(0)};
}

std::vector<std::unique_ptr<Evaluator>> make_evaluators(Setup& setup, const Context& context) {
  const Request& request = setup.request;
  std::vector<std::unique_ptr<Evaluator>> evaluators;
  for (const TestSet& set : test_sets(request, setup.problem, setup.net, context.notify)) {
    // The batch does not change the scores. One that was lowered for training was probably lowered to save memory.
    int64_t batch = own_batch(set.net) * context.ranks.size();
    if (request.batch || request.global_batch) batch = std::min(batch, setup.global_batch);
    Dataset dataset(set.net, set.replacement, context.notify, &context.ranks);
    expect_same_classes(setup.dataset, dataset);
    if (set.replacement.empty() && !has_scores(set.net.build(dataset.input_shapes(own_batch(set.net))))) {
      context.notify("a test net is not run, since it has no loss or accuracy");
      continue;
    }
    evaluators.push_back(std::make_unique<Evaluator>(setup.engine, set.net, std::move(dataset), set.most_rows, batch,
                                                     setup.loading.seed, request.top_k));
  }
  return evaluators;
}

Settings resolve_settings(const Setup& setup, const Context& context) {
  Settings settings = {.net = setup.net.name,
                       .iterations = setup.solver.iterations,
                       .batch = stated_batch(setup.request, setup.net),
                       .global_batch = setup.global_batch,
                       .threads = context.resources.threads,
                       .hosts = context.resources.hosts,
                       .identity = describe(setup.solver.recipe),
                       .defaults = identity_defaults()};
  settings.device = name_of(context.backend.device);
  settings.backend = name_of(context.backend.kind);
  settings.precision = name_of(context.backend.precision);
  auto& identity = settings.identity;
  identity["net"] = fingerprint(setup.graph);
  identity["transform_param"] = fingerprint(setup.net.feeds);
  identity["freeze"] = setup.request.freeze.empty() ? "none" : setup.request.freeze;
  identity["class-weights"] = setup.request.class_weights.empty() ? "none" : setup.request.class_weights;
  identity["task"] = setup.net.task ? name_of(setup.net.task->kind) : "none";
  identity["class names"] = fingerprint(setup.net.task ? setup.net.task->classes : std::vector<std::string>());
  identity["data"] = setup.dataset.fingerprint();
  identity["global batch"] = std::to_string(setup.global_batch);
  identity["seed"] = std::to_string(setup.loading.seed);
  identity["compress"] = name_of(setup.request.compression.value_or(Compression::none));
  identity["shuffle"] = name_of(setup.loading.shuffle);
  if (!setup.weights.empty()) identity["weights"] = fingerprint(setup.weights);
  if (!setup.evaluators.empty()) identity["validation data"] = setup.evaluators.front()->dataset().fingerprint();
  return settings;
}

/// Beside the run's identity, all that decides which collective calls a rank makes.
Terms terms_of(const Setup& setup) {
  const caffe::Solver& solver = setup.solver;
  Terms terms = {{"the length", fmt::format("{} iterations", solver.iterations)},
                 {"the first iteration", std::to_string(setup.first_iteration())},
                 {"snapshot", std::to_string(solver.snapshot_interval)},
                 {"test_interval", std::to_string(solver.test_interval)},
                 {"test_initialization", fmt::to_string(solver.test_at_start)}};
  for (const auto& [name, value] : setup.settings.identity) {
    terms[is_fingerprint(name) ? "the checksum of the " + name : name] = value;
  }
  terms.erase("the checksum of the validation data");  // The first test has it.
  // A graph may state its batch, and the ranks' shares may be uneven.
  if (const int ranks = setup.engine.context().ranks.size(); setup.global_batch % ranks != 0) {
    const ShapeMap largest_share = setup.dataset.input_shapes(ceil_div(setup.global_batch, ranks));
    terms["the checksum of the net"] = fingerprint(setup.net.build(largest_share));
  }
  for (size_t i = 0; i < setup.evaluators.size(); ++i) {
    terms.merge(setup.evaluators[i]->terms(i == 0 ? "test" : fmt::format("test #{}", i)));
  }
  return terms;
}

/// Counts a copy of the state, which one rank holds, unless that would leave little memory to spare.
bool reserve_copy(Engine& engine) {
  if (!has_room_for_copy(state_bytes(engine), engine.memory_bytes(), engine.context())) return false;
  engine.reserve(state_bytes(engine) / engine.context().resources.memory.ranks);
  return true;
}

/// Says what will not be as the solver or the earlier run has it.
void note_departures(const Setup& setup, const Context& context) {
  if (setup.solver.asks_for_gpu && context.backend.device != Device::gpu)
    context.notify("solver_mode is GPU, but only --device gpu or -gpu chooses one: using the CPU");

  const std::optional<Settings>& earlier = setup.directory.earlier();
  if (!earlier) return;
  const auto means = [](const Settings& run) {
    return fmt::format("--device {} --backend {} --precision {}", run.device, run.backend, run.precision);
  };
  if (means(*earlier) != means(setup.settings)) {
    context.notify(fmt::format("the checkpoint was made with {}; the run goes on with {}, which rounds differently",
                               means(*earlier), means(setup.settings)));
  }
  if (earlier->hosts.size() != setup.settings.hosts.size() && setup.loading.shuffle == Shuffle::shard) {
    context.notify("with --shuffle shard, another number of ranks takes the samples in another order");
  }
  const Schedule& schedule = setup.solver.recipe.schedule;
  if (earlier->iterations != setup.solver.iterations && schedule.follows_length()) {
    context.notify(fmt::format("lr_policy {} follows the length of the run, so the rate changes with it",
                               name_of(schedule.policy)));
  }
}

/// A model must not name, as its data, sources that it never met.
std::vector<Feed> feeds_as_used(const Net& net, const std::string& replacement) {
  std::vector<Feed> feeds = net.feeds;
  for (Feed& feed : feeds) {
    if (!replacement.empty()) feed.source.clear();
  }
  return feeds;
}

}  // namespace

Setup::Setup(Request asked, const Context& context)
    : request(std::move(asked)),
      problem(read_problem(request, context.notify)),
      directory(request.out, RunKind::net, context),
      fitting(fit(*this, context)),
      net(problem.training_net()),
      global_batch(resolve_global_batch(request, net, directory.earlier(), context)),
      solver(resolve_solver(*this, context)),
      loading(resolve_loading(*this, context)),
      graph(resolve_graph(*this, context)),
      weights(load_weights(problem, graph, fitting, context.notify)),
      engine(context),
      stepper(engine, graph, solver.recipe, global_batch, loading.seed,
              request.compression.value_or(Compression::none)) {
  if (auto& snapshot = problem.snapshot) {
    weights.merge(in_context(request.snapshot, [&] { return take_histories(*snapshot, solver, graph, weights); }));
  }
  loading.takes_pixels = engine.backend().takes_pixels();
  loading.rounds_pixels = context.backend.precision != Precision::fp32;
  engine.reserve(dataset.resident_bytes() + Loader::memory_bytes(dataset, loading));
  // To write the models, one rank holds the weights, Caffe's message and its bytes.
  engine.reserve(3 * float_bytes(graph.parameter_count()) / context.resources.memory.ranks);
  evaluators = make_evaluators(*this, context);
  criterion = choose_criterion(request.best, evaluators);
  settings = resolve_settings(*this, context);
  if (context.ranks.size() > 1) expect_agreement(context.ranks, terms_of(*this));
  directory.reconcile(settings);
  copies_state = reserve_copy(engine);
  note_departures(*this, context);
}

ModelDefinition Setup::definition() const {
  const ShapeMap shapes = dataset.input_shapes(local_batch(global_batch, engine.context().ranks));
  const auto define = [&](const Net& testing, const Graph& testing_graph) {
    return ModelDefinition{.name = net.name,
                           .test = BuiltNet{feeds_as_used(testing, request.val), testing_graph},
                           .train = BuiltNet{feeds_as_used(net, request.data), net.build(shapes)},
                           .task = net.task,
                           .from_onnx = problem.from_onnx};
  };
  const Net testing = inference_net(problem, net, engine.context().notify);
  if (!evaluators.empty()) return define(testing, evaluators.front()->graph());

  // The test phase has met no data. It is kept if it takes the training data's shapes and needs no other variables.
  const auto is_trained = [&](const Variable& variable) {
    const auto found = engine.variables().find(variable.name);
    return found != engine.variables().end() && found->second.shape == variable.shape;
  };
  const auto is_fed = [&](const Feed& feed) {
    return std::ranges::all_of(feed.columns, [&](const Feed::Column& column) { return shapes.contains(column.input); });
  };
  try {
    if (std::ranges::all_of(testing.feeds, is_fed)) {
      const Graph built = testing.build(shapes);
      if (std::ranges::all_of(built.variables(), is_trained)) return define(testing, built);
    }
  } catch (const InputError& error) {
    engine.context().notify(fmt::format("the model does not keep the net's test phase: {}", error.what()));
  }
  const Net derived = for_inference(net);
  return define(derived, derived.build(shapes));
}

}  // namespace convoy
