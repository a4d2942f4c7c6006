#include "compiler/diagnostics/render.h"
#include "compiler/diagnostics/suggest.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/progress_watch.h"
#include "runtime/language/session.h"
#include "runtime/language/values/view.h"
#include "tools/libnnp/boundary.h"
#include "tools/libnnp/worker.h"
#include "tools/nnp/help.h"
#include "tools/nnp/prompt.h"

using namespace nnp;
using language::Value;

static_assert(NNP_INTERPRETER == static_cast<int>(Backend::interpreter) && NNP_JIT == static_cast<int>(Backend::jit));
static_assert(NNP_GPU == static_cast<int>(DeviceKind::gpu) && NNP_OPENCL == static_cast<int>(DeviceKind::opencl));

namespace {

language::SessionOptions session_options(const nnp_options& given, libnnp::Worker& worker) {
  if (given.threads < 0) fail("the number of threads cannot be {}", given.threads);
  language::SessionOptions options{.context = {static_cast<Backend>(given.backend), given.threads}};
  options.context.device = static_cast<DeviceKind>(given.device);
  if (given.seed) options.seed = *given.seed;
  for (std::size_t index = 0; index < given.param_count; ++index) {
    options.settings[given.param_names[index]] = given.param_texts[index];
  }
  const auto send = [&worker, user = given.user](auto hook, std::string_view words) {
    worker.hand_over([&] { return hook(user, words.data(), words.size()) != 0; });
  };
  if (given.write) options.write = [send, hook = given.write](std::string_view output) { send(hook, output); };
  if (given.warn) {
    options.warn = [send, hook = given.warn](const Error& warning) { send(hook, render(warning, "warning")); };
  }
  if (given.show) {
    options.show = [&worker, user = given.user, hook = given.show](const language::Record& view) {
      auto owned = std::make_unique<nnp_value>(Value(view));
      worker.hand_over([&] { return hook(user, owned.release()) != 0; });
    };
  }
  return options;
}

}  // namespace

struct nnp_session {
  explicit nnp_session(const nnp_options& given)
      : hooks(given),
        worker([this] { return report_progress() || (hooks.poll && hooks.poll(hooks.user) != 0); }),
        options(session_options(given, worker)),
        session(options) {}

  nnp_value* answer(const std::function<Value(language::Session&)>& question) {
    nnp_value* const given = libnnp::attempt_value([&] {
      Value value;
      worker.run([&] {
        const ProgressWatch::Scope scope(hooks.progress ? &watch : nullptr);
        value = question(session);
      });
      return value;
    });
    // The work may have ended since the last poll.
    if (!report_progress()) return given;
    nnp_value_free(given);
    return libnnp::attempt_value([]() -> Value { throw Interrupted{}; });
  }

  // True to stop the work.
  bool report_progress() {
    const auto news = hooks.progress ? watch.take_news() : std::nullopt;
    return news && hooks.progress(hooks.user, news->words.c_str(), news->share) != 0;
  }

  tool::Prompt prompt() {
    return {session, options.write, [this](const Value& value) { options.show(language::view_of(value)); }};
  }

  nnp_options hooks;  // its other pointers last no longer than the constructor
  ProgressWatch watch;
  libnnp::Worker worker;
  language::SessionOptions options;
  language::Session session;
};

nnp_session* nnp_session_new(const nnp_options* options) {
  nnp_session* session = nullptr;
  libnnp::attempt([&] { session = new nnp_session(options ? *options : nnp_options{}); });
  return session;
}

void nnp_session_free(nnp_session* session) { delete session; }

nnp_value* nnp_run_file(nnp_session* session, const char* path) {
  return session->answer([&](language::Session& script) { return script.run_file(path), Value(); });
}

nnp_value* nnp_bind(nnp_session* session, const char* name, const nnp_value* value) {
  return session->answer([&](language::Session& script) { return script.bind(name, value->value), Value(); });
}

nnp_value* nnp_evaluate(nnp_session* session, const char* text, size_t size) {
  return session->answer([&](language::Session& script) { return script.evaluate({text, size}).value_or(Value()); });
}

nnp_value* nnp_find(nnp_session* session, const char* name) {
  return session->answer([&](language::Session& script) {
    const std::optional<Value> found = script.find(name);
    if (!found) fail("there is no name `{}`{}", name, did_you_mean(name, script.names()));
    return *found;
  });
}

nnp_value* nnp_names(nnp_session* session) {
  return session->answer([](language::Session& script) { return libnnp::list_of(script.names()); });
}

nnp_value* nnp_call(nnp_session* session, const nnp_value* function, size_t count, const char* const* names,
                    const nnp_value* const* arguments) {
  return session->answer([&](language::Session& script) {
    std::vector<language::Argument> given(count);
    for (std::size_t index = 0; index < count; ++index) given[index] = {arguments[index]->value, names[index]};
    return script.call(function->value, std::move(given));
  });
}

nnp_value* nnp_run_cell(nnp_session* session, const char* text, size_t size, const char* name) {
  return session->answer([&](language::Session&) {
    if (!session->hooks.write || !session->hooks.show) fail("a cell needs the hooks `write` and `show`");
    return session->prompt().run_cell({text, size}, name).value_or(Value());
  });
}

nnp_value* nnp_complete(nnp_session* session, const char* text, size_t size) {
  return session->answer([&](language::Session&) {
    const tool::Completion found = session->prompt().complete({text, size});
    return language::Record{{{"words", libnnp::list_of(found.words)}, {"typed", found.typed}}};
  });
}

nnp_value* nnp_help(nnp_session* session, const char* name) {
  constexpr std::size_t tooltip_width = 80;
  return session->answer([&](language::Session& script) { return tool::help_on(script, name, tooltip_width); });
}
