// Lanes wait for each other where markers say, and never for ever.
#include "lower/program.h"
#include "support/checks.h"

namespace warpwise::test {
namespace {

/// Writes out each `<join_0_b>` as the marker of that name.
std::string with_markers(std::string_view body) {
  std::string code;
  for (const char letter : body) {
    code += letter == '<' ? "{ .reg .pred warpwise_" : letter == '>' ? "; }" : std::string{letter};
  }
  return code;
}

/// Each lane comes to `rare` once, in trip %t % 4 of four.
std::string staggered(std::string_view rare) {
  return with_markers(text(R"(<join_0_b> mov.u32 %r1, 0; and.b32 %r2, %t, 3;
                        loop: setp.ne.u32 %p1, %r1, %r2; @%p1 bra skip;
                              {}
                        skip: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 4; @%p1 bra loop;)",
                           rare));
}

struct Issues {
  uint64_t warps;
  uint64_t threads;
};

/// Besides the body, a warp runs two instructions with all lanes: one reads %t, and one exits.
void check_issues(std::string_view body, Issues own, Issues steering) {
  on_each({{.optimise = false}, {.mode = Mode::kTiming, .optimise = false}}, [&](Simulator& gpu) {
    const Run run = gpu.run(body, {}, {gpu.buffer(1).address()});
    require_completed(run);
    CHECK(run.counts.steering_warp_instructions == steering.warps);
    CHECK(run.counts.steering_thread_instructions == steering.threads);
    CHECK(run.counts.warp_instructions == own.warps + steering.warps + 2);
    CHECK(run.counts.thread_instructions == own.threads + steering.threads + 64);
    CHECK(run.counts.simt_efficiency() ==
          static_cast<double>(own.threads + 64) / static_cast<double>(32 * (own.warps + 2)));
  });
}

uint32_t whole_warp(uint32_t /*thread*/) { return kAllLanes; }

TEST_CASE("lanes that come in different trips run what follows a wait once") {
  constexpr uint64_t kThreads = uint64_t{32} * (2 + 4 * 5 + 1);
  check_issues(staggered("st.u32 [%a0], 1;"), {2 + 4 * 6, kThreads}, {1, 32});
  // The first lanes have three trips left when the last arrive.
  check_issues(staggered("<wait_0_b> st.u32 [%a0], 1;"), {2 + 7 * 5 + 1, kThreads}, {1 + 4, 64});
  check_threads(staggered("<wait_0_b> activemask.b32 %r0;"), {}, whole_warp);
  check_threads(staggered("<wait_32_b> activemask.b32 %r0;"), {.block = {44}},
                [](uint32_t t) { return t < 32 ? kAllLanes : 0xFFF; });
}

TEST_CASE("a soft barrier opens at its threshold, and its wait takes three slots") {
  check_threads(staggered("<wait_16_b> activemask.b32 %r0;"), {},
                [](uint32_t t) { return t % 4 < 2 ? 0x33333333 : 0xCCCCCCCC; });
  // The last eight are too few, but nobody else is expected.
  check_threads(staggered("<wait_17_b> activemask.b32 %r0;"), {},
                [](uint32_t t) { return t % 4 < 3 ? 0x77777777 : 0x88888888; });
  check_issues(staggered("<wait_8_b> st.u32 [%a0], 1;"), {2 + 4 * 6, uint64_t{32} * 23},
               {1 + 4 * 3, 32 + 32 * 3});
}

TEST_CASE("a cancel releases those that waited only for it") {
  const auto body = [](std::string_view leaving) {
    return with_markers(text(R"(<join_0_b> setp.lt.u32 %p1, %t, 8; @%p1 bra leave;
                                <wait_0_b> bra after;
                         leave: {}
                         after: activemask.b32 %r0;)",
                             leaving));
  };
  check_threads(body("<cancel_0_b>"), {}, whole_warp);
  // Otherwise they go on alone, and cancel by exiting.
  check_threads(body(""), {}, [](uint32_t t) { return t < 8 ? 0xFF : 0xFFFFFF00; });
}

TEST_CASE("lanes that exit are not waited for") {
  // If they were, only a warp with nothing else to run would open the barrier.
  check_threads(with_markers(R"(setp.ge.u32 %p1, %t, 16; @%p1 bra after;
                                <join_0_b> setp.lt.u32 %p2, %t, 8; @%p2 bra leave;
                                <wait_0_b> bra after;
                         leave: setp.lt.u32 %p3, %t, 100; @%p3 exit;
                         after: activemask.b32 %r0;)"),
                {}, [](uint32_t t) { return t < 8 ? 0 : 0xFFFFFF00; });
}

TEST_CASE("lanes that have not joined, or were released, do not wait") {
  const auto own_trip = [](uint32_t t) { return 0x11111111U << t % 4; };
  check_threads(staggered("<wait_0_other> activemask.b32 %r0;"), {}, own_trip);
  check_threads(with_markers("<join_0_a> <wait_0_a>") + staggered("<wait_0_a> activemask.b32 %r0;"),
                {}, own_trip);
}

TEST_CASE("each function has barriers of its own") {
  check_threads(
      staggered("call (%r0), f, ();"), {}, [](uint32_t t) { return 0x11111111U << t % 4; },
      with_markers(".func (.reg .b32 %mask) f() { <wait_0_b> activemask.b32 %mask; }"));
}

TEST_CASE("waiting lanes go on when the rest are at a block barrier or a collective") {
  for (const std::string_view meeting : {"barrier.sync 0;", "bar.warp.sync -1;"}) {
    check_threads(with_markers(text(R"(<join_0_b> setp.lt.u32 %p1, %t, 8; @%p1 bra meet;
                                       <wait_0_b>
                                 meet: {} activemask.b32 %r0;)",
                                    meeting)),
                  {.block = {64}}, whole_warp);
  }
}

