#include "runtime/language/values/function.h"

#include <algorithm>

#include "compiler/diagnostics/suggest.h"
#include "compiler/syntax/ast.h"

namespace nnp::language {
namespace {

// The pieces between the commas that are in no brackets or quotes of their own.
std::vector<std::string_view> split_parameters(std::string_view signature) {
  std::vector<std::string_view> pieces;
  std::size_t begin = signature.find('(') + 1;
  const std::size_t close = signature.rfind(')');
  int depth = 0;
  bool quoted = false;
  for (std::size_t index = begin; index <= close; ++index) {
    const char character = signature[index];
    if (character == '"') quoted = !quoted;
    if (quoted) continue;
    if (index > begin && depth == 0 && (character == ',' || index == close)) {
      begin = signature.find_first_not_of(' ', begin);
      pieces.push_back(signature.substr(begin, index - begin));
      begin = index + 1;
    }
    if (character == '(' || character == '[' || character == '{') ++depth;
    if (character == ')' || character == ']' || character == '}') --depth;
  }
  return pieces;
}

[[noreturn]] void refuse(const Argument& argument, std::string message) {
  throw Error(std::move(message), argument.span ? *argument.span : Span{});
}

std::size_t position_of_name(const Function& function, const Argument& argument) {
  const auto found = std::ranges::find(function.parameters, argument.name, &Parameter::name);
  if (found != function.parameters.end()) return found - function.parameters.begin();
  std::vector<std::string> names;
  names.reserve(function.parameters.size());
  for (const Parameter& parameter : function.parameters) names.emplace_back(parameter.name);
  refuse(argument,
         text("`{}` has no parameter `{}`{}", function.name, argument.name, suggest_choice(argument.name, names)));
}

std::vector<Argument> put_in_order(const Function& function, std::vector<Argument>& arguments) {
  const std::vector<Parameter>& parameters = function.parameters;
  std::vector<Argument> matched(parameters.size());
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    Argument& argument = arguments[index];
    if (argument.name.empty() && index >= function.rest_position.value_or(parameters.size())) {
      if (!function.rest_position) {
        refuse(argument, text("`{}` takes {}, but is given {}", function.name, counted(parameters.size(), "argument"),
                              arguments.size()));
      }
      matched.push_back(std::move(argument));
      continue;
    }
    const std::size_t position = argument.name.empty() ? index : position_of_name(function, argument);
    if (!matched[position].name.empty()) refuse(argument, text("`{}` is given twice", parameters[position].name));
    matched[position] = {std::move(argument.value), parameters[position].name, argument.span};
  }
  return matched;
}

}  // namespace

std::string_view name_of(const Builtin& builtin) { return builtin.signature.substr(0, builtin.signature.find('(')); }

Function::Function(const Builtin& written_in_cpp) : name(name_of(written_in_cpp)), builtin(&written_in_cpp) {
  for (const std::string_view piece : split_parameters(builtin->signature)) {
    const std::size_t equals = piece.find(" = ");
    if (equals != std::string_view::npos) {
      const std::string_view given = piece.substr(equals + 3);
      parameters.push_back({piece.substr(0, equals), true, given == "..." ? "" : given});
    } else if (piece.ends_with("...")) {
      rest_position = parameters.size();
    } else {
      parameters.push_back({piece});
    }
  }
}

Function::Function(std::shared_ptr<const syntax::Definition> written_in_nnp, std::shared_ptr<Scope> surroundings)
    : name(written_in_nnp->word.name.text()), definition(std::move(written_in_nnp)), scope(std::move(surroundings)) {
  for (const syntax::Parameter& parameter : definition->parameters) {
    parameters.push_back({parameter.word.name.text(), parameter.is_optional});
  }
}

void Function::match(std::vector<Argument>& arguments) const {
  const auto is_named = [](const Argument& argument) { return !argument.name.empty(); };
  if (arguments.size() > rest_position.value_or(parameters.size()) || std::ranges::any_of(arguments, is_named))
    arguments = put_in_order(*this, arguments);
  while (arguments.size() < parameters.size()) arguments.emplace_back();
  for (std::size_t position = 0; position < parameters.size(); ++position) {
    const Parameter& parameter = parameters[position];
    if (!parameter.is_optional && arguments[position].value.is(Value::Kind::nothing)) {
      fail("`{}` needs the argument `{}`", name, parameter.name);
    }
    arguments[position].name = parameter.name;
  }
}

}  // namespace nnp::language
