#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "ptx/ast.h"

namespace warpwise::ptx {

using NameVisitor = std::function<void(std::string&)>;

/// Visits each name that a statement declares or uses, but not the stem of a range of registers.
void for_each_name(Statement& statement, const NameVisitor& visit);

using Renames = std::unordered_map<std::string, std::string>;

/// Replaces names wherever code and data declare or use them. A local that hides one of them is
/// renamed with it, and so goes on hiding it.
void rename(Module& module, const Renames& renames);

}  // namespace warpwise::ptx
