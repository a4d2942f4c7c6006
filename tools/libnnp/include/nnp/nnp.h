// Runs nnp scripts from C++17 or later. Link to the CMake target nnp::nnp.
//
//   nnp::Session session;
//   session.run_file("maxcut.nnp");
//   nnp::Value result = session.call("anneal", {session["net"], {"chains", 64}});
//   std::vector<double> side = result["best"]["side"].numbers();
#pragma once

#include <nnp/c_api.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace nnp {

namespace detail {

// C would cut the text short at a NUL.
inline const char* c_string(const std::string& text) {
  if (text.find('\0') != std::string::npos) throw std::invalid_argument("a name or a path cannot hold a NUL");
  return text.c_str();
}

}  // namespace detail

// A fault in a script or its data. what() is the whole diagnostic.
class Error : public std::runtime_error {
 public:
  explicit Error(const nnp_error& error)
      : runtime_error(error.diagnostic),
        message(error.message),
        file(error.file),
        line(error.line),
        column(error.column),
        was_stopped(error.was_stopped != 0) {}

  std::string message;
  std::string file;  // empty where the place is not known
  std::size_t line;
  std::size_t column;
  bool was_stopped;  // by Options::should_stop
};

struct Named;

// Whatever a script can name. Values are immutable, and cheap to copy.
class Value {
 public:
  using Shape = std::vector<std::size_t>;

  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Value(Number number) : Value(scalar(std::conditional_t<std::is_same_v<Number, bool>, bool, double>(number))) {}
  Value(const std::string& text) : Value(nnp_make_string(text.data(), text.size())) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(const std::vector<double>& numbers) : Value({numbers.size()}, NNP_DOUBLE, numbers.data()) {}
  // The elements are row-major, and NaN is `?`.
  Value(const Shape& shape, nnp_element type, const void* elements)
      : Value(nnp_make_array(shape.size(), shape.data(), type, elements)) {}
  // Takes over what a function of the C interface gave, and throws if that failed.
  explicit Value(nnp_value* owned) : value_(owned, nnp_value_free) {
    if (!owned) throw Error(*nnp_last_error());
  }

  // As [a, b, c] in a script: rows of one shape make a matrix.
  static Value list(const std::vector<Value>& items) {
    std::vector<const nnp_value*> handles(items.size());
    for (std::size_t index = 0; index < items.size(); ++index) handles[index] = items[index].handle();
    return Value(nnp_make_list(handles.size(), handles.data()));
  }
  static Value record(const std::vector<Named>& fields);

  nnp_kind kind() const { return nnp_kind_of(handle()); }
  Shape shape() const { return {nnp_shape(handle()), nnp_shape(handle()) + nnp_rank(handle())}; }

  // Each of these throws if the value is of another kind.
  double number() const {
    double number = 0;
    copy_numbers(1, &number);
    return number;
  }
  std::vector<double> numbers() const {
    std::size_t count = 1;
    for (const std::size_t size : shape()) count *= size;
    std::vector<double> numbers(count);
    copy_numbers(count, numbers.data());
    return numbers;
  }
  void copy_numbers(std::size_t count, double* numbers) const {
    if (nnp_copy_numbers(handle(), count, numbers) != 0) throw Error(*nnp_last_error());
  }
  std::string string() const {
    std::size_t size = 0;
    const char* text = nnp_string(handle(), &size);
    if (!text) throw Error(*nnp_last_error());
    return {text, size};
  }
  std::vector<std::string> strings() const {
    std::vector<std::string> strings(nnp_rank(handle()) > 0 ? shape().front() : 1);
    for (std::size_t index = 0; index < strings.size(); ++index) strings[index] = (*this)[index].string();
    return strings;
  }

  // An item along the first axis, and a field such as a result's "best" or a state's group.
  Value operator[](std::size_t index) const { return Value(nnp_item(handle(), index)); }
  Value operator[](const std::string& field) const { return Value(nnp_field(handle(), detail::c_string(field))); }
  std::vector<std::string> field_names() const { return Value(nnp_field_names(handle())).strings(); }
  // What `print` writes.
  std::string text() const { return Value(nnp_text(handle())).string(); }

  const nnp_value* handle() const { return value_.get(); }

 private:
  static nnp_value* scalar(double number) { return nnp_make_array(0, nullptr, NNP_DOUBLE, &number); }
  static nnp_value* scalar(bool truth) { return nnp_make_array(0, nullptr, NNP_BOOL, &truth); }

  std::shared_ptr<nnp_value> value_;
};

// A field, or an argument. An argument without a name goes by position.
struct Named {
  template <typename T, typename = std::enable_if_t<std::is_convertible_v<const T&, Value>>>
  Named(const T& given) : value(given) {}
  Named(std::string given_name, Value given) : name(std::move(given_name)), value(std::move(given)) {}

  std::string name;
  Value value;
};

struct Options {
  std::optional<std::uint64_t> seed;  // wins over seed(n) in a script
  int threads = 0;                    // 0 for one on each core
  nnp_backend backend = NNP_AUTO;
  std::map<std::string, std::string> params;  // for run_file, as the command's --set gives them

