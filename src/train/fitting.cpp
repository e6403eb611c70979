#include "train/fitting.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "data/feeds.h"
#include "data/sources/renumbered.h"
#include "graph/objective.h"
#include "graph/revision.h"
#include "graph/rewrite.h"
#include "graph/tuning.h"
#include "storage/uri.h"
#include "train/class_weights.h"
#include "train/default_recipe.h"
#include "train/inference.h"
#include "train/net_inputs.h"
#include "train/preprocessing.h"
#include "train/usage.h"
#include "train/weights.h"

namespace convoy {
namespace {

std::vector<Feed::Column*> columns_of(Net& net) {
  std::vector<Feed::Column*> columns;
  for (Feed& feed : net.feeds) {
    for (Feed::Column& column : feed.columns) columns.push_back(&column);
  }
  return columns;
}

/// What can be told of a net before its data are open.
struct Outline {
  Circumstances circumstances;
  std::string added_labels;  ///< The name of the input that a net without a loss needs.
};

Outline outline_of(const Problem& problem, Net net) {
  Outline outline = {.circumstances = {.kind = problem.kind, .has_weights = problem.pretrained}};
  Circumstances& circumstances = outline.circumstances;
  if (net.task) circumstances.task = net.task->kind;
  circumstances.scores_maps = circumstances.task == Task::Kind::segmentation;
  circumstances.lacks_loss = problem.kind == Problem::Kind::onnx;
  outline.added_labels = "label";
  const std::optional<ShapeMap> shapes = stated_shapes(net);
  if (problem.kind != Problem::Kind::built_in && shapes && !net.feeds.empty()) {
    const Graph graph = net.build(*shapes);
    const auto is_score = [&](const Output& out) { return out.loss_weight != 0 || graph.shape(out.value).rank() == 0; };
    circumstances.lacks_loss = std::ranges::none_of(graph.outputs(), is_score);
    if (circumstances.lacks_loss || task_of(graph)) {
      const Shape scores = graph.shape(scores_of(graph));
      circumstances.scores_maps = scores.rank() > 2 && scores.elements(2) > 1;
    }
    outline.added_labels = free_name(graph, "label");
  }
  if (!circumstances.lacks_loss) outline.added_labels.clear();
  return outline;
}

/// Adds an input that nothing reads yet.
Net with_labels(Net net, const std::string& name) {
  if (name.empty()) return net;
  net.feeds.back().columns.push_back({.input = name});
  net.build = [name, build = net.build](ShapeMap shapes) {
    const Shape labels = shapes.extract(name).mapped();
    Graph graph = build(shapes);
    graph.add_input(name, labels);
    return graph;
  };
  return net;
}

/// A net's own loss may not take the labels that it is to be given another for. It is then built for its own.
Net taking_any_labels(Net net) {
  Feed::Column& last = *columns_of(net).back();
  if (&last == columns_of(net).front() || !last.shape) return net;
  net.build = [column = last, build = net.build](ShapeMap shapes) {
    try {
      return build(shapes);
    } catch (const InputError&) {
      shapes[column.input] = shapes.at(column.input).slice(0, 1) + *column.shape;
      return build(shapes);
    }
  };
  last.shape.reset();
  return net;
}

/// Data whose classes are all among the net's are numbered as the net numbers them.
std::shared_ptr<const Source> open_labelled(const Net& net, const Request& request, bool may_have_others,
                                            const Notify& notify, Collective* ranks) {
  const std::string& data = request.data;
  std::optional<Task> task = net.task;
  if (task && request.ignore_label) task->ignore_label = request.ignore_label;
  if (may_have_others) {
    const std::vector<std::string> known = task ? task->classes : std::vector<std::string>();
    std::shared_ptr<const Source> source = open_feeds(net.feeds, data, notify, std::nullopt, ranks);
    const std::vector<std::string>& names = source->columns().back().classes;
    const auto is_known = [&](const std::string& name) { return std::ranges::count(known, name) != 0; };
    if (names.empty() || names == known || !std::ranges::all_of(names, is_known)) return source;
    notify(fmt::format("the data's {} classes are among the net's {}, which it keeps", names.size(), known.size()));
    return open_feeds(net.feeds, data, notify, task, ranks);
  }
  return labelled_for(net.task, open_feeds(net.feeds, data, notify, task, ranks));
}

/// Fits one phase of a problem's net to labelled data, and then its other nets in the same way.
class Fitter {
 public:
  Fitter(Problem& problem, const Request& request, Phase phase, const Notify& notify, Collective* ranks = nullptr)
      : problem_(problem), request_(request), trains_(phase == Phase::train), notify_(notify) {
    const Net own = net();
    outline_ = outline_of(problem, own);
    if (may_change()) outline_.circumstances.trained_on = transform_of_weights(problem);
    problem.change_nets([name = outline_.added_labels](Net net, Phase) { return with_labels(std::move(net), name); });
    source_ = open_labelled(net(), request, trains_, notify, ranks);
    probe();
    choose(own.task);
  }

