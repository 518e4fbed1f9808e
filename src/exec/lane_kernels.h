#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "alu/simd_target.h"
#include "base/bits.h"
#include "lower/op.h"
#include "spec/gpu.h"

namespace warpwise::exec {

using spec::kLineBytes;
using spec::kSectorBytes;

/// The addresses of some lanes, as offsets from one base.
struct Addresses {
  /// The other lanes repeat the first of `lanes`, so they are as safe to read as it is.
  alignas(64) std::array<uint32_t, kWarpSize> offsets;
  uint64_t base;
  LaneMask lanes;
  uint32_t access_bytes;
  uint32_t lowest;
  uint32_t highest;
  LaneMask misaligned;
  bool consecutive;  // Each lane comes one access after the lane before it.
};

/// The lanes whose addresses are in one line.
struct LineGroup {
  uint32_t offset;
  LaneMask lanes;
  uint8_t sectors;  // A bit for each.
};

/// The work across lanes that the executor does with the host's vector instructions.
struct LaneKernels {
  /// Takes those of `lanes` that are in the same aligned 2 GiB as the first.
  void (*wide_addresses)(const uint64_t* pointers, int64_t displacement, LaneMask lanes,
                         uint32_t access_bytes, Addresses& out);
  /// Takes all of `lanes`, with base 0.
  void (*word_addresses)(const uint32_t* pointers, uint32_t displacement, LaneMask lanes,
                         uint32_t access_bytes, Addresses& out);
  /// Makes the offsets count from `origin`, which is at most the lowest. The base stays as it is.
  void (*rebase)(Addresses& addresses, uint32_t origin);
  /// The lanes whose offsets differ, in `key_bits`, from those of all earlier lanes of their phase.
  /// With several phases, the accesses must be aligned to at least that many bytes.
  LaneMask (*first_of_each)(const Addresses& addresses, uint32_t key_bits, unsigned phase_lanes);
  /// Returns the number of groups, at most 32.
  unsigned (*coalesce)(const Addresses& addresses, LineGroup* groups);
  /// A bit for each shared-memory bank in which an access starts.
  uint32_t (*banks)(const Addresses& addresses);
  /// The most of `lanes` that start in one bank.
  unsigned (*deepest_bank)(const Addresses& addresses, LaneMask lanes);

  /// shfl, for all lanes. Returns those whose source was in range.
  LaneMask (*shuffle)(lower::Collective direction, const uint32_t* values, const uint32_t* lane,
                      const uint32_t* bounds, uint32_t* to);
  void (*copy_words)(const uint32_t* from, LaneMask lanes, uint32_t* to);
  void (*fill_words)(uint32_t value, LaneMask lanes, uint32_t* to);
  LaneMask (*lanes_equal)(const uint32_t* values, uint32_t value);
};

const LaneKernels& lane_kernels(alu::SimdTarget target);

}  // namespace warpwise::exec
