#include "runtime/methods/learning/tile_learner.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "compiler/lower/sampling/schedule_summary.h"
#include "runtime/base/wide.h"
#include "runtime/methods/learning/centring.h"
#include "runtime/methods/learning/parameters.h"
#include "runtime/methods/learning/phases.h"
#include "runtime/methods/learning/tile_cases.h"

namespace nnp::learning {
namespace {

using lower::Floats;
using lower::tile_width;
using model::Row;

// Below so many cells, threads cost more than they save.
constexpr std::size_t least_shared_cells = 1 << 17;

// One tile's part in a step. Lines are by row, and then comes that of the biases.
struct TileStep {
  float rate = 0;
  float momentum = 0;
  float decay = 0;
  std::span<const float> offsets;  // by row
  std::span<const float> changes;  // the clamped means less the free ones
  Line own_offsets;                // by slot
  Line own_changes;
};

// Along the centred gradient, as in make_gradient_learner. Both ends of a connection get the same bits. The velocities
// may be null.
NNP_WIDE void move_tile(const TileStep& step, const Line* __restrict products, const std::uint8_t* __restrict joined,
                        Line* __restrict weights, Line* __restrict velocities) {
  const auto move = [&](std::size_t line, Line& gradient) __attribute__((always_inline)) {
    for (std::size_t slot = 0; velocities != nullptr && slot < tile_width; ++slot)
      gradient[slot] = velocities[line][slot] = step.momentum * velocities[line][slot] + gradient[slot];
    for (std::size_t slot = 0; slot < tile_width; ++slot) weights[line][slot] += step.rate * gradient[slot];
  };
  Line of_biases = step.own_changes;
  for (std::size_t row = 0; row < step.offsets.size(); ++row) {
    const float offset = step.offsets[row];
    const float change = step.changes[row];
    Line gradient;
    for (std::size_t slot = 0; slot < tile_width; ++slot) {
      const float centred = products[row][slot] - (offset * step.own_changes[slot] + change * step.own_offsets[slot]);
      gradient[slot] = centred * static_cast<float>(joined[row * tile_width + slot]) - step.decay * weights[row][slot];
      of_biases[slot] -= gradient[slot] * offset;
    }
    move(row, gradient);
  }
  move(step.offsets.size(), of_biases);
}

// States, and what each counts for.
struct SharedStates {
  std::vector<TileCases> blocks;
  std::vector<float> shares;
};

class TileLearner : public Learner {
 public:
  TileLearner(model::Network start, lower::Tiling tiling, const Array& data, const Settings& settings,
              const Context& context)
      : start_(std::move(start)),
        units_(inference::unit_infos(start_)),
        tiling_(std::move(tiling)),
        settings_(settings),
        context_(context),
        phases_(start_, Cases(start_, data), settings.rule, "tiles", context.on_cpu("training a dense network")),
        weights_(std::make_shared<Floats>(tiling_.cell_count())),
        velocity_(settings.momentum > 0 ? tiling_.cell_count() : 0),
        joined_(tiling_.cell_count()),
        offsets_(start_.row_count()) {
    if (tiling_.cell_count() < least_shared_cells) context_.threads = 1;
    rooms_.resize(worker_count(context_), {std::vector<Line>(TileCases::most), std::vector<Line>(offsets_.size() + 1)});
    tiling_.for_each_cell(start_, [&](std::size_t cell, std::size_t mirror, double number) {
      (*weights_)[cell] = (*weights_)[mirror] = static_cast<float>(number);
      joined_[cell] = joined_[mirror] = 1;
    });
    if (settings.rule.method == Method::pcd && *settings.batch == data.shape()[0] && phases_.shows_whole_states())
      sum_data(data);
  }

  void learn(const Batch& given) override {
    // With the data's sums at hand, rows are needed only to start the chains and to guide their jumps.
    Batch batch = given;
    const std::size_t wanted = batch.step == 0 ? *settings_.rule.chains : Mixture::most_cases_at_once;
    if (!data_products_.empty()) batch.cases = batch.cases.first(std::min(batch.cases.size(), wanted));
    const auto give_weights = [&](engine::ChainBatch& chains) { chains.set_weights(lower::tile_table(weights_)); };
    const Phases::Drawn drawn =
        phases_.draw({start_, give_weights, std::bind_front(&TileLearner::log_weights, this)}, batch);

    const SharedStates clamped = data_products_.empty() ? evenly_shared(drawn.clamped, 1) : SharedStates();
    const SharedStates free = evenly_shared(drawn.free, -1);
    std::vector<float> changes = data_means_;
    add_features(clamped, changes);
    if (settings_.centre) follow_means<float>(offsets_, changes, batch.step);
    add_features(free, changes);
    parallel_for(context_, tiling_.tile_count(), [&](std::size_t tile, std::size_t worker) {
      Room& room = rooms_[worker];
      if (data_products_.empty()) {
        std::ranges::fill(room.products, Line{});
      } else {
        std::ranges::copy(lines_of(tiling_, data_products_, tile), room.products.begin());
      }
      for (const SharedStates* states : {&clamped, &free}) add_products(*states, tile, room.features, room.products);
      const TileStep step{static_cast<float>(batch.rate),
                          static_cast<float>(settings_.momentum),
                          static_cast<float>(settings_.weight_decay),
                          offsets_,
                          changes,
                          in_slots(offsets_, tile),
                          in_slots(changes, tile)};
      move_tile(step, room.products.data(), &joined_[tile * tiling_.tile_size()],
                lines_of(tiling_, *weights_, tile).data(),
                velocity_.empty() ? nullptr : lines_of(tiling_, velocity_, tile).data());
    });
  }

