#include "compiler/source/statements.h"

#include <algorithm>
#include <set>

#include "compiler/diagnostics/error.h"

namespace nnp::source {
namespace {

using kernel::Instruction;
using kernel::Op;
using kernel::ValueId;

// What stores and control depend on. Compilers would warn of the rest.
std::vector<bool> find_live(const std::vector<Instruction>& code) {
  std::vector<std::vector<ValueId>> writes(code.size());
  std::vector<ValueId> waiting;
  for (ValueId id = 0; id < code.size(); ++id) {
    const Op op = code[id].op;
    if (op == Op::write) writes[code[id].operands[0]].push_back(id);
    if (op == Op::store || op >= Op::when) waiting.push_back(id);
  }
  std::vector<bool> is_live(code.size());
  while (!waiting.empty()) {
    const ValueId id = waiting.back();
    waiting.pop_back();
    if (id == kernel::no_value || is_live[id]) continue;
    is_live[id] = true;
    waiting.insert(waiting.end(), code[id].operands.begin(), code[id].operands.end());
    waiting.insert(waiting.end(), writes[id].begin(), writes[id].end());
  }
  return is_live;
}

// For each `when`, `otherwise` and `loop`, the instruction that closes it.
std::vector<ValueId> find_ends(const std::vector<Instruction>& code) {
  std::vector<ValueId> ends(code.size());
  std::vector<ValueId> open;
  for (ValueId id = 0; id < code.size(); ++id) {
    const Op op = code[id].op;
    if (op == Op::otherwise || op == Op::end) {
      ends[open.back()] = id;
      open.pop_back();
    }
    if (op == Op::when || op == Op::otherwise || op == Op::loop) open.push_back(id);
  }
  return ends;
}

class Printer {
 public:
  Printer(const kernel::Program& program, const ElementOf& element_of)
      : program_(program),
        code_(program.instructions),
        operations_(program, element_of),
        is_live_(find_live(code_)),
        ends_(find_ends(code_)) {
    result_.is_read.resize(program.buffers.size());
    result_.is_written.resize(program.buffers.size());
    for (ValueId id = 0; id < code_.size(); ++id) {
      if (!is_live_[id] || !uses_buffer(code_[id].op)) continue;
      (code_[id].op == Op::store ? result_.is_written : result_.is_read)[code_[id].immediate] = true;
    }
  }

  Statements print() && {
    const auto size = static_cast<ValueId>(code_.size());
    program_.threads > 1 ? together(0, size) : alone(0, size);
    return std::move(result_);
  }

 private:
  // What has happened to memory since the last barrier.
  struct Pending {
    bool loads = false;   // by all the threads
    bool stores = false;  // by the first

    Pending operator|(Pending other) const { return {loads || other.loads, stores || other.stores}; }
  };

  void line(const std::string& words) {
    if (words.empty()) return;
    depth_ -= words.starts_with('}') ? 1 : 0;
    result_.text += std::string(2 * depth_, ' ') + words + "\n";
    depth_ += words.ends_with('{') ? 1 : 0;
  }

  void plain(ValueId id) {
    if (!is_live_[id]) return;
    const Instruction& instruction = code_[id];
    switch (instruction.op) {
      case Op::when:
        return line(text("if ({}) {{", operations_.lane(instruction.operands[0])));
      case Op::otherwise:
        return line("} else {");
      case Op::loop:
        return line("for (;;) {");
      case Op::exit_unless:
        return line(text("if (!{}) break;", operations_.lane(instruction.operands[0])));
      case Op::end:
        return line("}");
      default:
        line(operations_.statement(id));
    }
  }

  void alone(ValueId begin, ValueId end) {
    for (ValueId id = begin; id < end; ++id) plain(id);
  }

  bool has(ValueId begin, ValueId end, const auto& is_wanted) const {
    for (ValueId id = begin; id < end; ++id) {
      if (is_live_[id] && is_wanted(code_[id])) return true;
    }
    return false;
  }

