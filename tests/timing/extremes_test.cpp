// Researchers set keys far from any real GPU's. No value that is accepted may change a result.
#include <random>

#include "spec/keys.h"
#include "spec/load.h"
#include "spec/occupancy.h"
#include "timing/measure.h"

namespace warpwise::test {
namespace {

/// Sums each block's thread numbers through shared memory, local memory, a shuffle and atomics.
constexpr std::string_view kEverything = R"(
  .shared .b32 partial; .local .b32 scratch[4];
  and.b32 %r0, %t, 3; mov.u32 %r1, scratch; mad.lo.u32 %r1, %r0, 4, %r1;
  st.local.u32 [%r1], %g; ld.local.u32 %r2, [%r1];
  shfl.sync.bfly.b32 %r2, %r2, 5, 31, -1;
  red.shared.add.u32 [partial], %r2;
  bar.sync 0;
  setp.ne.u32 %p0, %t, 0; @%p0 ret;
  ld.shared.u32 %r3, [partial];
  fence.sc.cta;
  mad.wide.u32 %rd0, %g, 4, %a0; st.global.u32 [%rd0+256], %r3; ld.global.u32 %r3, [%rd0+256];
  atom.acq_rel.gpu.global.add.u32 %r4, [%a0], %r3;
  red.global.add.u32 [%a0+4], 1;
)";

/// A few keys, each at one end of its range, such that the description is valid and a block fits.
std::vector<std::string> extreme_overrides(std::mt19937& random) {
  spec::Gpu scratch;
  const std::vector<spec::Key> keys = spec::keys_of(scratch);
  std::vector<std::string> overrides;
  while (overrides.size() < 12) {
    const spec::Key& key = keys[random() % keys.size()];
    if (key.rule.accepts != nullptr) continue;
    const bool low = random() % 2 == 0;
    std::string value = text("{}", low ? key.least : key.most);
    if (std::holds_alternative<bool*>(key.member)) value = text("{}", !low);
    if (std::holds_alternative<std::vector<uint32_t>*>(key.member)) value = text("[{}]", value);
    overrides.push_back(text("{}={}", key.name, value));
    try {
      const spec::Gpu gpu = spec::load_gpu("h100", overrides);
      if (spec::occupancy(gpu, {64, 16, 4}).blocks_per_sm > 0) continue;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the override is dropped below.
    }
    overrides.pop_back();
  }
  return overrides;
}

TEST_CASE("keys at the ends of their ranges change only the time") {
  std::mt19937 random(4);
  for (int trial = 0; trial < 60; ++trial) {
    const std::vector<std::string> overrides = extreme_overrides(random);
    std::string listed;
    for (const std::string& each : overrides) listed += each + " ";
    INFO(listed);

    constexpr uint32_t kBlocks = 20;
    constexpr uint32_t kThreads = kBlocks * 64;
    Simulator simulator(timed(overrides));
    const Buffer<uint32_t> out = simulator.buffer(64 + kThreads);
    const exec::Timing timing = timing_of(simulator.run(
        kEverything, {.grid = {kBlocks}, .block = {64}, .registers = 16}, {out.address()}));
    CHECK(out[0] == kThreads * (kThreads - 1) / 2);
    CHECK(out[1] == kBlocks);
    CHECK(timing.cycles > simulator.gpu().sm.special_register_latency);
    CHECK(timing.achieved_occupancy <= 1);
    CHECK(*std::ranges::max_element(timing.stalls) <= timing.cycles * kThreads / 32);
  }
}

}  // namespace
}  // namespace warpwise::test
