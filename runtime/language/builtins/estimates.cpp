#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/language/builtins/builtin.h"
#include "runtime/methods/inference/autocorrelation.h"
#include "runtime/methods/inference/rhat.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::language {
namespace {

using inference::Series;

// An argument of the shape [..., chains, records], as a series for each place along its leading axes.
class Recorded {
 public:
  explicit Recorded(const Argument& argument, const Span& call) : span(argument.span ? *argument.span : call) {
    if (!argument.value.is(Value::Kind::array)) {
      throw Error(text("expected an array of [chains, records], but this is {}", argument.value.description()), span);
    }
    array = argument.value.array();
    if (array.size() == 0) throw Error("this array is empty", span);
    leading = array.shape();
    length_ = leading.back();
    leading.pop_back();
    if (leading.empty()) return;
    chains_ = leading.back();
    length_ *= chains_;
    leading.pop_back();
  }

  std::size_t places() const { return array.size() / length_; }
  Series at(std::size_t place) const {
    Series series{std::vector<double>(length_), chains_};
    array.copy_to(place * length_, series.values);
    return series;
  }

  Span span;
  Array array;
  Shape leading;

 private:
  std::size_t chains_ = 1;
  std::size_t length_ = 0;
};

// A number for each place.
using Column = std::vector<double>;

// A script's function of the means of some arrays, and its slopes there.
class FunctionOfMeans {
 public:
  FunctionOfMeans(const Call& call, const std::vector<Recorded>& inputs) : call_(call), inputs_(inputs) {
    for (const Recorded& input : inputs) {
      Column& means = means_.emplace_back();
      Column& steps = steps_.emplace_back();
      for (std::size_t place = 0; place < input.places(); ++place) {
        Series series = input.at(place);
        means.push_back(inference::centre(series.values));
        // Far within the error, as a function such as sqrt(m2 - m ** 2) may end there, but far above the rounding.
        const double error = std::sqrt(inference::LagProducts(series)(0)) / series.values.size();
        steps.push_back(error == 0 ? 0 : std::max(1e-4 * error, 1e-10 * std::abs(means.back())));
      }
    }
    values = at(means_);
    check_places_are_apart();
  }

  Column slopes(std::size_t input) const {
    std::vector<Column> above = means_;
    std::vector<Column> below = means_;
    inference::add_scaled(above[input].data(), 1, steps_[input].data(), values.size());
    inference::add_scaled(below[input].data(), -1, steps_[input].data(), values.size());
    Column slopes = at(above);
    const Column lower = at(below);
    for (std::size_t place = 0; place < slopes.size(); ++place) {
      const double run = above[input][place] - below[input][place];
      slopes[place] = run == 0 ? 0 : (slopes[place] - lower[place]) / run;
    }
    return slopes;
  }

  Column values;

 private:
  Column at(const std::vector<Column>& means) const {
    const Shape& shape = inputs_.front().leading;
    std::vector<Argument> arguments;
    arguments.reserve(means.size());
    for (std::size_t input = 0; input < means.size(); ++input)
      arguments.push_back({Array(shape, means[input]), {}, &inputs_[input].span});
    const Value result = call_.invoke(call_.value("x"), std::move(arguments));
    if (!result.is_numeric() || result.array().shape() != shape) {
      call_.fail_at("x", "this function must give {}, as each of its arguments is, but it gave {}",
                    Value(Array(shape, means.front())).description(), result.description());
    }
    return result.array().to_vector();
  }

  // The slopes are taken at all places at once. Any two places differ in some bit, so these trials find every link.
  void check_places_are_apart() const {
    for (std::size_t bit = 1; bit < values.size(); bit *= 2) {
      for (const std::size_t moved : {std::size_t{0}, bit}) {
        std::vector<Column> means = means_;
        for (std::size_t input = 0; input < means.size(); ++input) {
          // Unequal steps, so that they do not cancel in a difference.
          for (std::size_t place = 0; place < values.size(); ++place)
            means[input][place] += (place & bit) == moved ? steps_[input][place] * (input + 1) : 0;
        }
        const Column found = at(means);
        for (std::size_t place = 0; place < values.size(); ++place) {
          if ((place & bit) == moved || !(std::abs(found[place] - values[place]) > 0)) continue;
          throw Error("this function must work element by element, but it mixes the means along a leading axis",
                      call_.span("x"))
              .with_note("give the parts that it combines as arguments of their own, as in `estimate(f, x[0], x[1])`");
        }
      }
    }
  }

