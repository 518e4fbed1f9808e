#include "support/checks.h"

namespace warpwise::test {
namespace {

using exec::Outcome;

/// Ends a test whose deadlock goes unnoticed.
constexpr uint64_t kDetectionCycles = 2'000'000'000;

void check_deadlock(std::string_view code, uint32_t threads,
                    const std::vector<std::string_view>& parts) {
  check_stops(code, {.block = {threads}, .max_cycles = kDetectionCycles}, Outcome::kDeadlock,
              parts);
}

TEST_CASE("warps at different barriers are listed with their lines") {
  check_deadlock(kernel_module(R"(setp.lt.u32 %p1, %t, 32; @%p1 bra other;
                                  .loc 1 7 0
                                  bar.sync 0; exit;
                                  .loc 1 9 0
                           other: bar.sync 1;)",
                               R"(.file 1 "stuck.cu")"),
                 96,
                 {"1 warp waiting at a barrier at stuck.cu:9: block (0, 0, 0) warp 0",
                  "2 warps waiting at a barrier at stuck.cu:7"});
}

TEST_CASE("a barrier for more threads than the block has") {
  check_deadlock("bar.sync 0, 96;", 64, {"2 warps waiting at a barrier", "-lineinfo"});
}

TEST_CASE("lanes that wait for others that are at a barrier, or at another kind of collective") {
  const std::string shuffle = "setp.lt.u32 %p1, %t, 16; @%p1 shfl.sync.idx.b32 %r1, %t, 0, 31, -1;";
  check_deadlock(shuffle + "\nbar.sync 0;", 32,
                 {"waiting for other lanes", "lanes 0x0000ffff", "waiting at a barrier"});
  check_deadlock(shuffle + "\nvote.sync.any.pred %p1, %p1, -1;", 32,
                 {"lanes 0x0000ffff", "lanes 0xffff0000"});
}

constexpr std::string_view kUnset = "ld.volatile.u32 %r1, [%a0]; setp.eq.u32 %p1, %r1, 0;";

TEST_CASE("a wait for a flag that nobody sets, however it passes the time") {
  for (const std::string_view pastime : {
           "",
           "add.u32 %r2, %r2, 1;",
           "nanosleep.u32 %r2; shl.b32 %r2, %r2, 1; min.u32 %r2, %r2, 256;",
           "add.u32 %r2, %r2, 1; and.b32 %r3, %r2, 63; nanosleep.u32 %r3;",
           "st.volatile.u32 [%a0+4], 1; bar.sync 0;",
           "mov.u32 %r2, %clock;",
           "mov.u32 %r2, %clock; setp.lt.u32 %p2, %r2, 9; @%p2 bra on; nanosleep.u32 9; on:",
       }) {
    check_deadlock(
        text("mov.u32 %r2, 1; wait: {} {} @%p1 bra wait; st.u32 [%a0], %r2;", pastime, kUnset), 64,
        {"memory does not change", "2 warps spinning"});
  }
}

TEST_CASE("a back-off that counts down to giving up is no deadlock") {
  on_each(both_modes(), [](Simulator& simulator) {
    const Run run = simulator.run(
        text("mov.u32 %r3, 0; wait: mov.u64 %rd1, %clock64; setp.lt.u64 %p2, %rd1, 30000000;"
             "@%p2 bra patient; mov.u32 %r3, 1; patient: {} setp.eq.and.u32 %p1, %r3, 0, %p1;"
             "@%p1 bra wait;",
             kUnset),
        {}, {simulator.buffer(1).address()});
    CHECK(run.completed());
  });
}

TEST_CASE("a wait that keeps writing gets a warning with its line, and real work gets none") {
  Simulator simulator;
  const auto warnings = [&](std::string_view work) {
    return simulator
        .run(text("wait: red.add.u32 [%a0+4], 1; {} {} @%p1 bra wait; st.u32 [%a0], %r2;", work,
                  kUnset),
             {.block = {1}, .max_cycles = 30'000'000}, {simulator.buffer(6).address()})
        .warnings;
  };
  const std::vector<std::string> idle = warnings("");
  REQUIRE(idle.size() == 1);
  check_contains(idle[0], "may be stuck");
  check_contains(idle[0], "1 warp running at PTX line");
  CHECK(warnings("mov.u32 %r3, 20; work: mad.lo.u32 %r2, %r2, %r2, %r3; sub.u32 %r3, %r3, 1;"
                 "setp.ne.u32 %p2, %r3, 0; @%p2 bra work;")
            .empty());
  // A server polls as often as a waiter does, but moves data too.
  CHECK(warnings("ld.global.u32 %r3, [%a0+8]; st.global.u32 [%a0+12], %r3;"
                 "st.global.u32 [%a0+20], %r3;")
            .empty());
}

TEST_CASE("a loop with no way out") {
  check_deadlock("forever: bra forever;", 32, {"1 warp spinning"});
}

TEST_CASE("a lock that its holder keeps at a barrier") {
  check_deadlock(R"(lock: atom.cas.b32 %r1, [%a0], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra lock;
                          bar.sync 0; st.volatile.u32 [%a0], 0;)",
                 64, {"2 warps spinning", "1 warp waiting at a barrier"});
}

