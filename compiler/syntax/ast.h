#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/diagnostics/span.h"
#include "compiler/syntax/symbol.h"

namespace nnp::syntax {

struct Expression;
struct Statement;
struct Definition;
using ExpressionPointer = std::unique_ptr<const Expression>;  // null where a part may be left out
using Expressions = std::vector<Expression>;

enum class Operator {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  power,
  matrix_multiply,
  range,
  logical_and,
  logical_or,
  logical_not,
  equal,  // comparisons, from here on
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  member_of,
};

struct Word {
  Symbol name;
  Span span;
};

// x, or (i, j, w)
struct Pattern {
  Word word;  // the name is empty when there are parts
  std::vector<Pattern> parts;
};

// for PATTERN in VALUE, or if VALUE
struct Clause {
  std::optional<Pattern> pattern;
  ExpressionPointer value;
};

struct Number {
  double value = 0;  // NaN for `?`
};

struct Boolean {
  bool value = false;
};

// [1, -2, 0.5, ...], when it is long
struct NumberRow {
  std::vector<double> values;
};

// "LITERAL{VALUE:FORMAT}LITERAL"
struct Text {
  struct Part {
    std::string literal;
    ExpressionPointer value;
    std::string format;
  };
  std::vector<Part> parts;
};

struct Name {
  Symbol name;
};

// [a, b], or (a, b)
struct ArrayLiteral {
  Expressions items;
};

// [ITEM CLAUSES], or ITEM CLAUSES as an argument
struct Comprehension {
  ExpressionPointer item;
  std::vector<Clause> clauses;
};

// {NAME: VALUE}
struct RecordLiteral {
  std::vector<std::pair<std::string, ExpressionPointer>> fields;
};

// -x, +x, not x
struct Unary {
  Operator op = Operator::subtract;
  ExpressionPointer operand;
};

// a * b + c, from left to right. It is a list so that a long sum is not a deep tree. The operators are all
// comparisons, as in a <= x < b, or none is.
struct Chain {
  std::vector<Operator> operators;
  Expressions operands;

  bool compares() const { return operators.front() >= Operator::equal; }
};

// CALLEE(VALUE, NAME = VALUE)
struct Call {
  struct Argument {
    Word word;  // the name is empty when it goes by position
    ExpressionPointer value;
  };
  ExpressionPointer callee;
  std::vector<Argument> arguments;
};

// START, or START:STOP:STEP
struct Subscript {
  bool is_slice = false;
  ExpressionPointer start;
  ExpressionPointer stop;
  ExpressionPointer step;
};

// TARGET[SUBSCRIPTS]
struct Index {
  ExpressionPointer target;
  std::vector<Subscript> subscripts;
};

// TARGET.FIELD
struct Member {
  ExpressionPointer target;
  Word field;
};

// if CONDITION { VALUE } else { VALUE }, with one value more than conditions
struct Choice {
  Expressions conditions;
  Expressions values;
};

// fn(x) = VALUE
struct Lambda {
  std::shared_ptr<const Definition> definition;
};

struct Expression {
  Span span;
  std::variant<Number, Boolean, NumberRow, Text, Name, ArrayLiteral, Comprehension, RecordLiteral, Unary, Chain, Call,
               Index, Member, Choice, Lambda>
      node;
};

using Block = std::vector<Statement>;

// NAME, NAME = DEFAULT, or NAME = ... for one that may be left without a value
struct Parameter {
  Word word;
  bool is_optional = false;
  ExpressionPointer default_value;
};

// fn NAME(PARAMETERS) { BODY }, and the same for a network or a schedule. `= e` is a body that returns e.
struct Definition {
  enum class Kind { function, network, schedule };
  Kind kind = Kind::function;
  Word word;
  std::vector<Parameter> parameters;
  Block body;
};

struct Define {
  std::shared_ptr<const Definition> definition;
};

// let PATTERN = VALUE, or param NAME = VALUE
struct Let {
  Pattern pattern;
  Expression value;
  bool is_param = false;
};

// TARGET = VALUE, or TARGET += VALUE, where the target is a name with any indices and fields after it
struct Assign {
  Expression target;
  std::optional<Operator> op;
  Expression value;
};

// use "PATH"
struct Use {
  std::string path;
};

// There is a block for each condition, and one more after a last `else`. An `if` clause becomes this too.
struct If {
  Expressions conditions;
  std::vector<Block> blocks;
};

// A `for` clause becomes this too.
struct For {
  Pattern pattern;
  Expression values;
  Block body;
};

struct While {
  Expression condition;
  Block body;
};

struct Return {
  ExpressionPointer value;
};

// break, or continue
struct Leave {
  bool is_break = true;
};

struct Evaluate {
  Expression value;
};

// ROLE GROUPS : DOMAIN(VALUES) bias BIAS
struct Units {
  struct Group {
    Word word;
    Expressions dimensions;
  };
  Word role;
  std::vector<Group> groups;
  Word domain;
  ExpressionPointer values;
  ExpressionPointer bias;
  bool is_threshold = false;
};

// SOURCES -> TARGETS = WEIGHTS
struct Connect {
  enum class Arrow { symmetric, directed, inhibitory };
  Arrow arrow = Arrow::symmetric;
  Expressions sources;
  Expressions targets;
  ExpressionPointer weights;
};

// minimize VALUE, or maximize VALUE
struct Objective {
  bool maximizes = false;
  Expression value;
};

// require NAME: CONDITION, or prefer NAME: CONDITION penalty PENALTY
struct Constrain {
  std::string name;
  Expression condition;
  ExpressionPointer penalty;
};

// update WHO by RULE at TEMPERATURE ORDER
struct Update {
  Expressions who;
  Word rule;
  ExpressionPointer temperature;
  std::optional<Word> order;
};

// repeat COUNT { BODY }
struct Repeat {
  Expression count;
  Block body;
};

// until stable { BODY }
struct UntilStable {
  Block body;
};

// record, or record NAME = VALUE
struct Keep {
  Word word;
  ExpressionPointer value;
};

struct Statement {
  Span span;
  std::variant<Define, Let, Assign, Use, If, For, While, Return, Leave, Evaluate, Units, Connect, Objective, Constrain,
               Update, Repeat, UntilStable, Keep>
      node;
};

// The name at the root of an assignment's target, or null if the expression cannot be assigned to.
const Expression* assigned_name(const Expression& target);

}  // namespace nnp::syntax
