#include "runtime/methods/learning/learner.h"

#include <utility>
#include <vector>

#include "runtime/methods/learning/centring.h"
#include "runtime/methods/learning/parameters.h"

namespace nnp::learning {
namespace {

class GradientLearner : public Learner {
 public:
  GradientLearner(model::Network start, std::unique_ptr<Estimator> estimator, const Settings& settings)
      : network_(std::move(start)),
        estimator_(std::move(estimator)),
        momentum_(settings.momentum),
        decay_(settings.weight_decay),
        centre_(settings.centre),
        parameters_(parameters_of(network_)),
        velocity_(momentum_ > 0 ? parameters_.size() : 0),
        offsets_(network_.row_count()) {}

  void learn(const Batch& batch) override {
    gradient_.assign(parameters_.size(), 0);
    std::vector<double> means(offsets_.size());
    estimator_->estimate(network_, batch, gradient_, means);
    if (centre_) follow_means<double>(offsets_, means, batch.step);
    centre_and_decay();
    for (std::size_t index = 0; index < velocity_.size(); ++index) {
      velocity_[index] = momentum_ * velocity_[index] + gradient_[index];
    }
    const std::vector<double>& step = velocity_.empty() ? gradient_ : velocity_;
    for (std::size_t index = 0; index < step.size(); ++index) parameters_[index] += batch.rate * step[index];
    set_parameters(network_, parameters_);
  }

  model::Network network() const override { return network_; }
  double largest_magnitude() const override { return largest_magnitude_of(parameters_); }

  Memory memory() const override {
    Memory memory = estimator_->memory();
    memory["parameters"] = remembered(parameters_);
    memory["velocity"] = remembered(velocity_);
    memory["offsets"] = remembered(offsets_);
    return memory;
  }

  void restore(const Memory& memory) override {
    estimator_->restore(memory);
    recall(memory, "parameters", parameters_);
    recall(memory, "velocity", velocity_);
    recall(memory, "offsets", offsets_);
    set_parameters(network_, parameters_);
  }

 private:
  // The decay goes in before the biases are corrected, or centring would move the optimum.
  void centre_and_decay() {
    const std::vector<double> changes(gradient_.begin(), gradient_.begin() + network_.row_count());
    std::size_t index = changes.size();
    model::for_each_connection(network_, [&](model::Row from, model::Row to, double weight) {
      double& gradient = gradient_[index++];
      gradient -= offsets_[from] * changes[to] + changes[from] * offsets_[to] + decay_ * weight;
      gradient_[from] -= gradient * offsets_[to];
      gradient_[to] -= gradient * offsets_[from];
    });
    // Higher terms are not centred, as that would call for lower terms which the network may lack.
    for (; index < gradient_.size(); ++index) gradient_[index] -= decay_ * parameters_[index];
  }

  model::Network network_;
  std::unique_ptr<Estimator> estimator_;
  double momentum_;
  double decay_;
  bool centre_;
  std::vector<double> parameters_;
  std::vector<double> velocity_;  // empty without momentum
  std::vector<double> offsets_;
  std::vector<double> gradient_;
};

}  // namespace

std::unique_ptr<Learner> make_gradient_learner(model::Network start, std::unique_ptr<Estimator> estimator,
                                               const Settings& settings) {
  return std::make_unique<GradientLearner>(std::move(start), std::move(estimator), settings);
}

}  // namespace nnp::learning
