#include "device/rig.h"

namespace warpwise::device {
namespace {

TEST_CASE("grids that share an SM are measured apart") {
  Options options = small_gpu(Mode::kTiming);
  options.gpu.sm.count = 1;
  const std::string count_down =
      kernel_text("count_down", "again: sub.u64 %p, %p, 1; setp.ne.u64 %q, %p, 0; @%q bra again;");
  Rig rig(count_down, options);
  for (const uint32_t threads : {32, 64}) {
    rig.device.submit(rig.prepare("count_down", 2000, {{1}, {threads}}),
                      rig.device.create_stream());
  }
  rig.device.synchronize();

  const std::vector<LaunchRecord>& launches = rig.seen.launches;
  REQUIRE(launches.size() == 2);
  REQUIRE(launches[1].start_ns < launches[0].end_ns / 2);
  const exec::Timing alone = launches[0].result.timing.value_or(exec::Timing{});
  const exec::Timing pair = launches[1].result.timing.value_or(exec::Timing{});
  CHECK(alone.progression.samples == 0);
  CHECK(pair.progression.samples > 0);
  CHECK(pair.progression.wps > 0.99);
  CHECK(alone.units[exec::kIssueSlot].busy_cycles == launches[0].result.counts.warp_instructions);
  CHECK(pair.units[exec::kIssueSlot].busy_cycles == launches[1].result.counts.warp_instructions);
  CHECK(pair.subcore_cycles == pair.cycles * options.gpu.sm.subcores);
}

}  // namespace
}  // namespace warpwise::device
