// The commonest forms again, as steps with the rule inside. Any other step calls its handler.

// clang-format off
#include "alu/vector_pragmas.h"
#include "alu/step.h"
// clang-format on

#include <algorithm>
#include <vector>

#include "alu/instructions/bit_field.h"
#include "alu/instructions/compare.h"
#include "alu/instructions/convert.h"
#include "alu/instructions/floating.h"
#include "alu/instructions/integer.h"
#include "alu/instructions/move.h"
#include "alu/instructions/predicate.h"
#include "alu/simd.h"
#include "alu/vectorised.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "alu/step.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "alu/by_vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace warpwise::alu::HWY_NAMESPACE {
namespace {

/// A result is never a constant. Saying so shortens the way to its address.
class StepCall {
 public:
  HWY_INLINE explicit StepCall(const Step& step) : operands_(step.operands), mode_(step.mode) {
    operands_[0] &= ~kConstantBit;
  }
  HWY_INLINE Call on(const Registers& registers, LaneMask lanes) const {
    return {operands_.data(), registers, lanes, mode_};
  }

 private:
  decltype(Step::operands) operands_;
  Mode mode_;
};

const Step* step_by_handler(const Step* step, const Step* end, const Registers& registers,
                            LaneMask active, LaneMask lanes) {
  step->handler(step->operands.data(), registers, lanes, step->mode);
  return next_step(step, end, registers, active);
}

template <Handler kHandler>
HWY_FLATTEN const Step* step_inline(const Step* step, const Step* end, const Registers& registers,
                                    LaneMask active, LaneMask lanes) {
  kHandler(step->operands.data(), registers, lanes, 0);
  return next_step(step, end, registers, active);
}

template <auto Rule>
HWY_FLATTEN HWY_NOINLINE const Step* step_by_rule(const Step* step, const Step* end,
                                                  const Registers& registers, LaneMask active,
                                                  LaneMask lanes) {
  apply<Rule>(StepCall(*step).on(registers, lanes));
  return next_step(step, end, registers, active);
}

template <auto Operation>
HWY_FLATTEN const Step* step_by_host_arithmetic(const Step* step, const Step* end,
                                                const Registers& registers, LaneMask active,
                                                LaneMask lanes) {
  if (!try_host_arithmetic<Operation>(StepCall(*step).on(registers, lanes))) {
    return step_by_rule<kPlain<Operation>>(step, end, registers, active, lanes);
  }
  return next_step(step, end, registers, active);
}

template <uint32_t kOutcomes, typename Vector>
HWY_INLINE auto compare_ordered(Vector a, Vector b) {
  if constexpr (kOutcomes == kLess) {
    return hn::Lt(a, b);
  } else if constexpr (kOutcomes == kEqual) {
    return hn::Eq(a, b);
  } else if constexpr (kOutcomes == (kLess | kEqual)) {
    return hn::Le(a, b);
  } else {
    return hn::Or(hn::Lt(a, b), hn::Lt(b, a));
  }
}

/// A comparison whose operator is `kOutcomes`, after swapping its sources or negating its result.
template <typename T, uint32_t kOutcomes, bool kSwaps, bool kNegates>
const Step* step_comparing(const Step* step, const Step* end, const Registers& registers,
                           LaneMask active, LaneMask lanes) {
  constexpr hn::ScalableTag<T> kTag;
  constexpr size_t kStep = hn::MaxLanes(kTag);
  const T* const a = registers.lanes<T>(step->operands[kSwaps ? 2 : 1]);
  const T* const b = registers.lanes<T>(step->operands[kSwaps ? 1 : 2]);
  LaneMask bits = 0;
  _Pragma("GCC unroll 16") for (size_t lane = 0; lane < kWarpSize; lane += kStep) {
    const auto holds =
        compare_ordered<kOutcomes>(hn::Load(kTag, a + lane), hn::Load(kTag, b + lane));
    bits |= static_cast<LaneMask>(hn::BitsFromMask(kTag, holds)) << lane;
  }
  registers.write_predicate(step->operands[0] & ~kConstantBit, kNegates ? ~bits : bits, lanes);
  return next_step(step, end, registers, active);
}

template <typename T, bool kNegates>
Stepper ordered_comparison(uint32_t outcomes) {
  switch (outcomes) {
    case kLess: return step_comparing<T, kLess, false, kNegates>;
    case kGreater: return step_comparing<T, kLess, true, kNegates>;
    case kEqual: return step_comparing<T, kEqual, false, kNegates>;
    case kLess | kEqual: return step_comparing<T, kLess | kEqual, false, kNegates>;
    case kGreater | kEqual: return step_comparing<T, kLess | kEqual, true, kNegates>;
    case kLess | kGreater:
      if constexpr (std::is_integral_v<T>) {
        return step_comparing<T, kEqual, false, !kNegates>;
      } else {
        return step_comparing<T, kLess | kGreater, false, kNegates>;
      }
    default: return step_by_handler;
  }
}

template <typename T>
Stepper comparison(Mode mode) {
  constexpr uint32_t kOrdered = kLess | kEqual | kGreater;
  if constexpr (std::is_floating_point_v<T>) {
    if ((mode.variant() & kUnordered) != 0) {
      return ordered_comparison<T, true>(~mode.variant() & kOrdered);
    }
  }
  return ordered_comparison<T, false>(mode.variant() & kOrdered);
}

class Steppers {
 public:
  Steppers() {
    using namespace integer;
    using namespace logic;
    add_integer<uint32_t>();
    add_integer<uint64_t>();
    add_word<int32_t>();
    add_word<uint32_t>();
    add_floating<float>();
    add_floating<double>();
    add_rules<min<int32_t>, max<int32_t>, neg<int32_t>, bit_not<uint32_t>, shf_left, shf_right>();
    add_rules<convert::cast<uint32_t, uint64_t>, convert::resize<uint64_t, uint32_t>,
              convert::resize<uint32_t, uint64_t>, convert::resize<uint32_t, uint32_t>>();
    add_rules<kPlain<floating::neg<float>>, kPlain<floating::abs>, kPlain<floating::min<float>>,
              kPlain<floating::max<float>>>();
    add_inline<kAndPredicates, kOrPredicates, kXorPredicates, kNotPredicate, kMovePredicate>();
    std::ranges::sort(rows_, {}, &Row::key);
  }