TEST_CASE("of two barriers that wait for each other, the earlier opens") {
  check_threads(with_markers(R"(<join_0_a> <join_0_b> setp.lt.u32 %p1, %t, 8; @%p1 bra second;
                                <wait_0_a>
                        second: <wait_0_b> activemask.b32 %r0;)"),
                {}, whole_warp);
}

TEST_CASE("a lane that waits with a lock is released when the others spin for it") {
  check_threads(with_markers(R"(<join_0_b>
                          lock: atom.cas.b32 %r1, [%a1], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra lock;
                                <wait_0_b>
                                ld.volatile.u32 %r2, [%a1+4]; add.u32 %r2, %r2, 1;
                                st.volatile.u32 [%a1+4], %r2; membar.gl; atom.exch.b32 %r1, [%a1], 0;
                                barrier.sync 0; ld.volatile.u32 %r0, [%a1+4];)"),
                {.block = {64}}, [](uint32_t) { return 64; });
}

TEST_CASE("a real deadlock is still found among convergence barriers") {
  check_stops(with_markers(R"(again: <join_0_b> setp.lt.u32 %p1, %t, 8; @%p1 bra poll;
                                     <wait_0_b>
                               poll: ld.volatile.u32 %r1, [%a0]; setp.eq.u32 %p2, %r1, 0;
                                     @%p2 bra again;)"),
              {}, exec::Outcome::kDeadlock, {"spinning"});
}

TEST_CASE("a loop with a wait is neither unrolled nor turned into guards") {
  Simulator simulator({.rearrange = true});
  const auto program = simulator.load(with_markers(R"(mov.u32 %r1, 0;
      loop: <wait_0_b> <join_0_b> st.u32 [%a0], %r1;
            add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 8; @%p1 bra loop;
            setp.lt.u32 %p2, %t, 8; @%p2 bra done; <cancel_0_b>
      done: st.u32 [%a0], 0;)"));
  std::vector<lower::OpKind> kinds;
  for (const lower::Op& op : program->ops) {
    if (op.cost.pipe == spec::Pipe::kControl) kinds.push_back(op.kind);
  }
  using enum lower::OpKind;
  CHECK(kinds == std::vector{kWait, kJoin, kLoopBack, kBranch, kCancel, kExit});
}

TEST_CASE("too many barriers, or too high a threshold, is an error") {
  const auto refusal = [](std::string_view body) -> std::string {
    try {
      Simulator().load(with_markers(body));
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  std::string sixteen;
  for (unsigned index = 0; index < 16; ++index)
    sixteen += text("<join_0_b{0}><wait_0_b{0}>", index);
  CHECK(refusal(sixteen).empty());
  check_contains(refusal(sixteen + "<join_0_more>"), "more than the 16 convergence barriers");
  check_contains(refusal("<wait_33_b>"), "must be from 1 to 32");
}

TEST_CASE("hints change no count and no cycle") {
  const auto run = [](std::string_view predict, std::string_view point) -> exec::LaunchResult {
    Simulator simulator({.mode = Mode::kTiming, .rearrange = true});
    return simulator.run(with_markers(text(R"({0} mov.u32 %r1, 0;
        loop: {1} st.u32 [%a0], %r1; add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, %t; @%p1 bra loop;
              setp.lt.u32 %p2, %t, 8; @%p2 bra done; {1} st.u32 [%a0], 1;
        done: st.u32 [%a0+4], 0;)",
                                           predict, point)),
                         {}, {simulator.buffer(2).address()});
  };
  CHECK((run("<predict_8_x>", "<reconverge_0_x>") == run("", "")));
}

TEST_CASE("steering lasts from its marker to the closing brace, through inner scopes") {
  check_issues(R"({ st.u32 [%a0], 1; .reg .pred warpwise_steering_0;
                    setp.lt.u32 %p1, %t, 8; { st.u32 [%a0], 2; } @%p1 bra after; }
                  st.u32 [%a0], 3;
           after: st.u32 [%a0], 4;)",
               {3, 32 + 24 + 32}, {3, 96});
}

TEST_CASE("a jump that steers still does when lowering has made it anew") {
  check_issues(R"(setp.lt.u32 %p1, %t, 8; @%p1 bra then;
                  st.u32 [%a0], 1; { .reg .pred warpwise_steering_0; bra join; }
            then: st.u32 [%a0], 2;
            join: st.u32 [%a0], 3;)",
               {5, 64 + 24 + 8 + 32}, {1, 24});
}

TEST_CASE("the divergence profile has what each line of PTX issued, if it is asked for") {
  const std::string_view code = R"(.version 8.8
      .target sm_90
      .address_size 64
      .entry kernel() { .reg .b32 %n; .reg .pred %more; mov.u32 %n, %tid.x;
      loop: sub.s32 %n, %n, 8; setp.ge.s32 %more, %n, 0;
            @%more bra loop;
            ret; })";
  on_each({{.optimise = false}, {.mode = Mode::kTiming, .optimise = false}}, [&](Simulator& gpu) {
    constexpr uint64_t kTrips = 32 + 24 + 16 + 8;
    const std::map<uint32_t, exec::PtxLineProfile> expected = {
        {4, {1, 32}}, {5, {8, 2 * kTrips}}, {6, {4, kTrips}}, {7, {1, 32}}};
    auto lines = gpu.run(code, {.profile_ptx_lines = true}).ptx_lines;
    for (auto& [line, profile] : lines) profile.stall_cycles = 0;  // They depend on the mode.
    CHECK((lines == expected));
    CHECK(gpu.run(code).ptx_lines.empty());
  });
}

}  // namespace
}  // namespace warpwise::test
