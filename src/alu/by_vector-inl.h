// Applies a rule to a warp. The compiler vectorises its loop over all 32 lanes, and Highway stores
// the result under the mask. This file is included once for each SIMD target.
#if defined(WARPWISE_ALU_BY_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPWISE_ALU_BY_VECTOR_INL_H
#undef WARPWISE_ALU_BY_VECTOR_INL_H
#else
#define WARPWISE_ALU_BY_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include "alu/lanewise.h"

HWY_BEFORE_NAMESPACE();
namespace warpwise::alu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Bits>
HWY_INLINE void store(const Call& call, size_t index, const Lanes<Bits>& result) {
  constexpr hn::ScalableTag<Bits> kTag;
  constexpr size_t kStep = hn::MaxLanes(kTag);
  Bits* destination = call.registers.lanes<Bits>(call.operands[index]);
  if (call.mask == kAllLanes) [[likely]] {
    _Pragma("GCC unroll 16") for (size_t lane = 0; lane < kWarpSize; lane += kStep) {
      hn::Store(hn::Load(kTag, &result.values[lane]), kTag, destination + lane);
    }
    return;
  }
  _Pragma("GCC unroll 16") for (size_t lane = 0; lane < kWarpSize; lane += kStep) {
    const uint64_t bits = call.mask >> lane;
    auto merged =
        hn::IfThenElse(hn::LoadMaskBits(kTag, reinterpret_cast<const uint8_t*>(&bits)),
                       hn::Load(kTag, &result.values[lane]), hn::Load(kTag, destination + lane));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    // The compiler would make a masked store, which the next operation would be slower to read.
    asm("" : "+v"(merged.raw));
#endif
    hn::Store(merged, kTag, destination + lane);
  }
}

HWY_INLINE void store(const Call& call, size_t index, const PredicateLanes& result) {
  const hn::ScalableTag<uint32_t> tag;
  uint64_t bits = 0;
  for (size_t lane = 0; lane < kWarpSize; lane += hn::Lanes(tag)) {
    bits |= hn::BitsFromMask(tag, hn::MaskFromVec(hn::Load(tag, &result.values[lane]))) << lane;
  }
  call.registers.write_predicate(call.operands[index], static_cast<LaneMask>(bits), call.mask);
}

template <typename... Results>
HWY_INLINE void store_all(const Call& call, const Results&... results) {
  size_t index = 0;
  (store(call, index++, results), ...);
}

template <auto Rule, size_t... kResult>
HWY_INLINE void apply(const Call& call, std::index_sequence<kResult...> /*indices*/) {
  store_all(call, Lanewise<Rule>::template evaluate<kResult, Sweep::kEveryLane>(call)...);
}

/// Only code that is inlined is compiled for the target, so the caller must be HWY_FLATTEN.
template <auto Rule>
HWY_INLINE void apply(const Call& call) {
  apply<Rule>(call, typename Lanewise<Rule>::ResultIndices());
}

template <typename Bits>
HWY_INLINE bool any_nan(const Lanes<Bits>& result) {
  constexpr hn::ScalableTag<Bits> kTag;
  constexpr hn::RebindToFloat<decltype(kTag)> kFloats;
  constexpr size_t kStep = hn::MaxLanes(kTag);
  const auto at = [&](size_t lane) HWY_ATTR {
    return hn::BitCast(kFloats, hn::Load(kTag, &result.values[lane]));
  };
  auto found = hn::IsEitherNaN(at(0), at(kStep));
  _Pragma("GCC unroll 8") for (size_t lane = 2 * kStep; lane < kWarpSize; lane += 2 * kStep) {
    found = hn::Or(found, hn::IsEitherNaN(at(lane), at(lane + kStep)));
  }
  return !hn::AllFalse(kFloats, found);
}

template <auto Operation, Sweep kSweep>
HWY_INLINE bool try_host_arithmetic(const Call& call) {
  const auto result = Lanewise<Operation>::template evaluate<0, kSweep>(call);
  if (any_nan(result)) [[unlikely]] {
    return false;
  }
  store(call, 0, result);
  return true;
}

/// With no NaN, the host's result needs no correction. Otherwise this returns false, having done
/// nothing.
template <auto Operation>
HWY_INLINE bool try_host_arithmetic(const Call& call) {
  if (call.mask == kAllLanes) [[likely]] {
    return try_host_arithmetic<Operation, Sweep::kFullWarp>(call);
  }
  return try_host_arithmetic<Operation, Sweep::kEveryLane>(call);
}

}  // namespace warpwise::alu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
