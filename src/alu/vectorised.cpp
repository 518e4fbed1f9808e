// The common forms again, for each SIMD target. The compiler vectorises a rule's loop over all 32
// lanes, and Highway stores the result under the mask. To make a form fast, list its rule below.

// Branches must reach the vectoriser as they were written, so the passes that reshape them are off.
// Unrolling afterwards keeps results in registers.
#if !defined(__clang__)
#pragma GCC optimize("tree-vectorize", "vect-cost-model=unlimited", "peel-loops")
#pragma GCC optimize("no-thread-jumps", "no-tree-pre", "no-tree-sink", "no-code-hoisting")
#pragma GCC optimize("no-tree-tail-merge")
#endif

#include "alu/vectorised.h"

#include "alu/instructions/approximate.h"
#include "alu/instructions/bit_field.h"
#include "alu/instructions/compare.h"
#include "alu/instructions/convert.h"
#include "alu/instructions/floating.h"
#include "alu/instructions/half.h"
#include "alu/instructions/integer.h"
#include "alu/instructions/logic.h"
#include "alu/instructions/move.h"
#include "alu/instructions/packed_integer.h"
#include "alu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "alu/vectorised.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpwise::alu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Bits>
void store(const Call& call, size_t index, const Lanes<Bits>& result) {
  const hn::ScalableTag<Bits> tag;
  Bits* destination = call.registers.lanes<Bits>(call.operands[index]);
  if (call.mask == kAllLanes) [[likely]] {
    for (size_t lane = 0; lane < kWarpSize; lane += hn::Lanes(tag)) {
      hn::Store(hn::Load(tag, &result.values[lane]), tag, destination + lane);
    }
    return;
  }
  const auto mask = hn::Set(tag, call.mask);
  for (size_t lane = 0; lane < kWarpSize; lane += hn::Lanes(tag)) {
    const auto active = hn::TestBit(mask, hn::Load(tag, &kLaneBits<Bits>.values[lane]));
    const auto old = hn::Load(tag, destination + lane);
    hn::Store(hn::IfThenElse(active, hn::Load(tag, &result.values[lane]), old), tag,
              destination + lane);
  }
}

void store(const Call& call, size_t index, const PredicateLanes& result) {
  const hn::ScalableTag<uint32_t> tag;
  uint64_t bits = 0;
  for (size_t lane = 0; lane < kWarpSize; lane += hn::Lanes(tag)) {
    bits |= hn::BitsFromMask(tag, hn::MaskFromVec(hn::Load(tag, &result.values[lane]))) << lane;
  }
  call.registers.write_predicate(call.operands[index], static_cast<LaneMask>(bits), call.mask);
}

template <typename... Results>
void store_all(const Call& call, const Results&... results) {
  size_t index = 0;
  (store(call, index++, results), ...);
}

template <auto Rule, size_t... kResult>
void run(const Call& call, std::index_sequence<kResult...> /*indices*/) {
  store_all(call, Lanewise<Rule>::template evaluate<kResult, Sweep::kEveryLane>(call)...);
}

// Only code that is inlined here is compiled for the target.
template <auto Rule>
HWY_FLATTEN HWY_NOINLINE void by_vector(const Operand* operands, const Registers& registers,
                                        LaneMask mask, uint32_t mode) {
  run<Rule>({operands, registers, mask, Mode(mode)}, typename Lanewise<Rule>::ResultIndices());
}

template <typename Bits>
bool any_nan(const Lanes<Bits>& result) {
  const hn::ScalableTag<Bits> tag;
  const hn::RebindToFloat<decltype(tag)> floats;
  auto found = hn::MaskFalse(floats);
  for (size_t lane = 0; lane < kWarpSize; lane += hn::Lanes(tag)) {
    found = hn::Or(found, hn::IsNaN(hn::BitCast(floats, hn::Load(tag, &result.values[lane]))));
  }
  return !hn::AllFalse(floats, found);
}

/// With a full warp and no NaN, the host's result needs no correction.
template <auto Operation>
HWY_FLATTEN void by_host_arithmetic(const Operand* operands, const Registers& registers,
                                    LaneMask mask, uint32_t mode) {
  if (mask == kAllLanes) [[likely]] {
    const Call call{operands, registers, kAllLanes, Mode(mode)};
    const auto result = Lanewise<Operation>::template evaluate<0, Sweep::kFullWarp>(call);
    if (!any_nan(result)) [[likely]]
      return store(call, 0, result);
  }
  by_vector<kPlain<Operation>>(operands, registers, mask, mode);
}

template <auto... Operations>
void replace_arithmetic(Handler& handler) {
  ((handler =
        handler == Handler{by_lane<kPlain<Operations>>} ? by_host_arithmetic<Operations> : handler),
   ...);
}

/// If `handler` applies one of the rules by lane, makes it apply that rule by vector.
template <auto... Rules>
void replace(Handler& handler) {
  ((handler = handler == Handler{by_lane<Rules>} ? by_vector<Rules> : handler), ...);
}

