#include "runtime/language/evaluate/program.h"

#include <algorithm>
#include <filesystem>

#include "compiler/diagnostics/errors.h"
#include "compiler/diagnostics/suggest.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/file.h"

namespace nnp::language {
namespace {

constexpr std::size_t max_use_depth = 100;

struct Module : syntax::Parsed {
  std::map<const syntax::Statement*, Module*> uses;
  std::vector<Symbol> names;  // those that `use` brings in
  ScopePointer scope;         // once it has run
  bool is_read = false;
};

// `use` brings in declarations, so a used file's prints and assertions stay behind.
bool shapes_declarations(const syntax::Statement& statement) {
  return !declared_names(statement).empty() || !assigned_names(statement).empty();
}

class Program {
 public:
  explicit Program(Evaluator& evaluator, ScriptReader read = read_script)
      : evaluator_(evaluator), read_(std::move(read)) {}

  Value run(const Span& source, syntax::Mode mode) {
    Module main{syntax::parse_script(source, mode, check_interrupt)};
    std::vector<Symbol> known = read_uses(main);
    std::vector<Error> dropped_calls;
    // At a prompt a function may use names that come in later input.
    if (mode == syntax::Mode::script) {
      for (const auto& binding : evaluator_.globals()->bindings) known.push_back(binding.first);
      dropped_calls = check(main, known);
    }
    if (!errors_.empty() || !main.errors.empty()) {
      std::ranges::move(dropped_calls, std::back_inserter(main.errors));
      add_errors(main);
      throw_all(std::move(errors_));
    }
    if (mode == syntax::Mode::script) check_settings();
    if (dropped_calls.empty()) return run_statements(main, mode);
    try {
      run_statements(main, mode);
    } catch (const UsageError&) {
      throw;
    } catch (const Error& fault) {
      // A call's own fault says more than that its value is not used.
      std::erase_if(dropped_calls, [&](const Error& call) {
        return call.span.source == fault.span.source && call.span.begin <= fault.span.begin &&
               fault.span.end <= call.span.end;
      });
      dropped_calls.push_back(fault);
      if (fault.span.source == source.source) sort_by_place(dropped_calls);
    }
    throw_all(std::move(dropped_calls));
    return {};
  }

  Inspection inspect(const Span& source, std::span<const Symbol> known) {
    Inspection inspection;
    inspection_ = &inspection;
    Module main{syntax::parse_script(source, syntax::Mode::script, check_interrupt)};
    std::vector<Symbol> names = read_uses(main);
    names.insert(names.end(), known.begin(), known.end());
    std::ranges::move(check(main, names), std::back_inserter(main.errors));
    sort_by_place(main.errors);
    inspection.errors = std::move(main.errors);
    inspection.statements = std::move(main.statements);
    return inspection;
  }

 private:
  Value run_statements(const Module& main, syntax::Mode mode) {
    Frame frame{evaluator_.globals()};
    for (const syntax::Statement& statement : main.statements) {
      const auto* shown = std::get_if<syntax::Evaluate>(&statement.node);
      if (shown && mode == syntax::Mode::prompt && &statement == &main.statements.back()) {
        return evaluator_.evaluate_or_nothing(shown->value, frame);
      }
      execute(main, statement, frame);
    }
    return {};
  }

  // Adds the faults in its names to its errors, and gives its dropped calls.
  std::vector<Error> check(Module& module, std::span<const Symbol> known) {
    NameFaults faults = check_names(evaluator_, module, known, inspection_ ? &inspection_->declarations : nullptr);
    std::ranges::move(faults.errors, std::back_inserter(module.errors));
    return std::move(faults.dropped_calls);
  }

  void add_errors(Module& module) {
    sort_by_place(module.errors);
    for (const Error& error : module.errors) {
      // A script that uses itself in a circle is read twice.
      const auto is_same = [&](const Error& other) {
        return other.span.begin == error.span.begin && other.span.source != error.span.source &&
               other.span.source->text == error.span.source->text;
      };
      if (errors_.size() < max_errors && std::ranges::none_of(errors_, is_same)) errors_.push_back(error);
    }
  }

