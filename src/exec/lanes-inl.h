// What the executor's vector code shares. This file is included once for each SIMD target.
#if defined(WARPWISE_EXEC_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPWISE_EXEC_LANES_INL_H
#undef WARPWISE_EXEC_LANES_INL_H
#else
#define WARPWISE_EXEC_LANES_INL_H
#endif

#include <hwy/highway.h>

#include "base/bits.h"

/// A loop over the first lanes of the vectors of a tag.
// NOLINTBEGIN(bugprone-macro-parentheses): `lane` is the name being declared.
#define WARPWISE_FOR_VECTORS_OF(tag, lane)                           \
  _Pragma("GCC unroll 16") for (unsigned lane = 0; lane < kWarpSize; \
                                lane += kLanesOf<decltype(tag)>)
// NOLINTEND(bugprone-macro-parentheses)
#define WARPWISE_FOR_VECTORS(lane) WARPWISE_FOR_VECTORS_OF(kWords, lane)

HWY_BEFORE_NAMESPACE();
namespace warpwise::exec::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Tag>
constexpr unsigned kLanesOf = hn::MaxLanes(std::remove_cv_t<Tag>());

constexpr hn::ScalableTag<uint32_t> kWords;
constexpr hn::ScalableTag<uint64_t> kWides;
constexpr hn::ScalableTag<int32_t> kIndices;
constexpr unsigned kStep = hn::MaxLanes(kWords);
using Words = hn::Vec<decltype(kWords)>;

HWY_INLINE Words words(uint32_t value) { return hn::Set(kWords, value); }

template <typename Tag>
HWY_INLINE auto mask_of(Tag tag, LaneMask lanes, unsigned first) {
  const uint64_t bits = lanes >> first;
  return hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&bits));
}

HWY_INLINE LaneMask lanes_of(hn::Mask<decltype(kWords)> mask, unsigned first) {
  return static_cast<LaneMask>(hn::BitsFromMask(kWords, mask)) << first;
}

/// Writes one vector of a register, in `lanes` only.
template <typename Tag, typename T>
HWY_INLINE void blend(hn::Vec<Tag> values, LaneMask lanes, unsigned first, Tag tag, T* to) {
  if (lanes != kAllLanes) {
    values = hn::IfThenElse(mask_of(tag, lanes, first), values, hn::LoadU(tag, to + first));
  }
  hn::StoreU(values, tag, to + first);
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

}  // namespace warpwise::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
