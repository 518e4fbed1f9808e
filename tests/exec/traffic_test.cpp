// Sectors and bank conflicts.
#include <array>
#include <functional>
#include <set>

#include "support/checks.h"
#include "support/random.h"

namespace warpwise::test {
namespace {

using Offsets = std::function<uint32_t(uint32_t lane)>;

std::string_view shape_of(unsigned bytes) {
  return std::array{"u8 %r9", "u16 %r9", "u32 %r9", "u64 %rd9",
                    "v2.u64 {%rd9, %rd10}"}[lowest_bit(bytes)];
}

/// What one instruction on [%rd1] or [%r1] adds to the counts.
exec::Counts counts_of(Simulator& simulator, std::string_view instruction, const Offsets& offset_of,
                       LaneMask lanes) {
  const auto offsets = simulator.buffer(kWarpSize);
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) offsets[lane] = offset_of(lane);
  const Run run = simulator.run(text(R"(.shared .align 128 .b8 tile[8192];
              mad.wide.u32 %rd1, %t, 4, %a0; ld.global.u32 %r1, [%rd1];
              mad.wide.u32 %rd1, %r1, 1, %a1; mov.u32 %r2, tile; add.u32 %r1, %r1, %r2;
              shl.b32 %r2, 1, %t; and.b32 %r2, %r2, {}; setp.ne.u32 %p1, %r2, 0; @%p1 {};)",
                                     lanes, instruction),
                                {}, {offsets.address(), simulator.buffer<char>(8192).address()});
  require_completed(run);
  exec::Counts counts = run.counts;
  counts.global_requests -= 1;
  counts.global_sectors -= 4;
  return counts;
}

uint64_t sectors(Simulator& simulator, unsigned bytes, const Offsets& offsets,
                 LaneMask lanes = kAllLanes) {
  const exec::Counts counts =
      counts_of(simulator, text("ld.global.{}, [%rd1]", shape_of(bytes)), offsets, lanes);
  CHECK(counts.global_requests == 1);
  return counts.global_sectors;
}

uint64_t conflicts(Simulator& simulator, unsigned bytes, const Offsets& offsets,
                   LaneMask lanes = kAllLanes) {
  const exec::Counts counts =
      counts_of(simulator, text("ld.shared.{}, [%r1]", shape_of(bytes)), offsets, lanes);
  CHECK(counts.shared_requests == 1);
  return counts.shared_bank_conflicts;
}

Offsets strided(uint32_t stride, uint32_t start = 0) {
  return [=](uint32_t lane) { return start + lane * stride; };
}

TEST_CASE("sectors of the usual patterns") {
  on_each(all_setups(), [](Simulator& simulator) {
    CHECK(sectors(simulator, 4, strided(4)) == 4);
    CHECK(sectors(simulator, 4, strided(4, 4)) == 5);
    CHECK(sectors(simulator, 4, strided(4), 0xFF00) == 1);
    CHECK(sectors(simulator, 4, strided(0)) == 1);
    CHECK(sectors(simulator, 4, strided(8)) == 8);
    CHECK(sectors(simulator, 4, strided(128)) == 32);
    CHECK(sectors(simulator, 1, strided(1)) == 1);
    CHECK(sectors(simulator, 8, strided(8)) == 8);
    CHECK(sectors(simulator, 16, strided(16)) == 16);
  });
}

TEST_CASE("bank conflicts of the usual patterns") {
  on_each(all_setups(), [](Simulator& simulator) {
    CHECK(conflicts(simulator, 4, strided(4)) == 0);
    CHECK(conflicts(simulator, 4, strided(0)) == 0);
    CHECK(conflicts(simulator, 4, strided(8)) == 1);
    CHECK(conflicts(simulator, 4, strided(12)) == 0);
    CHECK(conflicts(simulator, 4, strided(128)) == 31);
    CHECK(conflicts(simulator, 4, strided(128), 0xF) == 3);
    CHECK(conflicts(simulator, 4, strided(132)) == 0);
    CHECK(conflicts(simulator, 1, strided(1)) == 0);
    CHECK(conflicts(simulator, 8, strided(8)) == 0);
    CHECK(conflicts(simulator, 8, strided(16)) == 2);  // Two-way, in each half of the warp.
    CHECK(conflicts(simulator, 16, strided(16)) == 0);
    CHECK(conflicts(simulator, 16, strided(128)) == 28);  // Eight-way, in each quarter.
  });
}

TEST_CASE("lanes that update one shared word take turns") {
  on_each(both_modes(), [](Simulator& simulator) {
    const auto of = [&](uint32_t stride) {
      return counts_of(simulator, "red.shared.max.u32 [%r1], %t", strided(stride), kAllLanes)
          .shared_bank_conflicts;
    };
    CHECK(of(4) == 0);
    CHECK(of(0) == 31);
  });
}

TEST_CASE("random patterns count as sets of sectors and of words in each bank do") {
  Random random(3);
  on_each(all_setups(), [&](Simulator& simulator) {
    for (int trial = 0; trial < 150; ++trial) {
      const unsigned bytes = 1U << random.below(5);
      const LaneMask lanes = random.lanes();
      const uint32_t span = random.pick({1U, 1U, 8U, 64U, 200U});
      const uint32_t stride = random.pick({0U, 1U, 1U, 2U, 3U, 8U});
      const uint32_t start = random.below(64);
      std::array<uint32_t, kWarpSize> offsets{};
      std::set<uint32_t> touched;
      std::array<std::set<uint32_t>, 32> banks;
      size_t deepest = 0;
      for (const unsigned lane : SetBits(lanes)) {
        offsets[lane] = (start + lane * stride + random.below(span)) * bytes;
        touched.insert(offsets[lane] / 32);
        std::set<uint32_t>& bank = banks[offsets[lane] / 4 % 32];
        bank.insert(offsets[lane] / 4);
        deepest = std::max(deepest, bank.size());
      }
      const Offsets offset_of = [&](uint32_t lane) { return offsets[lane]; };
      CHECK(sectors(simulator, bytes, offset_of, lanes) == touched.size());
      if (bytes <= 4) CHECK(conflicts(simulator, bytes, offset_of, lanes) == deepest - 1);
    }
  });
}

TEST_CASE("a generic access is a request to each space that it reaches") {
  on_each(both_modes(), [](Simulator& simulator) {
    const Run run = simulator.run(
        R"(.shared .b32 common; .local .b32 own; mov.u64 %rd1, %a0;
           setp.lt.u32 %p1, %t, 20; @%p1 cvta.shared.u64 %rd1, common;
           setp.lt.u32 %p1, %t, 10; @%p1 cvta.local.u64 %rd1, own; st.u32 [%rd1], 1;)",
        {}, {simulator.buffer(1).address()});
    CHECK(run.counts.global_requests == 1);
    CHECK(run.counts.global_sectors == 1);
    CHECK(run.counts.shared_requests == 1);
    CHECK(run.counts.local_requests == 1);
  });
}

}  // namespace
}  // namespace warpwise::test
