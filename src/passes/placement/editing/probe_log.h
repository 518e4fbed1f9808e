#pragma once

#include <cstdint>

#include "base/bits.h"
#include "passes/placement/arrays.h"

namespace warpwise::passes::editing {

/// The words of a probe. The base and the size of each array follow them.
enum ProbeWord : uint32_t {
  kLogWord,
  kFirstWord,
  kStrideWord,
  kGridWord,  // And two more, for y and z.
  kPassesWord = kGridWord + 3,
  kCapacityWord,
  kFuelWord,
  kWarpBytesWord,
  kArrayWords,
};

constexpr uint32_t base_word(uint32_t array) { return kArrayWords + 2 * array; }
constexpr uint32_t bytes_word(uint32_t array) { return base_word(array) + 1; }

/// The log has a byte for each array that strayed, and then a part for each warp.
struct LogLayout {
  // A warp's part.
  static constexpr uint32_t kReserved = 0;  // 32 bits: records, some of which may not fit.
  static constexpr uint32_t kRanDry = 4;    // 32 bits.
  static constexpr uint32_t kPasses = 8;    // 64 bits for each block. The records follow.

  // A record.
  static constexpr uint32_t kSite = 0;
  static constexpr uint32_t kLanes = 4;
  static constexpr uint32_t kOffsets = 8;
  static constexpr uint32_t kRecordBytes = kOffsets + 4 * kWarpSize;

  explicit LogLayout(const KernelArrays& kernel)
      : first_warp(round_up(static_cast<uint32_t>(kernel.arrays.size()), 8)),
        first_record(kPasses + 8 * kernel.graph.size()) {}

  uint32_t first_warp;
  uint32_t first_record;
};

}  // namespace warpwise::passes::editing
