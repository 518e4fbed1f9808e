// L1, shared memory and the texture path, as different generations have them.
#include "timing/memory_probes.h"

namespace warpwise::test {
namespace {

/// Cycles for each warp's access, when 32 warps keep the data path full.
double cycles_per_access(Simulator& simulator, const std::string& prepare,
                         const std::string& step) {
  const Chain flood{prepare, step, "", {.block = {1024}}, {simulator.buffer(1 << 16).address()}};
  return flood.cycles_per_step(simulator) / 32;
}

std::string global_stride(unsigned bytes) {
  return text("and.b32 %r0, %t, 31; mad.wide.u32 %rd0, %r0, {}, %a0;", bytes);
}

std::string shared_stride(unsigned bytes) {
  return text(
      ".shared .align 256 .b32 s[4096]; mov.u32 %r1, s; and.b32 %r0, %t, 31;"
      "mad.lo.u32 %r0, %r0, {}, %r1;",
      bytes);
}

TEST_CASE("a strided load that hits takes its bank conflicts or its tags, whichever is more") {
  Simulator simulator(timed({"sm.scheduler=lrr"}));  // So that no warp is left to finish alone.
  // The cycles are those that RRZE-HPC/gpu-benches (gpu-strides) measured on an H200.
  for (const auto& [words, cycles] : std::initializer_list<std::pair<unsigned, double>>{
           {1, 1.01}, {2, 2.01}, {5, 2.0}, {8, 8.0}, {9, 3.0}, {13, 4.1}, {15, 4.6}}) {
    INFO(words);
    CHECK(cycles_per_access(simulator, global_stride(4 * words), "ld.global.u32 %r2, [%rd0];") ==
          within_3_percent(cycles));
  }
}

TEST_CASE("an instruction holds the data path for at least its interval") {
  Simulator simulator(timed({"l1.access_interval=2"}));
  CHECK(cycles_per_access(simulator, shared_stride(4), "ld.shared.u32 %r2, [%r0];") ==
        within_3_percent(2));
  CHECK(cycles_per_access(simulator, shared_stride(8), "ld.shared.u64 %rd2, [%r0];") ==
        within_3_percent(2));
}

TEST_CASE("banks of 8 bytes serve two rows at once") {
  Simulator simulator(timed({"shared.bank_bytes=8"}));
  const std::string word = "ld.shared.u32 %r2, [%r0];";
  CHECK(cycles_per_access(simulator, shared_stride(8), word) == within_3_percent(1));
  CHECK(cycles_per_access(simulator, shared_stride(128), word) == within_3_percent(16));
  CHECK(cycles_per_access(simulator, shared_stride(8), "ld.shared.u64 %rd2, [%r0];") ==
        within_3_percent(1));
}

TEST_CASE("L1 has what the smallest carve-out that fits leaves") {
  const auto latency = [](const std::string& carveouts) {
    Simulator simulator(flat_memory({"shared.carveouts_kib=" + carveouts}));
    return chase_latency(simulator, 160 * kKiB);  // 32 blocks reserve 32 KiB.
  };
  CHECK(latency("[0, 32, 128]") < 40);
  CHECK(latency("[0, 16, 128]") > 200);
}

TEST_CASE("where L1 does not cache global memory, read-only loads have the texture cache") {
  Simulator simulator(
      flat_memory({"l1.caches_global=false", "texture.serves_read_only=true", "texture.bytes=12288",
                   "texture.latency=130", "texture.miss_latency=45", "texture.interval=1"}));
  const double l2 = simulator.gpu().l2.latency;
  CHECK(chase_latency(simulator, 8 * kKiB) == l2);
  CHECK(chase_latency(simulator, 8 * kKiB, "ld.global.nc") == within_3_percent(130));
  CHECK(chase_latency(simulator, 32 * kKiB, "ld.global.nc") ==
        l2 + 45 + 1);  // A pointer is two words.
}

TEST_CASE("a store stays in L1 or evicts, and a miss fetches sectors or a line") {
  const auto hits = [](const std::string& key, const std::string& first) {
    Simulator simulator(timed({key}));
    return timing_of(simulator.run(first + "bar.sync 0; ld.global.u32 %r1, [%a0+64];", {},
                                   {simulator.buffer(32).address()}))
        .l1_hits;
  };
  CHECK(hits("l1.write_allocate=true", "st.global.u32 [%a0+64], %t;") == 1);
  CHECK(hits("l1.write_allocate=false", "st.global.u32 [%a0+64], %t;") == 0);
  CHECK(hits("l1.fetch_bytes=32", "ld.global.u32 %r0, [%a0];") == 0);
  CHECK(hits("l1.fetch_bytes=128", "ld.global.u32 %r0, [%a0];") == 1);
}

TEST_CASE("a shared atomic that is a loop holds its warp for a round per lane of a word") {
  const auto cycles = [](const std::string& key, unsigned stride, const std::string& operation) {
    Simulator simulator(timed({"shared.atomic_loop_latency=90", key}));
    return Chain{shared_stride(stride), "red.shared." + operation}.cycles_per_step(simulator, 512);
  };
  const std::string native = "shared.native_atomics=true";
  CHECK(cycles(native, 4, "add.f32 [%r0], 0f3F800000;") == 90);
  CHECK(cycles(native, 0, "add.f32 [%r0], 0f3F800000;") == 32 * 90);
  CHECK(cycles(native, 4, "add.u32 [%r0], %t;") == within_3_percent(2.37));
  CHECK(cycles(native, 0, "add.u32 [%r0], %t;") == within_3_percent(31 + 2.37));
  CHECK(cycles(native, 0, "add.u32 [%r0], 1;") == within_3_percent(2.37));
  CHECK(cycles("shared.native_atomics=false", 4, "add.u32 [%r0], %t;") == 90);
}

}  // namespace
}  // namespace warpwise::test
