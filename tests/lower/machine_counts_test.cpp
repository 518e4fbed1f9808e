// The patterns are those that ptxas 13.0 merges or adds to, as its listings for sm_90 show.
#include "lower/program.h"
#include "support/checks.h"

namespace warpwise::test {
namespace {

constexpr std::string_view kWeights = ".const .align 16 .b32 weights[4] = {2, 3, 5, 7};";

template <typename Measure>
int sum_over(std::string_view body, Measure measure, const Setup& setup = {}) {
  const auto program = Simulator(setup).load(kernel_module(body, kWeights));
  int sum = 0;
  for (const lower::Op& op : program->ops) sum += measure(op);
  return sum;
}

/// The machine operations that `code` adds. It reads %r1 to %r3 and %rd1, and changes %r1 or %rd1.
int charged(std::string_view code, const Setup& setup = {}) {
  const auto whole = [&](std::string_view middle) {
    return sum_over(
        text(R"(ld.shared.v2.u32 {{%r1, %r2}}, [0]; ld.shared.u32 %r3, [16];
                            ld.shared.u64 %rd1, [32]; {}
                            st.shared.u32 [0], %r1; st.shared.u64 [32], %rd1;)",
             middle),
        [](const lower::Op& op) { return op.cost.operations; }, setup);
  };
  return whole(code) - whole("");
}

int count_of(lower::OpKind kind, std::string_view body) {
  return sum_over(body, [=](const lower::Op& op) { return op.kind == kind ? 1 : 0; });
}

TEST_CASE("pairs that one machine operation does are charged once") {
  CHECK(charged("add.s32 %r4, %r1, %r2; sub.s32 %r1, %r4, %r3;") == 1);
  CHECK(charged("shl.b32 %r4, %r1, 3; add.s32 %r1, %r4, %r3;") == 1);
  CHECK(charged("not.b32 %r4, %r1; and.b32 %r5, %r4, %r2; xor.b32 %r1, %r5, %r3;") == 1);
  CHECK(charged("and.b32 %r4, %r2, 8; setp.eq.s32 %p1, %r4, 0; selp.b32 %r1, %r1, %r3, %p1;") == 2);
  CHECK(charged(R"(setp.lt.s32 %p1, %r1, %r2; setp.lt.s32 %p2, %r2, %r3; and.pred %p3, %p1, %p2;
                   selp.b32 %r1, %r1, %r3, %p3;)") == 3);
}

TEST_CASE("a machine operation takes at most three inputs") {
  CHECK(charged("add.s32 %r4, %r1, %r2; add.s32 %r5, %r4, %r3; add.s32 %r1, %r5, 9;") == 2);
  CHECK(charged("and.b32 %r4, %r1, %r2; or.b32 %r5, %r4, %r3; xor.b32 %r1, %r5, 9;") == 2);
}

TEST_CASE("64-bit operations are charged for the halves that they compute") {
  CHECK(charged("add.s64 %rd1, %rd1, 5;") == 2);
  CHECK(charged("add.s64 %rd2, %rd1, 5; cvt.u32.u64 %r1, %rd2;") == 1);
  CHECK(charged("cvt.u64.u32 %rd2, %r1; xor.b64 %rd1, %rd1, %rd2;") == 1);
}

TEST_CASE("a value is computed once, and a reciprocal is shared") {
  CHECK(charged("min.s32 %r4, %r2, %r3; min.s32 %r5, %r2, %r3; mul.lo.s32 %r1, %r4, %r5;") == 2);
  CHECK(charged("div.u32 %r4, %r1, %r3; div.u32 %r1, %r4, %r3;") <
        2 * charged("div.u32 %r1, %r1, %r3;"));
}

TEST_CASE("code for debugging is not optimised") {
  CHECK(charged("add.s32 %r4, %r1, %r2; sub.s32 %r1, %r4, %r3;", {.optimise = false}) == 2);
}

TEST_CASE("a fixed place in constant memory is an operand") {
  const char* const body = R"(ld.const.v2.u32 {%r1, %r2}, [weights + 8];
                              mad.lo.u32 %r0, %t, %r1, %r2; mad.wide.u32 %rd1, %t, 4, %a0;
                              st.global.u32 [%rd1], %r0;)";
  CHECK(count_of(lower::OpKind::kLoad, body) == 0);
  Simulator simulator;
  const auto out = simulator.buffer(32);
  require_completed(simulator.run(kernel_module(body, kWeights), {}, {out.address()}));
  CHECK(out[10] == 57);
  // On sm_90 one ULDC.64 fetches both.
  CHECK(charged("ld.const.v2.u32 {%r4, %r5}, [weights]; xor.b32 %r6, %r1, %r4; "
                "mul.lo.u32 %r1, %r6, %r5;") == 3);
}

TEST_CASE("a constant load that is out of bounds or misaligned stays a load") {
  for (const int offset : {16, -4, 2}) {
    CHECK(count_of(lower::OpKind::kLoad,
                   text("ld.const.u32 %r1, [weights + {}]; st.u32 [%a0], %r1;", offset)) == 1);
  }
}

TEST_CASE("a short branch becomes guards, and a long one gets a convergence barrier") {
  const auto skipping = [](std::string_view code) {
    return text("setp.lt.u32 %p1, %t, 5; @%p1 bra over; {} over: st.shared.u32 [64], %t;", code);
  };
  std::string squares;
  for (int count = 0; count < 8; ++count) squares += "mul.lo.u32 %r1, %r1, %r1;";
  const std::string longer = squares + "st.shared.u32 [8], %r1;";
  CHECK(count_of(lower::OpKind::kBranch, skipping("st.shared.u32 [8], %t;")) == 0);
  CHECK(charged(skipping(longer)) - charged(skipping("st.shared.u32 [8], %t;")) == 8 + 3);

  for (const char* meeting : {"bar.warp.sync 7;", "activemask.b32 %r1; st.u32 [%a0], %r1;"}) {
    CHECK(count_of(lower::OpKind::kBranch, skipping(meeting)) == 1);
  }
}

TEST_CASE("the moves that stand for phi nodes are coalesced across blocks") {
  const char* const body = R"(ld.u32 %r1, [%a0];
      again: xor.b32 %r2, %r1, 5; setp.eq.u32 %p1, %r2, 9; @%p1 bra over; bar.sync 0;
      over: mov.u32 %r1, %r2; setp.lt.u32 %p2, %r1, 99; @%p2 bra again;)";
  CHECK(count_of(lower::OpKind::kAlu, body) == 3);
}

TEST_CASE("adds go to the multiplier when the ALU is the busier") {
  const auto on_multiplier = [](std::string_view other) {
    std::string body = "ld.shared.u32 %r1, [0];";
    for (int count = 0; count < 8; ++count) {
      body += text("add.s32 %r1, %r1, %t; {0} %r1, %r1, %r1; {0} %r1, %r1, %r1;", other);
    }
    return sum_over(body + "st.shared.u32 [0], %r1;", [](const lower::Op& op) {
      return op.cost.pipe == spec::Pipe::kImad && op.cost.operations > 0 ? 1 : 0;
    });
  };
  CHECK(on_multiplier("shr.u32") == 8);
  CHECK(on_multiplier("mul.hi.u32") == 16);  // Only the multiplies themselves.
}

}  // namespace
}  // namespace warpwise::test
