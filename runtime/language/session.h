#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/language/builtins/builtin.h"
#include "runtime/language/evaluate/library.h"

namespace nnp::language {

struct SessionOptions {
  Context context;
  std::optional<std::uint64_t> seed;            // wins over `seed(n)`
  std::map<std::string, std::string> settings;  // the text of --set, for each `param` that it names
  // These go to standard output and standard error unless they are set.
  std::function<void(std::string_view)> write;
  std::function<void(const Error&)> warn;
  bool writes_to_terminal = false;
  // Leaves out sampling, training and writing, and every statement that needs their results.
  bool only_checks = false;
  // For a notebook: takes each picture, and what `show` shows, as a view (see values/view.h). Else they are written.
  std::function<void(const Record& view)> show;
};

// A fault in how nnp was started, such as a --set that names no `param`.
class UsageError : public Error {
 public:
  using Error::Error;
};

// Runs scripts and keeps their names. Its functions throw Error, or Interrupted after Ctrl-C; the names
// bound until then stay as they were.
class Session {
 public:
  explicit Session(SessionOptions options = {});
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  void run_file(const std::string& path);
  // `name` is the path that messages give, and that `here` and `use` start from.
  void run(std::string script, std::string name);
  // As at a prompt: gives the value of the last statement, if that is an expression and has one.
  std::optional<Value> evaluate(std::string input, std::string name = "<input>", std::size_t first_line = 1);

  std::optional<Value> find(std::string_view name);
  void bind(std::string_view name, Value value);
  Value call(const Value& function, std::vector<Argument> arguments);
  // Evaluates a schedule with the network's groups in scope.
  model::Schedule schedule(const Value& schedule, const NetworkPointer& network);

  // The user's names, then the library's.
  std::vector<std::string> names() const;
  std::optional<Documentation> documentation(std::string_view name);
  std::vector<Documentation> library_documentation() const;

  const Context& context() const;

 private:
  std::unique_ptr<Evaluator> evaluator_;
};

}  // namespace nnp::language
