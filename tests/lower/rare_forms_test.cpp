// Parts of PTX that nvcc seldom emits.

#include "support/checks.h"

namespace warpwise::test {
namespace {

void check_result(std::string_view body, uint32_t expected, std::string_view declarations = "") {
  INFO(std::string(body));
  check_threads(
      body, {.dynamic_shared_bytes = 48}, [&](uint32_t) { return expected; }, declarations);
}

TEST_CASE("the sizes of shared memory are what a block is allocated") {
  const std::string fixed = ".shared .b8 fixed[100]; st.shared.u8 [fixed], 1;";
  check_result(fixed + "mov.u32 %r0, %total_smem_size;", 256);
  check_result(fixed + "mov.u32 %r0, %aggr_smem_size;", 1024 + 256);
  check_result("mov.u32 %r0, %reserved_smem_offset_cap;", 1024);
  check_result(R"(mov.u32 %r1, %reserved_smem_offset_begin; mov.u32 %r2, %reserved_smem_offset_end;
                  sub.u32 %r0, %r2, %r1;)",
               1024);
}

TEST_CASE("special registers that have nothing to say read zero") {
  for (const std::string_view name : {"%pm0", "%pm7", "%envreg31", "%tid.w", "%nctaid.w"}) {
    check_result(text("mov.u32 %r1, {}; add.u32 %r0, %r1, 5;", name), 5);
  }
  for (const std::string_view name : {"%pm3_64", "%current_graph_exec"}) {
    check_result(text("mov.u64 %rd1, {}; popc.b64 %r0, %rd1;", name), 0);
  }
}

TEST_CASE("a special register can be read as a vector") {
  check_threads(
      "mov.v4.u32 {%r1, %r2, %r3, %r4}, %tid; mov.v4.u32 {%r5, _, _, _}, %ntid;"
      "mad.lo.u32 %r0, %r5, 100, %r1; add.u32 %r0, %r0, %r4;",
      {}, [](uint32_t thread) { return 3200 + thread; });
}

TEST_CASE("a variable that a function declares is its own, and lasts between calls") {
  check_result(R"(.const .u32 n[2] = {3, 4}; .global .u64 address = generic(outer);
                  ld.const.u32 %r1, [n+4];
                  { .global .u32 n = 50; ld.global.u32 %r2, [n]; }
                  { .reg .u32 n; mov.u32 n, 600; add.u32 %r2, %r2, n; }
                  ld.global.u64 %rd1, [address]; ld.u32 %r3, [%rd1];
                  add.u32 %r0, %r1, %r2; add.u32 %r0, %r0, %r3;)",
               7654, ".global .u32 outer = 7000; .global .u32 n = 9;");
  check_threads(
      "call (%r1), next; call (%r2), next; call (%r0), other; add.u32 %r0, %r0, %r2;",
      {.block = {1}}, [](uint32_t) { return 111; }, R"(
      .func (.reg .u32 old) next() { .global .u32 n = 10; atom.global.add.u32 old, [n], 1; }
      .func (.reg .u32 old) other() { .global .u32 n = 100; atom.global.add.u32 old, [n], 1; })");
}

TEST_CASE("a load may say that its address is unified") {
  check_result("ld.global.u32 %r0, [n].unified;", 9,
               ".global .attribute(.unified(1, 2)) .u32 n = 9;");
}

TEST_CASE("a vector may have eight narrow elements") {
  check_result(R"(st.global.v8.u8 [%a1], {1, 2, 3, 4, 5, 0xF6, 7, 8}; bar.sync 0;
                  ld.global.v8.s8 {%r1, _, _, _, _, %r2, _, %r3}, [%a1];
                  mad.lo.s32 %r0, %r3, 100, %r2; add.s32 %r0, %r0, %r1;)",
               791);
  check_result(R"(st.global.v8.u16 [%a1], {1, 2, 3, 4, 5, 6, 7, 0x8008}; bar.sync 0;
                  ld.global.v8.u16 {_, _, %h1, _, _, _, _, _}, [%a1]; ld.global.u32 %r1, [%a1+12];
                  cvt.u32.u16 %r2, %h1; add.u32 %r0, %r1, %r2;)",
               0x8008'000A);
}

TEST_CASE("fma.oob gives zero for a factor that a tensor copy filled in") {
  const auto check = [](std::string_view form, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    check_result(text("fma.rn.oob.{} %r0, {}, {}, {};", form, a, b, c), d);
  };
  // 2 * 3 + 1 in the other half.
  check("f16x2", 0x7FF7'4000, 0x4200'4200, 0x3C00'3C00, 0x0000'4700);
  check("bf16x2", 0x4000'4000, 0x4040'7FF7, 0x3F80'3F80, 0x40E0'0000);
  // Any other NaN stays one, and -2 * 3 + 1 is below zero.
  check("relu.f16x2", 0x7E00'C000, 0x4200'4200, 0x3C00'3C00, 0x7FFF'0000);
}

TEST_CASE("an instruction that is refused for a reason gives it") {
  check_stops("multimem.st.relaxed.gpu.b32 [%a0], 1;", {}, exec::Outcome::kUnsupported,
              {"'multimem.st.relaxed.gpu.b32'", "multicast object"});
  check_stops("st.bulk [%a0], 8, 0;", {}, exec::Outcome::kUnsupported, {"capability 10.0"});
}

}  // namespace
}  // namespace warpwise::test