  // These are called on the thread that called into the session. What one throws stops the work and reaches you.
  std::function<void(std::string_view)> write;  // else standard output
  std::function<void(std::string_view)> warn;   // else standard error
  std::function<bool()> should_stop;            // asked 20 times a second

  nnp_device device = NNP_CPU;

  // For a notebook; c_api.h describes them.
  std::function<void(const Value& view)> show;
  std::function<void(std::string_view words, double share)> progress;
};

namespace detail {

struct Columns {
  explicit Columns(const std::vector<Named>& rows) {
    for (const Named& row : rows) {
      names.push_back(detail::c_string(row.name));
      values.push_back(row.value.handle());
    }
  }

  std::vector<const char*> names;
  std::vector<const nnp_value*> values;
};

// Keeps what a hook throws from crossing the C interface.
struct Hooks {
  template <typename Call>
  static int guard(void* user, const Call& call) {
    Hooks& hooks = *static_cast<Hooks*>(user);
    try {
      return call(hooks.options);
    } catch (...) {
      hooks.thrown = std::current_exception();
      return 1;
    }
  }
  static int write(void* user, const char* text, std::size_t size) {
    return guard(user, [&](const Options& options) { return options.write({text, size}), 0; });
  }
  static int warn(void* user, const char* text, std::size_t size) {
    return guard(user, [&](const Options& options) { return options.warn({text, size}), 0; });
  }
  static int poll(void* user) {
    return guard(user, [](const Options& options) { return options.should_stop() ? 1 : 0; });
  }
  static int show(void* user, nnp_value* view) {
    return guard(user, [&](const Options& options) { return options.show(Value(view)), 0; });
  }
  static int progress(void* user, const char* words, double share) {
    return guard(user, [&](const Options& options) { return options.progress(words, share), 0; });
  }

  Options options;
  std::exception_ptr thrown;
};

}  // namespace detail

inline Value Value::record(const std::vector<Named>& fields) {
  const detail::Columns columns(fields);
  return Value(nnp_make_record(fields.size(), columns.names.data(), columns.values.data()));
}

// Runs scripts and keeps their names. After an Error it can go on. It is for one thread at a time.
class Session {
 public:
  explicit Session(const Options& options = {}) : hooks_(new detail::Hooks{options, nullptr}) {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const auto& [name, text] : options.params) {
      names.push_back(detail::c_string(name));
      texts.push_back(detail::c_string(text));
    }
    const nnp_options plain{options.seed ? &*options.seed : nullptr,
                            options.threads,
                            options.backend,
                            names.size(),
                            names.data(),
                            texts.data(),
                            hooks_.get(),
                            options.write ? detail::Hooks::write : nullptr,
                            options.warn ? detail::Hooks::warn : nullptr,
                            options.should_stop ? detail::Hooks::poll : nullptr,
                            options.device,
                            options.show ? detail::Hooks::show : nullptr,
                            options.progress ? detail::Hooks::progress : nullptr};
    session_.reset(nnp_session_new(&plain));
    if (!session_) throw Error(*nnp_last_error());
  }

  void run_file(const std::string& path) { take(nnp_run_file(session_.get(), detail::c_string(path))); }
  // As at the prompt: gives the value of the last statement, if it has one.
  Value evaluate(std::string_view text) { return take(nnp_evaluate(session_.get(), text.data(), text.size())); }

  // For a notebook; c_api.h describes them.
  Value run_cell(std::string_view text, const std::string& name) {
    return take(nnp_run_cell(session_.get(), text.data(), text.size(), detail::c_string(name)));
  }
  Value complete(std::string_view text) { return take(nnp_complete(session_.get(), text.data(), text.size())); }
  std::string help(const std::string& name) { return take(nnp_help(session_.get(), detail::c_string(name))).string(); }

  // A name of the script or the library.
  Value operator[](const std::string& name) { return take(nnp_find(session_.get(), detail::c_string(name))); }
  void bind(const std::string& name, const Value& value) {
    take(nnp_bind(session_.get(), detail::c_string(name), value.handle()));
  }
  std::vector<std::string> names() { return take(nnp_names(session_.get())).strings(); }

  // Calls a function, a network or a schedule. A string stands for the value of that name.
  Value call(const Value& function, const std::vector<Named>& arguments = {}) {
    const Value callee = function.kind() == NNP_STRING ? (*this)[function.string()] : function;
    const detail::Columns columns(arguments);
    return take(
        nnp_call(session_.get(), callee.handle(), arguments.size(), columns.names.data(), columns.values.data()));
  }

 private:
  Value take(nnp_value* owned) {
    if (!owned && hooks_->thrown) std::rethrow_exception(std::exchange(hooks_->thrown, nullptr));
    return Value(owned);
  }

  std::unique_ptr<detail::Hooks> hooks_;
  std::unique_ptr<nnp_session, void (*)(nnp_session*)> session_{nullptr, nnp_session_free};
};

}  // namespace nnp