TEST_CASE("lanes that wait for each other in two loops, directly or through a call") {
  const std::string_view function =
      ".func (.reg .b32 %x) peek(.reg .b64 %at) { ld.volatile.u32 %x, [%at]; }";
  for (const std::string_view poll :
       {kUnset, std::string_view("call (%r1), peek, (%a0); setp.eq.u32 %p1, %r1, 0;")}) {
    const std::string body = text(R"(setp.lt.u32 %p2, %t, 5; @%p2 bra second;
                              first: {0} @%p1 bra first; st.volatile.u32 [%a0], 1; exit;
                             second: {0} @%p1 bra second; st.volatile.u32 [%a0], 2;)",
                                  poll);
    check_deadlock(kernel_module(body, function), 32, {"spinning"});
  }
}

TEST_CASE("blocks that wait for one that cannot be resident with them") {
  on_each(both_modes({"sm.count=2"}), [](Simulator& simulator) {
    const Run run = simulator.run(
        text("setp.eq.u32 %p1, %g, 5000; @%p1 st.volatile.u32 [%a0], 1; wait: {} @%p1 bra wait;",
             kUnset),
        {.grid = {7}, .block = {1024}, .max_cycles = kDetectionCycles},
        {simulator.buffer(1).address()});
    CHECK(run.outcome == Outcome::kDeadlock);
    check_contains(run.message, "3 more blocks cannot start");
    check_contains(run.message, "128 warps spinning");
  });
}

TEST_CASE("a wait that the host could end gets one warning, and goes on") {
  on_each(both_modes(), [](Simulator& simulator) {
    const auto run = [&](std::string_view load) {
      return simulator.run(
          text(".shared .b32 own; wait: {}; setp.eq.u32 %p1, %r1, 0; @%p1 bra wait;", load),
          {.max_cycles = 20'000'000, .host_can_write = true}, {simulator.buffer(1).address()});
    };
    for (const std::string_view load :
         {"ld.volatile.u32 %r1, [%a0]", "ld.global.cg.u32 %r1, [%a0]"}) {
      const Run waiting = run(load);
      CHECK(waiting.outcome == Outcome::kCycleLimit);
      REQUIRE(waiting.warnings.size() == 1);
      check_contains(waiting.warnings[0], "only the host");
    }
    CHECK(run("ld.volatile.shared.u32 %r1, [own]").outcome == Outcome::kDeadlock);
  });
}

TEST_CASE("a loop that keeps changing memory runs to the cycle limit") {
  check_stops("again: red.add.u32 [%a0], 1; bra again;", {.max_cycles = 300'000},
              Outcome::kCycleLimit, {"limit of 300000 cycles", "1 warp running"});
}

TEST_CASE("long loops that do end raise no alarm") {
  static constexpr uint32_t kRounds = 60'000;
  const auto check = [](std::string_view round, std::string_view then) {
    check_threads(text(R"(.local .b32 own; .shared .b32 common; st.local.u32 [own], 0;
                          st.shared.u32 [common], 0; bar.sync 0; mov.u32 %r0, 0;
                   again: {} add.u32 %r0, %r0, 1; setp.ge.u32 %p1, %r0, {}; @%p1 bra done;
                          {} bra again; done:)",
                       round, kRounds, then),
                  {.block = {64}}, [](uint32_t) { return kRounds; });
  };
  check("ld.volatile.u32 %r1, [%a1]; add.u32 %r0, %r0, %r1;", "");
  check("shfl.sync.bfly.b32 %r0, %r0, 1, 31, -1;", "");
  // Here only memory tells one round from the next.
  check("ld.local.u32 %r0, [own];",
        "st.local.u32 [own], %r0; shfl.sync.idx.b32 %r0, 0, 0, 31, -1;");
  check("ld.shared.u32 %r0, [common]; bar.sync 0;",
        "st.shared.u32 [common], %r0; bar.red.popc.u32 %r0, 0, %p1;");
}

TEST_CASE("warps that wait for a slow one raise no alarm") {
  for (const std::string_view wait :
       {"bar.sync 0;",
        "wait: ld.volatile.u32 %r1, [%a1]; setp.eq.u32 %p1, %r1, 0; @%p1 bra wait;"}) {
    check_threads(text(R"(setp.ne.u32 %p2, %t, 70; @%p2 bra rest; mov.u32 %r2, 0;
                    work: add.u32 %r2, %r2, 1; setp.lt.u32 %p2, %r2, 100000; @%p2 bra work;
                          st.volatile.u32 [%a1], %r2;
                    rest: {} ld.volatile.u32 %r0, [%a1];)",
                       wait),
                  {.block = {96}}, [](uint32_t) { return 100000; });
  }
}

TEST_CASE("a wait for the clock ends") {
  for (const std::string_view clock : {"%clock64", "%globaltimer"}) {
    check_threads(text(R"(mov.u64 %rd1, {0};
                    wait: mov.u64 %rd2, {0}; sub.u64 %rd2, %rd2, %rd1; setp.lt.u64 %p1, %rd2, 3000000;
                          @%p1 bra wait; mov.u32 %r0, 1;)",
                       clock),
                  {}, [](uint32_t) { return 1; });
  }
}

}  // namespace
}  // namespace warpwise::test
