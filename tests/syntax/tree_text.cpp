#include "tests/syntax/tree_text.h"

#include <fmt/format.h>

namespace nnp::test {
namespace {

using namespace syntax;

struct TreeWriter {
  template <typename... Parts>
  void all(const Parts&... parts) {
    text += '(';
    ((write(parts), text += ' '), ...);
    text += ')';
  }

  template <typename Plain>
    requires std::is_arithmetic_v<Plain> || std::is_enum_v<Plain>
  void write(Plain value) {
    text += fmt::to_string(static_cast<double>(value));
  }
  template <typename Pointer>
    requires requires(const Pointer& pointer) { *pointer; }
  void write(const Pointer& part) {
    part ? all(*part) : all();
  }
  template <typename Part>
  void write(const std::vector<Part>& parts) {
    text += '[';
    for (const Part& part : parts) all(part);
    text += ']';
  }
  template <typename... Nodes>
  void write(const std::variant<Nodes...>& node) {
    std::visit([&](const auto& held) { all(node.index(), held); }, node);
  }

  void write(const std::string& string) { text += fmt::format("{:?}", string); }
  void write(const std::pair<std::string, ExpressionPointer>& field) { all(field.first, field.second); }
  void write(const Word& word) { write(word.name.text()); }
  void write(const Pattern& node) { all(node.word, node.parts); }
  void write(const Clause& node) { all(node.pattern, node.value); }
  void write(const Parameter& node) { all(node.word, node.is_optional, node.default_value); }
  void write(const Definition& node) { all(node.kind, node.word, node.parameters, node.body); }

  void write(const Expression& expression) { write(expression.node); }
  void write(const Number& node) { all(node.value); }
  void write(const Boolean& node) { all(node.value); }
  void write(const NumberRow& node) { all(node.values); }
  void write(const Text::Part& node) { all(node.literal, node.value, node.format); }
  void write(const Text& node) { all(node.parts); }
  void write(const Name& node) { all(node.name.text()); }
  void write(const ArrayLiteral& node) { all(node.items); }
  void write(const Comprehension& node) { all(node.item, node.clauses); }
  void write(const RecordLiteral& node) { all(node.fields); }
  void write(const Unary& node) { all(node.op, node.operand); }
  void write(const Chain& node) { all(node.operators, node.operands); }
  void write(const Call::Argument& node) { all(node.word, node.value); }
  void write(const Call& node) { all(node.callee, node.arguments); }
  void write(const Subscript& node) { all(node.is_slice, node.start, node.stop, node.step); }
  void write(const Index& node) { all(node.target, node.subscripts); }
  void write(const Member& node) { all(node.target, node.field); }
  void write(const Choice& node) { all(node.conditions, node.values); }
  void write(const Lambda& node) { all(node.definition); }

  void write(const Statement& statement) { write(statement.node); }
  void write(const Define& node) { all(node.definition); }
  void write(const Let& node) { all(node.pattern, node.value, node.is_param); }
  void write(const Assign& node) { all(node.target, node.op, node.value); }
  void write(const Use& node) { all(node.path); }
  void write(const If& node) { all(node.conditions, node.blocks); }
  void write(const For& node) { all(node.pattern, node.values, node.body); }
  void write(const While& node) { all(node.condition, node.body); }
  void write(const Return& node) { all(node.value); }
  void write(const Leave& node) { all(node.is_break); }
  void write(const Evaluate& node) { all(node.value); }
  void write(const Units::Group& node) { all(node.word, node.dimensions); }
  void write(const Units& node) { all(node.role, node.groups, node.domain, node.values, node.bias, node.is_threshold); }
  void write(const Connect& node) { all(node.arrow, node.sources, node.targets, node.weights); }
  void write(const Objective& node) { all(node.maximizes, node.value); }
  void write(const Constrain& node) { all(node.name, node.condition, node.penalty); }
  void write(const Update& node) { all(node.who, node.rule, node.temperature, node.order); }
  void write(const Repeat& node) { all(node.count, node.body); }
  void write(const UntilStable& node) { all(node.body); }
  void write(const Keep& node) { all(node.word, node.value); }

  std::string text;
};

}  // namespace

std::string tree_text(const Block& block) {
  TreeWriter writer;
  writer.write(block);
  return writer.text;
}

}  // namespace nnp::test
