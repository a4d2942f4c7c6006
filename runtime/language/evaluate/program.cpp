#include "runtime/language/evaluate/program.h"

#include <algorithm>
#include <filesystem>

#include "compiler/diagnostics/suggest.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/file.h"
#include "runtime/language/evaluate/name_check.h"

namespace nnp::language {
namespace {

constexpr std::size_t max_use_depth = 100;

struct Module {
  syntax::Block statements;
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
  explicit Program(Evaluator& evaluator) : evaluator_(evaluator) {}

  Value run(const Span& source, syntax::Mode mode) {
    Module main{syntax::parse_statements(source, mode, check_interrupt)};
    std::vector<Symbol> known = read_uses(main);
    // At a prompt a function may use names that come in later input.
    if (mode == syntax::Mode::script) {
      for (const auto& binding : evaluator_.globals()->bindings) known.push_back(binding.first);
      check_names(evaluator_, main.statements, known);
      check_settings();
    }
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

 private:
  // Gives the names that the module's `use` statements bring in.
  std::vector<Symbol> read_uses(Module& module) {
    std::vector<Symbol> names;
    for (const syntax::Statement& statement : module.statements) {
      if (const auto* let = std::get_if<syntax::Let>(&statement.node); let && let->is_param) {
        params_.push_back(let->pattern.word.name.text());
      }
      const auto* use = std::get_if<syntax::Use>(&statement.node);
      if (!use) continue;
      Module* used = located(statement.span, [&] { return &read_module(beside(statement.span, use->path)); });
      module.uses[&statement] = used;
      names.insert(names.end(), used->names.begin(), used->names.end());
    }
    return names;
  }

  Module& read_module(const std::string& path) {
    std::string script = read_script(path);
    std::error_code ignored;
    const auto [entry, is_new] = modules_.try_emplace(std::filesystem::weakly_canonical(path, ignored).string());
    Module& module = entry->second;
    if (!is_new && !module.is_read) fail("`{}` is used by a file that it uses", path);
    if (!is_new) return module;
    if (depth_ >= max_use_depth) fail("files can use one another only {} deep", max_use_depth);
    const ScopedValue deeper(depth_, depth_ + 1);
    module.statements =
        syntax::parse_statements(syntax::make_source(path, std::move(script)), syntax::Mode::script, check_interrupt);
    module.names = read_uses(module);
    check_names(evaluator_, module.statements, module.names);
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

}  // namespace nnp::language