  Fitting finish() && {
    Circumstances circumstances = outline_.circumstances;
    if (choice_) circumstances.task = choice_->task.kind;
    problem_.change_nets([asked = request_.preprocessing, source = source_, circumstances, trains = trains_,
                          notify = notify_](Net net, Phase phase) {
      Circumstances own = circumstances;
      own.validates = trains && phase == Phase::test;
      return with_preprocessing(std::move(net), asked, *source, own, notify);
    });
    const bool renames = choice_ && own_ && !own_->classes.empty() && !choice_->task.classes.empty() &&
                         choice_->task.classes != own_->classes;
    const bool resizes = replaces_loss_ && choice_->count != score_count(graph_.shape(scores_of(graph_)));
    const Head head = may_change() && choice_ ? head_of(graph_, scores_of(graph_)) : Head{};
    if (resizes || renames) {
      notify_(fmt::format("the head ({}) is replaced: it had {} scores, and the new one has {}",
                          fmt::join(head.layers, ", "), score_count(graph_.shape(scores_of(graph_))), choice_->count));
    }
    if (choice_) set_task();
    if (circumstances.lacks_loss) set_batch();
    if (trains_ && circumstances.lacks_loss) prepare_to_learn(head, resizes || renames);

    std::vector<float> weights;
    if (trains_ && !request_.class_weights.empty()) {
      weights =
          in_context("--class-weights", [&] { return class_weights(request_.class_weights, *choice_, *labels_); });
    }
    return {.dataset = Dataset(net(), source_, notify_),
            .needs_recipe = circumstances.lacks_loss || (problem_.kind != Problem::Kind::caffe && problem_.pretrained),
            .head = head,
            .head_is_new = resizes || renames,
            .renames_classes = renames,
            .class_weights = std::move(weights)};
  }

 private:
  Net net() const { return trains_ ? problem_.training_net() : problem_.testing_net(); }
  bool is_asked() const { return request_.task || request_.classes || request_.ignore_label; }
  /// A Caffe net with a loss is trained as its file says, unless a flag says otherwise.
  bool may_change() const {
    return is_asked() || outline_.circumstances.lacks_loss || problem_.kind != Problem::Kind::caffe;
  }

  /// Builds the net for the data's samples, whatever their labels.
  void probe() {
    Net probing = with_preprocessing(net(), request_.preprocessing, *source_, outline_.circumstances, ignore_notice);
    if (may_change()) probing = taking_any_labels(std::move(probing));
    const auto build = std::exchange(
        probing.build, [build = probing.build](const ShapeMap& shapes) { return with_outputs(build(shapes), {}); });
    probing.task.reset();
    shapes_ = Dataset(probing, source_, ignore_notice).input_shapes(own_batch(probing));
    graph_ = build(shapes_);
  }

  void choose(const std::optional<Task>& stored) {
    const std::optional<Task> implied = task_of(graph_);
    own_ = stored ? stored : implied;
    const std::string name = implied ? implied->labels : outline_.added_labels;
    const auto column = std::ranges::find(source_->columns(), name, &Source::Column::name);
    // An autoencoder's labels are its samples.
    if (column == source_->columns().end() || column == source_->columns().begin()) {
      if (!is_asked() && request_.class_weights.empty()) return;
      throw InputError(
          "--task, --classes, --ignore-label and --class-weights need a net that has no loss, or a "
          "cross-entropy or a distance between a blob and an input");
    }
    const Shape scores = graph_.shape(scores_of(graph_)).slice(1);
    labels_.emplace(*source_, column - source_->columns().begin(), scores, own_);

    const bool fits_own_loss = implied &&
                               (implied->kind == Task::Kind::regression || implied->kind == Task::Kind::tags) &&
                               column->classes.empty() && shapes_.at(name).elements(1) == scores.elements();
    if (may_change() && (is_asked() || !fits_own_loss)) {
      choice_ = labels_->choose(request_, trains_, notify_);
    } else {
      choice_ = {.task = *implied, .count = scores.rank() > 0 ? scores[0] : 1, .is_map = labels_->are_maps()};
      choice_->task.classes = column->classes;
    }
    Task& task = choice_->task;
    replaces_loss_ = !implied || implied->kind != task.kind || implied->ignore_label != task.ignore_label ||
                     choice_->count != score_count(Shape{1} + scores);
    // Labels that training takes for positions must not be taken for names later.
    if (task.classes.empty() && own_ && std::ssize(own_->classes) == choice_->count &&
        !(trains_ && are_integers(own_->classes))) {
      task.classes = own_->classes;
    }
    task.labels = name;
    task.scores =
        replaces_loss_
            ? task_of(with_objective(graph_, task, choice_->count, shapes_.at(name), Phase::train)).value().scores
            : implied->scores;
  }