  Stepper find(Handler handler, Mode mode) const {
    const auto row = std::ranges::lower_bound(rows_, key_of(handler), {}, &Row::key);
    if (row == rows_.end() || row->key != key_of(handler)) return step_by_handler;
    return row->by_mode != nullptr ? row->by_mode(mode) : row->stepper;
  }

 private:
  struct Row {
    uintptr_t key;
    Stepper stepper;
    Stepper (*by_mode)(Mode) = nullptr;
  };

  static uintptr_t key_of(Handler handler) { return reinterpret_cast<uintptr_t>(handler); }
  static uintptr_t key_of_vectorised(Handler handler) {
    return key_of(vectorised(handler, SimdTarget{HWY_TARGET}));
  }

  template <auto... Rules>
  void add_rules() {
    (rows_.push_back({key_of_vectorised(by_lane<Rules>), step_by_rule<Rules>}), ...);
  }

  template <auto... Operations>
  void add_arithmetic() {
    (rows_.push_back(
         {key_of_vectorised(by_lane<kPlain<Operations>>), step_by_host_arithmetic<Operations>}),
     ...);
  }

  template <Handler... kHandlers>
  void add_inline() {
    (rows_.push_back({key_of(kHandlers), step_inline<kHandlers>}), ...);
  }

  template <typename... T>
  void add_comparisons() {
    (rows_.push_back({key_of_vectorised(by_lane<compare::holds<T>>), nullptr, comparison<T>}), ...);
  }

  template <typename U, typename S = std::make_signed_t<U>>
  void add_integer() {
    using namespace integer;
    using namespace logic;
    add_rules<add<U>, sub<U>, mul_lo<U>, mad_lo<U>, move::mov<U>, move::selp<U>>();
    add_rules<bit_and<U>, bit_or<U>, bit_xor<U>, shl<U>, shr<U>, shr<S>>();
    add_comparisons<U, S>();
  }

  template <typename T>
  void add_word() {
    using namespace integer;
    add_rules<mul_wide<T>, mad_wide<T>, convert::cast<Wide<T>, T>, convert::cast<float, T>>();
  }

  template <typename F>
  void add_floating() {
    using namespace floating;
    add_arithmetic<add<F>, sub<F>, mul<F>, fma<F>>();
    add_comparisons<F>();
  }

  std::vector<Row> rows_;
};

Stepper find_stepper(Handler handler, Mode mode) {
  // Never destroyed: a simulated program may launch a kernel while it exits.
  static const Steppers& steppers = *new Steppers;
  return steppers.find(handler, mode);
}

}  // namespace
}  // namespace warpwise::alu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpwise::alu {

Stepper stepper_for(Handler handler, uint32_t mode, SimdTarget target) {
  return WARPWISE_FOR_TARGET(target, find_stepper)(handler, Mode(mode));
}

}  // namespace warpwise::alu
#endif
