#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"
#include "runtime/methods/learning/settings.h"
#include "runtime/methods/learning/whitening.h"

namespace nnp::learning {

// What a deterministic rule minimises, as a function of parameters_of: the weight decay, less the mean
// log-likelihood or log-pseudolikelihood of a row of the data. The network must outlive it.
class Loss {
 public:
  Loss(const model::Network& network, const Settings& settings, const Context& context)
      : context(context), rows_(network.row_count()), weight_decay_(settings.weight_decay) {}
  Loss(const Loss&) = delete;
  Loss& operator=(const Loss&) = delete;
  virtual ~Loss() = default;

  // Gives the value and sets the gradient.
  double evaluate(std::span<const double> parameters, std::span<double> gradient);

  double work = 0;         // roughly the multiplications in an evaluation
  double lower_bound = 0;  // which no network can get below
  double resolution = 0;   // the share of the value that rounding may hide, where that matters
  Whitening whitening;

 protected:
  // Gives the mean, and adds its gradient.
  virtual double add_mean(std::span<const double> parameters, std::span<double> ascent) = 0;

  // Sums add(first, end, ascent) over runs of `count` items that do not depend on the threads.
  double sum_in_blocks(std::size_t count, std::span<double> ascent,
                       const std::function<double(std::size_t, std::size_t, std::span<double>)>& add) const;

  const Context context;

 private:
  std::size_t rows_;
  double weight_decay_;
};

// The rows of data that count, with their shares of the whole.
struct Shares {
  Array rows;
  std::vector<double> shares;
};

// `data` is as for `train`. For a directed network it is [steps, 2 units]: the state before each step, and then after.
std::unique_ptr<Loss> make_loss(const model::Network& network, const Array& data, const Settings& settings,
                                const Context& context);

// What make_loss picks from. This one sums out hidden units and `?` in a network of pairs.
std::unique_ptr<Loss> make_summed_loss(const model::Network& network, Shares data, const Settings& settings,
                                       const Context& context);
// The same with higher terms, by listing the states.
std::unique_ptr<Loss> make_listed_loss(const model::Network& network, const Shares& data, const Settings& settings,
                                       const Context& context);
[[noreturn]] void refuse_sums(const model::Network& network, const LearningRule& rule, const std::string& size);

}  // namespace nnp::learning
