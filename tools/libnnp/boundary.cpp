#include "tools/libnnp/boundary.h"

#include "compiler/diagnostics/render.h"
#include "runtime/base/interrupt.h"
#include "tools/nnp/command.h"
#include "tools/nnp/launch/launch.h"

namespace nnp::libnnp {
namespace {

struct LastError {
  void set(const Error& error, bool was_stopped = false) {
    message = error.message;
    diagnostic = render(error);
    diagnostic.pop_back();
    file = error.span.source ? error.span.source->name : "";
    const Position place = error.span.source ? position_of(error.span) : Position{0, 0};
    view = {message.c_str(), diagnostic.c_str(), file.c_str(), place.line, place.column, was_stopped};
  }

  std::string message;
  std::string diagnostic;
  std::string file;
  nnp_error view{"", "", ""};
};

thread_local LastError last_error;

}  // namespace

bool attempt(const std::function<void()>& work) noexcept {
  try {
    work();
    return true;
  } catch (const Interrupted&) {
    last_error.set(Error("interrupted"), true);
  } catch (const std::exception& exception) {
    last_error.set(tool::as_error(exception));
  }
  return false;
}

nnp_value* attempt_value(const std::function<language::Value()>& make) noexcept {
  nnp_value* made = nullptr;
  attempt([&] { made = std::make_unique<nnp_value>(make()).release(); });
  return made;
}

language::Value list_of(const std::vector<std::string>& strings) {
  return language::stack_values({strings.begin(), strings.end()});
}

}  // namespace nnp::libnnp

const nnp_error* nnp_last_error() { return &nnp::libnnp::last_error.view; }

int nnp_main(int count, char** words) { return nnp::tool::run_command_line(count, words); }

const char* nnp_version() { return NNP_VERSION; }
