#include "runtime/language/values/trained.h"

#include "compiler/diagnostics/error.h"
#include "runtime/methods/recommendation/ratings_rbm.h"

namespace nnp::language {

void check_weights_learned(const model::Network& network) {
  if (network.training != model::Training::awaited) return;
  for (const model::Edge& arc : network.arcs) {
    if (arc.weight != 0) continue;
    throw Error(text("`{}` has weights that were never learned, such as that from `{}` to `{}`", network.name,
                     network.row_name(arc.from), network.row_name(arc.to)))
        .with_note("write the weight, as in `a -> y = 1`, or use the network that `train` gives");
  }
  model::for_each_connection(network, [&](model::Row from, model::Row to, double weight) {
    if (weight != 0) return;
    throw Error(text("`{}` has weights that were never learned, such as that between `{}` and `{}`", network.name,
                     network.row_name(from), network.row_name(to)))
        .with_note("use the network that `train` gives, or write the weights, as in `s <-> s = hebbian(patterns)`");
  });
}

void check_not_ratings_model(const model::Network& network) {
  if (!recommendation::learned_from_ratings(network)) return;
  throw Error(
      text("`{}` learned from ratings, so it has no energy or distribution over all of its units", network.name))
      .with_note(
          "it answers `predict`, `features`, `recommend`, `predict_ratings` and `evaluate_ratings`; "
          "for other questions, train a new network on a matrix with `?`");
}

}  // namespace nnp::language
