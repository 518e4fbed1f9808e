#include <functional>

#include "staging/bench.h"

namespace warpwise::passes {
namespace {

using device::at;

constexpr ProbeSample kUsual{.passes = 32, .accesses = 512, .fuel = 4096};

/// `offset_of(lane)` is negative for a lane that takes no part.
void check_access(const WarpAccess& access, uint32_t site,
                  const std::function<int64_t(uint32_t)>& offset_of) {
  WarpAccess expected{site};
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    if (offset_of(lane) < 0) continue;
    expected.lanes |= lane_bit(lane);
    expected.offsets[lane] = static_cast<uint32_t>(offset_of(lane));
  }
  CHECK(access.site == site);
  CHECK(access.lanes == expected.lanes);
  CHECK((access.offsets == expected.offsets));
}

std::string checked_probe(const Bench& bench) {
  const ptx::Module probe = make_probe(bench.kernel, bench.extents);
  check_assembles(probe);
  return ptx::print(probe);
}

TEST_CASE("a regular kernel's probe reads nothing, and stands for the blocks of its sample") {
  Bench bench(R"(
      mov.u32 %r0, %ctaid.z; mov.u32 %r1, %nctaid.y; mov.u32 %r2, %ctaid.y;
      mad.lo.u32 %r0, %r0, %r1, %r2; mov.u32 %r1, %nctaid.x; mov.u32 %r2, %ctaid.x;
      mad.lo.u32 %r0, %r0, %r1, %r2; mad.lo.u32 %r0, %r0, 40, %t;
      mad.wide.u32 %d0, %r0, 4, %a1; ld.global.f32 %f0, [%d0+-4];
      st.shared.f32 [tile], %f0; bar.sync 0; ld.shared.f32 %f0, [tile];
      mad.wide.u32 %d1, %r0, 4, %a0; setp.lt.u32 %p0, %t, 3; @!%p0 st.global.f32 [%d1], %f0;)",
              ".shared .f32 tile;");
  bench.shape = {{3, 4, 5}, {5, 4, 2}};
  const Extent output = bench.allocate(0, 60 * 160);
  Bench::scramble(bench.allocate(1, 60 * 160 + 8, 12));
  const std::string code = checked_probe(bench);
  for (const std::string_view gone : {"ld.global", "ld.shared", "barrier"}) {
    CHECK(code.find(gone) == std::string::npos);
  }

  ProbeSample sample = kUsual;
  sample.first = 5;
  sample.stride = 27;
  sample.blocks = 3;
  const Trace trace = bench.probe(sample);
  REQUIRE(trace.warps.size() == 6);
  for (uint32_t warp = 0; warp < 6; ++warp) {
    const auto offset = [&](uint32_t lane, uint32_t least, uint32_t skip) -> int64_t {
      const uint32_t thread = warp % 2 * 32 + lane;
      if (thread < least || thread >= 40) return -1;
      return ((5 + warp / 2 * 27) * 40 + thread) * 4 + skip;
    };
    const std::vector<WarpAccess>& accesses = trace.warps[warp].accesses;
    REQUIRE(accesses.size() == 2);
    check_access(accesses[0], 0, [&](uint32_t lane) { return offset(lane, 0, 8); });
    check_access(accesses[1], 1, [&](uint32_t lane) { return offset(lane, 3, 0); });
    CHECK(trace.warps[warp].passes[0] == 1);
  }
  CHECK((trace.strayed == std::vector{false, false}));
  CHECK((Bench::contents(output) == Bytes(output.bytes)));
}

/// Thread t makes t + 1 trips, and reads a2[a1[trip * 32 + t]] in each.
struct Gather : Bench {
  explicit Gather(device::Mode mode = device::Mode::kFunctional)
      : Bench(R"(
            mad.wide.u32 %d0, %t, 4, %a1; mov.u32 %r0, 0; mov.f32 %f1, 0.0;
          loop:
            ld.global.s32 %r1, [%d0]; mad.wide.s32 %d1, %r1, 4, %a2; ld.global.f32 %f0, [%d1];
            add.f32 %f1, %f1, %f0; add.s64 %d0, %d0, 128;
            add.u32 %r0, %r0, 1; setp.le.u32 %p0, %r0, %t; @%p0 bra loop;
            red.global.add.f32 [%a0], %f1;)",
              "", "", mode),
        sum(allocate(0, 4)),
        indices(allocate(1, 4096)) {
    scramble(allocate(2, 4000));
    for (uint32_t each = 0; each < 1024; ++each) index(each) = mix_bits(each) % 1000;
  }

  uint32_t& index(uint32_t each) const { return at(indices.base + each * 4); }
  uint32_t loop() const { return kernel.sites[0].block; }

  Extent sum;
  Extent indices;
};

