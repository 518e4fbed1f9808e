#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace warpwise::spec {

/// The execution pipelines that a sub-core issues to.
enum class Pipe : uint8_t {
  kAlu,      // Integer add, logic, shifts, compares, selects, moves, minimum and maximum.
  kFp32,     // Single-precision add, multiply and multiply-add.
  kImad,     // Integer multiply and multiply-add, and dot products.
  kFp16,     // Half and bfloat16 arithmetic.
  kFp64,     // Double precision.
  kSfu,      // Transcendentals, conversions and bit counts.
  kControl,  // Branches, calls and barriers.
  kLsu,      // Memory accesses and shuffles.
  kTensor,   // Matrix products.
};

constexpr size_t kPipeCount = 9;
constexpr std::array<std::string_view, kPipeCount> kPipeNames = {
    "alu", "fp32", "imad", "fp16", "fp64", "sfu", "control", "lsu", "tensor"};

}  // namespace warpwise::spec
