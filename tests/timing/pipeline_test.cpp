// Each expectation is a formula over the description's keys.
#include "timing/measure.h"

namespace warpwise::test {
namespace {

using exec::Stall;
using spec::Pipe;

struct PipeCase {
  Pipe pipe;
  std::string prefix;  // Of its registers.
  std::string type;
  std::string pattern;  // The instruction, with @ for its register.
};

std::vector<PipeCase> pipe_cases() {
  return {{Pipe::kAlu, "%r", "b32", "xor.b32 @, @, %t;"},
          {Pipe::kFp32, "%f", "f32", "fma.rn.f32 @, @, @, @;"},
          {Pipe::kImad, "%r", "b32", "mad.lo.s32 @, @, @, @;"},
          {Pipe::kFp16, "%r", "b32", "fma.rn.f16x2 @, @, @, @;"},
          {Pipe::kFp64, "%fd", "f64", "fma.rn.f64 @, @, @, @;"},
          {Pipe::kSfu, "%f", "f32", "ex2.approx.ftz.f32 @, @;"}};
}

/// Each step runs the instruction on `width` independent registers.
Chain independent_chains(const PipeCase& each, unsigned width, uint64_t out, uint32_t threads) {
  Chain chain{.shape = {.block = {threads}}, .arguments = {out}};
  for (unsigned index = 0; index < width; ++index) {
    const std::string name = text("{}{}", each.prefix, index);
    for (const char letter : each.pattern) chain.step += letter == '@' ? name : std::string{letter};
    chain.finish += text("st.global.{} [%a0], {};", each.type, name);
  }
  return chain;
}

TEST_CASE("a dependent operation waits for its pipeline's latency") {
  Simulator simulator(timed({"pipe.fp32.latency=7", "pipe.sfu.latency=31"}));
  const uint64_t out = simulator.buffer(2).address();
  for (const PipeCase& each : pipe_cases()) {
    INFO(each.pattern);
    CHECK(independent_chains(each, 1, out, 32).cycles_per_step(simulator) ==
          simulator.gpu().pipeline(each.pipe).latency);
  }
}

TEST_CASE("independent operations issue at their pipeline's interval") {
  Simulator simulator(timed({"pipe.fp64.interval=16"}));
  const uint64_t out = simulator.buffer(2).address();
  for (const PipeCase& each : pipe_cases()) {
    INFO(each.pattern);
    CHECK(independent_chains(each, 8, out, 32).cycles_per_step(simulator) ==
          8 * simulator.gpu().pipeline(each.pipe).interval);
  }
}

TEST_CASE("four sub-cores issue side by side, and warps on one take turns") {
  for (const std::string scheduler : {"lrr", "gto"}) {
    Simulator simulator(timed({"sm.scheduler=" + scheduler}));
    const uint64_t out = simulator.buffer(2).address();
    const auto cycles = [&](uint32_t warps) {
      return independent_chains(pipe_cases()[1], 8, out, warps * 32).cycles_per_step(simulator);
    };
    INFO(scheduler);
    CHECK(cycles(4) == within_3_percent(8));
    CHECK(cycles(5) == within_3_percent(16));
    CHECK(cycles(16) == within_3_percent(32));
  }
}

TEST_CASE("the first warps of four blocks have a sub-core each") {
  Simulator simulator(timed({"sm.count=1"}));
  Chain chain = independent_chains(pipe_cases()[1], 8, simulator.buffer(2).address(), 128);
  chain.prepare = "setp.ge.u32 %p0, %t, 32; @%p0 ret;";
  chain.shape.grid = {4};
  CHECK(chain.cycles_per_step(simulator) == within_3_percent(8));
}

TEST_CASE("two pipelines overlap, up to one issue a cycle") {
  Simulator simulator(timed());
  const uint64_t out = simulator.buffer(2).address();
  Chain chain{.arguments = {out}};
  for (int index = 0; index < 4; ++index) {
    chain.step += text("xor.b32 %r{0}, %r{0}, %t; mad.lo.s32 %r1{0}, %r1{0}, %t, %t;", index);
    chain.finish += text("st.global.b32 [%a0], %r{0}; st.global.b32 [%a0], %r1{0};", index);
  }
  CHECK(chain.cycles_per_step(simulator) == 8);
}

TEST_CASE("how a generation issues decides what overlaps") {
  const auto cycles = [](const std::vector<std::string>& keys, const std::string& other) {
    Simulator simulator(timed(keys));
    Chain chain{.arguments = {simulator.buffer(2).address()}};
    for (int index = 0; index < 8; ++index) {
      chain.step += text("fma.rn.f32 %f{0}, %f{0}, %f{0}, %f{0};", index);
      for (const char letter : other)
        chain.step += letter == '@' ? text("%r{}", index) : std::string{letter};
      chain.finish += text("st.global.b32 [%a0], %r{0}; st.global.f32 [%a0], %f{0};", index);
    }
    return chain.cycles_per_step(simulator, 32) / 8;
  };
  const std::string multiply = "mad.lo.s32 @, @, @, @;";
  CHECK(cycles({"pipe.fp32.interval=2"}, multiply) == 2);
  CHECK(cycles({"pipe.fp32.interval=2", "sm.imad_shares_fp32=true"}, multiply) == 4);
  CHECK(cycles({"sm.issue_interval=2"}, multiply) == 4);
  const std::string count = "popc.b32 @, @;";
  CHECK(cycles({"pipe.sfu.interval=1", "pipe.sfu.latency=4"}, count) == 2);
  CHECK(cycles({"pipe.sfu.interval=1", "pipe.sfu.latency=4", "sm.dual_issue=true"}, count) == 1);
}

/// Cycles for each trip of a loop around `operations` independent multiply-adds.
double cycles_per_trip(Simulator& simulator, unsigned operations) {
  const Chain body = independent_chains(pipe_cases()[1], 8, simulator.buffer(2).address(), 32);
  const auto program = simulator.load(
      "cvt.u32.u64 %r9, %a1; again: .pragma \"nounroll\";" + repeat(body.step, operations / 8) +
      "sub.u32 %r9, %r9, 1; setp.ne.u32 %p0, %r9, 0; @%p0 bra again;" + body.finish);
  const auto cycles = [&](uint64_t trips) {
    return timing_of(simulator.run(program, {}, {body.arguments[0], trips})).cycles;
  };
  cycles(1);
  const uint64_t shorter = cycles(4);
  return static_cast<double>(cycles(8) - shorter) / 4;
}

TEST_CASE("a trip of an empty loop takes an addition, a guard and a branch") {
  Simulator simulator(timed());
  const spec::Gpu& gpu = simulator.gpu();
  CHECK(cycles_per_trip(simulator, 0) ==
        gpu.pipeline(Pipe::kAlu).latency + gpu.sm.guard_latency + gpu.sm.branch_latency);
}

TEST_CASE("a loop slows a little past the L0 instruction cache, and much past L1") {
  Simulator simulator(timed({"instruction.l0_bytes=4096", "instruction.l1_bytes=16384",
                             "instruction.l1_latency=50", "instruction.prefetch_lines=4"}));
  const double overhead = cycles_per_trip(simulator, 0);
  CHECK(cycles_per_trip(simulator, 200) == 200 + overhead);
  CHECK(cycles_per_trip(simulator, 800) == 800 + overhead + 50);
  // Five lines of eight instructions are on their way from L2 at a time.
  CHECK(cycles_per_trip(simulator, 4000) ==
        doctest::Approx(4000.0 / 40 * simulator.gpu().l2.latency).epsilon(0.05));
}

TEST_CASE(
    "greedy-then-oldest finishes one warp before the next, and round robin keeps them level") {
  const auto spread_of_finishes = [](const std::string& scheduler) {
    Simulator simulator(timed({"sm.scheduler=" + scheduler, "sm.subcores=1"}));
    const Buffer<uint32_t> clocks = simulator.buffer(64);
    Chain chain = independent_chains(pipe_cases()[1], 8, simulator.buffer(2).address(), 64);
    chain.arguments.push_back(clocks.address());
    chain.finish =
        "mov.u32 %r0, %clock; mad.wide.u32 %rd0, %t, 4, %a1; st.global.u32 [%rd0], %r0;" +
        chain.finish;
    timing_of(chain.run(simulator, 100));
    return std::abs(static_cast<int>(clocks[32] - clocks[0]));
  };
  CHECK(spread_of_finishes("gto") >= 800);
  CHECK(spread_of_finishes("lrr") <= 4);
}

TEST_CASE("a barrier takes longer the more warps it releases") {
  Simulator simulator(timed());
  const spec::Gpu::Sm& sm = simulator.gpu().sm;
  for (const uint32_t warps : {1U, 4U}) {
    const Chain chain{.step = "bar.sync 0;", .shape = {.block = {warps * 32}}};
    CHECK(chain.cycles_per_step(simulator) ==
          sm.barrier_latency + warps * sm.barrier_latency_per_warp);
  }
}

TEST_CASE("a shuffle has its own latency") {
  Simulator simulator(timed({"sm.shuffle_latency=29"}));
  const Chain chain{.step = "shfl.sync.bfly.b32 %r0, %r0, 1, 31, -1;"};
  CHECK(chain.cycles_per_step(simulator) == 29);
}

TEST_CASE("the clock counts simulated cycles, and nanosleep takes its time") {
  Simulator simulator(timed({"compute.clock_mhz=1000"}));
  const Buffer<uint64_t> out = simulator.buffer<uint64_t>(1);
  const exec::Timing timing =
      timing_of(simulator.run("mov.u64 %rd0, %clock64; nanosleep.u32 5000; mov.u64 %rd1, %clock64;"
                              "sub.u64 %rd1, %rd1, %rd0; st.global.u64 [%a0], %rd1;",
                              {}, {out.address()}));
  CHECK(out[0] >= 5000);
  CHECK(out[0] <= 5004);
  CHECK(stalled(timing, Stall::kSleeping) == 5000);
}

TEST_CASE("each stall is charged to its cause") {
  Simulator simulator(timed());
  const uint64_t out = simulator.buffer(4096).address();
  const auto main_stall = [&](const Chain& chain) {
    const exec::Timing timing = timing_of(chain.run(simulator, 200));
    return exec::kStallNames[std::ranges::max_element(timing.stalls) - timing.stalls.begin()];
  };
  const Shape crowd{.block = {1024}};
  const std::string shared =
      ".shared .b32 s[1024]; mov.u32 %r1, s; mad.lo.u32 %r1, %t, 128, %r1;"
      "and.b32 %r1, %r1, 0xFFF;";
  CHECK(main_stall(independent_chains(pipe_cases()[1], 1, out, 32)) == "wait");
  CHECK(main_stall(independent_chains(pipe_cases()[1], 8, out, 1024)) == "not_selected");
  CHECK(main_stall(independent_chains(pipe_cases()[5], 8, out, 128)) == "math_pipe_throttle");
  CHECK(main_stall(independent_chains(pipe_cases()[5], 1, out, 32)) == "short_scoreboard");
  CHECK(main_stall({.step = "ld.global.cg.u32 %r0, [%a0];", .arguments = {out}}) ==
        "long_scoreboard");
  CHECK(main_stall({.step = "bar.sync 0;"}) == "barrier");
  CHECK(main_stall({.step = "membar.gl;"}) == "membar");
  CHECK(main_stall({shared, "st.shared.u32 [%r1], %t;", "", crowd}) == "mio_throttle");
  CHECK(main_stall({"and.b32 %r0, %t, 31; mad.wide.u32 %rd0, %r0, 128, %a0;",
                    "st.global.u32 [%rd0], %t;",
                    "",
                    crowd,
                    {out}}) == "lg_throttle");
}

TEST_CASE("a warp's every cycle is an issue or a stall") {
  Simulator simulator(timed());
  const Run run = simulator.run(
      "mov.u32 %r0, %t; again: ld.global.u32 %r1, [%a0]; div.u32 %r2, %r0, 3; add.u32 %r0, %r2, "
      "%r1;"
      "setp.ne.u32 %p0, %r0, 0; @%p0 bra again; ld.global.u32 %r3, [%a0+512];",
      {}, {simulator.buffer(256).address()});
  const exec::Timing timing = timing_of(run);
  CHECK(std::accumulate(timing.stalls.begin(), timing.stalls.end(), run.counts.warp_instructions) ==
        timing.cycles);
  CHECK(stalled(timing, Stall::kDrain) > 0);
}

}  // namespace
}  // namespace warpwise::test
