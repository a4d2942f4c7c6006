#pragma once

#include <memory>
#include <string>

#include "runtime/base/context.h"

namespace nnp {

// A bar on standard error that appears once work has run for a while, and is wiped when it ends. While one
// exists, those made after it stay hidden, so work that is part of a larger job needs no special case.
class Progress {
 public:
  Progress(const Context& context, const std::string& label, double total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // Safe from any thread.
  void advance(double amount);
  // For work that is counted by the clock. Safe from any thread.
  void reach(double done);
  // Shown beside the time that is left.
  void set_note(const std::string& note);

 private:
  struct Bar;
  std::unique_ptr<Bar> bar_;
};

}  // namespace nnp
