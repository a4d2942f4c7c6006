#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace nnp::syntax {

// A name. Each spelling is stored once, so names compare by address.
class Symbol {
 public:
  Symbol() : Symbol("") {}
  explicit Symbol(std::string_view spelling);

  const std::string& text() const { return *spelling_; }
  bool empty() const { return spelling_->empty(); }
  // Such a name stays within its file, or within the library.
  bool is_private() const { return spelling_->starts_with('_'); }
  bool operator==(const Symbol&) const = default;

 private:
  const std::string* spelling_;
};

}  // namespace nnp::syntax

template <>
struct std::hash<nnp::syntax::Symbol> {
  std::size_t operator()(const nnp::syntax::Symbol& symbol) const { return std::hash<const void*>{}(&symbol.text()); }
};
