// Rounding, on values that are not exact.
#include "matrix/reference.h"

namespace warpwise::test {
namespace {

const std::vector<std::string> kAmpere = {"tensor.sum_bytes=16", "tensor.extra_bits=1"};
const std::vector<std::string> kVolta = {"tensor.sum_bytes=8", "tensor.extra_bits=0"};

/// The bits of the first element of D. Every row of A is `a`, and every column of B is `b`.
uint64_t dot(Simulator& simulator, const std::string& input, const std::string& sum,
             const std::vector<double>& a, const std::vector<double>& b, double c) {
  const Number type = Number::named(input);
  const Number sum_type = Number::named(sum);
  const unsigned k = 256 / type.bits;
  Matrix left{16, k};
  Matrix right{k, 8};
  for (unsigned at = 0; at < a.size(); ++at) {
    for (unsigned row = 0; row < 16; ++row) left.at(row, at) = a[at];
    for (unsigned column = 0; column < 8; ++column) right.at(at, column) = b[at];
  }
  Bench bench;
  const Registers sums = fragment({16, 8, std::vector(128, c)}, sum_type, place_in_c);
  const std::string code =
      text("mma.sync.aligned.m16n8k{0}.row.col{7}.{1}.{2}.{2}.{1} {3}, {4}, {5}, {6};", k, sum,
           input, bench.output(sums.size()), bench.input(fragment(left, type, place_in_a)),
           bench.input(fragment(right, type, place_in_b)), bench.input(sums),
           sum == "s32" ? ".satfinite" : "");
  return bench.run(simulator, code)[0][0] % (1ULL << sum_type.bits);
}

float single(Simulator& simulator, const std::vector<double>& a, const std::vector<double>& b,
             double c, const std::string& input = "f16") {
  return std::bit_cast<float>(static_cast<uint32_t>(dot(simulator, input, "f32", a, b, c)));
}

// The probes of Fasi et al., "Numerical behavior of NVIDIA tensor cores" (2021).
TEST_CASE("each generation keeps its own number of bits below the largest term") {
  const auto small_terms_count = [](const std::vector<std::string>& gpu, int extra_bits) {
    Simulator simulator({.overrides = gpu});
    const std::vector<double> a(size_t{1} << extra_bits, std::ldexp(1, -11 - extra_bits));
    return single(simulator, a, std::vector(a.size(), 0x1p-12), 1) == 1 + 0x1p-23F;
  };
  CHECK(small_terms_count(kVolta, 0));
  CHECK_FALSE(small_terms_count(kVolta, 1));
  CHECK(small_terms_count(kAmpere, 1));
  CHECK_FALSE(small_terms_count(kAmpere, 2));
  CHECK(small_terms_count({}, 2));
  CHECK_FALSE(small_terms_count({}, 3));
}

TEST_CASE("a sum is truncated after each block of products") {
  const auto halves_meet = [](const std::vector<std::string>& gpu, size_t apart) {
    Simulator simulator({.overrides = gpu});
    std::vector<double> a(apart + 1);
    a.front() = 1;
    a.back() = 0x1p-12;
    // Only in one block does -1 take the small term's bits with it.
    return single(
               simulator, a,
               [&] {
                 auto b = a;
                 b.front() = -1;
                 b.back() = 0x1p-14;
                 return b;
               }(),
               1) == 0;
  };
  CHECK(halves_meet(kVolta, 3));
  CHECK_FALSE(halves_meet(kVolta, 4));
  CHECK(halves_meet(kAmpere, 7));
  CHECK_FALSE(halves_meet(kAmpere, 8));
  CHECK(halves_meet({}, 15));
}

TEST_CASE("f32 sums round towards zero, and f16 sums to the nearest") {
  on_each(matrix_setups(), [](Simulator& simulator) {
    CHECK(single(simulator, {0x3p-12}, {0x1p-13}, 1) == 1);
    CHECK(single(simulator, {-0x3p-12}, {0x1p-13}, -1) == -1);
    CHECK(dot(simulator, "f16", "f16", {0x1p-11}, {1}, 1) == 0x3C00);
    CHECK(dot(simulator, "f16", "f16", {0x1p-11, 0x1p-12}, {1, 0x1p-13}, 1) == 0x3C01);
    CHECK(dot(simulator, "f16", "f16", {0x3p-13}, {0x1p-12}, 0) == 0x0002);
    CHECK(dot(simulator, "f16", "f16", {16}, {1}, 65504) == 0x7C00);
    CHECK(single(simulator, {1 + 0x1p-10 + 0x1p-11}, {1}, 0, "tf32") == 1 + 0x1p-10F);
  });
}

TEST_CASE("Ada keeps 13 bits of fp8 sums, and Hopper's mma adds C last, to the nearest") {
  Simulator ada({.overrides = {"tensor.mma_widens_fp8=false"}});
  CHECK(single(ada, {0x1p-7, 0x1p-7}, {0x1p-6, 0x1p-7}, 1, "e4m3") == 1 + 0x1p-13F);
  on_each(matrix_setups(), [](Simulator& hopper) {
    CHECK(single(hopper, {0x3p-12}, {0x1p-13}, 1, "e5m2") == 1 + 0x1p-23F);
    CHECK(dot(hopper, "e5m2", "f16", {-0x1p15}, {4}, 1) == 0xFC00);
    for (const double value : {0x1p-9, 0x3p-9, -0x7p-9, 0x1p-6, -448.0}) {
      CHECK(single(hopper, {0, 0, value}, {0, 0, 1}, 0, "e4m3") == value);
    }
  });
}

TEST_CASE("extreme values") {
  on_each(matrix_setups(), [](Simulator& simulator) {
    constexpr double kHalfInfinity = 0x1p16;
    CHECK(single(simulator, {0x1p-24}, {0x1p-24}, 0) == 0x1p-48F);
    CHECK(single(simulator, {0x1p-70}, {0x1p-70}, 0, "bf16") == 0x1p-140F);
    CHECK(single(simulator, {0x1p100, 0x1p100}, {0x1p100, -0x1p100}, 0, "bf16") == 0);
    CHECK(single(simulator, {0x1p100}, {-0x1p100}, 0, "bf16") == -INFINITY);
    CHECK(single(simulator, {kHalfInfinity}, {2}, 1) == INFINITY);
    CHECK(dot(simulator, "f16", "f32", {kHalfInfinity}, {0}, 1) == 0x7FFF'FFFF);
    CHECK(dot(simulator, "f16", "f16", {kHalfInfinity, kHalfInfinity}, {1, -1}, 1) == 0x7FFF);
    CHECK(single(simulator, {448, 0x1p-9}, {1, 2}, 0, "e4m3") == 448 + 0x1p-8F);
    CHECK(std::isnan(single(simulator, {480}, {1}, 0, "e4m3")));
    const std::vector nearly_two(16, 2 - 0x1p-10);
    CHECK(single(simulator, nearly_two, nearly_two, 1.5) == 65.5F - 0x1p-4F + 0x1p-16F);
    CHECK(dot(simulator, "s8", "s32", {100}, {100}, 0x7FFF'FFF0) == 0x7FFF'FFFF);
    CHECK(dot(simulator, "s8", "s32", {100}, {-100}, -0x7FFF'FFF0) == 0x8000'0000);
  });
}

TEST_CASE("any bits give the same result on every SIMD target") {
  Random random(5);
  for (const char* form : {"k16.f32.f16.f16.f32", "k16.f32.bf16.bf16.f32", "k8.f32.tf32.tf32.f32",
                           "k32.f32.e4m3.e5m2.f32", "k16.f16.f16.f16.f16"}) {
    for (unsigned trial = 0; trial < 8; ++trial) {
      // Rare extreme values send a whole vector, whatever its width, to the general code.
      const auto noise = [&](size_t count) {
        Registers all(count, Register(32));
        for (Register& each : all) {
          for (uint64_t& word : each)
            word = random.word() & (random.one_in(40) ? ~0U : 0xBFFF'BFFF);
        }
        return all;
      };
      const size_t sums = std::string_view(form).ends_with("f16") ? 2 : 4;
      Bench bench;
      const std::string code =
          text("mma.sync.aligned.row.col.m16n8{} {}, {}, {}, {};", form, bench.output(sums),
               bench.input(noise(4)), bench.input(noise(2)), bench.input(noise(sums)));
      Registers first;
      on_each(matrix_setups(), [&](Simulator& simulator) {
        const Registers result = bench.run(simulator, code);
        if (first.empty()) first = result;
        CHECK_MESSAGE(result == first, code);
      });
    }
  }
}

TEST_CASE("f64 rounds as its modifier says") {
  for (const auto& [rounding, low_word] : {std::pair("rn", 0), {"rz", 0}, {"rm", 0}, {"rp", 4}}) {
    check_threads(text("mov.f64 %fd0, 1.0; mov.f64 %fd1, 1e-30; mma.sync.aligned.m8n8k4.row.col"
                       ".f64.f64.f64.f64.{} {{%fd2, %fd3}}, {{%fd0}}, {{%fd1}}, {{%fd0, %fd0}};"
                       "mov.b64 {{%r0, %r1}}, %fd3;",
                       rounding),
                  {}, [expected = low_word](unsigned) { return expected; });
  }
}

}  // namespace
}  // namespace warpwise::test