template <typename U, typename S = std::make_signed_t<U>>
void replace_integer(Handler& handler) {
  using namespace integer;
  using namespace logic;
  replace<add<U>, sub<U>, mul_lo<U>, mad_lo<U>, neg<S>, min<S>, min<U>, max<S>, max<U>>(handler);
  replace<bit_and<U>, bit_or<U>, bit_xor<U>, bit_not<U>, shl<U>, shr<U>, shr<S>>(handler);
  replace<move::mov<U>, move::selp<U>, compare::holds<S>, compare::holds<U>, floating::copysign<U>>(
      handler);
}

template <typename T>
void replace_word(Handler& handler) {
  using namespace integer;
  replace<mul_hi<T>, mul_wide<T>, mad_wide<T>, div<T>, rem<T>, bit_field::bfe<T>>(handler);
  replace<convert::cast<Wide<T>, T>, convert::cast<float, T>, convert::cast<double, T>,
          convert::to_integer<T, float>>(handler);
}

void replace_bits(Handler& handler) {
  using namespace logic;
  using namespace move;
  replace<integer::abs<int32_t>, shf_left, shf_right, lop3, prmt, packed::dot_product<8>,
          bit_field::bfi<uint32_t>>(handler);
  replace<pack2<uint64_t, uint32_t>, unpack2<uint64_t, uint32_t>, pack2<uint32_t, uint16_t>,
          unpack2<uint32_t, uint16_t>>(handler);
}

/// Code that uses char, short or bool has these.
void replace_narrow(Handler& handler) {
  using namespace integer;
  using namespace logic;
  using U = uint16_t;
  using S = int16_t;
  replace<move::mov<U>, move::selp<U>, compare::holds<S>, compare::holds<U>>(handler);
  replace<bit_and<U>, bit_or<U>, bit_xor<U>, shl<U>, shr<U>, shr<S>>(handler);
  replace<add<S>, sub<S>, mul_lo<S>, mul_wide<S>, mul_wide<U>>(handler);
  replace<convert::cast<float, S>, convert::cast<float, U>>(handler);
}

template <typename F>
void replace_floating(Handler& handler) {
  using namespace floating;
  replace_arithmetic<add<F>, sub<F>, mul<F>, fma<F>>(handler);
  replace<kPlain<div<F>>, kPlain<rcp<F>>, kPlain<sqrt<F>>, kPlain<neg<F>>, kPlain<min<F>>,
          kPlain<max<F>>>(handler);
  replace<compare::holds<F>, kModified<convert::to_integral<F>>>(handler);
}

void replace_modified(Handler& handler) {
  using namespace floating;
  replace<kModified<add<float>>, kModified<sub<float>>, kModified<mul<float>>,
          kModified<fma<float>>, kModified<div<float>>, kModified<rcp<float>>,
          kModified<sqrt<float>>, kModified<neg<float>>, kModified<min<float>>,
          kModified<max<float>>>(handler);
  replace<kPlain<floating::abs>, kModified<floating::abs>, abs_f64, kModified<fma_directed>,
          kModified<add_directed>, compare::holds_flushed>(handler);
}

void replace_approximate(Handler& handler) {
  replace<kModified<approximate::ex2>, kModified<approximate::lg2>, kModified<approximate::sin>,
          kModified<approximate::cos>, kModified<approximate::rsqrt>, kModified<approximate::div>,
          kPlain<approximate::tanh>>(handler);
}

template <typename Half, auto... Operations>
void replace_half_arithmetic(Handler& handler) {
  replace<&half::Rules<Half, Operations>::plain..., &half::Rules<Half, Operations>::plain_pair...>(
      handler);
}

template <typename Half>
void replace_half(Handler& handler) {
  using namespace floating;
  replace_half_arithmetic<Half, add<float>, sub<float>, mul<float>, Half::fma>(handler);
  replace<convert::from_half<Half>, Half::narrow, convert::to_halves<Half>>(handler);
}

void replace_convert(Handler& handler) {
  using namespace convert;
  replace<cast<uint32_t, uint64_t>, resize<uint32_t, uint32_t>, resize<uint64_t, uint32_t>,
          resize<uint32_t, uint64_t>, to_integer<int32_t, double>, widen, narrow, kModified<same>>(
      handler);
}

Handler find_vectorised(Handler handler) {
  replace_integer<uint32_t>(handler);
  replace_integer<uint64_t>(handler);
  replace_word<int32_t>(handler);
  replace_word<uint32_t>(handler);
  replace_bits(handler);
  replace_narrow(handler);
  replace_floating<float>(handler);
  replace_floating<double>(handler);
  replace_modified(handler);
  replace_approximate(handler);
  replace_half<half::F16>(handler);
  replace_half<half::Bf16>(handler);
  replace_convert(handler);
  return handler;
}

}  // namespace
}  // namespace warpwise::alu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpwise::alu {

Handler vectorised(Handler handler, SimdTarget target) {
  return WARPWISE_FOR_TARGET(target, find_vectorised)(handler);
}

}  // namespace warpwise::alu
#endif
