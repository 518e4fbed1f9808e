#pragma once

#include <cstddef>
#include <cstdint>

namespace warpwise::ptx::syntax {

// Far above what compilers emit, and low enough that no later stage overflows or runs out of stack.
constexpr size_t kMaxTextBytes = size_t{1} << 31;
constexpr unsigned kMaxNesting = 256;  // Of scopes, and of expressions.
constexpr size_t kMaxDimensions = 32;
constexpr uint64_t kMaxRegisterRange = uint64_t{1} << 22;
constexpr uint64_t kMaxTargets = uint64_t{1} << 16;  // In a list that has ranges.
constexpr uint64_t kMaxExpandedBytes = uint64_t{64} << 20;
constexpr uint64_t kMaxAlignment = uint64_t{1} << 30;
constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 40;
constexpr uint64_t kMaxInitializedBytes = uint64_t{1} << 28;

}  // namespace warpwise::ptx::syntax
