#pragma once

#include <cstdint>
#include <string_view>

#include "ptx/ast.h"

#pragma GCC visibility push(default)

namespace warpwise::cuda {

/// Whether text runs as it is, or is first linked or changed.
enum class PtxRole : uint8_t { kModule, kPart };

/// Throws a Refusal if ptxas finds mistakes, as a real driver's compiler would.
void check_with_ptxas(std::string_view ptx, const ptx::Module& parsed, PtxRole role);

}  // namespace warpwise::cuda

#pragma GCC visibility pop
