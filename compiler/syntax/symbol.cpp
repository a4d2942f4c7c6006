#include "compiler/syntax/symbol.h"

#include <mutex>
#include <set>

namespace nnp::syntax {

Symbol::Symbol(std::string_view spelling) {
  static std::mutex mutex;
  static std::set<std::string, std::less<>> spellings;
  const std::scoped_lock lock(mutex);
  const auto found = spellings.find(spelling);
  spelling_ = &*(found == spellings.end() ? spellings.emplace(spelling).first : found);
}

}  // namespace nnp::syntax
