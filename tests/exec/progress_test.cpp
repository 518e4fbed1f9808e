// Every thread gets on, whatever its neighbours wait for.
#include "support/checks.h"

namespace warpwise::test {
namespace {

constexpr uint64_t kAmpleCycles = 50'000'000;

/// Runs `body` in functional mode and under each scheduler. %a0 and %a1 point at zeros, and the
/// word at %a0 must end as `expected`.
void check_total(std::string_view body, Shape shape, uint32_t expected,
                 std::string_view functions = "") {
  INFO(std::string(body));
  std::vector<Setup> setups = both_modes({"sm.scheduler=gto"});
  setups.push_back({.mode = Mode::kTiming, .overrides = {"sm.scheduler=lrr"}});
  shape.max_cycles = kAmpleCycles;
  on_each(setups, [&](Simulator& simulator) {
    const auto total = simulator.buffer(1);
    const Run run = simulator.run(kernel_module(body, functions), shape,
                                  {total.address(), simulator.buffer(1024).address()});
    require_completed(run);
    CHECK(run.warnings.empty());
    CHECK(total[0] == expected);
  });
}

/// Loses counts unless one thread at a time runs it.
constexpr std::string_view kCount =
    "ld.volatile.u32 %r9, [%a0]; add.u32 %r9, %r9, 1; st.volatile.u32 [%a0], %r9; membar.gl;";

TEST_CASE("a lock passes between lanes, warps and blocks") {
  for (const std::string_view idiom : {
           // The winner leaves the loop.
           R"(lock: atom.cas.b32 %r1, [%a1], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra lock;
                    {} atom.exch.b32 %r1, [%a1], 0;)",
           // The winner stays in it.
           R"(lock: atom.exch.b32 %r1, [%a1], 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra busy;
                    {} st.volatile.u32 [%a1], 0;
              busy: @%p1 bra lock;)",
           // Test, then test and set, with a sleep.
           R"(lock: nanosleep.u32 50; ld.relaxed.gpu.u32 %r1, [%a1]; setp.ne.u32 %p1, %r1, 0;
                    @%p1 bra lock;
                    atom.acquire.gpu.exch.b32 %r1, [%a1], 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra lock;
                    {} st.release.gpu.u32 [%a1], 0;)",
           // Tickets.
           R"(      atom.add.u32 %r1, [%a1], 1;
              wait: ld.acquire.gpu.u32 %r2, [%a1+4]; setp.ne.u32 %p1, %r1, %r2; @%p1 bra wait;
                    {} red.release.gpu.add.u32 [%a1+4], 1;)",
           // Released by a plain store.
           R"(lock: atom.cas.b32 %r1, [%a1], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra lock;
                    {} st.global.u32 [%a1], 0;)",
       }) {
    const std::string once = text(fmt::runtime(idiom), kCount);
    check_total(once, {.grid = {2}, .block = {48}}, 96);
    check_total(text("mov.u32 %r8, 0; again: {} add.u32 %r8, %r8, 1; setp.lt.u32 %p8, %r8, 3;"
                     "@%p8 bra again;",
                     once),
                {}, 96);
  }
}

TEST_CASE("a lock works through calls, as in a debug build") {
  check_total(text("call lock, (%a1); {} st.volatile.u32 [%a1], 0;", kCount), {.block = {40}}, 40,
              R"(.func (.reg .b32 %old) swap(.reg .b64 %at) { atom.cas.b32 %old, [%at], 0, 1; }
                 .func lock(.reg .b64 %at) {
                   .reg .b32 %old; .reg .pred %held;
                   retry: call (%old), swap, (%at); setp.ne.u32 %held, %old, 0; @%held bra retry;
                 })");
}

TEST_CASE("a lock in shared memory passes between the warps of one scheduler") {
  check_total(text(R"(.shared .b32 held;
                lock: atom.shared.cas.b32 %r1, [held], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra lock;
                      {} atom.shared.exch.b32 %r1, [held], 0;)",
                   kCount),
              {.block = {160}}, 160);
}

/// Each thread waits until the total reaches its place, %r1, and then adds one.
std::string take_turns(std::string_view place, std::string_view load = "ld.volatile.u32") {
  return text(R"({}; wait: {} %r2, [%a0]; setp.ne.u32 %p1, %r2, %r1; @%p1 bra wait;
                 add.u32 %r2, %r2, 1; st.volatile.u32 [%a0], %r2;)",
              place, load);
}

