// What decides a timed launch's figures beside its code: L2, the carve-out and --max-waves.

#include "device/rig.h"

namespace warpwise::device {
namespace {

using doctest::Approx;

constexpr uint32_t kThreads = 256;

/// Points %p at the thread's own word, and loads it into %r0.
constexpr std::string_view kLoadOwnWord = R"(
    mov.u32 %r0, %ctaid.x; mov.u32 %r1, %tid.x;
    mad.lo.u32 %r0, %r0, 256, %r1;
    mad.wide.u32 %p, %r0, 4, %p;
    ld.global.u32 %r0, [%p];)";

std::string measured_text() {
  return kernel_text("streaming",
                     text("{} add.u32 %r0, %r0, 1; st.global.u32 [%p], %r0;", kLoadOwnWord)) +
         kernel_text("compute", R"(
    mov.u32 %r0, %tid.x; mov.u32 %r1, 0;
    again: mad.lo.u32 %r0, %r0, %r0, %r1;
    add.u32 %r1, %r1, 1;
    setp.lt.u32 %q, %r1, 60;
    @%q bra again;
    st.global.u32 [%p], %r0;)");
}

const exec::LaunchResult& measure(Rig& rig, const char* name, uint64_t data, uint32_t blocks) {
  rig.device.submit(rig.prepare(name, data, {{blocks}, {kThreads}}));
  rig.device.synchronize();
  return rig.seen.launches.back().result;
}

TEST_CASE("copies and fills leave their device memory in L2") {
  constexpr uint32_t kBlocks = 16;
  constexpr uint64_t kBytes = uint64_t{kBlocks} * kThreads * 4;
  const auto read_from_dram = [&](CacheControl control, const auto& touch) {
    Options options = small_gpu(Mode::kTiming);
    options.cache_control = control;
    Rig rig(measured_text(), options);
    const uint64_t data = rig.device.allocate(kBytes);
    touch(rig, data);
    return measure(rig, "streaming", data, kBlocks).timing.value().dram_read_bytes;
  };
  std::vector<std::byte> host(kBytes);
  const Place on_host{address_of(host.data())};

  std::function<void(Rig&, uint64_t)> touch = [](Rig&, uint64_t) {};
  uint64_t missed = 0;
  SUBCASE("untouched") { missed = kBytes; }
  SUBCASE("uploaded") {
    touch = [&](Rig& rig, uint64_t data) { rig.device.copy({{data}, on_host, {kBytes}}); };
  }
  SUBCASE("downloaded") {
    touch = [&](Rig& rig, uint64_t data) { rig.device.copy({on_host, {data}, {kBytes}}); };
  }
  SUBCASE("half of each row filled") {
    touch = [&](Rig& rig, uint64_t data) { rig.device.fill({{data, 1024}, {512, kBlocks}}); };
    missed = kBytes / 2;
  }
  SUBCASE("left by a launch") {
    touch = [&](Rig& rig, uint64_t data) { measure(rig, "streaming", data, kBlocks); };
  }
  CHECK(read_from_dram(CacheControl::kNone, touch) == missed);
  CHECK(read_from_dram(CacheControl::kAll, touch) == kBytes);
}

TEST_CASE(
    "a launch takes the kernel's carve-out, else its cache configuration, else the device's") {
  Rig rig;
  const Symbol kernel{rig.module, "increment"};
  const auto carveout = [&] { return rig.prepare("increment", 0).grid.carveout_percent; };
  CHECK_FALSE(carveout());
  rig.device.set_default_carveout(100);
  CHECK(carveout() == 100U);
  rig.device.set_fallback_carveout(kernel, 0);
  CHECK(carveout() == 0U);
  rig.device.set_preferred_carveout(kernel, 25);
  CHECK(carveout() == 25U);
  rig.device.reset();
  CHECK_FALSE(carveout());
}

TEST_CASE("a few waves predict the whole launch") {
  constexpr uint32_t kWave = 4 * 8;
  constexpr uint32_t kBlocks = 30 * kWave + 7;
  for (const char* name : {"streaming", "compute"}) {
    INFO(std::string(name));
    const auto result_with = [&](uint64_t max_waves) {
      Options options = small_gpu(Mode::kTiming);
      options.gpu.dram.clock_mhz /= 33;  // In proportion to the SMs.
      options.max_waves = max_waves;
      Rig rig(measured_text(), options);
      return measure(rig, name, rig.device.allocate(uint64_t{kBlocks} * kThreads * 4), kBlocks);
    };
    const exec::LaunchResult whole = result_with(0);
    const exec::LaunchResult sampled = result_with(6);
    CHECK(whole.timing.value().sampled_blocks == 0);
    CHECK(sampled.timing.value().sampled_blocks >= 6 * kWave);
    CHECK(sampled.timing.value().sampled_blocks < 7 * kWave);
    CHECK(sampled.timing.value().cycles == Approx(whole.timing.value().cycles).epsilon(0.04));
    CHECK(sampled.counts.warp_instructions ==
          Approx(whole.counts.warp_instructions).epsilon(0.001));
  }
}

TEST_CASE("a launch without a clock runs whole, whatever the limit on waves") {
  Options options = small_gpu(Mode::kTiming);
  options.max_waves = 1;
  options.launch_count = 0;
  Rig rig(increment_text(), options);
  const uint64_t counter = rig.device.allocate(4);
  measure(rig, "increment", counter, 100);
  CHECK(at(counter) == 100 * kThreads);
}

TEST_CASE("an instruction that the GPU lacks runs, with one warning") {
  Options options = small_gpu();
  options.gpu.compute.lacks = " shfl  ld.global.nc popc red.shared st.glob";
  Rig rig(increment_text() + ".func count(.param .b32 x) { .reg .b32 %r; popc.b32 %r, 7; ret; }\n" +
              kernel_text("modern", R"(
    ld.global.cg.nc.u32 %r0, [%p];
    ld.global.nc.u32 %r1, [%p];
    { .param .b32 x; st.param.b32 [x], %r1; call count, (x); }
    add.u32 %r0, %r0, 1;
    st.global.u32 [%p], %r0;)"),
          options);
  const uint64_t counter = rig.device.allocate(4);
  for (const char* name : {"increment", "modern", "modern"}) rig.run(name, counter);
  CHECK(at(counter) == 3);
  CHECK(rig.seen.warnings ==
        std::vector<std::string>{"modern uses ld.global.cg.nc.u32, popc.b32, which the h100 does "
                                 "not have. It runs, but its time is a guess"});
}

}  // namespace
}  // namespace warpwise::device
