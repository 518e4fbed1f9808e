#include "support/checks.h"

namespace warpwise::test {
namespace {

/// Warps and lanes take different times to get past this.
constexpr std::string_view kDawdle =
    "mov.u32 %r9, %t; dawdle: sub.s32 %r9, %r9, 3; setp.gt.s32 %p9, %r9, 0; @%p9 bra dawdle;";

TEST_CASE("a barrier holds every thread until all have written, round after round") {
  for (const uint32_t threads : {1U, 33U, 256U, 1024U}) {
    check_threads(text(R"(.shared .b32 ring[1024]; mov.u32 %r1, ring; mad.lo.u32 %r2, %t, 4, %r1;
                          add.u32 %r3, %t, 45; rem.u32 %r3, %r3, {}; mad.lo.u32 %r3, %r3, 4, %r1;
                          mov.u32 %r0, %t; mov.u32 %r4, 0;
                   round: {} st.shared.u32 [%r2], %r0; bar.sync 0; ld.shared.u32 %r0, [%r3];
                          bar.sync 0; add.u32 %r4, %r4, 1; setp.lt.u32 %p1, %r4, 3; @%p1 bra round;)",
                       threads, kDawdle),
                  {.grid = {2}, .block = {threads}},
                  [&](uint32_t g) { return (g + 3 * 45) % threads; });
  }
}

TEST_CASE("lanes may reach one barrier at different places") {
  check_threads(
      text(R"(.shared .b32 count; and.b32 %r1, %t, 1; setp.eq.u32 %p1, %r1, 0; @%p1 bra even;
                        red.shared.add.u32 [count], 1; barrier.sync 3; ld.shared.u32 %r0, [count];
                        bra done;
                  even: {} red.shared.add.u32 [count], 1; barrier.sync 3; ld.shared.u32 %r0, [count];
                  done:)",
           kDawdle),
      {.block = {96}}, [](uint32_t) { return 96; });
}

TEST_CASE("threads that exit, early or late, are not waited for") {
  for (const std::string_view delay : {std::string_view(), kDawdle}) {
    for (const std::string_view count : {"", "128, "}) {
      check_threads(text(R"(setp.lt.u32 %p1, %t, 40; @!%p1 bra leave;
                            bar.red.popc.u32 %r0, 0, {}%p1; bra done; leave: {} exit; done:)",
                         count, delay),
                    {.block = {128}}, [](uint32_t t) { return t < 40 ? 40 : 0; });
    }
  }
}

TEST_CASE("reductions count the threads that there are") {
  const auto check = [](std::string_view reduction, uint32_t below, uint32_t expected) {
    const std::string_view to_word =
        reduction.starts_with("popc") ? "" : "selp.u32 %r0, 1, 0, %p1;";
    check_threads(text("setp.lt.u32 %p1, %t, {}; bar.red.{}; {}", below, reduction, to_word),
                  {.block = {70}}, [&](uint32_t) { return expected; });
  };
  check("popc.u32 %r0, 1, %p1", 50, 50);
  check("popc.u32 %r0, 1, !%p1", 50, 20);
  check("and.pred %p1, 1, %p1", 70, 1);
  check("and.pred %p1, 1, %p1", 69, 0);
  check("or.pred %p1, 1, !%p1", 69, 1);
  check("or.pred %p1, 1, %p1", 0, 0);
}

TEST_CASE("groups of warps meet at barriers named by registers") {
  check_threads(text(R"(shr.u32 %r1, %t, 6; add.u32 %r2, %r1, 12; mov.u32 %r3, 64; {}
                        and.b32 %r4, %t, 63; setp.le.u32 %p1, %r4, %r1;
                        bar.red.popc.u32 %r0, %r2, %r3, %p1;)",
                     kDawdle),
                {.block = {256}}, [](uint32_t t) { return t / 64 + 1; });
}

TEST_CASE("a producer and a consumer hand a buffer back and forth with arrive and sync") {
  check_threads(R"(.shared .b32 slot; mov.u32 %r0, 0; mov.u32 %r1, 1;
                   setp.lt.u32 %p1, %t, 32; @%p1 bra consume;
          produce: st.shared.u32 [slot], %r1; bar.arrive 0, 64; bar.sync 1, 64;
                   add.u32 %r1, %r1, 1; setp.le.u32 %p2, %r1, 6; @%p2 bra produce; bra done;
          consume: bar.sync 0, 64; ld.shared.u32 %r2, [slot]; bar.arrive 1, 64;
                   mad.lo.u32 %r0, %r0, 10, %r2; setp.lt.u32 %p2, %r2, 6; @%p2 bra consume;
             done:)",
                {.block = {64}}, [](uint32_t t) { return t < 32 ? 123456 : 0; });
}

TEST_CASE("a barrier that does not exist, or counts part of a warp, is an illegal instruction") {
  check_stops("bar.sync 16;", {}, exec::Outcome::kIllegalInstruction, {"barrier 16"});
  check_stops("bar.sync 0, 48;", {}, exec::Outcome::kIllegalInstruction, {"48 threads"});
}

}  // namespace
}  // namespace warpwise::test
