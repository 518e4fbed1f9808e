#include "support/checks.h"

namespace warpwise::test {
namespace {

using exec::Outcome;

constexpr std::string_view kFibonacci = R"(
.func (.param .b32 result) fibonacci(.param .b32 n) {
  .reg .b32 %n, %x, %y; .reg .pred %small;
  ld.param.u32 %n, [n];
  st.param.b32 [result], %n;
  setp.lt.u32 %small, %n, 2;
  @%small ret;
  { .param .b32 in; .param .b32 out;
    sub.u32 %x, %n, 1; st.param.b32 [in], %x; call (out), fibonacci, (in); ld.param.b32 %x, [out]; }
  { .param .b32 in; .param .b32 out;
    sub.u32 %y, %n, 2; st.param.b32 [in], %y; call (out), fibonacci, (in); ld.param.b32 %y, [out]; }
  add.u32 %x, %x, %y;
  st.param.b32 [result], %x;
  ret;
})";

TEST_CASE("lanes recurse to different depths") {
  const std::vector<uint32_t> numbers = {0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55};
  check_threads(
      R"(.param .b32 in; .param .b32 out;
         rem.u32 %r1, %t, 11; st.param.b32 [in], %r1;
         call (out), fibonacci, (in); ld.param.b32 %r0, [out];)",
      {}, [&](uint32_t t) { return numbers[t % 11]; }, kFibonacci);
}

TEST_CASE("a structure passes by value, whatever widths write and read it") {
  check_threads(
      R"(.param .align 8 .b8 in[16]; .param .align 8 .b8 out[8];
         neg.s32 %r1, %t; cvt.u16.u32 %h1, %t; mov.b64 %rd1, {%t, %r1};
         st.param.v2.b8 [in], {1, %h1}; st.param.b16 [in+2], -3; st.param.b32 [in+4], 7;
         st.param.b64 [in+8], %rd1;
         call (out), mix, (in);
         ld.param.v2.u32 {%r2, %r3}, [out]; mad.lo.u32 %r0, %r2, 1000, %r3;)",
      {}, [](uint32_t t) { return (t - 3) * 1000 + (7 - t); },
      R"(.func (.param .align 8 .b8 out[8]) mix(.param .align 8 .b8 in[16]) {
           .reg .b32 %x<4>; .reg .b64 %wide;
           ld.param.u8 %x0, [in+1]; ld.param.s16 %wide, [in+2]; shr.s64 %wide, %wide, 0;
           cvt.u32.u64 %x1, %wide; ld.param.u32 %x2, [in+4]; ld.param.u32 %x3, [in+12];
           add.u32 %x0, %x0, %x1; add.u32 %x2, %x2, %x3;
           st.param.v2.b32 [out], {%x0, %x2};
         })");
}

TEST_CASE("a parameter whose address is taken can be indexed") {
  check_threads(
      R"(.param .align 4 .b8 in[8];
         st.param.b32 [in], 10; st.param.b32 [in+4], 20; call (%r0), pick, (in, %t);)",
      {}, [](uint32_t t) { return t % 2 == 0 ? 10 : 20; },
      R"(.func (.reg .b32 %out) pick(.param .align 4 .b8 in[8], .reg .b32 %i) {
           .reg .b64 %at;
           mov.b64 %at, in; and.b32 %out, %i, 1; mad.wide.u32 %at, %out, 4, %at;
           ld.local.u32 %out, [%at];
         })");
}

TEST_CASE("several results keep their places, past a sink and when one is the guard") {
  const std::string_view function =
      R"(.func (.reg .pred %no, .reg .b64 %wide, .reg .b32 %word) three() {
           mov.pred %no, 0; mov.b64 %wide, -1; mov.b32 %word, 5;
         })";
  check_threads(
      "call (_, _, %r0), three;", {}, [](uint32_t) { return 5; }, function);
  check_threads(
      "mov.b32 %r0, 1; setp.lt.u32 %p1, %t, 9; @%p1 call (%p1, %rd1, %r0), three;", {},
      [](uint32_t t) { return t < 9 ? 5 : 1; }, function);
}

TEST_CASE("a register that a call is the first to name keeps its value") {
  check_threads(
      "call (%r1), same, (1); call (%r2), same, (2); call (%r3), same, (3);"
      "mad.lo.u32 %r0, %r1, 10, %r2; mad.lo.u32 %r0, %r0, 10, %r3;",
      {}, [](uint32_t) { return 123; },
      ".func (.reg .b32 %y) same(.reg .b32 %x) { mov.b32 %y, %x; }");
}