  const Call& call_;
  const std::vector<Recorded>& inputs_;
  std::vector<Column> means_;  // for each input
  std::vector<Column> steps_;
};

Value estimates_at(const Recorded& model, Column values, const std::function<Series(std::size_t)>& series_at) {
  Column errors(values.size(), unknown);
  Column taus = errors;
  for (std::size_t place = 0; place < values.size(); ++place) {
    if (!std::isfinite(values[place])) continue;
    const inference::Uncertainty found = inference::uncertainty_of_mean(series_at(place));
    errors[place] = found.error();
    taus[place] = found.tau;
  }
  return Record{{{"value", Array(model.leading, std::move(values))},
                 {"error", Array(model.leading, std::move(errors))},
                 {"tau", Array(model.leading, std::move(taus))}}};
}

// To first order the function varies as the mean of one series, the sum of its inputs times its slopes (Wolff, 2004).
Value estimate_function(const Call& call) {
  if (call.rest().empty()) call.fail_at("x", "give the arrays whose means this takes, as in `estimate(f, x, y)`");
  std::vector<Recorded> inputs;
  for (const Argument& argument : call.rest()) {
    const Recorded& input = inputs.emplace_back(argument, call.span());
    if (input.array.shape() == inputs.front().array.shape()) continue;
    throw Error(text("this array has the shape {}, but the first has {}", shape_text(input.array.shape()),
                     shape_text(inputs.front().array.shape())),
                input.span);
  }
  const FunctionOfMeans function(call, inputs);
  std::vector<Column> slopes(inputs.size());
  for (std::size_t input = 0; input < inputs.size(); ++input) slopes[input] = function.slopes(input);
  return estimates_at(inputs.front(), function.values, [&](std::size_t place) {
    Series linear;
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      Series series = inputs[input].at(place);
      inference::centre(series.values);
      linear.chains = series.chains;
      linear.values.resize(series.values.size());
      inference::add_scaled(linear.values.data(), slopes[input][place], series.values.data(), series.values.size());
    }
    return linear;
  });
}

Column for_each_place(const Recorded& input, const std::function<double(const Series&)>& measure) {
  Column column(input.places());
  for (std::size_t place = 0; place < column.size(); ++place) column[place] = measure(input.at(place));
  return column;
}

Value estimate(Call& call) {
  if (call.value("x").is(Value::Kind::function)) return estimate_function(call);
  if (!call.rest().empty())
    call.fail_at("x", "with several arrays, a function of their means comes first, as in `estimate(f, x, y)`");
  const Recorded input({call.value("x")}, call.span("x"));
  return estimates_at(input, for_each_place(input, [](const Series& series) { return inference::mean(series.values); }),
                      [&](std::size_t place) { return input.at(place); });
}

template <double inference::Agreement::* measure>
Value agreement(Call& call) {
  const Recorded input({call.value("x")}, call.span("x"));
  return Array(input.leading,
               for_each_place(input, [](const Series& series) { return inference::agreement_of(series).*measure; }));
}

}  // namespace

extern const Topic estimates_topic{
    "Error bars",
    {
        {"estimate(x, arrays...)",
         "The mean of an array of `[chains, records]`, as a record of `value`, `error` and `tau`. The error allows for "
         "autocorrelation and for chains that disagree, and `tau` records are worth one independent draw. "
         "`estimate(f, x, y, ...)` does the same for `f(mean(x), mean(y), ...)`. A vector is one chain, and leading "
         "axes give arrays of results.",
         estimate},
        {"rhat(x)",
         "The rank-normalised split R-hat of an array of `[chains, records]`, which is near 1 when the chains agree.",
         agreement<&inference::Agreement::rhat>},
        {"effective_size(x)",
         "How many independent draws an array of `[chains, records]` is worth: the bulk effective sample size.",
         agreement<&inference::Agreement::effective_size>},
    }};

}  // namespace nnp::language
