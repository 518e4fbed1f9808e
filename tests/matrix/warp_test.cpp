// Moving tiles, and what matrix instructions ask of warps.
#include "matrix/reference.h"

namespace warpwise::test {
namespace {

using exec::Outcome;

constexpr std::string_view kTiles = ".shared .align 1024 .b8 tiles[8192];";
constexpr std::string_view kMma =
    "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%f0, %f1, %f2, %f3}, "
    "{%r1, %r1, %r1, %r1}, {%r1, %r1}, {0.0, 0.0, 0.0, 0.0};";
constexpr std::string_view kWgmma =
    "wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {%r0, %r1, %r2, %r3}, %rd1, %rd1, 0;"
    "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;";

TEST_CASE("ldmatrix and stmatrix move rows that any lane names") {
  Simulator simulator;
  const Number half = Number::named("f16");
  for (const unsigned count : {1, 2, 4}) {
    for (const std::string turn : {"", ".trans"}) {
      // Lane i names row 5 i modulo 32, and element j of row r holds 8 r + j.
      const auto value = [&](unsigned lane, unsigned i) {
        const unsigned along = lane % 4 * 2 + i % 2;
        const auto [row, column] = turn.empty() ? Place(lane / 4, along) : Place(along, lane / 4);
        return (i / 2 * 8 + row) * 5 % 32 * 8 + column;
      };
      const Registers tiles = registers_of(32, 2 * count, half, value);
      const std::string address =
          "mul.lo.u32 %r1, %t, 80; and.b32 %r1, %r1, 511; add.u32 %r1, %r1, %r0;";
      Bench bench;
      for (unsigned index = 0; index < 256; ++index)
        put(bench.shared, size_t{16} * index, half, index);
      const std::string load = text("ldmatrix.sync.aligned.m8n8.x{}{}", count, turn);
      // The store goes to zeroed rows, through a generic address, and the same load reads them.
      bench.shared.resize(1024);
      const std::string first = bench.output(count);
      Registers twice = tiles;
      twice.insert(twice.end(), tiles.begin(), tiles.end());
      CHECK(bench.run(simulator, text("{0} {1}.shared.b16 {2}, [%r1]; cvt.u64.u32 %rd5, %r1;"
                                      "cvta.shared.u64 %rd5, %rd5;"
                                      "stmatrix.sync.aligned.m8n8.x{3}{4}.b16 [%rd5+512], {2};"
                                      "{1}.shared::cta.b16 {5}, [%r1+512];",
                                      address, load, first, count, turn, bench.output(count))) ==
            twice);
    }
  }
}

TEST_CASE("movmatrix transposes") {
  check_threads(
      "mad.lo.u32 %r1, %t, 0x20002, 0x10000; movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r1;", {},
      [](unsigned lane) { return (lane % 4 * 16 + lane / 4) * 0x10001 + 0x80000; });
}

TEST_CASE("the rows of a tile conflict when they share banks") {
  on_each(both_modes(), [](Simulator& simulator) {
    for (const auto& [pitch, conflicts] :
         {std::pair(16, 0), {144, 0}, {0, 0}, {32, 4}, {128, 28}}) {
      const Run run = simulator.run(kernel_module(
          text("mov.u32 %r0, tiles; mad.lo.u32 %r0, %t, {}, %r0;"
               "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{%r1, %r2, %r3, %r4}}, [%r0];",
               pitch),
          kTiles));
      CHECK(run.counts.shared_requests == 1);
      CHECK(run.counts.shared_bank_conflicts == conflicts);
    }
  });
}

TEST_CASE("a product waits for lanes that are held up") {
  // Lane 0 sleeps in a loop until the second warp sets a flag, while its neighbours run ahead.
  check_threads(
      text("setp.eq.u32 %p0, %t, 32; @%p0 nanosleep.u32 2000; @%p0 st.volatile.global.u32 [%a1], 1;"
           "mov.f32 %r1, 1.0; setp.ne.u32 %p0, %t, 0; @%p0 bra ready;"
           "again: ld.volatile.global.u32 %r2, [%a1]; setp.eq.u32 %p1, %r2, 0; @%p1 bra again;"
           "ready: {} cvt.rni.u32.f32 %r0, %f0;",
           kMma),
      {.block = {64}}, [](unsigned) { return 8; });
}

TEST_CASE("no warp of a warpgroup passes a wgmma that another has yet to read") {
  // Warp 0 overwrites the inputs as soon as its own wait ends, as a consumer's release lets TMA do.
  check_threads(
      text("mov.u32 %r9, tiles; mad.lo.u32 %r8, %t, 4, %r9; st.shared.u32 [%r8], 0x01010101;"
           "bar.sync 0; shr.u32 %r9, %r9, 4; cvt.u64.u32 %rd1, %r9;"
           "setp.ge.u32 %p0, %t, 96; @%p0 nanosleep.u32 1000; {} st.shared.u32 [%r8], 0;",
           kWgmma),
      {.block = {128}}, [](unsigned) { return 32; }, kTiles);
}

TEST_CASE("misuse is named") {
  const auto in_kernel = [](const std::string& body) { return kernel_module(body, kTiles); };
  const std::string load = "ldmatrix.sync.aligned.m8n8.x1";
  check_stops(kMma, {.block = {16}}, Outcome::kIllegalInstruction, {"a warp of 16 threads"});
  check_stops(in_kernel(load + ".shared.b16 {%r0}, [tiles+8];"), {}, Outcome::kMisalignedAddress,
              {"reads a matrix row", "multiple of 16"});
  check_stops(in_kernel(load + ".shared.b16 {%r0}, [tiles+8192];"), {}, Outcome::kIllegalAddress,
              {"reads a matrix row"});
  check_stops(load + ".b16 {%r0}, [%a0];", {}, Outcome::kIllegalAddress, {"not in shared memory"});
  check_stops(in_kernel(text("mov.u64 %rd1, 64; {}", kWgmma)), {.block = {96}}, Outcome::kDeadlock,
              {"waiting in wgmma for all 128 threads"});
  check_stops(in_kernel(text("mov.u64 %rd1, 0x3000; {}", kWgmma)), {.block = {128}},
              Outcome::kIllegalAddress, {"wgmma descriptor"});
  check_stops("mma.sync.aligned.m16n8k4.row.col.f32.f16.f16.f32 {%f0}, {%r0}, {%r0}, {%f0};", {},
              Outcome::kUnsupported, {"mma.sync.aligned.m16n8k4"});
  Simulator simulator;
  CHECK_THROWS_WITH(simulator.load("wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 "
                                   "{%f0, %f1, %f2, %f3}, %rd0, %rd0, 1, 2, 1;"),
                    doctest::Contains("operand 5 must be 1 or -1"));
}

}  // namespace
}  // namespace warpwise::test
