#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "ptx/ast.h"

namespace warpwise::ptx::syntax {

/// The arrays that are in scope as the text is read, which give `table[3]` its offset.
class ArrayScopes {
 public:
  void open() { scope_starts_.push_back(hidden_.size()); }

  void close() {
    for (; hidden_.size() > scope_starts_.back(); hidden_.pop_back()) {
      *hidden_.back().entry = hidden_.back().size;
    }
    scope_starts_.pop_back();
  }

  /// Any other variable matters only if it hides an array.
  void declare(const Variable& variable) {
    const bool is_array = !variable.dimensions.empty();
    if (!is_array && !sizes_.contains(variable.name)) return;
    uint64_t& size = sizes_[variable.name];
    hidden_.push_back({&size, size});
    size = is_array ? variable.element_size() : 0;
  }

  /// 0 if the name is no array's.
  uint64_t element_size(const std::string& name) const {
    const auto found = sizes_.find(name);
    return found == sizes_.end() ? 0 : found->second;
  }

 private:
  struct Hidden {
    uint64_t* entry;
    uint64_t size;
  };

  std::unordered_map<std::string, uint64_t> sizes_;
  std::vector<Hidden> hidden_;
  std::vector<size_t> scope_starts_;  // Indices into hidden_.
};

}  // namespace warpwise::ptx::syntax
