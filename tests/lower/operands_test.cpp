#include <bit>

#include "support/checks.h"

namespace warpwise::test {
namespace {

TEST_CASE("each thread of a three-dimensional launch knows where it is") {
  const Shape shape{.grid = {2, 3, 2}, .block = {5, 3, 3}};
  const std::string_view body = R"(
    mov.u32 %r1, %ctaid.z; mov.u32 %r2, %nctaid.y; mov.u32 %r3, %ctaid.y; mad.lo.u32 %r1, %r1, %r2, %r3;
    mov.u32 %r2, %nctaid.x; mov.u32 %r3, %ctaid.x; mad.lo.u32 %r1, %r1, %r2, %r3;
    mov.u32 %r2, %ntid.z; mov.u32 %r3, %tid.z; mad.lo.u32 %r1, %r1, %r2, %r3;
    mov.u32 %r2, %ntid.y; mov.u32 %r3, %tid.y; mad.lo.u32 %r1, %r1, %r2, %r3;
    mov.u32 %r2, %ntid.x; mad.lo.u32 %g, %r1, %r2, %t;
    mov.u32 %r2, %laneid; mad.lo.u32 %r0, %g, 100, %r2;)";
  check_threads(body, shape, [](uint32_t g) { return g * 100 + g % 45 % 32; });
}

TEST_CASE("the lane masks") {
  const auto check = [](std::string_view name, bool (*holds)(uint32_t other, uint32_t own)) {
    check_threads(text("mov.u32 %r0, %lanemask_{};", name), {}, [&](uint32_t own) {
      LaneMask mask = 0;
      for (uint32_t other = 0; other < kWarpSize; ++other) {
        if (holds(other, own)) mask |= lane_bit(other);
      }
      return mask;
    });
  };
  check("eq", [](uint32_t other, uint32_t own) { return other == own; });
  check("lt", [](uint32_t other, uint32_t own) { return other < own; });
  check("le", [](uint32_t other, uint32_t own) { return other <= own; });
  check("gt", [](uint32_t other, uint32_t own) { return other > own; });
  check("ge", [](uint32_t other, uint32_t own) { return other >= own; });
}

void check_value(std::string_view body, uint32_t expected, std::string_view declarations = "") {
  INFO(std::string(body));
  check_threads(
      body, {.dynamic_shared_bytes = 48}, [&](uint32_t) { return expected; }, declarations);
}

TEST_CASE("immediates take the type of their instruction") {
  check_value("mov.f32 %f1, 1.5; mov.b32 %r0, %f1;", std::bit_cast<uint32_t>(1.5F));
  check_value("mov.f64 %fd1, 0f3FC00000; mov.b64 {_, %r0}, %fd1;", 0x3FF80000);
  check_value("mov.b32 %r0, 0f3FC00000;", 0x3FC00000);
  check_value("mov.s64 %rd1, -2; mov.b64 {_, %r0}, %rd1;", 0xFFFFFFFF);
  check_value("mov.pred %p1, 1; selp.b32 %r0, 3, 4, !%p1;", 4);
}

TEST_CASE("vectors are packed, unpacked and named by element") {
  check_value("mov.b32 %r0, {0x1234, 0xABCD};", 0xABCD1234);
  check_value("mov.b64 {%h1, %h2, %h3, %h4}, 0x4444333322221111; mov.b32 %r0, {%h4, %h2};",
              0x22224444);
  check_value(R"(.reg .v4 .b32 %v, %w; mov.v4.b32 %v, {1, 2, 3, 4}; mov.v4.b32 %w, %v;
                 mad.lo.u32 %r0, %w.z, 10, %w.a;)",
              34);
  check_value(R"(.reg .b128 %q; mov.b128 %q, {1, 2, 3, 4}; mov.b128 {%rd1, %rd2}, %q;
                 mov.b128 %q, {%rd2, %rd1}; mov.b128 {%r1, _, _, %r2}, %q;
                 mad.lo.u32 %r0, %r1, 10, %r2;)",
              32);
}

TEST_CASE("a result is extended to a wider register by the sign of its type") {
  check_value("cvt.s16.s32 %rd1, 0x18000; mov.b64 {_, %r0}, %rd1;", 0xFFFFFFFF);
  check_value("cvt.u16.s32 %rd1, -1; mov.b64 {%r1, %r2}, %rd1; add.u32 %r0, %r1, %r2;", 0xFFFF);
}

