#include "exec/memory/banks.h"

#include <algorithm>

namespace warpwise::exec {
namespace {

constexpr unsigned kBanks = 32;
constexpr unsigned kRowBytes = kBanks * 4;

/// The most words that `lanes` need from one bank. An access that is wider than a word is aligned,
/// so its first word stands for the rest.
unsigned deepest_bank(const Addresses& addresses, LaneMask lanes, bool atomic) {
  std::array<uint8_t, kBanks> depths{};
  std::array<std::array<uint32_t, kWarpSize>, kBanks> words;
  unsigned deepest = 0;
  for (const unsigned lane : SetBits(lanes)) {
    const uint32_t word = addresses.offsets[lane] / 4;
    uint32_t* const seen = words[word % kBanks].data();
    uint8_t& depth = depths[word % kBanks];
    if (!atomic && std::find(seen, seen + depth, word) != seen + depth) continue;
    seen[depth++] = word;
    deepest = std::max<unsigned>(deepest, depth);
  }
  return deepest;
}

/// Whether every lane has the address of the lane `distance` away, so that the two travel as one.
bool in_pairs(const Addresses& addresses, unsigned distance) {
  for (const unsigned lane : SetBits(addresses.lanes)) {
    const unsigned other = lane ^ distance;
    if ((addresses.lanes & lane_bit(other)) != 0 &&
        addresses.offsets[lane] != addresses.offsets[other]) {
      return false;
    }
  }
  return true;
}

}  // namespace

Wavefronts count_wavefronts(const Addresses& addresses, bool atomic, const LaneKernels& kernels) {
  const unsigned access_bytes = addresses.access_bytes;
  const bool one_row = addresses.highest / 4 - addresses.lowest / 4 < kBanks;
  const bool conflict_free = (one_row && !atomic) || (addresses.consecutive && access_bytes >= 4);
  if (access_bytes <= 4) {
    if (conflict_free || count_bits(kernels.banks(addresses)) == count_bits(addresses.lanes)) {
      return {1, 1};
    }
    return {deepest_bank(addresses, addresses.lanes, atomic), 1};
  }

  // A pass carries 128 bytes, so wide accesses go by half or quarter warps.
  unsigned phase_lanes = kRowBytes / access_bytes;
  if (!atomic && (in_pairs(addresses, 1) || in_pairs(addresses, 2))) phase_lanes *= 2;
  const LaneMask phase = kAllLanes >> (kWarpSize - phase_lanes);
  Wavefronts wavefronts;
  for (unsigned first = 0; first < kWarpSize; first += phase_lanes) {
    const LaneMask lanes = addresses.lanes & phase << first;
    if (lanes == 0) continue;
    wavefronts.actual += conflict_free ? 1 : deepest_bank(addresses, lanes, atomic);
    ++wavefronts.least;
  }
  return wavefronts;
}

}  // namespace warpwise::exec