TEST_CASE("a probe follows indices, and logs the lanes that are active") {
  for (const device::Mode mode : {device::Mode::kFunctional, device::Mode::kTiming}) {
    Gather gather(mode);
    const WarpTrace warp = gather.probe(kUsual).warps.at(0);
    REQUIRE(warp.accesses.size() == 65);
    for (uint32_t trip = 0; trip < 32; ++trip) {
      check_access(warp.accesses[2 * trip], 0,
                   [&](uint32_t lane) { return lane < trip ? -1 : int64_t{trip * 32 + lane} * 4; });
      check_access(warp.accesses[2 * trip + 1], 1, [&](uint32_t lane) {
        return lane < trip ? -1 : int64_t{gather.index(trip * 32 + lane)} * 4;
      });
    }
    check_access(warp.accesses[64], 2, [](uint32_t /*lane*/) { return 0; });
    CHECK(warp.passes[gather.loop()] == 32);
    CHECK(!warp.ran_dry);
    CHECK(at(gather.sum.base) == 0);
  }
  checked_probe(Gather());
}

TEST_CASE("a probe keeps to its limits, and still counts passes and checks extents") {
  Gather gather;
  gather.index(1023) = 1000;
  const auto run = [&](const ProbeSample& sample, size_t accesses, uint64_t passes) {
    const Trace trace = gather.probe(sample);
    CHECK(trace.warps[0].accesses.size() == accesses);
    CHECK(trace.warps[0].passes[gather.loop()] == passes);
    CHECK(trace.warps[0].ran_dry == (passes < 32));
    CHECK((trace.strayed == std::vector{false, false, passes == 32}));
  };
  run({.passes = 3, .accesses = 512, .fuel = 32}, 7, 32);
  run({.passes = 32, .accesses = 5, .fuel = 32}, 5, 32);
  run({.passes = 0, .accesses = 0, .fuel = 32}, 0, 32);
  run({.passes = 32, .accesses = 512, .fuel = 10}, 21, 10);
  CHECK(log_bytes(gather.kernel, {.passes = 2, .accesses = ~0U}) ==
        log_bytes(gather.kernel, {.passes = ~0U, .accesses = 6}));

  gather.extents[1].reset();
  const Trace blind = gather.probe(kUsual);
  CHECK((blind.strayed == std::vector{false, true, false}));
  check_access(blind.warps[0].accesses[1], 1, [](uint32_t /*lane*/) { return 0; });
}

TEST_CASE("an index can pass through other memories, other lanes and an atomic") {
  Bench bench(R"(
      .local .align 4 .b8 stack[16];
      mov.u64 %d0, table; mad.wide.u32 %d0, %t, 2, %d0; ld.const.u16 %r0, [%d0];
      atom.global.add.u32 %r1, [counter], 1; add.u32 %r0, %r0, %r1;
      mov.u32 %r5, dynamic; mad.lo.u32 %r6, %t, 4, %r5; st.shared.u32 [%r6], %r0;
      setp.lt.u32 %p0, %t, 5; bar.red.popc.u32 %r7, 0, %p0;
      xor.b32 %r2, %t, 32; cvta.shared.u64 %d1, alias; mad.wide.u32 %d1, %r2, 4, %d1;
      ld.u32 %r0, [%d1];
      bar.red.and.pred %p1, 0, %p0; @!%p1 add.u32 %r0, %r0, %r7;
      mov.u32 %r3, -1; shfl.sync.bfly.b32 %r0, %r0, 1, 31, %r3;
      and.b32 %r2, %t, 3; mov.u64 %d2, stack; mad.wide.u32 %d2, %r2, 4, %d2;
      st.local.u32 [%d2], %r0; ld.local.u32 %r4, [%d2];
      mad.wide.u32 %d3, %r4, 1, %a0; st.global.u8 [%d3], %t;)",
              ".const .u16 table[64]; .global .u32 counter = 100;\n"
              ".extern .shared .align 4 .b8 dynamic[]; .extern .shared .align 4 .b8 alias[];");
  bench.shape = {.block = {64}, .dynamic_shared_bytes = 256};
  bench.allocate(0, 1024);
  for (uint16_t each = 0; each < 64; ++each) {
    at<uint16_t>(bench.variable("table").base + each * 2) = each * 7;
  }
  checked_probe(bench);
  const Trace trace = bench.probe(kUsual);
  for (uint32_t warp = 0; warp < 2; ++warp) {
    REQUIRE(trace.warps[warp].accesses.size() == 3);
    check_access(trace.warps[warp].accesses[2], 2,
                 [&](uint32_t lane) { return ((warp * 32 + lane) ^ 33) * 7 + 105; });
  }
  CHECK(at(bench.variable("counter").base) == 100);
  CHECK((trace.strayed == std::vector{false, false, false}));
}

