#include "runtime/io/networks/network_archive.h"

#include <cmath>
#include <map>

#include "runtime/base/interrupt.h"
#include "runtime/io/networks/network_check.h"
#include "runtime/io/networks/network_words.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

using namespace model;

constexpr std::string_view version_member = "nnp_network_format";
// Version 2 added functions of sums and integers. A network without any is still saved as version 1.
constexpr double latest_version = 2;

class Writer {
 public:
  Members write(const Network& network) && {
    std::vector<const Expression*> sums{&network.higher_terms};
    for (const Constraint& constraint : network.constraints) sums.push_back(&constraint.difference);
    const bool is_latest = network.has_domain(Domain::integer) ||
                           std::ranges::any_of(sums, [](const Expression* sum) { return !sum->functions.empty(); });
    add(std::string(version_member), Array({}, {is_latest ? latest_version : 1}));
    add("name", Texts{{}, {network.name}});
    add("offset", Array({}, {network.offset}));
    add("maximizes", Array::from_booleans({}, {network.maximizes}));
    add_numbers("biases", network.biases);
    add_groups(network.groups);
    add_edges("edges", network.edges);
    add_blocks(network.blocks);
    add_edges("arcs", network.arcs);
    add_edges("inhibitions", network.inhibitions);
    add_polynomials("higher_terms", {&network.higher_terms.polynomial});
    add_constraints(network.constraints);
    if (is_latest) add_functions(std::move(sums));
    add("training", Texts{{}, {std::string(name_of(network.training))}});
    return std::move(members_);
  }

 private:
  void add(std::string name, Data data) { members_.push_back({std::move(name), std::move(data)}); }

  void add_numbers(std::string name, std::vector<double> values) {
    const std::size_t size = values.size();
    add(std::move(name), Array({size}, std::move(values)));
  }

  void add_rows(std::string name, std::size_t width, std::vector<double> values) {
    const std::size_t rows = values.size() / width;
    add(std::move(name), Array({rows, width}, std::move(values)));
  }

  void add_texts(std::string name, std::vector<std::string> items) {
    const std::size_t size = items.size();
    add(std::move(name), Texts{{size}, std::move(items)});
  }

  // A label is a number where it has one, and else its text.
  void add_labels(const std::string& place, const std::vector<Label>& labels) {
    std::vector<double> numbers;
    std::vector<std::string> texts;
    for (const Label& label : labels) {
      const auto* word = std::get_if<std::string>(&label);
      numbers.push_back(word ? unknown : std::get<double>(label));
      texts.push_back(word ? *word : "");
    }
    add_numbers(place + "/numbers", std::move(numbers));
    add_texts(place + "/texts", std::move(texts));
  }

  void add_group(const std::string& place, const Group& group) {
    std::vector<double> shape;
    for (const Dimension& dimension : group.dimensions) {
      if (!dimension.labels.empty()) add_labels(text("{}/labels/{}", place, shape.size()), dimension.labels);
      shape.push_back(dimension.size);
    }
    add_numbers(place + "/shape", std::move(shape));
    if (group.domain == Domain::categorical) add_numbers(place + "/values", group.values);
    if (group.domain == Domain::integer) add_numbers(place + "/range", {group.digits.lowest, group.digits.highest()});
  }

  void add_groups(const std::vector<Group>& groups) {
    std::vector<std::string> names, roles, domains;
    for (const Group& group : groups) {
      add_group(text("groups/{}", names.size()), group);
      names.push_back(group.name);
      roles.emplace_back(name_of(group.role));
      domains.emplace_back(name_of(group.domain));
    }
    add_texts("groups/names", std::move(names));
    add_texts("groups/roles", std::move(roles));
    add_texts("groups/domains", std::move(domains));
  }

  void add_edges(std::string name, const std::vector<Edge>& edges) {
    std::vector<double> rows;
    rows.reserve(3 * edges.size());
    for (const Edge& edge : edges) rows.insert(rows.end(), {1.0 * edge.from, 1.0 * edge.to, edge.weight});
    add_rows(std::move(name), 3, std::move(rows));
  }

