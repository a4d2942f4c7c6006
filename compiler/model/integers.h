#pragma once

#include <memory>

#include "compiler/model/algebra.h"

namespace nnp::model {

// A network's units with another domain in place of `integer`. States stay as they are.
class Recoding {
 public:
  // The domain is categorical, with a row for each value, or gaussian, with one row whose feature is the value.
  Recoding(const Network& network, Domain domain, Poll poll);

  // With the new groups, and nothing else.
  const Network& units() const { return units_; }
  Sum recoded(const Expression& expression) const;
  // Without the penalties of preferences.
  Sum energy() const;

 private:
  Sum feature_of(Row row) const;

  const Network& network_;
  Network units_;
  Poll poll_;
};

// The first group of integers with too many values for `with_categories`, or null.
const Group* wide_integers_of(const Network& network);

// The same network with its integers as categorical units, for the methods that go through each value of a unit. It
// refuses an integer of too many values. It is made once, and lasts as long as the network does.
std::shared_ptr<const Network> with_categories(const std::shared_ptr<const Network>& network, Poll poll);

}  // namespace nnp::model
