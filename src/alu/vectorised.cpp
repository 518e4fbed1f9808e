// The common forms again, for each SIMD target. To make a form fast, list its rule below.

// clang-format off
#include "alu/vector_pragmas.h"
#include "alu/vectorised.h"
// clang-format on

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

#include "alu/by_vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace warpwise::alu::HWY_NAMESPACE {
namespace {

template <auto Rule>
HWY_FLATTEN HWY_NOINLINE void by_vector(const Operand* operands, const Registers& registers,
                                        LaneMask mask, uint32_t mode) {
  apply<Rule>({operands, registers, mask, Mode(mode)});
}

template <auto Operation>
HWY_FLATTEN void by_host_arithmetic(const Operand* operands, const Registers& registers,
                                    LaneMask mask, uint32_t mode) {
  if (try_host_arithmetic<Operation>({operands, registers, mask, Mode(mode)})) return;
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