  void add_blocks(const std::vector<DenseBlock>& blocks) {
    std::vector<double> corners;
    for (const DenseBlock& block : blocks) {
      const std::string place = text("blocks/{}", corners.size() / 2);
      const Shape shape = {block.rows.size(), block.columns.size()};
      add(place + "/weights", Array(shape, block.weights));
      if (!block.connected.empty()) {
        add(place + "/connected", Array::from_booleans(shape, {block.connected.begin(), block.connected.end()}));
      }
      corners.insert(corners.end(), {1.0 * block.rows.begin, 1.0 * block.columns.begin});
    }
    add_rows("blocks/corners", 2, std::move(corners));
  }

  void add_polynomials(const std::string& place, const std::vector<const Polynomial*>& polynomials) {
    std::vector<double> constants, terms, factors;
    for (const Polynomial* polynomial : polynomials) {
      for (std::size_t term = 0; term < polynomial->term_count(); ++term) {
        const std::span<const Row> rows = polynomial->factors(term);
        terms.insert(terms.end(), {1.0 * constants.size(), 1.0 * rows.size(), polynomial->coefficient(term)});
        factors.insert(factors.end(), rows.begin(), rows.end());
      }
      constants.push_back(polynomial->constant);
    }
    add_numbers(place + "/constants", std::move(constants));
    add_rows(place + "/terms", 3, std::move(terms));
    add_numbers(place + "/factors", std::move(factors));
  }

  void add_constraints(const std::vector<Constraint>& constraints) {
    std::vector<std::string> names, relations;
    std::vector<double> penalties;
    std::vector<const Polynomial*> differences;
    for (const Constraint& constraint : constraints) {
      names.push_back(constraint.name);
      relations.emplace_back(name_of(constraint.relation));
      penalties.push_back(constraint.penalty.value_or(unknown));
      differences.push_back(&constraint.difference.polynomial);
    }
    add_texts("constraints/names", std::move(names));
    add_texts("constraints/relations", std::move(relations));
    add_numbers("constraints/penalties", std::move(penalties));
    add_polynomials("constraints", differences);
  }

  // `sums` starts as the higher terms and then each constraint, and gains the operands of each function in turn.
  void add_functions(std::vector<const Expression*> sums) {
    std::vector<std::string> names;
    std::vector<double> terms;
    std::vector<const Polynomial*> operands;
    for (std::size_t sum = 0; sum < sums.size(); ++sum) {
      for (const auto& [coefficient, function] : sums[sum]->functions) {
        names.emplace_back(name_of(std::get<Operator>(function->op)));
        terms.insert(terms.end(), {1.0 * sum, coefficient, 1.0 * function->exponent});
        for (const Expression& operand : function->operands) {
          sums.push_back(&operand);
          operands.push_back(&operand.polynomial);
        }
      }
    }
    add_texts("functions/names", std::move(names));
    add_rows("functions/terms", 3, std::move(terms));
    add_polynomials("operands", operands);
  }

  Members members_;
};

// Checks that each member has its type and shape, and leaves what they mean to check_network.
class MemberReader {
 public:
  explicit MemberReader(const Members& members) {
    for (const Member& member : members) members_[member.name] = &member.data;
  }

  double format() const { return numbers(std::string(version_member), {})[0]; }

  Network read() && {
    network_.name = texts("name", {})[0];
    network_.offset = numbers("offset", {})[0];
    network_.maximizes = below(2, numbers("maximizes", {})[0], "maximizes");
    read_groups(numbers("biases", {any}).size());
    network_.biases = numbers("biases", {network_.row_count()}).to_vector();
    network_.edges = edges("edges");
    read_blocks();
    network_.arcs = edges("arcs");
    network_.inhibitions = edges("inhibitions");
    network_.higher_terms = {polynomials("higher_terms", 1)[0]};
    read_constraints();
    if (format() >= 2) read_functions();
    if (members_.contains("training")) network_.training = meaning<Training>(texts("training", {})[0]);
    return std::move(network_);
  }

 private:
  static constexpr std::size_t any = -1;

  template <typename T>
  const T& member(const std::string& name, const Shape& shape) const {
    const auto found = members_.find(name);
    if (found == members_.end()) fail("`{}` is missing", name);
    const auto fits = [](std::size_t wanted, std::size_t size) { return wanted == any || wanted == size; };
    const T* data = std::get_if<T>(found->second);
    if (!data || !std::ranges::equal(shape, shape_of(*found->second), fits)) {
      fail("`{}` has the wrong type or shape", name);
    }
    return *data;
  }

