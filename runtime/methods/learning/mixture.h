#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/base/random.h"
#include "runtime/methods/learning/memory.h"

namespace nnp::learning {

// Where a group's rows lie in a vector of features. A spin is held there as the bit (s + 1) / 2.
struct GroupSlots {
  const model::Group* group = nullptr;
  std::size_t first = 0;
};

// A mixture of distributions in which the units are independent. It follows a stream of cases by hard EM, forgetting
// the old ones, and so comes to have a component or a few for each cluster.
class Mixture {
 public:
  // Whether a case is the features of a state, or their means.
  enum class Follows : std::uint8_t { states, means };

  // Slots that no group covers are always zero. The cases come from data with at most `inputs` features.
  Mixture(std::span<const GroupSlots> groups, std::size_t width, std::size_t inputs, Follows follows);

  std::size_t width() const { return width_; }

  // [cases, width], of which it looks at so many.
  static constexpr std::size_t most_cases_at_once = 128;
  void follow(std::span<const float> cases);

  // These take [states, width], once a case has been followed. The densities lack a constant factor.
  void draw(std::span<float> states, Random& random) const;
  std::vector<double> log_densities(std::span<const float> states) const;

  void remember(Memory& memory) const;
  void restore(const Memory& memory);

 private:
  struct Run {
    std::size_t first = 0;
    std::size_t size = 0;
  };

  void resize(std::size_t components);
  // Adds the part of each component's log density that is linear in the features.
  void add_scores(std::span<const float> features, std::span<float> scores) const;
  void add_case(std::size_t component, std::span<const float> features, float weight);
  void start_component(std::span<const float> features, std::size_t parent);
  void refit();

  std::size_t width_;
  std::size_t room_;  // no block is added to this many components
  Follows follows_;
  std::vector<Run> bits_;
  std::vector<Run> gaussians_;
  std::vector<Run> categories_;  // of each categorical unit

  std::vector<float> counts_;   // of each component's cases
  std::vector<float> sums_;     // [components, width]
  std::vector<float> squares_;  // of the cases' distances from their components, for each slot

  // What refit works out from those.
  std::vector<float> means_;       // [components, width]
  std::vector<float> deviations_;  // of the gaussian slots, in every component
  std::vector<float> slopes_;      // of the log densities: [blocks of components, width, components of a block]
  std::vector<float> intercepts_;  // with the log of the count
};

}  // namespace nnp::learning
