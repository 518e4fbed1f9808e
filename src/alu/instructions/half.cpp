#include "alu/instructions/half.h"

#include "alu/form.h"
#include "alu/instructions/approximate.h"
#include "alu/instructions/floating.h"
#include "alu/out_of_bounds.h"

namespace warpwise::alu {
namespace half {
namespace {

using floating::add;
using floating::max;
using floating::min;
using floating::mul;
using floating::neg;
using floating::sub;

/// The handlers of a format, for one half or for a pair.
template <typename Half, bool kPair>
struct Handlers {
  template <auto Operation>
  static constexpr Handler kPlain =
      by_lane<kPair ? &Rules<Half, Operation>::plain_pair : &Rules<Half, Operation>::plain>;

  template <auto Operation>
  static constexpr Handler kModified =
      by_lane<kPair ? &Rules<Half, Operation>::modified_pair : &Rules<Half, Operation>::modified>;
};

template <typename Half, bool kPair, auto Extreme>
uint32_t extreme(uint32_t a, uint32_t b, Mode mode) {
  const auto at = [=](unsigned shift) {
    const float x = Half::widen(flush<Half>(a >> shift, mode));
    const float y = Half::widen(flush<Half>(b >> shift, mode));
    return Half::narrow(floating::extreme<Extreme>(mode, x, y)) << shift;
  };
  return kPair ? at(0) | at(16) : at(0);
}

/// A product with the NaN that a tensor copy fills in makes the result zero.
template <typename Half, bool kPair>
uint32_t fma_unless_outside(uint32_t a, uint32_t b, uint32_t c, Mode mode) {
  const auto at = [=](unsigned shift) {
    const bool outside = (a >> shift & kMagnitude) == kOutOfBoundsNan ||
                         (b >> shift & kMagnitude) == kOutOfBoundsNan;
    if (outside) return 0U;
    return Rules<Half, &Half::fma>::modified(a >> shift, b >> shift, c >> shift, mode) << shift;
  };
  return kPair ? at(0) | at(16) : at(0);
}

constexpr Cost approximation_cost(bool pair) {
  return pair ? Cost{spec::Pipe::kSfu, 3, 2, 1} : kSfuOp;
}

/// `ftz` is the syntax of that modifier, which bf16 lacks.
template <typename Half, bool kPair>
void add_shared_forms(FormTable& table, const char* type, const char* ftz) {
  using H = Handlers<Half, kPair>;
  constexpr Handler kMin = by_lane<extreme<Half, kPair, min<float>>>;
  constexpr Handler kMax = by_lane<extreme<Half, kPair, max<float>>>;
  table.add(
      {
          {"add.rn?.T", "T = T T", H::template kPlain<add<float>>, kFp16Op},
          {"sub.rn?.T", "T = T T", H::template kPlain<sub<float>>, kFp16Op},
          {"mul.rn?.T", "T = T T", H::template kPlain<mul<float>>, kFp16Op},
          {"fma.rn.T", "T = T T T", H::template kPlain<Half::fma>, kFp16Op},
          {"fma.rn.M.relu.T", "T = T T T", H::template kModified<Half::fma>, kFp16Op},
          {"fma.rn.M.oob.relu?.T", "T = T T T", by_lane<fma_unless_outside<Half, kPair>>, kFp16Op},
          {"neg.M.T", "T = T", H::template kModified<neg<float>>, kFp16Op},
          {"abs.M.T", "T = T", H::template kModified<floating::abs>, kFp16Op},
          {"min.M.NaN?.T", "T = T T", kMin, kFp16Op},
          {"max.M.NaN?.T", "T = T T", kMax, kFp16Op},
          {"min.M.NaN?.xorsign.abs.T", "T = T T", kMin, kFp16Op},
          {"max.M.NaN?.xorsign.abs.T", "T = T T", kMax, kFp16Op},
          {"tanh.approx.T", "T = T", H::template kPlain<approximate::tanh>,
           approximation_cost(kPair)},
      },
      type, ftz);
}

template <bool kPair>
void add_f16_forms(FormTable& table, const char* type) {
  using H = Handlers<F16, kPair>;
  add_shared_forms<F16, kPair>(table, type, "ftz?");
  table.add(
      {
          {"add.rn?.ftz?.sat?.T", "T = T T", H::template kModified<add<float>>, kFp16Op},
          {"sub.rn?.ftz?.sat?.T", "T = T T", H::template kModified<sub<float>>, kFp16Op},
          {"mul.rn?.ftz?.sat?.T", "T = T T", H::template kModified<mul<float>>, kFp16Op},
          {"fma.rn.ftz?.sat?.T", "T = T T T", H::template kModified<F16::fma>, kFp16Op},
          {"fma.rn.ftz?.oob.sat.T", "T = T T T", by_lane<fma_unless_outside<F16, kPair>>, kFp16Op},
          {"ex2.approx.T", "T = T", H::template kPlain<approximate::ex2>,
           approximation_cost(kPair)},
      },
      type);
}

template <bool kPair>
void add_bf16_forms(FormTable& table, const char* type) {
  add_shared_forms<Bf16, kPair>(table, type, "");
  constexpr Handler kEx2 = Handlers<Bf16, kPair>::template kModified<approximate::ex2>;
  table.add({{"ex2.approx.ftz.T", "T = T", kEx2, approximation_cost(kPair)}}, type);
}

}  // namespace
}  // namespace half

void add_half_forms(FormTable& table) {
  half::add_f16_forms<false>(table, "f16");
  half::add_f16_forms<true>(table, "f16x2");
  half::add_bf16_forms<false>(table, "bf16");
  half::add_bf16_forms<true>(table, "bf16x2");
}

}  // namespace warpwise::alu