  const Array& numbers(const std::string& name, const Shape& shape) const { return member<Array>(name, shape); }
  const std::vector<std::string>& texts(const std::string& name, const Shape& shape) const {
    return member<Texts>(name, shape).items;
  }

  static std::uint32_t below(std::size_t bound, double value, const std::string& name) {
    if (value < 0 || value >= bound || value != std::floor(value)) {
      fail("`{}` holds {}, where a whole number below {} belongs", name, value, bound);
    }
    return static_cast<std::uint32_t>(value);
  }

  template <typename Enumeration>
  static Enumeration meaning(const std::string& word) {
    const std::optional<Enumeration> value = meaning_of<Enumeration>(word);
    if (!value) fail("{} stands where a word such as `{}` belongs", excerpt(word), name_of(Enumeration{}));
    return *value;
  }

  std::vector<Label> labels(const std::string& place, std::size_t size) const {
    if (!members_.contains(place + "/numbers") && !members_.contains(place + "/texts")) return {};
    const Array& values = numbers(place + "/numbers", {size});
    const std::vector<std::string>& words = texts(place + "/texts", {size});
    std::vector<Label> found;
    found.reserve(size);
    for (std::size_t at = 0; at < size; ++at) found.push_back(std::isnan(values[at]) ? Label(words[at]) : values[at]);
    return found;
  }

  Digits digits(const std::string& name) const {
    const Array& ends = numbers(name, {2});
    const auto is_end = [](double end) { return end == std::rint(end) && std::abs(end) <= Digits::farthest; };
    if (!is_end(ends[0]) || !is_end(ends[1]) || ends[0] > ends[1]) fail("`{}` is no range of an integer", name);
    return {ends[0], static_cast<std::uint64_t>(ends[1] - ends[0])};
  }

  void read_group(const std::string& place, Group group, std::size_t row_count) {
    if (group.domain == Domain::categorical) group.values = numbers(place + "/values", {any}).to_vector();
    if (group.domain == Domain::integer) group.digits = digits(place + "/range");
    double rows = group.rows_per_unit();
    if (rows == 0) fail("`{}/values` is empty", place);
    for (const double value : numbers(place + "/shape", {any}).to_vector()) {
      const std::uint32_t size = below(1U << 31, value, place + "/shape");
      group.dimensions.push_back({size, labels(text("{}/labels/{}", place, group.dimensions.size()), size)});
      rows *= size;
    }
    if (!(network_.row_count() + rows <= row_count)) fail("the groups need more biases than the {} given", row_count);
    network_.add_group(std::move(group));
  }

  void read_groups(std::size_t row_count) {
    const std::vector<std::string>& names = texts("groups/names", {any});
    const std::vector<std::string>& roles = texts("groups/roles", {names.size()});
    const std::vector<std::string>& domains = texts("groups/domains", {names.size()});
    for (std::size_t at = 0; at < names.size(); ++at) {
      Group group{names[at], meaning<Role>(roles[at]), meaning<Domain>(domains[at])};
      read_group(text("groups/{}", at), std::move(group), row_count);
    }
  }

  std::vector<Edge> edges(const std::string& name) const {
    const Array& rows = numbers(name, {any, 3});
    const std::size_t bound = network_.row_count();
    std::vector<Edge> found;
    for (std::size_t at = 0; at < rows.size(); at += 3) {
      check_interrupt();
      found.push_back({below(bound, rows[at], name), below(bound, rows[at + 1], name), rows[at + 2]});
    }
    return found;
  }

  Range range(double corner, std::size_t size) const {
    if (size > network_.row_count()) fail("a block is larger than the network");
    const std::uint32_t begin = below(network_.row_count() - size + 1, corner, "blocks/corners");
    return {begin, begin + static_cast<std::uint32_t>(size)};
  }

  void read_blocks() {
    const Array& corners = numbers("blocks/corners", {any, 2});
    for (std::size_t at = 0; at < corners.shape()[0]; ++at) {
      const Array& weights = numbers(text("blocks/{}/weights", at), {any, any});
      const Shape& shape = weights.shape();
      DenseBlock block{range(corners[2 * at], shape[0]), range(corners[2 * at + 1], shape[1]), weights.to_vector()};
      if (const std::string name = text("blocks/{}/connected", at); members_.contains(name)) {
        const Array& flags = numbers(name, shape);
        for (std::size_t cell = 0; cell < flags.size(); ++cell) block.connected.push_back(below(2, flags[cell], name));
      }
      network_.blocks.push_back(std::move(block));
    }
  }

