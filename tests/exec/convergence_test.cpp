// Lanes that part meet again as early as they can.
#include "support/checks.h"

namespace warpwise::test {
namespace {

/// Besides the body, a warp runs two instructions with all lanes: one reads %t, and one exits.
void check_counts(std::string_view body, uint64_t instructions, uint64_t threads,
                  std::string_view functions = "") {
  std::vector<Setup> as_written = both_modes();
  for (Setup& setup : as_written) setup.optimise = false;
  on_each(as_written, [&](Simulator& simulator) {
    const Run run =
        simulator.run(kernel_module(body, functions), {}, {simulator.buffer(1).address()});
    require_completed(run);
    CHECK(run.counts.warp_instructions == instructions + 2);
    CHECK(run.counts.thread_instructions == threads + 2 * kWarpSize);
  });
}

TEST_CASE("if and else run one after the other, then what follows runs once") {
  check_counts(R"(setp.lt.u32 %p1, %t, 8; @%p1 bra then;
                  st.u32 [%a0], 1; bra join;
            then: st.u32 [%a0], 2; st.u32 [%a0], 3;
            join: st.u32 [%a0], 4;)",
               2 + 2 + 2 + 1, 2 * 32 + 2 * 24 + 2 * 8 + 32);
}

TEST_CASE("a loop runs as often as its slowest lane needs") {
  check_counts(R"(mov.u32 %r1, 0;
            loop: add.u32 %r1, %r1, 1; setp.le.u32 %p1, %r1, %t; @%p1 bra loop;
                  st.u32 [%a0], 1;)",
               1 + 3 * 32 + 1, 32 + 3 * (32 * 33 / 2) + 32);
}

TEST_CASE("lanes that break wait after the loop") {
  // Lanes 0 to 3 each leave in their own round, and the rest do all four.
  constexpr uint64_t kTop = 32 + 31 + 30 + 29;
  constexpr uint64_t kBottom = 31 + 30 + 29 + 28;
  check_counts(R"(mov.u32 %r1, 0;
            loop: setp.eq.u32 %p1, %r1, %t; @%p1 bra after;
                  add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 4; @%p1 bra loop;
           after: st.u32 [%a0], 1;)",
               1 + 4 * 5 + 1, 32 + 2 * kTop + 3 * kBottom + 32);
}

TEST_CASE("lanes that continue wait for the next round, though they jump straight to the top") {
  check_counts(R"(mov.u32 %r1, 0; setp.lt.u32 %p2, %t, 10;
            loop: setp.eq.u32 %p1, %r1, 4; @%p1 bra after;
                  add.u32 %r1, %r1, 1; @%p2 bra loop;
                  st.u32 [%a0], 1; bra loop;
           after: st.u32 [%a0], 2;)",
               2 + 4 * 6 + 2 + 1, 2 * 32 + 4 * (4 * 32 + 2 * 22) + 2 * 32 + 32);
}

TEST_CASE("lanes that return early wait after the call") {
  // A kernel that calls first sets its stack pointer. The argument's move is free.
  check_counts("call f, (%t); st.u32 [%a0], 1;", 2 + 2 + 2 + 1, 2 * 32 + 2 * 32 + 2 * 27 + 32,
               R"(.func f(.reg .b32 %x) {
                    .reg .pred %low; setp.lt.u32 %low, %x, 5; @%low ret; pmevent 0; ret;
                  })");
}

/// `body` leaves in %r0 the lanes that were active somewhere, which must be all of them.
void check_whole(std::string_view body, std::string_view functions = "") {
  check_threads(
      body, {}, [](uint32_t) { return kAllLanes; }, functions);
}

TEST_CASE("lanes meet wherever the compiler put the blocks") {
  check_whole(R"(setp.lt.u32 %p1, %t, 8; @%p1 bra cold;
           join: activemask.b32 %r0; bra done;
           cold: st.u32 [%a1], 1; bra join;
           done:)");
}

TEST_CASE("the cases of a switch meet after it, and where one falls into another") {
  const std::string_view body = R"(cases: .branchtargets a, b, c, b;
                 and.b32 %r1, %t, 3; brx.idx %r1, cases;
              c: mov.u32 %r2, 0; bra join;
              a: st.u32 [%a1], 1;
              b: activemask.b32 %r2;
           join: )";
  check_whole(text("{} activemask.b32 %r0;", body));
  check_threads(text("{} mov.u32 %r0, %r2;", body), {},
                [](uint32_t t) { return t % 4 == 2 ? 0 : 0xBBBBBBBB; });
}

TEST_CASE("an uneven inner loop leaves the outer one whole") {
  check_whole(R"(mov.u32 %r0, -1; mov.u32 %r1, 0;
          outer: activemask.b32 %r3; and.b32 %r0, %r0, %r3; xor.b32 %r2, %t, %r1;
          inner: sub.s32 %r2, %r2, 4; setp.gt.s32 %p1, %r2, 0; @%p1 bra inner;
                 add.u32 %r1, %r1, 7; setp.lt.u32 %p1, %r1, 32; @%p1 bra outer;)");
}

TEST_CASE("lanes meet after a loop with two entries") {
  check_whole(R"(mov.u32 %r1, %t; setp.lt.u32 %p1, %t, 16; @%p1 bra second;
          first: sub.s32 %r1, %r1, 1;
         second: sub.s32 %r1, %r1, 2; setp.gt.s32 %p1, %r1, 0; @%p1 bra first;
                 activemask.b32 %r0;)");
}

TEST_CASE("lanes meet after recursing to different depths") {
  check_whole("call f, (%t); activemask.b32 %r0;", R"(.func f(.reg .b32 %n) {
      .reg .pred %more; setp.ne.u32 %more, %n, 0; sub.u32 %n, %n, 1; @%more call f, (%n);
    })");
}

TEST_CASE("lanes meet after a compare-and-swap loop that each wins in turn") {
  check_whole(R"(ld.u32 %r1, [%a1];
          retry: mov.u32 %r2, %r1; add.u32 %r3, %r2, 1; atom.cas.b32 %r1, [%a1], %r2, %r3;
                 setp.ne.u32 %p1, %r1, %r2; @%p1 bra retry;
                 activemask.b32 %r0;)");
}

}  // namespace
}  // namespace warpwise::test
