#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ptx/ast.h"

namespace warpwise::passes {

/// A function without scopes, in which each name means one thing.
struct FlatFunction {
  struct Step {
    ptx::Statement statement;
    bool steering = false;  // See ptx::Marker.
  };

  std::vector<ptx::Variable> parameters;
  std::vector<ptx::Variable> results;
  std::vector<Step> steps;
};

/// A start for names that none of the function's has.
std::string unused_name_prefix(const ptx::Function& function);

/// Names from inner scopes get `prefix` and the scope's number. With `rename_all`, so do the rest.
FlatFunction flatten(const ptx::Function& function, std::string_view prefix, bool rename_all);

}  // namespace warpwise::passes
