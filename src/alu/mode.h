#pragma once

#include <cstdint>

#include "alu/value_type.h"

namespace warpwise::alu {

/// How two values compare. A comparison operator is the set of the outcomes that make it true.
enum Outcome : uint32_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

/// The types and modifiers of a mnemonic, packed into the word that a handler is given.
class Mode {
 public:
  enum Flag : uint32_t {
    kAnd = 1U << 4,
    kOr = 1U << 5,
    kFtz = 1U << 6,
    kSat = 1U << 7,
    kRelu = 1U << 8,
    kSatFinite = 1U << 9,
    kIntegral = 1U << 10,  // The rounding is to an integer: .rni, .rzi, .rmi, .rpi.
    kNan = 1U << 11,
    kXorSign = 1U << 12,
    kClamp = 1U << 13,
    kHigh = 1U << 14,
    kShiftAmount = 1U << 15,
    kAccumulate = 1U << 16,
  };

  constexpr explicit Mode(uint32_t bits = 0) : bits_(bits) {}

  /// The bits which say that the type at `position` is element `index` of kValueTypes.
  static constexpr uint32_t type_bits(unsigned position, uint32_t index) {
    return index << type_shift(position);
  }

  constexpr bool has(Flag flag) const { return (bits_ & flag) != 0; }

  /// An instruction has at most one modifier with many values: a rounding, a comparison operator,
  /// a property to test or a way to permute.
  constexpr uint32_t variant() const { return bits_ & kVariantMask; }
  constexpr Rounding rounding() const { return static_cast<Rounding>(variant()); }

  /// The types in the order that the mnemonic has them.
  constexpr const ValueType& type(unsigned position = 0) const {
    return kValueTypes[(bits_ >> type_shift(position)) % (1U << kTypeBits)];
  }

 private:
  static constexpr uint32_t kVariantMask = 0xF;
  static constexpr unsigned kTypeBits = 5;
  static_assert(kValueTypes.size() <= 1U << kTypeBits);

  static constexpr unsigned type_shift(unsigned position) {
    return 32 - kTypeBits * (position + 1);
  }

  uint32_t bits_;
};

/// The variants of testp, as sets of the classes of value that they accept.
enum FloatClass : uint32_t { kNormal = 1, kSubnormal = 2, kInfinite = 4, kNotANumber = 8 };

/// The variants of prmt.
enum Permutation : uint32_t { kF4e, kB4e, kRc8, kEcl, kEcr, kRc16 };

}  // namespace warpwise::alu
