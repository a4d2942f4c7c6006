#include "tools/nnp/line_editor.h"

#include <editline/readline.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <cstdlib>
#include <cstring>
#include <cwchar>
#include <filesystem>
#include <memory>

#include "runtime/base/interrupt.h"

namespace nnp::tool {
namespace {

constexpr int history_size = 1000;

// libedit calls plain functions, so what they need is global.
LineEditor::Completer current_completer;
std::vector<std::string> matches;

char* next_match(const char* /*typed*/, int index) {
  return static_cast<std::size_t>(index) < matches.size() ? strdup(matches[index].c_str()) : nullptr;
}

// The word may hold operators and points, which would break a file's name if they parted words.
std::vector<std::string> completions(const std::string& before, const std::string& word) {
  if (word.empty() && before.find_first_not_of(' ') == std::string::npos) return {"  "};
  Completion found = current_completer(before + word);
  for (std::string& each : found.words) each.insert(0, word.substr(0, word.size() - found.typed.size()));
  return found.words;
}

// Giving no list leaves libedit to complete the name of a file. A tab that is pasted stays a tab.
char** complete(const char* typed, int start, int /*end*/) {
  const std::string before(rl_line_buffer, start);
  const bool pasted = is_pasting();
  if (!pasted && ends_in_path(before)) return nullptr;
  rl_attempted_completion_over = 1;
  rl_completion_append_character = '\0';
  matches = pasted ? std::vector{std::string(typed) + '\t'} : completions(before, typed);
  return rl_completion_matches(typed, next_match);
}

// libedit's own read notices only a Ctrl-C that comes while it waits, and misses one that comes as it echoes a key.
std::optional<char> next_byte() {
  constexpr int patience_ms = 50;
  while (!interrupt_requested()) {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    if (poll(&input, 1, patience_ms) <= 0) continue;
    // Ctrl-C discards typed keys, so the one that `poll` saw may be gone.
    const int flags = fcntl(STDIN_FILENO, F_GETFL);
    fcntl(STDIN_FILENO, F_SETFL, flags | O_NONBLOCK);
    char byte = 0;
    const ssize_t count = read(STDIN_FILENO, &byte, 1);
    const bool try_again = count < 0 && (errno == EAGAIN || errno == EINTR);
    fcntl(STDIN_FILENO, F_SETFL, flags);
    if (!try_again) return count == 1 ? std::optional(byte) : std::nullopt;
  }
  return std::nullopt;
}

int next_key(FILE* /*input*/) {
  std::mbstate_t state{};
  wchar_t key = 0;
  while (const auto byte = next_byte()) {
    const std::size_t used = std::mbrtowc(&key, &*byte, 1, &state);
    if (used <= 1) return key;
    if (used == static_cast<std::size_t>(-1)) return L'\uFFFD';
  }
  return EOF;
}

// Where the XDG convention puts it. Without a home, or leave to write there, the history lasts for the run.
std::string history_path() {
  const char* const state = std::getenv("XDG_STATE_HOME");
  const char* const home = std::getenv("HOME");
  if (!(state && *state) && !home) return "";
  const auto folder =
      (state && *state ? std::filesystem::path(state) : std::filesystem::path(home) / ".local/state") / "nnp";
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  return failure ? "" : (folder / "history").string();
}

}  // namespace

bool is_pasting() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, 0) > 0;
}

LineEditor::LineEditor(Completer completer) : history_file_(history_path()) {
  // Scripts are UTF-8 whatever the locale.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  current_completer = std::move(completer);
  rl_readline_name = "nnp";
  rl_basic_word_break_characters = " \t\n\"()[]{},;=+*%@<>|";
  rl_attempted_completion_function = complete;
  rl_getc_function = next_key;
  using_history();
  stifle_history(history_size);
  if (history_file_.empty()) return;
  read_history(history_file_.c_str());
  write_history(history_file_.c_str());  // drops the oldest entries, and makes a new file private
}

std::optional<std::string> LineEditor::read(const char* prompt) {
  const std::unique_ptr<char, decltype(&std::free)> line(readline(prompt), std::free);
  return line ? std::optional<std::string>(line.get()) : std::nullopt;
}

// Each entry is appended at once, so prompts that are open together keep one another's.
void LineEditor::remember(const std::string& entry) {
  if (entry == last_entry_) return;
  last_entry_ = entry;
  add_history(entry.c_str());
  if (!history_file_.empty()) append_history(0, history_file_.c_str());
}

}  // namespace nnp::tool
