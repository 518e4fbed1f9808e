#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/ast.h"

namespace warpwise::passes {

/// Numbers a function's registers densely, as a walk through its body meets them, so that one name
/// in two scopes gets two numbers. The function must outlive this object.
class RegisterNames {
 public:
  void open_scope() { scopes_.emplace_back(); }
  void close_scope() { scopes_.pop_back(); }
  void declare(const ptx::Variable& variable);
  /// A label, or whatever else hides names as a register does.
  void declare(std::string_view name) { add(scopes_.back(), name, true); }

  /// Of the scope that declares `name`: 1 for the body, and 0 if none does.
  size_t depth_of(std::string_view name) const;

  /// An element of a vector, such as "%v.x", has the vector's number.
  size_t number_of(std::string_view name);

  /// False for parameters, results and whatever else the body did not declare.
  bool is_local(size_t number) const { return is_local_[number]; }

 private:
  struct Scope {
    std::unordered_map<std::string_view, size_t> numbers;
    std::unordered_map<std::string_view, uint32_t> ranges;  // "%r" to 9, for %r<9>.

    bool has_in_range(std::string_view name) const;
  };

  size_t add(Scope& scope, std::string_view name, bool local);

  std::vector<Scope> scopes_ = std::vector<Scope>(2);  // Outside the body, and the body.
  std::vector<bool> is_local_;
};

}  // namespace warpwise::passes
