#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "base/bits.h"
#include "lower/matrix/product.h"

namespace warpwise::exec {

constexpr unsigned kTileLineBytes = 16;

/// One register of a warp. As a tile of A or B, it is eight rows of 16 bytes.
struct alignas(64) Tile {
  std::array<uint32_t, kWarpSize> words;

  std::byte* row(size_t index) { return reinterpret_cast<std::byte*>(&words[4 * index]); }
  const std::byte* row(size_t index) const {
    return reinterpret_cast<const std::byte*>(&words[4 * index]);
  }

  static Tile of(const uint32_t* lanes) {
    Tile tile;
    std::memcpy(tile.words.data(), lanes, sizeof(Tile));
    return tile;
  }

  /// As 8 by 8 elements of 16 bits.
  Tile transposed() const {
    Tile result;
    for (unsigned pair = 0; pair < 4; ++pair) {
      for (unsigned word = 0; word < 4; ++word) {
        const uint32_t upper = words[8 * pair + word];
        const uint32_t lower = words[8 * pair + 4 + word];
        result.words[8 * word + pair] = (upper & 0xFFFF) | lower << 16;
        result.words[8 * word + 4 + pair] = upper >> 16 | (lower & 0xFFFF'0000);
      }
    }
    return result;
  }
};

}  // namespace warpwise::exec