TEST_CASE("threads take turns upwards, downwards and in a scrambled order") {
  const Shape shape{.grid = {2}, .block = {64}};
  check_total(take_turns("mov.u32 %r1, %g"), shape, 128);
  check_total(take_turns("sub.u32 %r1, 127, %g"), shape, 128);
  check_total(take_turns("mul.lo.u32 %r1, %g, 37; and.b32 %r1, %r1, 127"), shape, 128);
}

TEST_CASE("a wait can poll with any load that the compiler must repeat") {
  for (const std::string_view load :
       {"ld.relaxed.cta.u32", "ld.global.cv.u32", "ld.global.cg.u32", "membar.gl; ld.global.u32"}) {
    check_total(take_turns("sub.u32 %r1, 31, %t", load), {}, 32);
  }
}

TEST_CASE("lanes in three loops of their own wait for each other, in every order") {
  for (const std::string_view order : {"012", "021", "102", "120", "201", "210"}) {
    std::string body =
        "cases: .branchtargets at0, at1, at2; min.u32 %r1, %t, 2; brx.idx %r1, cases;";
    for (size_t lane = 0; lane < order.size(); ++lane) {
      body += text(R"(at{0}: ld.volatile.u32 %r2, [%a0]; setp.lt.u32 %p1, %r2, {1}; @%p1 bra at{0};
                      red.max.u32 [%a0], {1} + 1; exit;)",
                   lane, order[lane]);
    }
    check_total(body, {}, 3);
  }
}

TEST_CASE("a lane computes for long while the others wait for it") {
  check_total(R"(setp.eq.u32 %p1, %t, 9; @%p1 bra work;
           wait: ld.volatile.u32 %r1, [%a0]; setp.eq.u32 %p2, %r1, 0; @%p2 bra wait; exit;
           work: mov.u32 %r1, 0;
           more: add.u32 %r1, %r1, 1; setp.lt.u32 %p2, %r1, 5000; @%p2 bra more;
                 st.volatile.u32 [%a0], %r1;)",
              {}, 5000);
}

TEST_CASE("a lane waits for a flag while the rest of its block is at a barrier") {
  check_total(R"(setp.eq.u32 %p1, %t, 63; @%p1 st.volatile.u32 [%a1], 1;
                 setp.ne.u32 %p1, %t, 0; @%p1 bra meet;
           wait: ld.volatile.u32 %r1, [%a1]; setp.eq.u32 %p2, %r1, 0; @%p2 bra wait;
           meet: bar.sync 0; red.add.u32 [%a0], 1;)",
              {.block = {64}}, 64);
}

TEST_CASE("blocks that are resident together can meet at a barrier of their own making") {
  check_total(R"(setp.ne.u32 %p1, %t, 0; @%p1 bra meet; red.add.u32 [%a1], 1;
           wait: ld.volatile.u32 %r1, [%a1]; setp.lt.u32 %p2, %r1, 300; @%p2 bra wait;
           meet: bar.sync 0; red.add.u32 [%a0], 1;)",
              {.grid = {300}, .block = {64}}, 300 * 64);
}

TEST_CASE("a whole block can wait for a later one, voting on when to stop") {
  check_total(R"(setp.eq.u32 %p1, %g, 255; @%p1 st.volatile.u32 [%a0], 1;
           wait: ld.global.u32 %r1, [%a0]; setp.ne.u32 %p2, %r1, 0; bar.red.or.pred %p2, 0, %p2;
                 @!%p2 bra wait;)",
              {.grid = {4}, .block = {64}}, 1);
}

TEST_CASE("each block of a grid too large to be resident can wait for the one before") {
  check_total(take_turns("mov.u32 %r1, %g"),
              {.grid = {200}, .block = {1}, .dynamic_shared_bytes = 200'000}, 200);
}

TEST_CASE("a lock's holder keeps its turn through calls while its neighbour sleeps") {
  std::string calls;
  for (int call = 0; call < 50; ++call) calls += "call nothing, ();";
  const std::string code = kernel_module(
      ".local .b32 old; try: atom.cas.b32 %r1, [%a0], 0, 1; st.local.u32 [old], %r1;"
      "ld.local.u32 %r2, [old]; setp.eq.u32 %p1, %r2, 0; @%p1 bra held;"
      "nanosleep.u32 1000000; bra try; held:" +
          calls + "atom.exch.b32 %r1, [%a0], 0;",
      ".func nothing() { ret; }");
  Simulator simulator({.mode = Mode::kTiming, .overrides = {"compute.clock_mhz=1000"}});
  const Run run = simulator.run(code, {.block = {2}}, {simulator.buffer(1).address()});
  REQUIRE(run.completed());
  CHECK(run.timing->cycles < 4'000'000);
}

}  // namespace
}  // namespace warpwise::test
