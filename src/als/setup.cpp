#include "als/setup.h"

#include <string>
#include <utility>

#include "core/names.h"
#include "run/agreement.h"

namespace convoy::als {
namespace {

constexpr int64_t kDefaultIterations = 10;

RatingsShare read_ratings(const Request& request, const Context& context) {
  if (request.data.empty()) throw InputError("give --data: ratings in CSV or Parquet");
  expect_agreement(context.ranks, {{"--val", request.val.empty() ? "not given" : "given"}});
  RatingsShare ratings(request.data, context.ranks, context.resources.threads, context.notify);
  if (!ratings.has_values() && !request.implicit) {
    throw InputError("{}: has users and items but no ratings; to learn from the pairs alone, give --implicit",
                     request.data);
  }
  return ratings;
}

Members zeros_for(const Ids& ids, int64_t factors) { return {ids, Factors(ids.size(), factors)}; }

std::optional<Evaluator> evaluator_of(const Request& request, Setup& setup, const Context& context) {
  if (request.val.empty()) {
    if (request.top_k || request.cold_start) throw InputError("--top-k and --cold-start have no use without --val");
    return std::nullopt;
  }
  return std::make_optional<Evaluator>(request.val, request.cold_start.value_or(ColdStart::drop), setup.model, context,
                                       setup.workers);
}

/// Throws an InputError unless they are those of any run that is to be resumed.
Settings resolve_settings(const Request& request, const Setup& setup, const Context& context) {
  const Hyperparameters& chosen = setup.hyperparameters;
  Settings settings = {.net = "als",
                       .iterations = request.iterations.value_or(kDefaultIterations),
                       .threads = context.resources.threads,
                       .hosts = context.resources.hosts,
                       .identity = {{"factors", fmt::to_string(chosen.factors)},
                                    {"reg", fmt::to_string(chosen.reg)},
                                    {"plain-reg", fmt::to_string(chosen.plain_reg)},
                                    {"implicit", fmt::to_string(chosen.implicit)},
                                    {"alpha", fmt::to_string(chosen.alpha)},
                                    {"nonnegative", fmt::to_string(chosen.nonnegative)},
                                    {"method", name_of(chosen.method)},
                                    {"seed", fmt::to_string(chosen.seed)},
                                    {"data", setup.ratings.fingerprint(context.ranks)}},
                       .kind = RunKind::als};
  if (setup.evaluator) settings.identity["validation data"] = setup.evaluator->share().fingerprint(context.ranks);
  setup.directory.reconcile(settings);
  return settings;
}

/// Throws an InputError if a rank cannot have that much.
int64_t require_memory(const Setup& setup, const Context& context) {
  const int64_t bytes =
      setup.factor_bytes() + 2 * int64_t{sizeof(Entry)} * setup.ratings.total() / context.ranks.size();
  context.resources.memory.require(bytes);
  return bytes;
}

}  // namespace

Setup::Setup(const Request& request, const Context& context)
    : hyperparameters(hyperparameters_of(request, request.seed.value_or(0))),
      directory(request.out, RunKind::als, context),
      workers(context.resources.threads),
      ratings(read_ratings(request, context)),
      model{zeros_for(ratings.users(), hyperparameters.factors), zeros_for(ratings.items(), hyperparameters.factors),
            request.implicit},
      evaluator(evaluator_of(request, *this, context)),
      settings(resolve_settings(request, *this, context)),
      memory_bytes(require_memory(*this, context)),
      item_step(std::in_place, RatingBlocks::of(ratings), Side::items, ratings.items().size(), hyperparameters,
                context.ranks, workers, trace),
      user_step(std::in_place, RatingBlocks::of(ratings), Side::users, ratings.users().size(), hyperparameters,
                context.ranks, workers, trace) {}

int64_t Setup::factor_bytes() const {
  return static_cast<int64_t>(model.users.factors.padded().size_bytes() + model.items.factors.padded().size_bytes());
}

}  // namespace convoy::als
