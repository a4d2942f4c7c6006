// What the Python module does not reach of the C++ interface. It prints the line of each check that fails.
#include <nnp/nnp.h>

#include <cstdio>

namespace {

int failures = 0;

void check(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::printf("line %d\n", line);
  ++failures;
}

bool fails_with(const char* message, const std::function<void()>& work) {
  try {
    work();
  } catch (const nnp::Error& error) {
    return error.message.find(message) != std::string::npos;
  }
  return false;
}

void check_values() {
  nnp::Session session;
  session.bind("x", nnp::Value::record({{"on", true}, {"words", nnp::Value::list({"a", "b"})}, {"n", 2}}));
  check(session["x"].text() == session.evaluate(R"(({on: true, words: ["a", "b"], n: 2}))").text());
  check(session["x"]["words"][1].string() == "b");
  check(fails_with("no item 2", [&] { session["x"]["words"][2]; }));
  check(fails_with("expected a number", [&] { session.evaluate("[1, 2]").number(); }));
  check(fails_with("expected a string", [&] { session["x"]["n"].string(); }));
}

void check_hooks() {
  nnp::Options options;
  nnp::Session* self = nullptr;
  options.should_stop = [] { return true; };
  options.write = [&](std::string_view) { self->evaluate("1"); };
  nnp::Session session(options);
  self = &session;
  check(fails_with("already at work", [&] { session.evaluate("print(1)"); }));
  bool was_stopped = false;
  try {
    session.evaluate("while true { }");
  } catch (const nnp::Error& error) {
    was_stopped = error.was_stopped;
  }
  check(was_stopped);
}

}  // namespace

int main() {
  check_values();
  check_hooks();
  return failures;
}