  std::vector<Polynomial> polynomials(const std::string& place, std::size_t count) const {
    const std::string terms_name = place + "/terms";
    const std::string factors_name = place + "/factors";
    const Array& constants = numbers(place + "/constants", {count});
    const Array& terms = numbers(terms_name, {any, 3});
    const Array& factors = numbers(factors_name, {any});
    std::vector<Polynomial> found(count);
    for (std::size_t at = 0; at < count; ++at) found[at].constant = constants[at];
    std::size_t used = 0;
    for (std::size_t at = 0; at < terms.size(); at += 3) {
      std::vector<Row> rows(below(factors.size() - used + 1, terms[at + 1], terms_name));
      for (Row& row : rows) row = below(network_.row_count(), factors[used++], factors_name);
      found[below(count, terms[at], terms_name)].add_term(terms[at + 2], rows);
    }
    if (used != factors.size()) fail("`{}` is longer than the terms need", factors_name);
    return found;
  }

  void read_constraints() {
    const std::vector<std::string>& names = texts("constraints/names", {any});
    const std::vector<std::string>& relations = texts("constraints/relations", {names.size()});
    const Array& penalties = numbers("constraints/penalties", {names.size()});
    std::vector<Polynomial> differences = polynomials("constraints", names.size());
    for (std::size_t at = 0; at < names.size(); ++at) {
      Constraint constraint{names[at], {std::move(differences[at])}, meaning<Relation>(relations[at])};
      if (!std::isnan(penalties[at])) constraint.penalty = penalties[at];
      network_.constraints.push_back(std::move(constraint));
    }
  }

  // From the last to the first, as a function's operands come after the sum that it is in.
  void read_functions() {
    const std::vector<std::string>& names = texts("functions/names", {any});
    const Array& terms = numbers("functions/terms", {names.size(), 3});
    std::size_t operand_total = 0;
    for (const std::string& name : names) operand_total += operand_count(meaning<Operator>(name));
    std::vector<Expression> sums(1);
    std::swap(sums[0], network_.higher_terms);
    for (Constraint& constraint : network_.constraints) sums.push_back(std::move(constraint.difference));
    for (Polynomial& operand : polynomials("operands", operand_total)) sums.push_back({std::move(operand)});

    const auto take_last = [&] {
      Expression last = std::move(sums.back());
      sums.pop_back();
      std::ranges::reverse(last.functions);
      return last;
    };
    for (std::size_t at = names.size(); at-- > 0;) {
      check_interrupt();
      const auto op = meaning<Operator>(names[at]);
      std::vector<Expression> operands(operand_count(op));
      for (std::size_t left = operands.size(); left > 0; --left) operands[left - 1] = take_last();
      const int exponent = below(op == Operator::power ? max_exponent + 1 : 2, terms[3 * at + 2], "functions/terms");
      if (exponent == 0) fail("`functions/terms` holds an exponent of 0");
      sums[below(sums.size(), terms[3 * at], "functions/terms")].functions.push_back(
          {terms[3 * at + 1], std::make_shared<const Function>(op, std::move(operands), exponent)});
    }
    for (std::size_t left = network_.constraints.size(); left > 0; --left) {
      network_.constraints[left - 1].difference = take_last();
    }
    network_.higher_terms = take_last();
  }

  std::map<std::string_view, const Data*> members_;
  Network network_;
};

}  // namespace

Members members_of(const Network& network) { return Writer().write(network); }

bool holds_network(const Members& members) {
  return std::ranges::find(members, version_member, &Member::name) != members.end();
}

Network network_of(const Members& members, const File& file) {
  if (!holds_network(members)) {
    throw file.error("it holds arrays, but no network that nnp saved").with_note("`load` reads the arrays");
  }
  MemberReader reader(members);
  double format = 0;
  try {
    format = reader.format();
    if (format == 1 || format == latest_version) {
      Network network = std::move(reader).read();
      check_network(network);
      return network;
    }
  } catch (const Error& fault) {
    file.fail("the saved network is damaged: {}", fault.message);
  }
  file.fail("it has version {} of the network format, and this nnp reads versions 1 to {}{}", format, latest_version,
            format > latest_version ? ": a newer nnp saved it" : "");
}

}  // namespace nnp::io