  void set_task() {
    const Labels::Choice& choice = *choice_;
    const bool is_class = choice.task.kind == Task::Kind::classes;
    const Shape labels = choice.is_map ? shapes_.at(choice.task.labels).slice(1)
                         : is_class    ? Shape{}
                                       : Shape{choice.count};
    problem_.change_nets([choice, labels, replaces = replaces_loss_, restates = may_change()](Net net, Phase phase) {
      if (replaces) {
        net = taking_any_labels(std::move(net));
        net.build = [choice, phase, build = net.build](const ShapeMap& shapes) {
          return with_objective(build(shapes), choice.task, choice.count, shapes.at(choice.task.labels), phase);
        };
      }
      for (Feed::Column* column : columns_of(net)) {
        if (column->input != choice.task.labels) continue;
        column->is_map = choice.is_map;
        const bool differs = column->shape && column->shape->elements() != labels.elements();
        if (replaces || (restates && differs)) column->shape = labels;
        if (choice.is_map && column->shape) column->resizable = true;  // It has whatever size its sample has.
      }
      net.task = choice.task;
      return net;
    });
  }

  void set_batch() {
    const int64_t batch = default_batch(graph_.shape(graph_.inputs()[0]).slice(1), choice_->is_map);
    if (const int64_t own = own_batch(net()); own != 1 && own != batch && !request_.batch && !request_.global_batch) {
      notify_(fmt::format("the batch is {}, and not the {} that the net predicts with", batch, own));
    }
    problem_.change_nets([batch](Net net, Phase /*any*/) {
      for (Feed& feed : net.feeds) feed.batch = batch;
      return net;
    });
  }

  /// A net that was written down for prediction lacks first values, and may hold its statistics fixed.
  void prepare_to_learn(const Head& head, bool head_is_new) {
    const bool thaws = !problem_.pretrained;
    if (has_frozen_statistics(graph_)) {
      notify_(thaws ? "there are no trained statistics, so BatchNorm uses each batch's, though the net holds them fixed"
                    : "BatchNorm keeps its trained statistics, as the net holds them fixed");
    }
    const Graph filled = with_sound_fillers(graph_, head);
    const auto kind = [](const Variable& variable) { return variable.filler.kind; };
    if (!std::ranges::equal(filled.variables(), graph_.variables(), {}, kind, kind)) {
      notify_("weights that have no filler, and are not loaded, start at random rather than at zero");
    }
    problem_.change_nets([head, fresh = head_is_new ? head : Head{}, thaws](Net net, Phase phase) {
      net.build = [head, fresh, thaws, phase, build = net.build](const ShapeMap& shapes) {
        const Graph graph = with_sound_fillers(build(shapes), head);
        return phase == Phase::train ? with_live_statistics(graph, thaws, fresh) : graph;
      };
      return net;
    });
  }

