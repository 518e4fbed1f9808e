#include "passes/fuse.h"

#include "passes/passes.h"
#include "ptx/parser.h"
#include "ptx/printer.h"
#include "ptx/toolkit.h"

namespace warpwise::passes {
namespace {

using namespace testing;

/// `body` computes r, and perhaps s, from a, b, c and d, which have `bits` bits.
std::string kernel(std::string_view body, int bits = 32) {
  return text(R"(.version 8.5 .target sm_90 .address_size 64
    .entry k(.param .u64 data) {{
      .reg .b{0} a, b, c, d, r, s, t, u; .reg .b64 q; .reg .b32 x; .reg .pred p;
      ld.param.u64 q, [data]; mov.u32 x, %tid.x; setp.eq.u32 p, x, 0;
      ld.volatile.global.b{0} a, [q]; ld.volatile.global.b{0} b, [q+8];
      ld.volatile.global.b{0} c, [q+16]; ld.volatile.global.b{0} d, [q+24];
      ld.volatile.global.b{0} s, [q+32]; mov.b{0} r, s;
      {1}
      st.volatile.global.b{0} [q], r; st.volatile.global.b{0} [q+8], s;
    }})",
              bits, body);
}

std::string fused(const std::string& source) {
  ptx::Module module = ptx::parse(source, "t.ptx");
  run_pass("fuse", module);
  return ptx::print(module);
}

size_t count_fmas(const std::string& source) {
  size_t count = 0;
  for (size_t at = 0; (at = source.find("fma.rn", at + 1)) != std::string::npos;) ++count;
  return count;
}

/// The pass leaves ptxas no choice, so equal machine code means that it chose as ptxas does.
void check_like_ptxas(size_t fmas, std::string_view body, int bits = 32) {
  const std::string original = kernel(body, bits);
  const std::string result = fused(original);
  INFO(result);
  CHECK(count_fmas(result) == fmas);
  for (const std::string_view unpinned : {"\tmul.f", "\tadd.f", "\tsub.f", "\tmul.b", "\tadd.b"}) {
    CHECK(result.find(unpinned) == std::string::npos);
  }
  CHECK(fused(result) == result);
  check_same_machine_code(original, result);
}

TEST_CASE("sums and differences of a product fuse") {
  check_like_ptxas(1, "mul.f32 t, a, b; add.f32 r, t, c;");
  check_like_ptxas(1, "mul.f32 t, a, b; sub.f32 r, t, c;");
  check_like_ptxas(1, "mul.f32 t, a, b; sub.f32 r, c, t;");
  check_like_ptxas(1, "mul.f32 t, a, 0f40400000; sub.f32 r, c, t;");
  check_like_ptxas(1, "mul.f32 t, a, b; sub.f32 r, t, 1.5;");
  check_like_ptxas(1, "mul.ftz.f32 t, a, b; add.ftz.sat.f32 r, c, t;");
  check_like_ptxas(1, "mul.f32 t, a, b; @p add.f32 r, t, c;");
  check_like_ptxas(1, "mul.f32 t, a, b; neg.f32 u, t; mov.b32 t, u; sub.f32 r, t, c;");
}

TEST_CASE("every floating-point type fuses") {
  check_like_ptxas(1, "mul.f64 t, a, b; sub.f64 r, c, t;", 64);
  check_like_ptxas(1, "{ mul.f16 t, a, b; } { add.f16 r, t, c; }", 16);
  check_like_ptxas(1, "mul.bf16 t, a, b; add.bf16 r, t, c;", 16);
  check_like_ptxas(1, "mul.f16x2 t, a, b; sub.f16x2 r, t, c;");
  check_like_ptxas(1, "mul.bf16x2 t, a, b; add.bf16x2 r, t, c;");
}

TEST_CASE("a sum of two products takes the one that ptxas takes") {
  check_like_ptxas(1, "mul.f32 t, a, b; mul.f32 u, c, d; add.f32 r, t, u;");
  check_like_ptxas(1, "mul.f32 t, a, b; mul.f32 u, c, d; sub.f32 r, u, t;");
  check_like_ptxas(1, "mul.f32 s, a, b; mul.f32 u, c, d; add.f32 r, s, u;");
  check_like_ptxas(1, "mul.f32 t, a, b; mul.f32 u, c, d; add.f32 r, t, u; add.f32 s, t, d;");
  check_like_ptxas(2, "mul.f32 t, a, b; mul.f32 u, c, d; add.f32 r, t, u; sub.f32 s, t, u;");
  check_like_ptxas(2, "mul.f32 t, a, b; add.f32 r, t, c; add.f32 s, t, d;");
}

TEST_CASE("a product that is needed rounded stays") {
  check_like_ptxas(0, "mul.rn.f32 t, a, b; add.f32 r, t, c;");
  check_like_ptxas(0, "mul.f32 t, a, b; add.rz.f32 r, t, c;");
  check_like_ptxas(0, "mul.sat.f32 t, a, b; add.f32 r, t, c;");
  check_like_ptxas(0, "mul.ftz.f32 t, a, b; add.f32 r, t, c;");
  check_like_ptxas(0, "mul.f32 t, a, b; add.f32 r, t, t;");
  check_like_ptxas(0, "mul.f32 s, a, b; add.f32 r, s, c;");
  check_like_ptxas(0, "mul.f32 t, a, b; add.f16x2 r, t, c;");
  check_like_ptxas(0, "mul.f32 r, a, b; @p add.f32 r, r, c;");
  check_like_ptxas(0, "mov.f32 t, d; @p mul.f32 t, a, b; add.f32 r, t, c;");
}

TEST_CASE("fusion stays inside a basic block") {
  check_like_ptxas(0, "mul.f32 t, a, b; @p bra L; bar.sync 0; L: add.f32 r, t, c;");
  check_like_ptxas(0, "mul.f32 s, a, b; add.f32 r, s, c; @p bra L; bar.sync 0; L:");
  check_like_ptxas(0, "mul.f32 t, a, b; L: add.f32 r, t, r; setp.lt.f32 p, r, c; @p bra L;");
  check_like_ptxas(1, "mul.f32 t, a, b; nothing_jumps_here: add.f32 r, t, c;");
}

TEST_CASE("factors survive being overwritten, hidden or left behind in a scope") {
  check_like_ptxas(1, "mul.f32 a, a, b; add.f32 r, a, c;");
  check_like_ptxas(1, "mul.f32 t, a, b; mov.f32 a, d; add.f32 r, t, a;");
  check_like_ptxas(1, "mul.f32 t, a, b; { .reg .f32 a; mov.f32 a, d; add.f32 r, t, a; }");
  check_like_ptxas(1, "{ .reg .f32 v<2>; mov.f32 v1, a; mul.f32 t, v1, b; } add.f32 r, t, c;");
  check_like_ptxas(0, "mov.f32 t, d; { .reg .f32 t; mul.f32 t, a, b; } add.f32 r, t, c;");
  check_like_ptxas(1, ".reg .b32 %fuse_b32_<1>; mul.f32 t, a, b; sub.f32 r, t, c;");
}

TEST_CASE("a product in a function's result stays") {
  CHECK(count_fmas(fused(".version 8.5 .target sm_90 .func (.reg .f32 t) f(.reg .f32 a) {"
                         " mul.f32 t, a, a; add.f32 a, t, a; ret; }")) == 0);
}

TEST_CASE("a debug build is pinned but not fused") {
  const std::string result = fused(
      ".version 8.5 .target sm_90, debug .entry k() { .reg .f32 a; mul.f32 a, a, a;"
      " add.f32 a, a, 1.0; add.s32 a, a, 1; }");
  check_contains(result, "mul.rn.f32");
  check_contains(result, "add.rn.f32");
  check_contains(result, "add.s32");
}

TEST_CASE("an unknown pass is an error that lists the passes") {
  ptx::Module module;
  const std::string error = error_of([&] { run_pass("fuze", module); });
  check_contains(error, "unknown pass 'fuze'");
  for (const std::string_view name : pass_names()) check_contains(error, name);
}

}  // namespace
}  // namespace warpwise::passes
