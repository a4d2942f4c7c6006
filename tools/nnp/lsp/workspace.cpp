#include "tools/nnp/lsp/workspace.h"

#include <cstdlib>
#include <filesystem>

#include "runtime/io/file.h"
#include "runtime/language/values/function.h"

namespace nnp::lsp {
namespace {

namespace fs = std::filesystem;

fs::path real_path(const std::string& path) {
  std::error_code ignored;
  return fs::weakly_canonical(path, ignored);
}

// Its folder is named by its text, so that two versions of nnp keep out of each other's way.
std::optional<std::string> cached_copy(const Source& source) try {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const fs::path folder = cache && *cache == '/' ? fs::path(cache) : fs::path(home ? home : "") / ".cache";
  if (folder.is_relative()) return std::nullopt;
  fs::path path = folder / "nnp" / "library" / text("{:x}", std::hash<std::string>()(source.text)) / source.name;
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored) && io::read_file(path).bytes == source.text) return path;
  fs::create_directories(path.parent_path(), ignored);
  fs::remove(path, ignored);
  io::write_local_file(path, source.text);
  // An edit there would change nothing in nnp.
  fs::permissions(path, fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write,
                  fs::perm_options::remove, ignored);
  return path;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

Workspace::Workspace()
    : evaluator_({.write = [](std::string_view) {}, .warn = [](const Error&) {}, .only_checks = true}),
      library_(evaluator_.library().documentation()) {}

void Workspace::set_text(const std::string& uri, std::string text, std::int64_t version) {
  const std::string path = path_of(uri);
  documents_[uri] = {std::move(text), version, path.empty() ? "" : real_path(path).string()};
  forget_used_files();
}

void Workspace::close(const std::string& uri) {
  documents_.erase(uri);
  forget_used_files();
}

void Workspace::forget_used_files() {
  for (auto& [uri, document] : documents_) {
    if (!document.script || document.script->used_files.empty()) continue;
    document.script.reset();
    document.is_published = false;
  }
}

const Script& Workspace::script(const std::string& uri) {
  const auto found = documents_.find(uri);
  if (found == documents_.end()) fail("{} is not open", uri);
  Document& document = found->second;
  if (document.script) return *document.script;

  const std::string path = path_of(uri);
  const std::string name = path.empty() ? "<unsaved>" : path;
  auto script = std::make_unique<Script>();
  script->is_in_library = std::ranges::any_of(language::embedded_library(),
                                              [&](const auto& file) { return path.ends_with(text("/{}", file.name)); });
  std::vector<syntax::Symbol> known;
  if (script->is_in_library) {
    for (const language::Declaration& declaration : library_declarations()) {
      known.push_back(declaration.word.name);
    }
    for (const language::Topic* topic : language::builtin_topics()) {
      for (const language::Builtin& builtin : topic->builtins) known.emplace_back(language::name_of(builtin));
    }
    std::erase_if(known, std::not_fn(&syntax::Symbol::is_private));
  }
  try {
    script->whole = syntax::make_source(name, document.text);
    static_cast<language::Inspection&>(*script) = language::inspect_program(
        evaluator_, script->whole, known, [&](const std::string& used) { return read(used); });
    script->written = document.text;
  } catch (const Error& refusal) {
    script->whole = syntax::make_source(name, "");
    script->errors = {Error(refusal.message, script->whole)};
  }
  script->positions.emplace(script->written, *script->whole.source, encoding);
  return *(document.script = std::move(script));
}

const std::vector<language::Declaration>& Workspace::library_declarations() {
  if (!library_declarations_.empty()) return library_declarations_;
  for (const language::EmbeddedFile& file : language::embedded_library()) {
    syntax::Parsed parsed =
        syntax::parse_script(syntax::make_source(std::string(file.name), std::string(file.text)), syntax::Mode::script);
    parsed.lacks_names = true;  // those of the other files
    language::check_names(evaluator_, parsed, {}, &library_declarations_);
  }
  std::erase_if(library_declarations_, [](const language::Declaration& each) { return each.scope.source != nullptr; });
  return library_declarations_;
}

const std::pair<const std::string, Workspace::Document>* Workspace::open_at(const std::string& path) const {
  const std::string wanted = real_path(path);
  const auto found = std::ranges::find_if(documents_, [&](const auto& entry) { return entry.second.path == wanted; });
  return found == documents_.end() || wanted.empty() ? nullptr : &*found;
}

std::string Workspace::read(const std::string& path) const {
  if (const auto* open = open_at(path)) return open->second.text;
  // A pipe would keep the server waiting, or take the editor's messages from it.
  std::error_code ignored;
  if (fs::is_other(path, ignored)) fail("{:?} is no ordinary file, so the editor does not read it", path);
  return language::read_script(path);
}

std::string Workspace::uri_for(const std::string& path) const {
  const auto* open = open_at(path);
  std::error_code ignored;
  const fs::path plain = fs::absolute(path, ignored).lexically_normal();
  // `..` after a symbolic link does not lead back.
  return open ? open->first : uri_of((real_path(plain) == real_path(path) ? plain : real_path(path)).string());
}

std::optional<Location> Workspace::locate(const Span& span) {
  const auto at = [&](std::string uri, const Positions& positions) {
    return Location{std::move(uri), positions.place_of(span.begin), positions.place_of(span.end)};
  };
  for (const auto& [uri, document] : documents_) {
    if (document.script && document.script->whole.source == span.source) return at(uri, *document.script->positions);
  }
  const Source& source = *span.source;
  if (std::ranges::any_of(library_declarations_,
                          [&](const auto& each) { return each.statement.source == span.source; })) {
    const std::optional<std::string> path = cached_copy(source);
    return path ? std::optional(at(uri_of(*path), Positions(source.text, source, encoding))) : std::nullopt;
  }
  try {
    const std::string written = read(source.name);
    // An editor hides the byte-order mark of a file that it opens.
    const std::size_t mark = !open_at(source.name) && written.starts_with("\uFEFF") ? 3 : 0;
    return at(uri_for(source.name), Positions(std::string_view(written).substr(mark), source, encoding));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace nnp::lsp