  model::Network network() const override {
    model::Network network = start_;
    set_parameters(network, by_parameter(*weights_));
    return network;
  }

  double largest_magnitude() const override { return largest_magnitude_of(*weights_); }

  // In the form of make_gradient_learner, which wrote the last release's checkpoints of such networks.
  Memory memory() const override {
    Memory memory = phases_.memory();
    memory["parameters"] = remembered(by_parameter(*weights_));
    memory["velocity"] = remembered(by_parameter(velocity_));
    memory["offsets"] = remembered(offsets_);
    return memory;
  }

  void restore(const Memory& memory) override {
    phases_.restore(memory);
    recall(memory, "offsets", offsets_);
    for (const auto& [name, cells] : {std::pair{"parameters", weights_.get()}, {"velocity", &velocity_}}) {
      std::vector<double> numbers = by_parameter(*cells);
      recall(memory, name, numbers);
      if (numbers.empty()) continue;
      auto next = numbers.begin();
      tiling_.for_each_cell(start_, [&](std::size_t cell, std::size_t mirror, double) {
        (*cells)[cell] = (*cells)[mirror] = static_cast<float>(*next++);
      });
    }
  }

 private:
  // A worker's memory.
  struct Room {
    std::vector<Line> features;
    std::vector<Line> products;
  };

  std::vector<double> by_parameter(const Floats& cells) const {
    std::vector<double> numbers;
    if (cells.empty()) return numbers;
    tiling_.for_each_cell(start_, [&](std::size_t cell, std::size_t, double) { numbers.push_back(cells[cell]); });
    return numbers;
  }

  Line in_slots(std::span<const float> by_row, std::size_t tile) const {
    const Row first = units_[tiling_.first_units[tile]].first_row;
    Line line{};
    std::ranges::copy(by_row.subspan(first, units_[tiling_.first_units[tile + 1] - 1].end_row() - first), line.begin());
    return line;
  }

  SharedStates evenly_shared(const Array& states, float total) const {
    const std::size_t count = states.size() / units_.size();
    return {TileCases::of(units_, states), std::vector(count, total / static_cast<float>(count))};
  }

  static void add_features(const SharedStates& states, std::span<float> rows) {
    for (std::size_t block = 0; block < states.blocks.size(); ++block)
      states.blocks[block].add_features(std::span(states.shares).subspan(block * TileCases::most), rows);
  }

  void add_products(const SharedStates& states, std::size_t tile, std::span<Line> features,
                    std::span<Line> sums) const {
    for (std::size_t block = 0; block < states.blocks.size(); ++block) {
      states.blocks[block].find_features(tiling_, tile, std::span(states.shares).subspan(block * TileCases::most),
                                         features);
      states.blocks[block].add_products(features, sums);
    }
  }

  // Where each batch is all of the data, the clamped phase is always the same.
  void sum_data(const Array& data) {
    SharedStates states = evenly_shared(data, 1);
    for (std::size_t row = 0; row < states.shares.size(); ++row) states.shares[row] *= settings_.weights[row];
    add_features(states, data_means_);
    data_products_.resize(tiling_.cell_count());
    parallel_for(context_, tiling_.tile_count(), [&](std::size_t tile, std::size_t worker) {
      add_products(states, tile, rooms_[worker].features, lines_of(tiling_, data_products_, tile));
    });
  }

  // Half the sum of x (z + b) counts each connection once.
  std::vector<double> log_weights(const Array& states) const {
    std::vector<double> found;
    for (const TileCases& cases : TileCases::of(units_, states)) {
      found.resize(found.size() + cases.size());
      const std::span<double> own = std::span(found).last(cases.size());
      const std::vector halves(own.size(), 0.5F);
      std::vector<Line> fields(own.size());
      std::vector<Line> features(own.size());
      for (std::size_t tile = 0; tile < tiling_.tile_count(); ++tile) {
        const std::span<const Line> weights = lines_of(tiling_, *weights_, tile);
        cases.find_fields(weights, 0, fields);
        cases.find_features(tiling_, tile, halves, features);
        for (std::size_t item = 0; item < own.size(); ++item) {
          for (std::size_t slot = 0; slot < tile_width; ++slot)
            own[item] += features[item][slot] * (fields[item][slot] + weights.back()[slot]);
        }
      }
    }
    return found;
  }

  model::Network start_;
  std::vector<inference::UnitInfo> units_;
  lower::Tiling tiling_;
  Settings settings_;
  Context context_;
  Phases phases_;
  std::shared_ptr<Floats> weights_;
  Floats velocity_;                   // empty without momentum
  std::vector<std::uint8_t> joined_;  // 1 in each cell that is learned
  std::vector<float> offsets_;
  std::vector<float> data_means_ = offsets_;  // these two are from sum_data, or else zero and empty
  Floats data_products_;
  std::vector<Room> rooms_;
};

}  // namespace

std::unique_ptr<Learner> make_tile_learner(const model::Network& start, const Array& data, const Settings& settings,
                                           const Context& context) {
  std::optional<lower::Tiling> tiling = tiling_to_learn_in(start);
  if (!tiling || !lower::tiles_can_run(lower::summary_of(settings.rule.schedule))) return nullptr;
  return std::make_unique<TileLearner>(start, *std::move(tiling), data, settings, context);
}

}  // namespace nnp::learning
