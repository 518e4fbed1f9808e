#pragma once

#include <cstdint>

#include "lower/forms.h"

namespace warpwise::lower {

/// The bytes that one thread's access touches.
struct Footprint {
  ptx::Space space;
  Form address;
  uint32_t bytes;

  Footprint(const Instr& access, Forms& forms)
      : space(access.op.access.space),
        address(forms.address_of(access)),
        bytes(access.op.access.bytes()) {}

  bool operator==(const Footprint&) const = default;

  bool surely_overlaps(const Footprint& other) const {
    return has_base_of(other) && is_near(other);
  }

  bool may_overlap(const Footprint& other) const {
    if (space != other.space)
      return space == ptx::Space::kGeneric || other.space == ptx::Space::kGeneric;
    return !has_base_of(other) || is_near(other);
  }

 private:
  bool has_base_of(const Footprint& other) const {
    return space == other.space && address.base == other.address.base;
  }

  /// In 32 bits, as the narrow addresses wrap round.
  bool is_near(const Footprint& other) const {
    const auto ahead = static_cast<uint32_t>(other.address.offset - address.offset);
    return ahead < bytes || 0 - ahead < other.bytes;
  }
};

}  // namespace warpwise::lower
