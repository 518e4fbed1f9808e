#include "alu/instructions/floating.h"

#include "alu/form.h"
#include "alu/soft_float.h"

namespace warpwise::alu {
namespace floating {
namespace {

using enum spec::Pipe;

float sub_directed(Mode mode, float a, float b) { return add_directed(mode, a, -b); }

// In double precision a product of floats is exact, and an inexact quotient or root never lands on
// a float. So rounding twice is harmless.
float mul_directed(Mode mode, float a, float b) {
  return narrow_directed(mul<double>(a, b), mode.rounding());
}
float div_directed(Mode mode, float a, float b) {
  return narrow_directed(div<double>(a, b), mode.rounding());
}
float rcp_directed(Mode mode, float a) { return div_directed(mode, 1, a); }
float sqrt_directed(Mode mode, float a) {
  return narrow_directed(sqrt<double>(a), mode.rounding());
}

double fma_soft(Mode mode, double a, double b, double c) {
  return fma_rounded(a, b, c, mode.rounding());
}
double add_soft(Mode mode, double a, double b) { return fma_soft(mode, a, 1, b); }
double sub_soft(Mode mode, double a, double b) { return fma_soft(mode, a, 1, -b); }
double mul_soft(Mode mode, double a, double b) {
  return fma_soft(mode, a, b, std::copysign(0.0, a * b));
}
double div_soft(Mode mode, double a, double b) { return divide_rounded(a, b, mode.rounding()); }
double rcp_soft(Mode mode, double a) { return div_soft(mode, 1, a); }
double sqrt_soft(Mode mode, double a) { return sqrt_rounded(a, mode.rounding()); }

template <typename F>
bool testp(F a, Mode mode) {
  const FloatClass finite_class = a == 0 || std::isnormal(a) ? kNormal : kSubnormal;
  const FloatClass found = std::isnan(a) ? kNotANumber : std::isinf(a) ? kInfinite : finite_class;
  return (mode.variant() & found) != 0;
}

// An approximation and the multiply-adds that refine it, on the path that normal values take.
// The depths follow published latencies: 111 and 101 cycles for a double's quotient and root on
// V100, and 77 and 56 for a float's reciprocal and root on H100.
template <typename F>
constexpr Cost kDivideCost = by_width<F>({kSfu, 10, 2, 4}, {kFp64, 16, 8, 14});
template <typename F>
constexpr Cost kRootCost = by_width<F>({kSfu, 10, 1, 3}, {kFp64, 18, 8, 13});
template <typename F>
constexpr Cost kReciprocalCost = by_width<F>({kSfu, 10, 1, 4}, {kFp64, 11, 5, 11});

template <typename F>
void add_plain_forms(FormTable& table, const char* type) {
  constexpr Cost kArithmetic = by_width<F>(kFp32Op, kFp64Op);
  constexpr Cost kExtreme = by_width<F>(kAluOp, {kFp64, 6, 1, 2});
  table.add(
      {
          {"add.rn?.T", "T = T T", by_lane<kPlain<add<F>>>, kArithmetic},
          {"sub.rn?.T", "T = T T", by_lane<kPlain<sub<F>>>, kArithmetic},
          {"mul.rn?.T", "T = T T", by_lane<kPlain<mul<F>>>, kArithmetic},
          {"fma|mad.rn.T", "T = T T T", by_lane<kPlain<fma<F>>>, kArithmetic},
          {"div.rn.T", "T = T T", by_lane<kPlain<div<F>>>, kDivideCost<F>},
          {"rcp.rn.T", "T = T", by_lane<kPlain<rcp<F>>>, kReciprocalCost<F>},
          {"sqrt.rn.T", "T = T", by_lane<kPlain<sqrt<F>>>, kRootCost<F>},
          {"neg.T", "T = T", by_lane<kPlain<neg<F>>>, kArithmetic},
          {"min.T", "T = T T", by_lane<kPlain<min<F>>>, kExtreme},
          {"max.T", "T = T T", by_lane<kPlain<max<F>>>, kExtreme},
          {"copysign.T", "T = T T", by_lane<copysign<Stored<F>>>, kAluOp},
          {"testp.M.T", "pred = T", by_lane<testp<F>>, by_width<F>(kAluOp, kFp64Op)},
      },
      type, "finite|infinite|number|notanumber|normal|subnormal");
}

void add_modified_f32_forms(FormTable& table) {
  table.add({
      {"add.rn?.ftz?.sat?.f32", "T = T T", by_lane<kModified<add<float>>>, kFp32Op},
      {"sub.rn?.ftz?.sat?.f32", "T = T T", by_lane<kModified<sub<float>>>, kFp32Op},
      {"mul.rn?.ftz?.sat?.f32", "T = T T", by_lane<kModified<mul<float>>>, kFp32Op},
      {"fma|mad.rn.ftz?.sat?.f32", "T = T T T", by_lane<kModified<fma<float>>>, kFp32Op},
      {"div.rn.ftz.f32", "T = T T", by_lane<kModified<div<float>>>, kDivideCost<float>},
      {"rcp.rn.ftz.f32", "T = T", by_lane<kModified<rcp<float>>>, kReciprocalCost<float>},
      {"sqrt.rn.ftz.f32", "T = T", by_lane<kModified<sqrt<float>>>, kRootCost<float>},
      {"neg.ftz.f32", "T = T", by_lane<kModified<neg<float>>>, kFp32Op},
      {"abs.f32", "T = T", by_lane<kPlain<abs>>, kFp32Op},
      {"abs.ftz.f32", "T = T", by_lane<kModified<abs>>, kFp32Op},
      {"min.ftz.f32", "T = T T", by_lane<kModified<min<float>>>, kAluOp},
      {"max.ftz.f32", "T = T T", by_lane<kModified<max<float>>>, kAluOp},
  });
  for (const char* modifiers : {"NaN", "NaN?.xorsign.abs"}) {
    table.add(
        {
            {"min.ftz?.M.T", "T = T T", by_lane<kModified<extreme<min<float>>>>, kAluOp},
            {"max.ftz?.M.T", "T = T T", by_lane<kModified<extreme<max<float>>>>, kAluOp},
        },
        "f32", modifiers);
  }
}

void add_directed_forms(FormTable& table) {
  table.add(
      {
          {"add.M.ftz?.sat?.f32", "T = T T", by_lane<kModified<add_directed>>, kFp32Op},
          {"sub.M.ftz?.sat?.f32", "T = T T", by_lane<kModified<sub_directed>>, kFp32Op},
          {"mul.M.ftz?.sat?.f32", "T = T T", by_lane<kModified<mul_directed>>, kFp32Op},
          {"fma|mad.M.ftz?.sat?.f32", "T = T T T", by_lane<kModified<fma_directed>>, kFp32Op},
          {"div.M.ftz?.f32", "T = T T", by_lane<kModified<div_directed>>, kDivideCost<float>},
          {"rcp.M.ftz?.f32", "T = T", by_lane<kModified<rcp_directed>>, kReciprocalCost<float>},
          {"sqrt.M.ftz?.f32", "T = T", by_lane<kModified<sqrt_directed>>, kRootCost<float>},
          {"add.M.f64", "T = T T", by_lane<kModified<add_soft>>, kFp64Op},
          {"sub.M.f64", "T = T T", by_lane<kModified<sub_soft>>, kFp64Op},
          {"mul.M.f64", "T = T T", by_lane<kModified<mul_soft>>, kFp64Op},
          {"fma|mad.M.f64", "T = T T T", by_lane<kModified<fma_soft>>, kFp64Op},
          {"div.M.f64", "T = T T", by_lane<kModified<div_soft>>, kDivideCost<double>},
          {"rcp.M.f64", "T = T", by_lane<kModified<rcp_soft>>, kReciprocalCost<double>},
          {"sqrt.M.f64", "T = T", by_lane<kModified<sqrt_soft>>, kRootCost<double>},
      },
      "", "rz|rm|rp");
}

}  // namespace
}  // namespace floating

void add_floating_forms(FormTable& table) {
  floating::add_plain_forms<float>(table, "f32");
  floating::add_plain_forms<double>(table, "f64");
  table.add({{"abs.f64", "T = T", by_lane<floating::abs_f64>, kFp64Op}});
  floating::add_modified_f32_forms(table);
  floating::add_directed_forms(table);
}

}  // namespace warpwise::alu
