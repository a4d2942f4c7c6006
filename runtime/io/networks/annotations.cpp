#include "runtime/io/networks/annotations.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "compiler/diagnostics/unicode.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/networks/network_words.h"

namespace nnp::io {
namespace {

using namespace model;
using Json = nlohmann::json;

// Indices are a JSON array, so that any label stays on its line.
std::string unit_comment(const Group& group, Unit unit) {
  Json indices = Json::array();
  std::uint32_t stride = group.units.size();
  for (const Dimension& dimension : group.dimensions) {
    stride /= dimension.size;
    const std::uint32_t index = (unit - group.units.begin) / stride % dimension.size;
    if (dimension.labels.empty()) {
      indices.push_back(index);
    } else {
      const auto* number = std::get_if<double>(&dimension.labels[index]);
      if (number && std::isinf(*number))
        fail("`{}` has an infinite label, which only an .npz file can hold", group.name);
      std::visit([&](const auto& label) { indices.push_back(label); }, dimension.labels[index]);
    }
  }
  std::string name = group.name + (indices.empty() ? "" : indices.dump(-1, ' ', false, Json::error_handler_t::replace));
  // dimod takes any comment with `vartype=` or `vartype:` for the header.
  for (std::size_t at = group.name.size(); (at = name.find("vartype", at)) != std::string::npos;) {
    name.replace(at, 1, "\\u0076");
  }
  return text("unit {} {} {} {}", unit, name_of(group.role), name_of(group.domain), name);
}

std::string_view take_word(std::string_view& rest) {
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
  rest = trimmed(rest.substr(word.size()));
  return word;
}

struct UnitComment {
  std::size_t line = 0;
  double number = 0;
  Role role = Role::visible;
  Domain domain = Domain::binary;
  std::string_view group;
  std::vector<Label> indices;
  std::vector<bool> counted;  // for each index, whether it is a position and not a label
};

std::optional<UnitComment> parse_unit(const File& file, const Lines::Comment& comment) {
  std::string_view rest = comment.text;
  if (take_word(rest) != "unit") return std::nullopt;
  const std::optional<double> number = parse_number(take_word(rest));
  const std::optional<Role> role = meaning_of<Role>(take_word(rest));
  const std::optional<Domain> domain = meaning_of<Domain>(take_word(rest));
  if (!number || !role || (domain != Domain::binary && domain != Domain::spin)) return std::nullopt;

  UnitComment unit{comment.line, *number, *role, *domain, rest.substr(0, rest.find('['))};
  const std::string_view list = rest.substr(unit.group.size());
  const Json indices = list.empty() ? Json::array() : Json::parse(list, nullptr, false);
  const auto refuse = [&] { file.fail_at(comment.line, "{} is not the name of a unit", excerpt(rest)); };
  if (unit.group.empty() || !composed(unit.group) || !indices.is_array()) refuse();
  for (const Json& index : indices) {
    if (!index.is_string() && !index.is_number()) refuse();
    unit.indices.push_back(index.is_string() ? Label(index.get<std::string>()) : index.get<double>());
    unit.counted.push_back(index.is_number_unsigned());
  }
  return unit;
}

// The units must fill a box in row-major order.
Group group_of(const File& file, std::span<const UnitComment> units) {
  const UnitComment& first = units.front();
  const auto refuse = [&](const UnitComment& unit) {
    file.fail_at(unit.line, "the names of the units of {} are incomplete or out of order", excerpt(first.group));
  };
  for (const UnitComment& unit : units) {
    if (unit.counted != first.counted || unit.role != first.role || unit.domain != first.domain) refuse(unit);
  }
  Group group{std::string(first.group), first.role, first.domain};
  std::size_t stride = units.size();
  for (std::size_t axis = 0; axis < first.indices.size(); ++axis) {
    std::set<Label> seen;
    std::vector<Label> labels;
    for (const UnitComment& unit : units) {
      if (seen.insert(unit.indices[axis]).second) labels.push_back(unit.indices[axis]);
    }
    if (stride % labels.size() != 0) refuse(units.back());
    stride /= labels.size();
    for (std::size_t at = 0; at < units.size(); ++at) {
      const std::size_t index = at / stride % labels.size();
      if (units[at].indices[axis] != (first.counted[axis] ? Label(1.0 * index) : labels[index])) refuse(units[at]);
    }
    const auto size = static_cast<std::uint32_t>(labels.size());
    group.dimensions.push_back({size, first.counted[axis] ? std::vector<Label>() : std::move(labels)});
  }
  if (stride != 1) refuse(units.back());
  return group;
}

Network network_of_units(const File& file, std::span<const UnitComment> units) {
  Network network;
  std::set<std::string_view> names;
  for (std::size_t begin = 0, end = 0; begin < units.size(); begin = end) {
    for (; end < units.size() && units[end].group == units[begin].group; ++end) {
      if (units[end].number != end) file.fail_at(units[end].line, "the name of unit {} should come here", end);
    }
    if (!names.insert(units[begin].group).second) {
      file.fail_at(units[begin].line, "two groups are named {}", excerpt(units[begin].group));
    }
    network.add_group(group_of(file, units.subspan(begin, end - begin)));
  }
  return network;
}

void read_vartype(const File& file, const Lines::Comment& comment, Annotations& annotations) {
  const std::string word = vartype_in(comment.text);
  if (word.empty()) return;
  if (word != "binary" && word != "spin") file.fail_at(comment.line, "the vartype must be BINARY or SPIN");
  const Domain domain = word == "spin" ? Domain::spin : Domain::binary;
  if (annotations.vartype.value_or(domain) != domain)
    file.fail_at(comment.line, "an earlier line gives the other vartype");
  annotations.vartype = domain;
}

void read_setting(const File& file, const Lines::Comment& comment, bool has_scale, Annotations& annotations) {
  const std::size_t equals = comment.text.find_first_of("=:");
  if (equals == std::string_view::npos) return;
  const std::string key = lower_case(trimmed(comment.text.substr(0, equals)));
  const std::string value = lower_case(trimmed(comment.text.substr(equals + 1)));
  const auto number = [&] {
    const std::optional<double> found = parse_number(value);
    if (!found || !std::isfinite(*found))
      file.fail_at(comment.line, "expected a finite number, found {}", excerpt(value));
    return *found;
  };
  // As when two files are joined.
  const auto refuse_repeat = [&](bool given) {
    if (given) file.fail_at(comment.line, "{} is given twice", excerpt(key));
  };
  // Without a digit, as in `offset: none`, it is a remark.
  const bool has_digit = value.find_first_of("0123456789") != std::string::npos;
  if (key == "scale" && has_scale && has_digit) {
    refuse_repeat(annotations.scale.has_value());
    annotations.scale = number();
  } else if (key == "offset" && has_digit) {
    refuse_repeat(annotations.offset != 0);
    annotations.offset = number();
  } else if (key == "terms" && parse_number(value)) {
    annotations.terms = number();
    annotations.terms_line = comment.line;
  } else if (key == "objective" && value == "-energy") {
    annotations.negated = true;
  }
}

}  // namespace

std::string vartype_in(std::string_view comment) {
  constexpr std::string_view key = "vartype";
  const std::string lower = lower_case(comment);
  for (std::size_t at = lower.find(key); at != std::string::npos; at = lower.find(key, at + 1)) {
    std::string_view rest = trimmed(std::string_view(lower).substr(at + key.size()));
    if (!rest.starts_with('=') && !rest.starts_with(':')) continue;
    rest = trimmed(rest.substr(1));
    return std::string(rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-")));
  }
  return "";
}

Annotations read_annotations(const Lines& lines, bool has_scale) {
  Annotations annotations;
  std::vector<UnitComment> units;
  for (const Lines::Comment& comment : lines.comments()) {
    check_interrupt();
    if (std::optional<UnitComment> unit = parse_unit(lines.file(), comment)) {
      units.push_back(std::move(*unit));
    } else {
      read_vartype(lines.file(), comment, annotations);
      read_setting(lines.file(), comment, has_scale, annotations);
    }
  }
  annotations.units = network_of_units(lines.file(), units);
  return annotations;
}

std::string unit_comments(const Network& network, char comment_mark) {
  std::string out;
  for (const Group& group : network.groups) {
    for (Unit unit = group.units.begin; unit < group.units.end; ++unit) {
      check_interrupt();
      out += text("{} {}\n", comment_mark, unit_comment(group, unit));
    }
  }
  return out;
}

}  // namespace nnp::io
