#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace nnp {

// Takes the terminal's place for a Progress, so that a program that embeds nnp can draw the bar itself.
class ProgressWatch {
 public:
  struct Report {
    std::string words;  // "training: 3 s left"; empty once the work has ended
    double share = 0;
  };

  // While it lasts, the work that this thread starts reports to the watch, if there is one.
  class Scope {
   public:
    explicit Scope(ProgressWatch* watch);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    ProgressWatch* outer_;
  };

  // The latest report, once. Safe from any thread.
  std::optional<Report> take_news() { return exchange(std::nullopt); }

 private:
  friend class Progress;

  std::optional<Report> exchange(std::optional<Report> news) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(news_, std::move(news));
  }

  std::atomic<bool> is_taken_ = false;
  std::mutex mutex_;
  std::optional<Report> news_;
};

}  // namespace nnp
