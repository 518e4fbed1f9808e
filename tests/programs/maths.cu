// CUDA's maths library against the host's long double, within the bounds that NVIDIA documents.

#include <cmath>
#include <iterator>
#include <limits>
#include <random>

#include "cases.h"

// The expression, then its bound in ulps for float and for double.
// clang-format off
#define FUNCTIONS(F)                                                                      \
  F(x / y, 0, 0) F(sqrt(x), 0, 0) F(fma(x, y, x), 0, 0) F(fmod(x, y), 0, 0)               \
  F(remainder(x, y), 0, 0) F(rint(x), 0, 0) F(round(x), 0, 0) F(floor(x), 0, 0)           \
  F(logb(x), 0, 0) F(ldexp(x, -70), 0, 0) F(nextafter(x, y), 0, 0) F(fdim(x, y), 0, 0)    \
  F(cbrt(x), 1, 1) F(hypot(x, y), 3, 2) F(pow(x, y), 4, 2)                                \
  F(exp(x), 2, 1) F(exp2(x), 2, 1) F(expm1(x), 1, 1)                                      \
  F(log(x), 1, 1) F(log2(x), 1, 1) F(log10(x), 2, 1) F(log1p(x), 1, 1)                    \
  F(sin(x), 2, 2) F(cos(x), 2, 2) F(tan(x), 4, 2)                                         \
  F(asin(x), 2, 2) F(acos(x), 2, 2) F(atan(x), 2, 2) F(atan2(x, y), 3, 2)                 \
  F(sinh(x), 3, 2) F(cosh(x), 2, 1) F(tanh(x), 2, 1)                                      \
  F(asinh(x), 3, 3) F(acosh(x), 4, 3) F(atanh(x), 3, 2)                                   \
  F(erf(x), 2, 2) F(erfc(x), 4, 5) F(tgamma(x), 5, 10)
// clang-format on

#define COUNT(...) +1
constexpr unsigned kFunctions = 0 FUNCTIONS(COUNT);
constexpr unsigned kPoints = 4096;

template <typename Real>
struct Point {
  Real x, y;
  Real results[kFunctions];
};

template <typename Real>
__global__ void evaluate(Point<Real>* points) {
  Point<Real>& point = points[thread_in_grid()];
  const Real x = point.x;
  const Real y = point.y;
  Real* result = point.results;
#define EVALUATE(expression, ...) *result++ = expression;
  FUNCTIONS(EVALUATE)
}

/// Pairs of edge values first. Then, by turns, any exponent and those where most functions vary.
template <typename Real>
void choose_arguments(Point<Real>* points) {
  using Limits = std::numeric_limits<Real>;
  const Real edges[] = {0,
                        Limits::denorm_min(),
                        Limits::min(),
                        0.5,
                        1,
                        2,
                        3,
                        Real(M_PI),
                        1e9,
                        Limits::max(),
                        Limits::infinity(),
                        Limits::quiet_NaN()};
  constexpr unsigned kEdges = 2 * std::size(edges);
  const auto edge = [&](unsigned index) {
    return index % 2 ? -edges[index / 2] : edges[index / 2];
  };

  std::mt19937_64 random(1);
  const auto draw = [&](bool any_exponent) {
    const int least = any_exponent ? Limits::min_exponent - Limits::digits : -6;
    const int most = any_exponent ? Limits::max_exponent : 10;
    const int exponent = least + static_cast<int>(random() % (most - least));
    return static_cast<Real>(std::ldexp(1.0L * static_cast<int64_t>(random()), exponent - 63));
  };
  for (unsigned i = 0; i < kPoints; ++i) {
    points[i].x = i < kEdges * kEdges ? edge(i / kEdges) : draw(i % 2 == 0);
    points[i].y = i < kEdges * kEdges ? edge(i % kEdges) : draw(i % 8 < 2);
  }
}

template <typename Real>
bool within(int ulps, Real result, Real wanted) {
  if (std::isnan(result) || std::isnan(wanted)) return std::isnan(result) && std::isnan(wanted);
  for (int step = 0; step < ulps; ++step) result = std::nextafter(result, wanted);
  return result == wanted;
}

/// An exact function is compared in its own type, since rounding twice could change its result.
template <typename Real, typename Function>
void check(const Point<Real>* points, unsigned column, const char* name, int ulps, Function host) {
  for (const Point<Real>* point = points; point != points + kPoints; ++point) {
    const Real x = point->x;
    const Real y = point->y;
    const Real wanted = ulps == 0 ? host(x, y) : static_cast<Real>(host(1.0L * x, 1.0L * y));
    if (within(ulps, point->results[column], wanted)) continue;
    std::printf("%s for x = %a, y = %a is %a, not %a\n", name, x, y, point->results[column],
                wanted);
    return;
  }
}

template <typename Real>
void compare_with_host() {
  auto* points = managed<Point<Real>>(kPoints);
  choose_arguments(points);
  evaluate<<<kPoints / 64, 64>>>(points);
  cudaDeviceSynchronize();
  unsigned column = 0;
#define CHECK(expression, float_ulps, double_ulps)                                               \
  check(points, column++, #expression, sizeof(Real) == sizeof(float) ? float_ulps : double_ulps, \
        [](auto x, auto y) { return expression; });
  FUNCTIONS(CHECK)
}

int main(int argc, char** argv) {
  const Case cases[] = {{"float", compare_with_host<float>}, {"double", compare_with_host<double>}};
  return run_cases(argc, argv, cases);
}
