#include "support/async.h"
#include "support/checks.h"

namespace warpwise::test {
namespace {

using exec::Outcome;

/// Thread 0 does `steps`, and then `bar` has, or has not, ended its first phase.
void check_phase_ends(std::string_view steps, unsigned arrivals, bool ends) {
  INFO(steps);
  on_each(both_modes(), [&](Simulator& simulator) {
    const auto ended = simulator.buffer(1);
    require_completed(
        simulator.run(with_mbarrier(text("{} mbarrier.test_wait.parity.shared.b64 %p1, [bar], 0;"
                                         "selp.u32 %r0, 1, 0, %p1; st.global.u32 [%a0], %r0;",
                                         steps),
                                    arrivals),
                      {.block = {1}}, {ended.address()}));
    CHECK(ended[0] == (ends ? 1 : 0));
  });
}

TEST_CASE("a phase ends when it lacks no arrival and no byte") {
  const std::string arrive = "mbarrier.arrive.shared.b64 _, [bar];";
  const std::string expect = "mbarrier.expect_tx.relaxed.cta.shared.b64 [bar], 48;";
  const std::string complete = "mbarrier.complete_tx.shared::cluster.b64 [bar], 48;";
  check_phase_ends("", 1, false);
  check_phase_ends(arrive, 1, true);
  check_phase_ends(arrive, 2, false);
  check_phase_ends(arrive + arrive, 1, false);  // The second phase has ended too.
  check_phase_ends("mbarrier.arrive.release.cta.shared::cta.b64 %rd1, [bar], 5;", 5, true);
  check_phase_ends(expect + arrive, 1, false);
  check_phase_ends(expect + arrive + complete, 1, true);
  check_phase_ends(complete + arrive, 1, false);
  check_phase_ends(complete + "mbarrier.arrive.expect_tx.shared.b64 _, [bar], 48;", 1, true);
  check_phase_ends("cvta.shared.u64 %rd1, bar; mbarrier.arrive.b64 %rd1, [%rd1];", 1, true);
  check_phase_ends("mbarrier.inval.shared.b64 [bar];" + arrive, 1, true);
  check_phase_ends("mbarrier.inval.shared.b64 [bar]; mbarrier.init.b64 [bar], 1;" + arrive, 9,
                   true);
}

TEST_CASE("a thread that drops out is not expected in later phases") {
  const std::string drop = "mbarrier.arrive_drop.shared.b64 _, [bar], 2;";
  const std::string arrive = "mbarrier.arrive.shared.b64 _, [bar];";
  check_phase_ends(drop + arrive, 3, true);
  check_phase_ends(drop + arrive + arrive, 3, false);
}

TEST_CASE("a state has the count and the phase from before its arrival") {
  on_each(both_modes(), [](Simulator& simulator) {
    const auto seen = simulator.buffer(3);
    require_completed(simulator.run(with_mbarrier(R"(
        mbarrier.arrive.noComplete.shared.b64 %rd1, [bar], 4;
        mbarrier.pending_count.b64 %r0, %rd1; st.global.u32 [%a0], %r0;
        mbarrier.try_wait.shared.b64 %p1, [bar], %rd1, 100;
        selp.u32 %r0, 1, 2, %p1; st.global.u32 [%a0+4], %r0;
        mbarrier.arrive.shared.b64 _, [bar], 3;
        mbarrier.try_wait.shared.b64 %p1, [bar], %rd1;
        selp.u32 %r0, 1, 2, %p1; st.global.u32 [%a0+8], %r0;)",
                                                  7),
                                    {.block = {1}}, {seen.address()}));
    CHECK(seen.contents() == std::vector<uint32_t>{7, 2, 1});
  });
}

TEST_CASE("threads pass values round through many phases") {
  for (const std::string_view wait : {"try_wait", "test_wait"}) {
    on_each(both_modes(), [&](Simulator& simulator) {
      const auto values = simulator.buffer(96);
      const std::string arrive = "mbarrier.arrive.shared.b64 _, [bar];";
      require_completed(simulator.run(
          with_mbarrier(text(R"(mov.u32 %r0, %t; mov.u32 %r9, 0; mad.lo.u32 %r1, %t, 4, %r100;
                add.u32 %r2, %t, 7; rem.u32 %r2, %r2, 96; mad.lo.u32 %r2, %r2, 4, %r100;
         again: st.shared.u32 [%r1], %r0; {0} {1} ld.shared.u32 %r0, [%r2]; {0} {2}
                add.u32 %r9, %r9, 1; setp.lt.u32 %p1, %r9, 10; @%p1 bra again;
                mad.wide.u32 %rd0, %t, 4, %a0; st.global.u32 [%rd0], %r0;)",
                             arrive, await_phase("0", wait), await_phase("1", wait)),
                        96),
          {.block = {96}}, {values.address()}));
      check_each(values, [](uint32_t thread) { return (thread + 70) % 96; });
    });
  }
}

