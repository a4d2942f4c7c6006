#include "runtime/language/builtins/recommendation.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/suggest.h"
#include "runtime/io/arrays/npy.h"
#include "runtime/io/tables/ratings.h"
#include "runtime/language/builtins/training.h"
#include "runtime/language/values/file_values.h"
#include "runtime/language/values/labels.h"
#include "runtime/language/values/states.h"
#include "runtime/methods/learning/fingerprint.h"
#include "runtime/methods/recommendation/recommender.h"
#include "runtime/methods/recommendation/split.h"
#include "runtime/methods/recommendation/training.h"

namespace nnp::language {
namespace {

using recommendation::label_text;
using recommendation::Recommender;

const Ratings& ratings_of(const Call& call, std::string_view name) {
  return call.object<RatingsValue>(name, "ratings, as `load_ratings` or `as_ratings` gives").ratings();
}

Value ratings_value(Ratings ratings) { return std::make_shared<RatingsValue>(std::move(ratings)); }

model::Label label_of(const Value& value) {
  if (value.is(Value::Kind::string)) return value.string();
  if (!value.is_scalar()) value.refuse("a label, which is a number or a string");
  if (std::isnan(value.number())) fail("a label cannot be `?`");
  return value.number();
}

// Of each label in the argument.
std::vector<std::uint32_t> positions_of(const Call& call, std::string_view name, const Ratings::Labels& labels) {
  const recommendation::LabelIndex index(labels);
  return call.about(name, [&](const Value& given) {
    std::vector<std::uint32_t> positions;
    for (const Value& item : to_list(given).items) {
      const std::optional<std::uint32_t> position = index.find(label_of(item));
      if (!position) {
        fail("there is no {} {}{}", name, label_text(label_of(item)),
             labels.empty() ? "" : text("; they go by labels, such as {}", label_text(labels[0])));
      }
      positions.push_back(*position);
    }
    return positions;
  });
}

void add_rating(Ratings& ratings, std::uint32_t user, std::uint32_t item, double value) {
  if (std::isinf(value)) fail("a rating must be finite");
  if (!std::isnan(value)) ratings.entries.push_back({user, item, value});
}

std::shared_ptr<const Ratings::Labels> ids_along(const Value& matrix, std::size_t axis) {
  const auto& known = matrix.notes().labels;
  if (axis < known.size() && known[axis]) return known[axis];
  Ratings::Labels labels;
  for (std::size_t at = 0; at < matrix.elements().shape()[axis]; ++at) labels.emplace_back(1.0 * at);
  return std::make_shared<const Ratings::Labels>(std::move(labels));
}

Ratings ratings_of_matrix(const Value& value) {
  const Array matrix = value.array();
  if (matrix.rank() != 2) value.refuse("a matrix [users, items] or a table");
  Ratings ratings{ids_along(value, 0), ids_along(value, 1)};
  const std::size_t items = matrix.shape()[1];
  for (std::size_t at = 0; at < matrix.size(); ++at) add_rating(ratings, at / items, at % items, matrix[at]);
  return ratings;
}

AxisLabels items_of(const model::Network& network) {
  return std::make_shared<const Ratings::Labels>(recommendation::item_labels(network));
}

// Ratings as they are, or from rows with a column for each of the network's items.
std::shared_ptr<const Ratings> ratings_for(const Call& call, std::string_view name) {
  const Value& given = call.value(name);
  if (!given.is(Value::Kind::array) && !given.is(Value::Kind::record))
    return {std::make_shared<Value>(given), &ratings_of(call, name)};
  const NetworkPointer network = call.network("net");
  const Array rows = read_states(call, name, *network, partial_data).rows;
  const AxisLabels users = shape_of(given).size() == 2 ? labels_along(given, 0) : nullptr;
  const AxisLabels& columns = labels_along(given, shape_of(given).size() - 1);
  return std::make_shared<Ratings>(
      ratings_of_matrix({rows, {.labels = {users, columns ? columns : items_of(*network)}}}));
}

// The reverse, for a network that learned from rows.
Value rows_for(const Call& call, std::string_view name) {
  const Ratings& ratings = ratings_of(call, name);
  const AxisLabels items = items_of(*call.network("net"));
  const Shape shape{ratings.users->size(), items->size()};
  std::vector<double> rows(element_count(shape), unknown);
  const std::vector<std::uint32_t> units = recommendation::units_of(ratings, *items);
  for (const Rating& rating : ratings.entries) rows[rating.user * shape[1] + units[rating.item]] = rating.value;
  return {Array(shape, std::move(rows)), {.labels = {ratings.users, items}}};
}

bool learned_from_rows(const Call& call) { return call.network("net")->training == model::Training::on_rows; }

// The library's function of that name, asked about rows that stand for an argument.
Array ask_of_rows(const Call& call, std::string_view function, const Value& rows, std::string_view argument) {
  return call
      .invoke(call.library(function), {{call.value("net"), {}, &call.span("net")}, {rows, {}, &call.span(argument)}})
      .array();
}

Recommender recommender_of(const Call& call, const Ratings& ratings) {
  const NetworkPointer network = call.network("net");
  if (!learned_from_rows(call)) return {*network, ratings, call.context()};
  throw Error(text("`{}` learned from a matrix, and this needs a network that learned from ratings", network->name),
              call.span("net"))
      .with_note("ask `predict` or `recommend`, or train on `as_ratings(matrix)`");
}

Value load_ratings(Call& call) {
  io::RatingColumns names;
  for (std::size_t part = 0; const char* name : {"user", "item", "rating"}) {
    names[part++] = call.has(name) ? call.string(name) : "";
  }
  const io::File file = file_of(call);
  if (!io::is_npz(file)) return ratings_value(io::read_ratings(file, csv_options(call), names));
  if (names != io::RatingColumns() || csv_options(call) != io::CsvOptions())
    file.fail("the options are for CSV files, and this one is npz");
  return ratings_value(ratings_of_table(record_of(io::read_npz(file))));
}

Value as_ratings(Call& call) {
  return call.about("data", [](const Value& data) {
    if (data.as<RatingsValue>()) return data;
    return ratings_value(data.is(Value::Kind::record) ? ratings_of_table(data.record()) : ratings_of_matrix(data));
  });
}

Value hold_out(Call& call) {
  const double fraction = call.number("fraction");
  if (fraction <= 0 || fraction >= 1) call.fail_at("fraction", "`fraction` must lie between 0 and 1");
  recommendation::Split split = recommendation::hold_out(ratings_of(call, "ratings"), fraction, call.fresh_seed());
  if (split.train.entries.empty() || split.test.entries.empty()) {
    call.fail_at("fraction", "holding out {} of {} leaves none to {} on", fraction,
                 counted(ratings_of(call, "ratings").entries.size(), "rating"),
                 split.test.entries.empty() ? "test" : "train");
  }
  return Record{{{"train", ratings_value(std::move(split.train))}, {"test", ratings_value(std::move(split.test))}}};
}

Value predict_ratings(Call& call) {
  const auto ratings = ratings_for(call, "ratings");
  const Recommender recommender = recommender_of(call, *ratings);
  const std::vector<std::uint32_t> users = positions_of(call, "user", *ratings->users);
  const std::vector<std::uint32_t> items = positions_of(call, "item", recommender.items());
  const Shape user_shape = shape_of(call.value("user"));
  const Shape item_shape = shape_of(call.value("item"));
  if (!user_shape.empty() && !item_shape.empty() && user_shape != item_shape) {
    call.fail_at("item", "give one user, one item, or an item for each user");
  }
  const Shape& shape = user_shape.empty() ? item_shape : user_shape;
  std::vector<Recommender::Pair> pairs;
  for (std::size_t at = 0, count = element_count(shape); at < count; ++at) {
    pairs.push_back({users[user_shape.empty() ? 0 : at], items[item_shape.empty() ? 0 : at]});
  }
  return Array(shape, recommender.predict(pairs));
}

struct Ranking {
  Ratings::Labels labels;
  std::vector<std::uint32_t> items;  // best first
};

std::uint32_t one_user(const Call& call, const Ratings& ratings) {
  if (!shape_of(call.value("user")).empty()) call.fail_at("user", "`user` is the label of one user");
  return positions_of(call, "user", *ratings.users)[0];
}

Ranking rank_from_ratings(const Call& call) {
  const auto ratings = ratings_for(call, "ratings");
  const std::uint32_t user = one_user(call, *ratings);
  const Recommender recommender = recommender_of(call, *ratings);
  return {recommender.items(), recommender.recommend(user)};
}

// A network that learned from a matrix sums its unknown units out, as `predict` does.
Ranking rank_from_matrix(const Call& call) {
  const Value matrix = call.value("ratings").is(Value::Kind::array) ? call.value("ratings") : rows_for(call, "ratings");
  const Ratings ratings = call.about("ratings", [&](const Value&) { return ratings_of_matrix(matrix); });
  const Value row = item_of(matrix, one_user(call, ratings));
  const Array expected = ask_of_rows(call, "predict", row, "ratings");
  Ranking ranking{*ratings.items};
  for (const model::Group& group : call.network("net")->groups) {
    const bool has_all = group.role != model::Role::hidden && group.dimensions.size() == 1;
    if (has_all && group.dimensions[0].labels.size() == expected.size()) ranking.labels = group.dimensions[0].labels;
  }
  for (std::uint32_t item = 0; item < expected.size(); ++item) {
    if (std::isnan(row.elements()[item])) ranking.items.push_back(item);
  }
  std::ranges::stable_sort(ranking.items, [&](std::uint32_t a, std::uint32_t b) { return expected[a] > expected[b]; });
  return ranking;
}

Value recommend(Call& call) {
  const bool is_plain = learned_from_rows(call) || (call.value("ratings").is(Value::Kind::array) &&
                                                    !recommendation::learned_from_ratings(*call.network("net")));
  auto [labels, items] = is_plain ? rank_from_matrix(call) : rank_from_ratings(call);
  if (call.has("count")) items.resize(std::min(items.size(), call.count("count")));
  return labels_at(labels, items);
}

Value evaluate_ratings(Call& call) {
  const auto known = ratings_for(call, "train");
  const auto test = ratings_for(call, "test");
  const recommendation::Errors errors = recommender_of(call, *known).errors(*test);
  const Record record{{{"model", errors.model},
                       {"user_plus_item", errors.user_plus_item},
                       {"item_mean", errors.item_mean},
                       {"global_mean", errors.global_mean}}};
  call.write(text("root mean square error on {}\n", counted(test->entries.size(), "held-out rating")));
  for (const auto& [name, error] : record.fields) call.write(text("  {:<16}{:.4f}\n", name, error.number()));
  return record;
}

// An answer for each user, laid out as the rows of `data` are.
Value answer_for_rows(const Call& call, const Array& answer, Cover cover) {
  const NetworkPointer network = call.network("net");
  return state_value(answer, read_states(call, "data", *network, partial_data).batch, network, cover);
}

}  // namespace

bool has_ratings(const Call& call) {
  return call.value("data").as<RatingsValue>() || recommendation::learned_from_ratings(*call.network("net"));
}

Value train_on_ratings(const Call& call) {
  const NetworkPointer network = call.network("net");
  const auto ratings = ratings_for(call, "data");
  learning::Settings settings = read_settings(call, network);
  if (call.has("measures")) call.fail_at("measures", "on ratings the only measure is the error on `validation`");
  if (call.has("validation")) {
    const auto held_out = ratings_for(call, "validation");
    const auto error = [&, held_out](const model::Network& now) {
      return Recommender(now, *ratings, call.context()).errors(*held_out).model;
    };
    settings.measures.push_back({"validation_rmse", error});
    settings.validation_fingerprint = learning::fingerprint_of(*held_out);
  }
  return trained_value(recommendation::train(*network, *ratings, settings, call.context()));
}

Value predict_from_ratings(const Call& call) {
  if (learned_from_rows(call)) {
    const Value rows = rows_for(call, "data");
    return {ask_of_rows(call, "predict", rows, "data"), rows.notes()};
  }
  const auto ratings = ratings_for(call, "data");
  const Array expected = recommender_of(call, *ratings).predict_all();
  if (!call.value("data").as<RatingsValue>()) return answer_for_rows(call, expected, Cover::visible);
  return {expected, {.labels = {ratings->users, items_of(*call.network("net"))}}};
}

Value features_from_ratings(const Call& call) {
  const auto ratings = ratings_for(call, "data");
  const Array means = learned_from_rows(call) ? ask_of_rows(call, "features", rows_for(call, "data"), "data")
                                              : recommender_of(call, *ratings).features();
  if (!call.value("data").as<RatingsValue>()) return answer_for_rows(call, means, Cover::hidden);
  return {means, {.labels = {ratings->users, nullptr}}};
}

extern const Topic recommendation_topic{
    "Recommendation",
    {{"load_ratings(file, user = ..., item = ..., rating = ..., header = ..., separator = ..., skip = ..., "
      "footer = ...)",
      "The ratings in a file with a user, an item and a rating on each row, as in MovieLens's ratings.csv, ratings.dat "
      "and u.data. A rating is a number, or `like` or `dislike` for 1 or 0. `user`, `item` and `rating` name the "
      "columns where the header leaves doubt. The result has the labels `users` and `items`, the `levels` that occur, "
      "a `count`, and the columns `user`, `item` and `rating`.",
      load_ratings},
     {"as_ratings(data)",
      "Ratings from a matrix [users, items] with `?` where there is none, or from a table with the columns `user`, "
      "`item` and `rating`.",
      as_ratings},
     {"hold_out(ratings, fraction = 0.1)",
      "Splits ratings at random into a record of `train` and `test`, with that fraction in `test`. Both keep all the "
      "labels.",
      hold_out},
     {"recommend(net, ratings, user, count = ...)",
      "The labels of the items that the user has not rated, best first. `count` keeps only so many. `ratings` may also "
      "be a matrix with `?`.",
      recommend, true},
     {"predict_ratings(net, ratings, user, item)",
      "The rating that a user is expected to give an item, or the one in `ratings` if there is one. `user` and `item` "
      "are labels or arrays of labels.",
      predict_ratings, true},
     {"evaluate_ratings(net, train, test)",
      "Prints the root mean square error on the `test` ratings, of the network and of three baselines that are fitted "
      "to `train`. It gives them as a record of `model`, `user_plus_item`, `item_mean` and `global_mean`.",
      evaluate_ratings, true}}};

}  // namespace nnp::language
