#include "warpwise/quco/policy.h"

#include <limits>

#include "quco/fixtures.h"

namespace warpwise::quco {
namespace {

Configuration configured(const Request& request, const Table& table = h100_table()) {
  Configuration configuration;
  configure(table, request, configuration);
  return configuration;
}

/// Two vectors of floats, whose tiles are dealt to the blocks.
Request vector_sum(uint32_t length, Policy policy) {
  Request request = usual_request();
  request.policy = policy;
  request.jobs = request.splits = 1;
  request.length = length;
  request.intensity = 1.0F / 12;
  request.queues[0] = request.queues[1] = {QueueKind::kStreaming, 4, 1, 0, 1, 1};
  return request;
}

/// The paper's main GPU (its table II), with the values that it leaves out assumed.
Table r9_nano() {
  Table table = h100_table();
  table.clock_mhz = 1000;
  table.sm_count = table.fma_per_cycle = table.line_bytes = 64;
  table.shared_bytes = table.shared_bytes_per_block = 64 * 1024;
  table.l2_latency = 300;
  table.dram_latency = 450;
  table.tma_latency = 0;
  table.dram_mb_per_s = 512'000;
  return table;
}

TEST_CASE("the paper's algorithms give what they do by hand on its GPU") {
  // With 8 consumers, tiles of 1,024, 2,048 and 4,096 score 0.0051, 0.0060 and 0.0056.
  Request request = vector_sum(1 << 24, Policy::kPaper);
  request.consumer_warps = 8;
  request.queue_count = 1;
  request.intensity = 2;
  const Configuration usual = configured(request, r9_nano());
  CHECK(usual.tile == 2048);
  CHECK(usual.tile_reason == Reason::kBestScore);
  // Little's law asks for 1022 / 16 slots. That is cut to 8, and halved for 64 compute units.
  CHECK(usual.queues[0].slots == 4);
  CHECK(usual.queues[0].reason == Reason::kManySms);

  request.intensity = 8;
  CHECK(configured(request, r9_nano()).tile == 1024);
  request.intensity = 0.5F;
  const Configuration low = configured(request, r9_nano());
  CHECK(low.tile == 4096);
  // Four slots of 16 KiB leave no room for their barriers.
  CHECK(low.queues[0].slots == 2);
  CHECK(low.queues[0].reason == Reason::kFitsSharedMemory);
}

TEST_CASE("a fixed choice is laid out as barriers, then each queue's slots") {
  Request request = usual_request();
  request.policy = Policy::kFixed;
  request.fixed_tile = 1024;
  request.fixed_slots = 3;
  const Configuration chosen = configured(request);
  REQUIRE(chosen.status == Status::kConfigured);
  CHECK(chosen.queues[0].slot_bytes == 4 * 4096);
  CHECK(chosen.queues[0].data_offset == 128);
  CHECK(chosen.queues[1].slots == 4);
  CHECK(chosen.queues[1].barrier_offset == 3 * 16);
  CHECK(chosen.queues[1].data_offset == 128 + 3 * 16384);
  CHECK(chosen.shared_bytes == 128 + 3 * 16384 + 4 * 4096);
  CHECK(chosen.blocks_per_sm == 3);
  CHECK(chosen.blocks == 3 * 132);
}

TEST_CASE("every policy fills shared memory to the byte, and refuses one more") {
  constexpr uint32_t kLeast = 128 + 5 * 64 * 4;
  for (const Policy policy : {Policy::kQuco, Policy::kPaper}) {
    Request request = usual_request();
    request.policy = policy;
    request.shared_bytes = h100_table().shared_bytes_per_block - kLeast;
    const Configuration tight = configured(request);
    CHECK(tight.status == Status::kConfigured);
    CHECK(tight.shared_bytes == kLeast);

    ++request.shared_bytes;
    const Configuration refused = configured(request);
    CHECK(refused.status == Status::kTooLarge);
    CHECK(refused.shared_bytes == kLeast);
    CHECK(refused.room_bytes == kLeast - 128);
  }
}

TEST_CASE("our policy gives every SM work, and a lone block enough tiles in flight") {
  const Configuration spread = configured(vector_sum(200'000, Policy::kQuco));
  CHECK(spread.blocks >= 132);

  Request lone = usual_request();
  lone.jobs = lone.queues[1].readers = 1;
  lone.length = 1 << 20;
  const Configuration deep = configured(lone);
  // By Little's law, a round trip of 650 cycles at 107 bytes a cycle.
  CHECK(deep.queues[0].slots * (deep.queues[0].slot_bytes + deep.queues[1].slot_bytes) >=
        650 * 107);
}

TEST_CASE("our policy predicts that a long stream takes as long as DRAM needs") {
  const Configuration chosen = configured(vector_sum(1 << 28, Policy::kQuco));
  const double bytes_per_cycle = 1.0 * h100_table().dram_mb_per_s / h100_table().clock_mhz;
  CHECK(chosen.bound == Bound::kDram);
  CHECK(chosen.predicted_cycles == doctest::Approx(0x1p31 / bytes_per_cycle).epsilon(0.02));
}

TEST_CASE("a slower clock changes the choice") {
  Table slow = h100_table();
  slow.clock_mhz /= 2;
  Request request = usual_request();
  request.jobs = request.queues[1].readers = 256;
  request.length = 2048;
  const Configuration at_full = configured(request);
  const Configuration at_half = configured(request, slow);
  CHECK(at_half.predicted_cycles < at_full.predicted_cycles);
  CHECK((at_half.tile != at_full.tile || at_half.queues[0].slots != at_full.queues[0].slots));
}

TEST_CASE("a stated intensity counts in place of what the PTX says") {
  Request request = usual_request();
  const Configuration stated = configured(request);
  request.work = {4000, 100, 20, 0};
  CHECK(configured(request).predicted_cycles == stated.predicted_cycles);
  request.intensity = -1;
  CHECK(intensity_of(request).value() == 200);
  CHECK(configured(request).bound == Bound::kCompute);
  request.intensity = std::numeric_limits<float>::quiet_NaN();
  CHECK(configured(request).status == Status::kBadRequest);
}

}  // namespace
}  // namespace warpwise::quco
