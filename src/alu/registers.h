#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/bits.h"

namespace warpwise::alu {

/// How a value is stored, for a whole warp.
enum class RegisterClass : uint8_t {
  kPredicate,  // One LaneMask.
  kWord,       // 32 lanes of 4 bytes, aligned to 64. Narrower values sit in the low bits.
  kWide,       // 32 lanes of 8 bytes, aligned to 64.
};

/// The byte offset of a value in the warp's registers or, with kConstantBit, in the launch's
/// constants. Constants are stored like registers, so that no operation needs to tell them apart.
using Operand = uint32_t;
constexpr Operand kConstantBit = 1;

/// Where one warp's operands live.
class Registers {
 public:
  Registers() = default;
  Registers(std::byte* registers, std::byte* constants) : bases_{registers, constants} {}

  /// The 32 lanes of an operand, as a 4-byte or 8-byte type.
  template <typename T>
  T* lanes(Operand operand) const {
    return reinterpret_cast<T*>(bases_[operand & kConstantBit] + (operand & ~kConstantBit));
  }

  LaneMask& predicate(Operand operand) const { return *lanes<LaneMask>(operand); }

  /// Sets the lanes in `mask` and keeps the others.
  void write_predicate(Operand operand, LaneMask value, LaneMask mask) const {
    LaneMask& stored = predicate(operand);
    stored = (stored & ~mask) | (value & mask);
  }

 private:
  std::array<std::byte*, 2> bases_{};
};

}  // namespace warpwise::alu