TEST_CASE("a return from a scope that hides the result's name returns the result") {
  check_threads(
      "call (%r0), f;", {}, [](uint32_t) { return 1; },
      ".func (.reg .b32 %x) f() { mov.b32 %x, 1; { .reg .b32 %x; mov.b32 %x, 2; ret; } }");
}

TEST_CASE("lanes call different functions through a table or a selection") {
  const std::string_view functions = R"(
    .func (.reg .b32 %y) twice(.reg .b32 %x) { add.u32 %y, %x, %x; }
    .func (.reg .b32 %y) square(.reg .b32 %x) { mul.lo.u32 %y, %x, %x; }
  )";
  const auto expected = [](uint32_t t) { return t % 2 == 0 ? t + t : t * t; };
  check_threads(
      R"(both: .calltargets twice, square;
         and.b32 %r1, %t, 1; mov.u64 %rd1, table; mad.wide.u32 %rd1, %r1, 8, %rd1;
         ld.global.u64 %rd2, [%rd1]; call (%r0), %rd2, (%t), both;)",
      {}, expected, text("{} .global .u64 table[2] = {{twice, square}};", functions));
  check_threads(
      R"(unary: .callprototype (.reg .b32 _) _ (.reg .b32 _);
         and.b32 %r1, %t, 1; setp.eq.u32 %p1, %r1, 0; selp.u64 %rd2, twice, square, %p1;
         call (%r0), %rd2, (%t), unary;)",
      {}, expected, functions);
}

TEST_CASE("a callee writes its caller's local variable and keeps its own apart") {
  check_threads(
      R"(.local .b32 mine; mov.u64 %rd1, mine; cvta.local.u64 %rd1, %rd1;
         call fill, (%rd1, %t); ld.local.u32 %r0, [mine];)",
      {}, [](uint32_t t) { return t; },
      R"(.func fill(.reg .b64 %at, .reg .b32 %x) {
           .local .b32 own; st.u32 [%at], %x; st.local.u32 [own], 99;
         })");
}

TEST_CASE("a frame and an alloca are as aligned as they ask, and are given back") {
  check_threads(
      R"(.local .b8 odd[16]; stacksave.u32 %r1;
         call (%r2), misalignment; stacksave.u32 %r3;
         sub.u32 %r0, %r3, %r1; or.b32 %r0, %r0, %r2;)",
      {}, [](uint32_t) { return 0; },
      R"(.func (.reg .b32 %bits) misalignment() {
           .local .align 128 .b8 block[16]; .reg .b32 %x; .reg .b64 %at;
           mov.u32 %bits, block; st.local.u32 [block+12], 1; and.b32 %bits, %bits, 127;
           alloca.u64 %at, 8, 256; st.local.u64 [%at], 1;
           cvt.u32.u64 %x, %at; and.b32 %x, %x, 255; or.b32 %bits, %bits, %x;
         })");
}

TEST_CASE("allocas of each lane's own size do not overlap, and stackrestore frees them") {
  check_threads(R"(mov.u32 %r0, 0; mov.u32 %r1, 0; mul.wide.u32 %rd1, %t, 4; add.u64 %rd2, %rd1, 4;
     again: stacksave.u64 %rd3; alloca.u64 %rd4, %rd2; alloca.u64 %rd5, 4;
            add.u64 %rd4, %rd4, %rd1; st.local.u32 [%rd4], %t; st.local.u32 [%rd5], 0;
            ld.local.u32 %r2, [%rd4]; add.u32 %r0, %r0, %r2; stackrestore.u64 %rd3;
            add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 1000; @%p1 bra again;)",
                {}, [](uint32_t t) { return t * 1000; });
}

TEST_CASE("endless recursion overflows the stack") {
  check_stops(kernel_module("call f;", ".func f() { call f; }"), {}, Outcome::kStackOverflow,
              {"cudaLimitStackSize"});
}

TEST_CASE("a jump or call to nowhere is an invalid program counter") {
  check_stops("cases: .branchtargets a, a; brx.idx %t, cases; a:", {}, Outcome::kInvalidPc,
              {"thread (2, 0, 0)", "entry 2 of a table of 2"});
  check_stops("none: .callprototype _ (); mov.u64 %rd1, 8; call %rd1, (), none;", {},
              Outcome::kInvalidPc, {"calls address 0x8"});
}

}  // namespace
}  // namespace warpwise::test
