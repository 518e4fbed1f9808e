#include "exec/lane_kernels.h"

#include <algorithm>

#include "alu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "exec/lane_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpwise::exec::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<uint32_t> kWords;
constexpr hn::ScalableTag<uint64_t> kWides;
constexpr hn::ScalableTag<int32_t> kIndices;
constexpr unsigned kStep = hn::MaxLanes(kWords);
using Words = hn::Vec<decltype(kWords)>;

// NOLINTBEGIN(bugprone-macro-parentheses): `lane` is the name being declared.
#define WARPWISE_FOR_VECTORS(lane) \
  _Pragma("GCC unroll 8") for (unsigned lane = 0; lane < kWarpSize; lane += kStep)
// NOLINTEND(bugprone-macro-parentheses)

template <typename Tag>
HWY_INLINE auto mask_of(Tag tag, LaneMask lanes, unsigned first) {
  const uint64_t bits = lanes >> first;
  return hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&bits));
}

HWY_INLINE LaneMask lanes_of(hn::Mask<decltype(kWords)> mask, unsigned first) {
  return static_cast<LaneMask>(hn::BitsFromMask(kWords, mask)) << first;
}

HWY_INLINE Words words(uint32_t value) { return hn::Set(kWords, value); }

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
  for (LaneMask left = addresses.lanes; left != 0; ++count) {
    const uint32_t line = addresses.offsets[lowest_bit(left)] & ~(kLineBytes - 1);
    LaneMask lanes = 0;
    WARPWISE_FOR_VECTORS(lane) {
      const Words offsets = hn::Load(kWords, &addresses.offsets[lane]);
      lanes |= lanes_of(hn::Eq(hn::AndNot(words(kLineBytes - 1), offsets), words(line)), lane);
    }
    lanes &= left;
    left &= ~lanes;
    const auto sector = [&](LaneMask in_it, unsigned bit) {
      return (lanes & in_it) != 0 ? bit : 0;
    };
    groups[count] = {line, lanes,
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

template <typename Tag, typename T>
HWY_INLINE void blend(hn::Vec<Tag> values, LaneMask lanes, unsigned first, Tag tag, T* to) {
  if (lanes != kAllLanes) {
    values = hn::IfThenElse(mask_of(tag, lanes, first), values, hn::LoadU(tag, to + first));
  }
  hn::StoreU(values, tag, to + first);
}

void gather_words(const std::byte* base, const uint32_t* offsets, LaneMask lanes, uint32_t* to) {
  WARPWISE_FOR_VECTORS(lane) {
    const auto at = hn::BitCast(kIndices, hn::LoadU(kWords, offsets + lane));
    blend(hn::GatherOffset(kWords, reinterpret_cast<const uint32_t*>(base), at), lanes, lane,
          kWords, to);
  }
}

void gather_wides(const std::byte* base, const uint32_t* offsets, LaneMask lanes, uint64_t* to) {
  constexpr hn::Rebind<uint32_t, decltype(kWides)> kHalves;
  constexpr hn::ScalableTag<int64_t> kWideIndices;
  for (unsigned lane = 0; lane < kWarpSize; lane += kStep / 2) {
    const auto at =
        hn::BitCast(kWideIndices, hn::PromoteTo(kWides, hn::LoadU(kHalves, offsets + lane)));
    blend(hn::GatherOffset(kWides, reinterpret_cast<const uint64_t*>(base), at), lanes, lane,
          kWides, to);
  }
}

/// `table[index]`, for a table of 32 words. Wide vectors hold it in registers, which is several
/// times as fast as a gather.
HWY_INLINE Words look_up(const uint32_t* table, hn::Vec<decltype(kIndices)> index) {
  const auto part = [&](unsigned number) { return hn::LoadU(kWords, table + number * kStep); };
  if constexpr (kStep == 16) {
    return hn::TwoTablesLookupLanes(kWords, part(0), part(1), hn::IndicesFromVec(kWords, index));
  } else if constexpr (kStep == 8) {
    const auto within = hn::IndicesFromVec(kWords, hn::And(index, hn::Set(kIndices, 7)));
    const auto pick = [&](unsigned number) { return hn::TableLookupLanes(part(number), within); };
    const auto has = [&](uint32_t bit) {
      return hn::TestBit(hn::BitCast(kWords, index), words(bit));
    };
    return hn::IfThenElse(has(16), hn::IfThenElse(has(8), pick(3), pick(2)),
                          hn::IfThenElse(has(8), pick(1), pick(0)));
  } else {
    return hn::GatherIndex(kWords, table, index);
  }
}

bool load_from_row(const std::byte* memory, uint32_t size, const uint32_t* pointers,
                   uint32_t displacement, LaneMask lanes, uint32_t* to) {
  const uint32_t row = (pointers[lowest_bit(lanes)] + displacement) & ~(kLineBytes - 1);
  if (uint64_t{row} + kLineBytes > size) return false;
  const auto in_row = [&](unsigned lane) {
    return hn::Add(hn::Load(kWords, pointers + lane), words(displacement - row));
  };
  constexpr uint32_t kWordBits = kLineBytes - 4;
  LaneMask inside = 0;
  WARPWISE_FOR_VECTORS(lane) {
    inside |= lanes_of(hn::Eq(hn::AndNot(words(kWordBits), in_row(lane)), hn::Zero(kWords)), lane);
  }
  if ((lanes & ~inside) != 0) return false;
  WARPWISE_FOR_VECTORS(lane) {
    const Words index = hn::ShiftRight<2>(hn::And(in_row(lane), words(kWordBits)));
    blend(look_up(reinterpret_cast<const uint32_t*>(memory + row), hn::BitCast(kIndices, index)),
          lanes, lane, kWords, to);
  }
  return true;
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

LaneMask lanes_equal(const uint32_t* values, uint32_t value) {
  LaneMask equal = 0;
  WARPWISE_FOR_VECTORS(lane) {
    equal |= lanes_of(hn::Eq(hn::LoadU(kWords, values + lane), words(value)), lane);
  }
  return equal;
}

#undef WARPWISE_FOR_VECTORS

const LaneKernels& table() {
  static constexpr LaneKernels kTable = {wide_addresses, word_addresses, coalesce,      banks,
                                         gather_words,   gather_wides,   load_from_row, shuffle,
                                         copy_words,     lanes_equal};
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