  bool loads_what_changes(ValueId begin, ValueId end) const {
    return has(begin, end, [&](const Instruction& each) {
      return (each.op == Op::load || each.op == Op::gather) && result_.is_written[each.immediate];
    });
  }

  void barrier_if(bool is_needed) {
    if (!is_needed) return;
    line("BARRIER;");
    pending_ = {};
  }
  void settle() { barrier_if(pending_.loads || pending_.stores); }

  void together(ValueId begin, ValueId end) {
    for (ValueId id = begin; id < end; ++id) {
      const Op op = code_[id].op;
      if (op == Op::when) {
        id = branch(id);
      } else if (op == Op::loop) {
        loop(id, ends_[id]);
        id = ends_[id];
      } else if (op == Op::store) {
        barrier_if(pending_.loads);
        line(text("if (THREAD == 0) {{ {} }}", operations_.statement(id)));
        pending_.stores = true;
      } else {
        if (op == Op::exit_unless) settle();
        by_all(id, id + 1);
      }
    }
  }

  // For code that does not store.
  void by_all(ValueId begin, ValueId end) {
    if (loads_what_changes(begin, end)) {
      barrier_if(pending_.stores);
      pending_.loads = true;
    }
    alone(begin, end);
  }

  // Gives its last instruction.
  ValueId branch(ValueId id) {
    const Pending before = pending_;
    Pending after = code_[ends_[id]].op == Op::end ? before : Pending{};
    for (; code_[id].op != Op::end; id = ends_[id]) {
      plain(id);
      pending_ = before;
      together(id + 1, ends_[id]);
      after = after | pending_;
    }
    plain(id);
    pending_ = after;
    return id;
  }

  void loop(ValueId head, ValueId end) {
    if (is_parallel(code_[head])) return share_out(head, end);
    if (has(head, end, kernel::is_parallel)) {
      settle();
      plain(head);
      together(head + 1, end);
      settle();
      return plain(end);
    }
    if (has(head, end, [](const Instruction& each) { return each.op == Op::store; })) return by_first(head, end + 1);
    by_all(head, end + 1);
  }

  void share_out(ValueId head, ValueId end) {
    settle();
    line(text("v{} += THREAD * {};", head - 1, code_[head].immediate));
    alone(head, end);
    line(text("v{} += (THREADS - 1) * {};", head - 1, code_[head].immediate));
    plain(end);
    barrier_if(true);
  }

  void by_first(ValueId begin, ValueId end) {
    std::set<ValueId> changed;
    for (ValueId id = begin; id < end; ++id) {
      const ValueId variable = code_[id].operands[0];
      if (!is_live_[id] || code_[id].op != Op::write || variable >= begin) continue;
      const auto reads_it = [&](const Instruction& each) {
        return each.op == Op::read && each.operands[0] == variable;
      };
      if (has(variable, begin, reads_it) || has(end, code_.size(), reads_it)) changed.insert(variable);
    }
    const auto pass = [&](fmt::format_string<std::string, std::string> assignment) {
      std::size_t word = 0;
      for (const ValueId variable : changed) {
        const kernel::Type type = code_[variable].type;
        std::string place = text("passed[{}{}].as_{}", word, type.lanes == 1 ? "" : " + l", type_name(type.element));
        line(Operations::in_each_lane(type, text(assignment, std::move(place), operations_.lane(variable))));
        word += type.lanes;
      }
      result_.passed_words = std::max(result_.passed_words, word);
    };
    barrier_if(pending_.loads);
    line("if (THREAD == 0) {");
    alone(begin, end);
    pass("{0} = {1}");
    line("}");
    pending_.stores = true;
    if (changed.empty()) return;
    barrier_if(true);
    pass("{1} = {0}");
    pending_.loads = true;
  }

  const kernel::Program& program_;
  const std::vector<Instruction>& code_;
  Operations operations_;
  std::vector<bool> is_live_;
  std::vector<ValueId> ends_;
  Statements result_;
  std::size_t depth_ = 1;
  Pending pending_;
};

}  // namespace

Statements print_statements(const kernel::Program& program, const ElementOf& element_of) {
  return Printer(program, element_of).print();
}

}  // namespace nnp::source