  // Gives the names that the module's `use` statements bring in.
  std::vector<Symbol> read_uses(Module& module) {
    std::vector<Symbol> names;
    for (const syntax::Statement& statement : module.statements) {
      if (const auto* let = std::get_if<syntax::Let>(&statement.node); let && let->is_param) {
        params_.push_back(let->pattern.word.name.text());
      }
      const auto* use = std::get_if<syntax::Use>(&statement.node);
      if (!use) continue;
      const std::string path = beside(statement.span, use->path);
      const std::size_t errors_before = errors_.size();
      try {
        Module* used = located(statement.span, [&] { return &read_module(path); });
        module.uses[&statement] = used;
        names.insert(names.end(), used->names.begin(), used->names.end());
        module.doubtful_names.insert(used->doubtful_names.begin(), used->doubtful_names.end());
        module.lacks_names = module.lacks_names || used->lacks_names;
      } catch (const Error& error) {
        (error.span.source == statement.span.source ? module.errors : errors_).push_back(error);
        module.lacks_names = true;
      }
      if (!inspection_ || depth_ > 0) continue;
      inspection_->used_files.push_back(
          {statement.span, path,
           errors_.size() > errors_before ? std::optional(errors_[errors_before]) : std::nullopt});
    }
    return names;
  }

  Module& read_module(const std::string& path) {
    const Span source = syntax::make_source(path, read_(path));
    std::error_code ignored;
    const std::string identity = std::filesystem::weakly_canonical(path, ignored).string();
    if (const auto found = modules_.find(identity); found != modules_.end()) {
      if (!found->second.is_read) fail("`{}` is used by a file that it uses", path);
      return found->second;
    }
    if (depth_ >= max_use_depth) fail("files can use one another only {} deep", max_use_depth);
    const ScopedValue deeper(depth_, depth_ + 1);
    Module& module = modules_[identity] = {syntax::parse_script(source, syntax::Mode::script, check_interrupt)};
    module.names = read_uses(module);
    check(module, module.names);
    add_errors(module);
    for (const syntax::Statement& statement : module.statements) {
      std::ranges::copy(declared_names(statement), std::back_inserter(module.names));
    }
    std::erase_if(module.names, std::mem_fn(&Symbol::is_private));
    std::ranges::sort(module.names, {}, &Symbol::text);
    module.names.erase(std::unique(module.names.begin(), module.names.end()), module.names.end());
    module.is_read = true;
    return module;
  }

  void check_settings() const {
    for (const auto& [name, setting] : evaluator_.options().settings) {
      if (std::ranges::find(params_, name) != params_.end()) continue;
      throw UsageError(
          text("--set {}={}: the script has no `param {}`{}", name, setting, name, suggest_choice(name, params_)));
    }
  }

  void execute(const Module& module, const syntax::Statement& statement, Frame& frame) {
    check_interrupt();
    if (module.uses.contains(&statement)) return bring_in(*module.uses.at(&statement), *frame.scope);
    try {
      evaluator_.execute(statement, frame);
    } catch (const Skipped&) {
      for (const auto& names : {declared_names(statement), assigned_names(statement)}) {
        for (const Symbol name : names) frame.scope->bind(name, std::make_shared<SkippedValue>());
      }
    }
  }

  void bring_in(Module& module, Scope& scope) {
    if (!module.scope) {
      Frame frame{module.scope = std::make_shared<Scope>()};
      for (const syntax::Statement& statement : module.statements) {
        if (module.uses.contains(&statement) || shapes_declarations(statement)) execute(module, statement, frame);
      }
    }
    for (const Symbol name : module.names) scope.bind(name, *module.scope->find_here(name));
  }

  Evaluator& evaluator_;
  ScriptReader read_;
  Inspection* inspection_ = nullptr;
  std::vector<Error> errors_;  // of the files that are read to their end
  std::map<std::string, Module> modules_;
  std::vector<std::string> params_;
  std::size_t depth_ = 0;
};

}  // namespace

std::string read_script(const std::string& path) { return io::read_file(path).bytes; }

std::string beside(const Span& span, const std::string& path) {
  return span.source ? (std::filesystem::path(span.source->name).parent_path() / path).string() : path;
}

Value run_program(Evaluator& evaluator, const Span& source, syntax::Mode mode) {
  return located({}, [&] { return Program(evaluator).run(source, mode); });
}

Inspection inspect_program(Evaluator& evaluator, const Span& source, std::span<const Symbol> known,
                           const ScriptReader& read) {
  return Program(evaluator, read).inspect(source, known);
}

}  // namespace nnp::language