TEST_CASE("one try_wait lasts until another lane of its warp has arrived") {
  on_each(both_modes(), [](Simulator& simulator) {
    const auto seen = simulator.buffer(32);
    require_completed(simulator.run(with_mbarrier(R"(
        setp.eq.u32 %p2, %t, 31; @%p2 bra late;
        mbarrier.try_wait.parity.shared.b64 %p1, [bar], 0;
        mad.wide.u32 %rd0, %t, 4, %a0; @%p1 st.global.u32 [%rd0], 1; exit;
  late: nanosleep.u32 500; mbarrier.arrive.shared.b64 _, [bar];)"),
                                    {}, {seen.address()}));
    check_each(seen, [](uint32_t lane) { return lane < 31; });
  });
}

TEST_CASE("a wait that gives up at last is no deadlock") {
  on_each(both_modes(), [](Simulator& simulator) {
    require_completed(simulator.run(with_mbarrier(R"(mov.u32 %r0, 0;
        again: mbarrier.try_wait.parity.shared.b64 %p1, [bar], 0; @%p1 trap;
               add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 40000; @%p1 bra again;)")));
  });
}

TEST_CASE("a wait for an arrival or for bytes that never come is a deadlock") {
  for (const std::string_view wait : {"try_wait", "test_wait"}) {
    const std::vector<std::string_view> parts = {"deadlock", "2 warps", "PTX line"};
    check_stops(with_mbarrier(await_phase("0", wait)), {.block = {64}}, Outcome::kDeadlock, parts);
    check_stops(with_mbarrier("@%p0 mbarrier.expect_tx.shared.b64 [bar], 16;" +
                              load_tile("%a0", 256) + await_phase("0", wait)),
                {.block = {64}}, Outcome::kDeadlock, parts);
  }
  check_stops(with_mbarrier("@%p0 mbarrier.expect_tx.shared.b64 [bar], 16;" +
                            load_tile("%a0", 256) + await_phase("0")),
              {.block = {64}}, Outcome::kDeadlock, {"for 0 arrivals and 16 bytes"});
}

TEST_CASE("an mbarrier's faults say what is wrong") {
  const auto check = [](std::string_view code, Outcome outcome, std::string_view part) {
    check_stops(with_mbarrier(code, 2), {.block = {1}}, outcome, {"PTX line", part});
  };
  const Outcome illegal = Outcome::kIllegalInstruction;
  check("mbarrier.init.shared.b64 [tile], 0;", illegal, "for 0 arrivals");
  check("mbarrier.init.shared.b64 [tile], 1048576;", illegal, "1 to 1048575");
  check("mbarrier.arrive.shared.b64 _, [tile];", illegal, "not initialised");
  check("mbarrier.arrive.shared.b64 _, [bar], 3;", illegal, "3 arrivals");
  check("mbarrier.arrive.noComplete.shared.b64 _, [bar], 2;", illegal, ".noComplete");
  check("mbarrier.expect_tx.shared.b64 [bar], 1048576;", illegal, "transaction count");
  check("mbarrier.arrive.shared.b64 _, [tile+4];", Outcome::kMisalignedAddress, "multiple of 8");
  check("mbarrier.arrive.shared.b64 _, [tile+99992];", Outcome::kIllegalAddress, "outside");
  check("mbarrier.arrive.b64 _, [%a0];", Outcome::kIllegalAddress, "not in shared memory");
}

/// Warp 0 gives registers up, late, and warp 1 asks for more. Each has 64 at first.
Run hand_over(Mode mode, std::string_view directive, unsigned wanted) {
  Simulator simulator({.mode = mode, .from_ptxas = lower::Resources{.registers = 64}});
  std::string code = kernel_module(text(R"(setp.ge.u32 %p1, %t, 32; @%p1 bra more;
        nanosleep.u32 500; st.volatile.global.u32 [%a0], 1;
        setmaxnreg.dec.sync.aligned.u32 24; bar.sync 0; exit;
  more: setmaxnreg.inc.sync.aligned.u32 {};
        ld.volatile.global.u32 %r0, [%a0]; setp.eq.u32 %p1, %r0, 0; @%p1 trap; bar.sync 0;)",
                                        wanted));
  code.insert(code.find(") {") + 2, directive);
  return simulator.run(code, {.block = {64}, .registers = 64}, {simulator.buffer(1).address()});
}

TEST_CASE("setmaxnreg takes only the registers that other warps have given up") {
  for (const Mode mode : {Mode::kFunctional, Mode::kTiming}) {
    require_completed(hand_over(mode, ".maxnreg 64", 104));
    const Run greedy = hand_over(mode, ".maxntid 64 .minnctapersm 16", 112);
    CHECK(greedy.outcome == Outcome::kDeadlock);
    check_contains(greedy.message, "1 warp waiting in setmaxnreg");
    check_contains(hand_over(mode, ".maxnreg 64", 32).message, "from 64 registers to 32");
  }
  // ptxas ignores it here, so warp 1 does not wait.
  CHECK(hand_over(Mode::kTiming, ".maxntid 64", 104).outcome == Outcome::kTrap);
  CHECK_THROWS_WITH(hand_over(Mode::kFunctional, "", 100), doctest::Contains("multiple of 8"));
}

}  // namespace
}  // namespace warpwise::test
