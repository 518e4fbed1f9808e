#pragma once

#include <cstdint>

#include "alu/registers.h"

namespace warpwise::lower {

/// Where a warp's registers lie: the predicates, then the words, then the wide ones.
///
/// Classes never share storage. Lanes on different paths use one register for different values, and
/// a lane's half of a wide register would be another lane's word.
struct RegisterLayout {
  static constexpr uint32_t kWordBytes = kWarpSize * 4;
  static constexpr uint32_t kWideBytes = kWarpSize * 8;

  uint32_t predicates = 0;
  uint32_t words = 0;
  uint32_t wides = 0;

  uint32_t words_offset() const { return round_up(predicates * 4, 64); }
  uint32_t wides_offset() const { return words_offset() + words * kWordBytes; }
  uint32_t bytes() const { return wides_offset() + wides * kWideBytes; }

  uint32_t offset(alu::RegisterClass register_class, uint32_t index) const {
    switch (register_class) {
      case alu::RegisterClass::kPredicate: return index * 4;
      case alu::RegisterClass::kWord: return words_offset() + index * kWordBytes;
      default: return wides_offset() + index * kWideBytes;
    }
  }

  /// The size of the register at `offset`.
  uint32_t bytes_at(uint32_t offset) const {
    if (offset < words_offset()) return 4;
    return offset < wides_offset() ? kWordBytes : kWideBytes;
  }

  /// Numbers the registers of all classes densely.
  uint32_t slot_count() const { return predicates + words + wides; }
  uint32_t slot_at(uint32_t offset) const {
    if (offset < words_offset()) return offset / 4;
    if (offset < wides_offset()) return predicates + (offset - words_offset()) / kWordBytes;
    return predicates + words + (offset - wides_offset()) / kWideBytes;
  }
};

}  // namespace warpwise::lower
