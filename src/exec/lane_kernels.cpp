#include "exec/lane_kernels.h"

#include <algorithm>

#include "alu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "exec/lane_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "exec/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace warpwise::exec::HWY_NAMESPACE {
namespace {

HWY_INLINE uint32_t or_of_lanes(Words all) {
  alignas(64) std::array<uint32_t, kStep> lanes;
  hn::Store(all, kWords, lanes.data());
  uint32_t bits = 0;
  for (const uint32_t lane : lanes) bits |= lane;
  return bits;
}

/// Fills in the rest of `out` from its offsets and lanes.
HWY_INLINE void summarise(Addresses& out, uint32_t first_offset, uint32_t access_bytes) {
  const unsigned first = lowest_bit(out.lanes);
  const Words stride = words(access_bytes);
  const Words start = words(first_offset - first * access_bytes);
  Words lowest = words(first_offset);
  Words highest = lowest;
  LaneMask in_step = 0;
  LaneMask misaligned = 0;
  WARPWISE_FOR_VECTORS(lane) {
    const Words offsets = hn::IfThenElse(mask_of(kWords, out.lanes, lane),
                                         hn::Load(kWords, &out.offsets[lane]), words(first_offset));
    hn::Store(offsets, kWords, &out.offsets[lane]);
    in_step |= lanes_of(hn::Eq(offsets, hn::MulAdd(hn::Iota(kWords, lane), stride, start)), lane);
    misaligned |=
        lanes_of(hn::Ne(hn::And(offsets, words(access_bytes - 1)), hn::Zero(kWords)), lane);
    lowest = hn::Min(lowest, offsets);
    highest = hn::Max(highest, offsets);
  }
  out.access_bytes = access_bytes;
  out.misaligned = misaligned & out.lanes;
  // The last test rules out offsets that are in step only by wrapping round.
  out.consecutive = (out.lanes & ~in_step) == 0 && first_offset <= INT32_MAX;
  if (out.consecutive) {
    out.lowest = first_offset;
    out.highest = first_offset + (std::bit_width(out.lanes) - 1 - first) * access_bytes;
  } else {
    out.lowest = hn::ReduceMin(kWords, lowest);
    out.highest = hn::ReduceMax(kWords, highest);
  }
}

void wide_addresses(const uint64_t* pointers, int64_t displacement, LaneMask lanes,
                    uint32_t access_bytes, Addresses& out) {
  constexpr uint64_t kOffsetBits = INT32_MAX;
  const uint64_t first = pointers[lowest_bit(lanes)] + static_cast<uint64_t>(displacement);
  out.base = first & ~kOffsetBits;
  const auto rebase = hn::Set(kWides, static_cast<uint64_t>(displacement) - out.base);
  LaneMask near = 0;
  WARPWISE_FOR_VECTORS(lane) {
    const Words lower = hn::BitCast(kWords, hn::Add(hn::Load(kWides, pointers + lane), rebase));
    const Words upper =
        hn::BitCast(kWords, hn::Add(hn::Load(kWides, pointers + lane + kStep / 2), rebase));
    const Words offsets = hn::ConcatEven(kWords, upper, lower);
    const Words excess = hn::Or(hn::ConcatOdd(kWords, upper, lower), hn::ShiftRight<31>(offsets));
    near |= lanes_of(hn::Eq(excess, hn::Zero(kWords)), lane);
    hn::Store(offsets, kWords, &out.offsets[lane]);
  }
  out.lanes = lanes & near;
  summarise(out, static_cast<uint32_t>(first & kOffsetBits), access_bytes);
}

void word_addresses(const uint32_t* pointers, uint32_t displacement, LaneMask lanes,
                    uint32_t access_bytes, Addresses& out) {
  WARPWISE_FOR_VECTORS(lane) {
    hn::Store(hn::Add(hn::Load(kWords, pointers + lane), words(displacement)), kWords,
              &out.offsets[lane]);
  }
  out.base = 0;
  out.lanes = lanes;
  summarise(out, pointers[lowest_bit(lanes)] + displacement, access_bytes);
}

void rebase(Addresses& addresses, uint32_t origin) {
  WARPWISE_FOR_VECTORS(lane) {
    uint32_t* const offsets = &addresses.offsets[lane];
    hn::Store(hn::Sub(hn::Load(kWords, offsets), words(origin)), kWords, offsets);
  }
  addresses.lowest -= origin;
  addresses.highest -= origin;
}

/// Compares all pairs. That has no branch to mispredict, and no step waits for another.
LaneMask first_of_each(const Addresses& addresses, uint32_t key_bits, unsigned phase_lanes) {
  if (std::has_single_bit(addresses.lanes)) return addresses.lanes;
  // A vector read from this has ones up to some lane.
  static constexpr std::array<uint32_t, size_t{2}* kStep> kOnes = [] {
    std::array<uint32_t, size_t{2} * kStep> ones{};
    std::fill_n(ones.begin(), kStep, 1);
    return ones;
  }();
  alignas(64) std::array<uint32_t, kWarpSize> keys;
  const auto phase_shift = static_cast<int>(lowest_bit(phase_lanes));
  WARPWISE_FOR_VECTORS(lane) {
    const Words key = hn::Or(hn::And(hn::Load(kWords, &addresses.offsets[lane]), words(key_bits)),
                             hn::ShiftRightSame(hn::Iota(kWords, lane), phase_shift));
    hn::Store(hn::IfThenElse(mask_of(kWords, addresses.lanes, lane), key, words(~0U)), kWords,
              &keys[lane]);
  }
  // Broadcasts from memory are cheaper than the shuffles that the compiler would make of them.
  const uint32_t* stored = keys.data();
  asm("" : "+r"(stored) : "m"(keys));
  LaneMask repeats = 0;
  WARPWISE_FOR_VECTORS(lane) {
    const Words own = hn::Load(kWords, &keys[lane]);
    std::array<Words, 4> nearest = {words(1), words(1), words(1), words(1)};
    _Pragma("GCC unroll 32") for (unsigned other = 0; other < lane + kStep - 1; ++other) {
      Words distance = hn::Xor(own, words(stored[other]));
      if (other >= lane) {
        distance = hn::Or(distance, hn::LoadU(kWords, &kOnes[kStep - 1 - (other - lane)]));
      }
      nearest[other % 4] = hn::Min(nearest[other % 4], distance);
    }
    const Words least = hn::Min(hn::Min(nearest[0], nearest[1]), hn::Min(nearest[2], nearest[3]));
    repeats |= lanes_of(hn::Eq(least, hn::Zero(kWords)), lane);
  }
  return addresses.lanes & ~repeats;
}

/// Sectors `first` to `last` of a line.
HWY_INLINE uint8_t sector_range(uint32_t first, uint32_t last) {
  return static_cast<uint8_t>((2U << (last % kLineBytes / kSectorBytes)) -
                              (1U << (first % kLineBytes / kSectorBytes)));
}

/// Consecutive lanes with no gap need only arithmetic.
HWY_INLINE unsigned coalesce_run(const Addresses& addresses, LineGroup* groups) {
  const unsigned shift = lowest_bit(addresses.access_bytes);
  unsigned count = 0;
  LaneMask left = addresses.lanes;
  for (uint32_t first = addresses.lowest; left != 0; ++count) {
    const uint32_t line = first & ~(kLineBytes - 1);
    const uint32_t last = std::min(addresses.highest, line + kLineBytes - 1);
    const auto later =
        static_cast<LaneMask>(~uint64_t{1} << (lowest_bit(left) + ((last - first) >> shift)));
    groups[count] = {line, left & ~later, sector_range(first, last)};
    left &= later;
    first = line + kLineBytes;
  }
  return count;
}

unsigned coalesce(const Addresses& addresses, LineGroup* groups) {
  if (addresses.consecutive && is_run(addresses.lanes)) return coalesce_run(addresses, groups);
  LaneMask odd = 0;
  LaneMask upper = 0;
  WARPWISE_FOR_VECTORS(lane) {
    const Words offsets = hn::Load(kWords, &addresses.offsets[lane]);
    odd |= lanes_of(hn::TestBit(offsets, words(kSectorBytes)), lane);
    upper |= lanes_of(hn::TestBit(offsets, words(2 * kSectorBytes)), lane);
  }
  unsigned count = 0;
  for (const unsigned first : SetBits(first_of_each(addresses, ~(kLineBytes - 1), kWarpSize))) {
    const uint32_t line = addresses.offsets[first] & ~(kLineBytes - 1);
    LaneMask lanes = 0;
    WARPWISE_FOR_VECTORS(lane) {
      const Words offsets = hn::Load(kWords, &addresses.offsets[lane]);
      lanes |= lanes_of(hn::Eq(hn::AndNot(words(kLineBytes - 1), offsets), words(line)), lane);
    }
    lanes &= addresses.lanes;
    const auto sector = [&](LaneMask in_it, unsigned bit) {
      return (lanes & in_it) != 0 ? bit : 0;
    };
    groups[count++] = {line, lanes,
                       static_cast<uint8_t>(sector(~odd & ~upper, 1) | sector(odd & ~upper, 2) |
                                            sector(~odd & upper, 4) | sector(odd & upper, 8))};
  }
  return count;
}

uint32_t banks(const Addresses& addresses) {
  Words all = hn::Zero(kWords);
  WARPWISE_FOR_VECTORS(lane) {
    const Words word = hn::ShiftRight<2>(hn::Load(kWords, &addresses.offsets[lane]));
    all = hn::Or(all, hn::Shl(words(1), hn::And(word, words(31))));
  }
  return or_of_lanes(all);
}

/// Each lane finds the others in its bank from five ballots, one for each bit of the number.
unsigned deepest_bank(const Addresses& addresses, LaneMask lanes) {
  constexpr unsigned kBankBits = 5;
  const auto has_bit = [&](unsigned lane, unsigned bit) HWY_ATTR {
    return hn::TestBit(hn::Load(kWords, &addresses.offsets[lane]), words(4U << bit));
  };
  std::array<LaneMask, kBankBits> ballots{};
  _Pragma("GCC unroll 5") for (unsigned bit = 0; bit < kBankBits; ++bit) {
    WARPWISE_FOR_VECTORS(lane) { ballots[bit] |= lanes_of(has_bit(lane, bit), lane); }
  }
  Words deepest = hn::Zero(kWords);
  WARPWISE_FOR_VECTORS(lane) {
    Words alike = words(lanes);
    _Pragma("GCC unroll 5") for (unsigned bit = 0; bit < kBankBits; ++bit) {
      const Words set = words(ballots[bit]);
      alike = hn::And(alike, hn::IfThenElse(has_bit(lane, bit), set, hn::Not(set)));
    }
    deepest = hn::Max(deepest, hn::PopulationCount(alike));
  }
  return hn::ReduceMax(kWords, deepest);
}

LaneMask shuffle(lower::Collective direction, const uint32_t* values, const uint32_t* lane_operand,
                 const uint32_t* bounds, uint32_t* to) {
  using lower::Collective;
  const auto field = [](Words all) { return hn::BitCast(kIndices, hn::And(all, words(31))); };
  LaneMask valid = 0;
  for (unsigned lane = 0; lane < kWarpSize; lane += kStep) {
    const auto self = hn::Iota(kIndices, lane);
    const auto step = field(hn::LoadU(kWords, lane_operand + lane));
    const Words packed = hn::LoadU(kWords, bounds + lane);
    const auto segment = field(hn::ShiftRight<8>(packed));
    const auto first = hn::And(self, segment);
    const auto limit = hn::Or(first, hn::AndNot(segment, field(packed)));

    auto source = hn::Or(first, hn::AndNot(segment, step));
    if (direction == Collective::kShuffleUp) source = hn::Sub(self, step);
    if (direction == Collective::kShuffleDown) source = hn::Add(self, step);
    if (direction == Collective::kShuffleButterfly) source = hn::Xor(self, step);
    const auto inside =
        direction == Collective::kShuffleUp ? hn::Ge(source, limit) : hn::Le(source, limit);
    valid |= lanes_of(hn::RebindMask(kWords, inside), lane);
    hn::StoreU(look_up(values, hn::IfThenElse(inside, source, self)), kWords, to + lane);
  }
  return valid;
}

void copy_words(const uint32_t* from, LaneMask lanes, uint32_t* to) {
  WARPWISE_FOR_VECTORS(lane) { blend(hn::LoadU(kWords, from + lane), lanes, lane, kWords, to); }
}

void fill_words(uint32_t value, LaneMask lanes, uint32_t* to) {
  WARPWISE_FOR_VECTORS(lane) { blend(words(value), lanes, lane, kWords, to); }
}

LaneMask lanes_equal(const uint32_t* values, uint32_t value) {
  LaneMask equal = 0;
  WARPWISE_FOR_VECTORS(lane) {
    equal |= lanes_of(hn::Eq(hn::LoadU(kWords, values + lane), words(value)), lane);
  }
  return equal;
}

const LaneKernels& table() {
  static constexpr LaneKernels kTable = {
      wide_addresses, word_addresses, rebase,     first_of_each, coalesce,   banks,
      deepest_bank,   shuffle,        copy_words, fill_words,    lanes_equal};
  return kTable;
}

}  // namespace
}  // namespace warpwise::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpwise::exec {

const LaneKernels& lane_kernels(alu::SimdTarget target) {
  return WARPWISE_FOR_TARGET(target, table)();
}

}  // namespace warpwise::exec
#endif