TEST_CASE("wild values cannot make a probe fault") {
  Bench bench(R"(
      .local .align 4 .b8 stack[16];
      mad.wide.u32 %d0, %t, 8, %a1; ld.global.u64 %d1, [%d0]; cvt.u32.u64 %r0, %d1;
      cvt.s64.s32 %d6, %r0; add.s64 %d2, %a2, %d6; ld.global.u32 %r1, [%d2];
      mov.u32 %r2, tile; add.u32 %r2, %r2, %r0; st.shared.u32 [%r2], %r1;
      atom.shared.add.u32 %r1, [%r2], %r1;
      mov.u64 %d3, stack; add.s64 %d3, %d3, %d6; st.local.u32 [%d3], %r1;
      ld.local.u32 %r1, [%d3];
      mov.u64 %d4, table; add.s64 %d4, %d4, %d6; ld.const.u32 %r3, [%d4];
      ld.u32 %r4, [%d1];
      shfl.sync.idx.b32 %r5, %r3, %r0, 31, %r0;
      add.u32 %r1, %r1, %r4; add.u32 %r1, %r1, %r5;
      cases: .branchtargets one, two;
      brx.idx %r0, cases;
    one:
      setp.eq.u32 %p0, %r1, 0; @%p0 trap;
    two:
      mad.wide.u32 %d5, %r1, 4, %a0; st.global.u32 [%d5], %t;)",
              ".shared .u32 tile[8]; .const .u32 table[8];");
  bench.shape.block = {64};
  const Extent output = bench.allocate(0, 64);
  const Extent wild = bench.allocate(1, 512);
  Bench::scramble(wild);
  // Some are only misaligned, or just outside.
  for (uint32_t each = 0; each < 40; ++each) at<uint64_t>(wild.base + each * 8) = each - 4ULL;
  Bench::scramble(bench.allocate(2, 32));
  checked_probe(bench);
  const Trace trace = bench.probe(kUsual);
  CHECK(!trace.strayed[bench.array("arg1")]);
  CHECK(trace.strayed[bench.array("arg2")]);
  CHECK(trace.strayed[bench.array("table")]);
  CHECK((Bench::contents(output) == Bytes(64)));
}

TEST_CASE("a probe ends, though its threads loop for ever or wait in different places") {
  Bench bench(R"(
      and.b32 %r0, %t, 3; setp.eq.u32 %p0, %r0, 0; setp.eq.u32 %p1, %r0, 1;
      setp.eq.u32 %p2, %r0, 2; @%p0 bra first; @%p1 bra second; @%p2 bra waits;
      bar.sync 1, 64; ld.shared.u32 %r1, [flag]; bra done;
    waits:
      vote.sync.ballot.b32 %r1, %p2, -1; bar.sync 2; bra done;
    first:
      ld.global.u32 %r1, [%a1]; setp.ne.u32 %p3, %r1, 0; @%p3 bra done;
    second:
      bar.sync 0; bra first;
    done:
      mad.wide.u32 %d0, %r1, 4, %a0; st.global.u32 [%d0], %t;)",
              ".shared .u32 flag;");
  bench.shape.block = {96};
  bench.allocate(0, 4);
  bench.allocate(1, 4);
  checked_probe(bench);
  for (const WarpTrace& warp : bench.probe({.passes = 4, .accesses = 64, .fuel = 50}).warps) {
    CHECK(warp.ran_dry);
    CHECK(warp.passes[bench.kernel.sites.back().block] > 0);
  }
}

TEST_CASE("a probe makes no call, and refuses only what its slice needs") {
  constexpr std::string_view kDeclarations =
      ".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);\n"
      ".shared .align 16 .b8 tile[512];";
  const std::string body = R"(
      { .param .b64 a; .param .b64 b; .param .b32 r; st.param.b64 [a], 0; st.param.b64 [b], 0;
        call (r), vprintf, (a, b); ld.param.b32 %r1, [r]; }
      ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [tile];)";
  const auto storing = [&](std::string_view index) {
    return body + text("mad.wide.u32 %d0, {}, 4, %a0; st.global.u32 [%d0], %r0;", index);
  };
  Bench calls(storing("%r1"), kDeclarations);
  calls.allocate(0, 4);
  CHECK(checked_probe(calls).find("vprintf") == std::string::npos);
  check_access(calls.probe(kUsual).warps[0].accesses.at(0), 0, [](uint32_t /*lane*/) { return 0; });

  const Bench needs(storing("%r0"), kDeclarations);
  testing::check_contains(refusal_in([&] { make_probe(needs.kernel, needs.extents); }),
                          "depends on 'ldmatrix");
}

TEST_CASE("any bytes can be read as a log") {
  const Gather gather;
  const ProbeSample sample{.block = {70}, .blocks = 2, .passes = 4, .accesses = 9};
  const size_t whole = log_bytes(gather.kernel, sample);
  for (const size_t size : {size_t{0}, size_t{13}, whole - 1, whole, 2 * whole}) {
    std::vector<std::byte> log(size);
    for (size_t index = 0; index < size; index += 4) log[index] = std::byte(mix_bits(index) % 13);
    const Trace trace = read_log(gather.kernel, sample, log);
    REQUIRE(trace.warps.size() == 6);
    for (const WarpTrace& warp : trace.warps) {
      CHECK(warp.accesses.size() <= 9);
      CHECK(warp.passes.size() == gather.kernel.graph.size());
      for (const WarpAccess& access : warp.accesses) {
        CHECK((access.site < gather.kernel.sites.size() && access.lanes != 0));
      }
    }
  }
}

}  // namespace
}  // namespace warpwise::passes