  Problem& problem_;
  const Request& request_;
  bool trains_;
  const Notify& notify_;
  Outline outline_;
  std::shared_ptr<const Source> source_;
  ShapeMap shapes_;
  Graph graph_;  ///< With the net's own head and loss.
  std::optional<Task> own_;
  std::optional<Labels> labels_;
  std::optional<Labels::Choice> choice_;  ///< None if the net has a loss that is of no known task.
  bool replaces_loss_ = false;
};

/// Whether the head of the problem's weights is known to be for other classes than the data's, whatever its shape.
bool has_stale_head(const Problem& problem, const Fitting& fitting) {
  if (problem.snapshot || problem.solver.weights.empty() || fitting.head.variables.empty()) return false;
  const bool may_be_own = problem.kind == Problem::Kind::onnx || problem.kind == Problem::Kind::model;
  const bool are_own = may_be_own && problem.solver.weights.size() == 1;
  const std::vector<std::string>& wanted = fitting.dataset.source().columns().back().classes;
  if (!wanted.empty()) {
    const std::vector<std::string> trained = stored_classes(problem.solver.weights.back());
    if (!trained.empty()) return trained != wanted;
  }
  return are_own ? fitting.head_is_new : fitting.renames_classes;
}

}  // namespace

Fitting fit_for_training(Problem& problem, const Request& request, const Notify& notify, Collective* ranks) {
  return Fitter(problem, request, Phase::train, notify, ranks).finish();
}

TensorMap load_weights(const Problem& problem, const Graph& graph, const Fitting& fitting, const Notify& notify) {
  return load_weights(problem.solver.weights, graph, notify, fitting.head, has_stale_head(problem, fitting));
}

Graph as_trained(const Graph& net, const Fitting& fitting, const Request& request, const Notify& notify) {
  Graph graph = net;
  if (!request.freeze.empty()) {
    const std::set<std::string> frozen = in_context("--freeze", [&] {
      const bool has_head = task_of(net).has_value();
      return variables_named(net, request.freeze, has_head ? head_of(net, scores_of(net)) : Head{});
    });
    graph = with_rate_factor(graph, frozen, 0);
    int64_t learning = 0;
    for (const Variable& variable : graph.variables()) learning += variable.learns() ? variable.shape.elements() : 0;
    if (learning == 0) throw InputError("--freeze {} leaves nothing to learn", request.freeze);
    notify(fmt::format("{} of the {} parameters learn; the others are frozen", learning, graph.parameter_count()));
  }
  if (fitting.class_weights.empty()) return graph;
  constexpr size_t kShown = 20;
  const std::span shown = std::span(fitting.class_weights).first(std::min(kShown, fitting.class_weights.size()));
  notify(fmt::format("in training, the classes weigh {:.3g}{}", fmt::join(shown, ", "),
                     shown.size() < fitting.class_weights.size() ? ", ..." : ""));
  return in_context("--class-weights", [&] { return with_class_weights(graph, fitting.class_weights); });
}

Dataset fit_for_testing(Problem& problem, const Request& request, const Notify& notify) {
  adopt_model_of_weights(problem);
  if (outline_of(problem, problem.testing_net()).circumstances.lacks_loss || request.task || request.ignore_label) {
    return Fitter(problem, request, Phase::test, notify).finish().dataset;
  }
  fit_for_prediction(problem, request, notify);
  return {problem.testing_net(), request.data, notify};
}

void fit_for_prediction(Problem& problem, const Request& request, const Notify& notify, const Source* samples) {
  adopt_model_of_weights(problem);
  Net net = problem.testing_net();
  if (net.feeds.empty()) return;
  Circumstances circumstances = outline_of(problem, net).circumstances;
  const std::string& data = request.data.empty() ? net.feeds[0].source : request.data;
  const bool depends_on_data =
      circumstances.scores_maps || (circumstances.lacks_loss && net.feeds[0].transform == Transform{});
  if ((data.empty() && samples == nullptr) || (!depends_on_data && request.preprocessing == Preprocessing{})) return;

  if (circumstances.lacks_loss) circumstances.trained_on = transform_of_weights(problem);
  SourceOptions options = options_of(net.feeds);
  if (!request.data.empty()) options.root.clear();
  const auto opened = samples != nullptr ? nullptr
                                         : open_source(split_uris(data).at(0), std::array{columns_of(net)[0]->input},
                                                       ignore_notice, options);
  net = with_preprocessing(std::move(net), request.preprocessing, opened ? *opened : *samples, circumstances, notify);
  problem.change_nets([net](const Net& other, Phase phase) { return phase == Phase::test ? net : other; });
}

bool has_labels(const Problem& problem, const Request& request) {
  Net net = problem.training_net();
  const Outline outline = outline_of(problem, net);
  if (!outline.circumstances.lacks_loss) return true;
  const std::vector<std::string> uris = split_uris(request.data);
  std::vector<std::string> inputs;
  std::ranges::transform(columns_of(net), std::back_inserter(inputs), &Feed::Column::input);
  if (uris.size() > 1) return uris.size() > inputs.size();
  inputs.push_back(outline.added_labels);
  return open_source(uris.at(0), inputs, ignore_notice, {.optional_inputs = 1})->columns().size() == inputs.size();
}

}  // namespace convoy