TEST_CASE("the carry flag belongs to the thread, and a guard can skip its write") {
  check_threads(R"(add.cc.u32 %r1, %t, -16; setp.ge.u32 %p1, %t, 24; @%p1 add.cc.u32 %r1, 0, 0;
                   addc.u32 %r0, 0, 0;)",
                {}, [](uint32_t t) { return t >= 16 && t < 24 ? 1 : 0; });
}

TEST_CASE("inner scopes have their own registers and labels") {
  check_value(R"(mov.u32 %r0, 1;
                 { .reg .b32 %r0; mov.u32 %r0, 5; bra done; trap; done: }
                 { bra done; trap; done: add.u32 %r0, %r0, 10; })",
              11);
}

TEST_CASE("dynamic shared memory follows the static, and all its names are one array") {
  const std::string_view variables =
      ".shared .b8 fixed[20]; .shared .b8 unused[512];"
      ".extern .shared .align 4 .b8 one[]; .extern .shared .align 16 .b8 other[];";
  check_value("mov.u32 %r1, fixed; mov.u32 %r2, one; sub.u32 %r0, %r2, %r1;", 32, variables);
  check_value("st.shared.u32 [one+44], 6; bar.sync 0; ld.shared.u32 %r0, [other+44];", 6,
              variables);
  check_value("mov.u32 %r0, %dynamic_smem_size;", 48);
}

TEST_CASE("a generic address is in its own space and no other, and converts back") {
  const std::vector<std::string_view> spaces = {"shared", "local", "global"};
  for (const std::string_view space : spaces) {
    const std::string generic =
        text(".local .b32 in_local; mov.u64 %rd1, in_{0}; cvta.{0}.u64 %rd2, %rd1;", space);
    const std::string_view variables = ".shared .b32 in_shared; .global .b32 in_global;";
    for (const std::string_view asked : spaces) {
      check_value(text("{} isspacep.{} %p1, %rd2; selp.b32 %r0, 1, 0, %p1;", generic, asked),
                  asked == space ? 1 : 0, variables);
    }
    check_value(text("{0} st.u32 [%rd2], 8; cvta.to.{1}.u64 %rd3, %rd2; ld.{1}.u32 %r0, [%rd3];",
                     generic, space),
                8, variables);
  }
}

TEST_CASE("a constant's address becomes generic from a register of either width") {
  const std::string_view table = ".const .b32 table[2] = {5, 6};";
  const std::string load = "cvta.const.u64 %rd1, %rd1; ld.u32 %r0, [%rd1+4];";
  check_value("mov.u64 %rd1, table;" + load, 6, table);
  check_value("mov.u32 %r1, table; cvt.u64.u32 %rd1, %r1;" + load, 6, table);
  check_value("cvta.const.u64 %rd1, table; isspacep.const %p1, %rd1; selp.b32 %r0, 1, 0, %p1;", 1,
              table);
}

TEST_CASE("kernel parameters are aligned, and are read by name, by address and generically") {
  on_each(both_modes(), [](Simulator& simulator) {
    const auto out = simulator.buffer<uint64_t>(5);
    require_completed(simulator.run(
        R"(.entry k(.param .s8 byte, .param .align 8 .b8 pair[8], .param .u16 half, .param .u64 out) {
             .reg .b64 %x<5>, %at;
             ld.param.s8 %x0, [byte]; ld.param.u16 %x1, [half]; ld.param.u32 %x2, [pair+4];
             mov.u64 %at, pair; ld.param.u16 %x3, [%at+2];
             cvta.param.u64 %at, %at; ld.u64 %x4, [%at];
             ld.param.u64 %at, [out];
             st.v2.u64 [%at], {%x0, %x1}; st.v2.u64 [%at+16], {%x2, %x3}; st.u64 [%at+32], %x4;
           })",
        {}, {0xFE, 0x1111222233334444, 0xFFFE, out.address()}));
    CHECK(out.contents() ==
          std::vector<uint64_t>{~uint64_t{1}, 0xFFFE, 0x11112222, 0x3333, 0x1111222233334444});
  });
}

TEST_CASE("hints change nothing") {
  check_value(R"(st.global.u32 [%a1], 3; prefetch.global.L2 [%a1]; pmevent 1;
                 griddepcontrol.launch_dependents; griddepcontrol.wait;
                 createpolicy.fractional.L2::evict_last.b64 %rd1, 1.0;
                 applypriority.global.L2::evict_normal [%a1], 128; discard.global.L2 [%a1+128], 128;
                 ld.global.L1::evict_last.L2::cache_hint.u32 %r0, [%a1], %rd1;)",
              3);
}

}  // namespace
}  // namespace warpwise::test
