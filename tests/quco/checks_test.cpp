#include "quco/checks.h"

#include "fixtures.h"
#include "warpwise/quco/policy.h"

namespace warpwise::quco {
namespace {

/// Slots of 4,096 and 1,024 bytes, two of each, after 128 bytes for the barriers.
std::string problem_after(void (*damage)(Configuration&)) {
  Configuration configuration{.status = Status::kConfigured,
                              .tile = 256,
                              .blocks = 1,
                              .shared_bytes = 10368,
                              .queues = {{2, 4096, 128, 0}, {2, 1024, 8320, 32}}};
  damage(configuration);
  return problem_with(configuration, usual_request(), h100_table()).value_or("none");
}

std::string problem_after(void (*damage)(Request&)) {
  Request request = usual_request();
  damage(request);
  return problem_with(request).value_or("none");
}

TEST_CASE("a configuration that could harm a kernel is named") {
  using C = Configuration;
  CHECK(problem_after([](C&) {}) == "none");
  check_has(problem_after([](C& c) { c.tile = 32; }), "tile of 32 columns");
  check_has(problem_after([](C& c) { c.tile = 16384; }), "from 64 to 8192");
  check_has(problem_after([](C& c) { c.tile = 192; }), "not a power of two");
  check_has(problem_after([](C& c) { c.tile = 512; }), "slots of 4096 bytes for tiles of 8192");
  check_has(problem_after([](C& c) { c.blocks = 0; }), "0 blocks");
  check_has(problem_after([](C& c) { c.shared_bytes = 232449; }), "room for 232448");
  check_has(problem_after([](C& c) { --c.shared_bytes; }), "beyond its 10367 bytes");
  check_has(problem_after([](C& c) { c.queues[1].slots = 0; }), "queue 1 has no slots");
  check_has(problem_after([](C& c) { c.queues[0].slots = 16; }), "ring of 16 slots");
  check_has(problem_after([](C& c) { c.queues[1].slots = 15; }), "ring of 15 slots");
  check_has(problem_after([](C& c) { c.queues[0].data_offset = 64; }), "multiples of 128");
  check_has(problem_after([](C& c) { c.queues[1].barrier_offset = 36; }), "multiple of 8");
  check_has(problem_after([](C& c) { c.queues[1].barrier_offset = 24; }),
            "the barriers of queue 1 (bytes 24 to 56) overlap the barriers of queue 0");
  check_has(problem_after([](C& c) { c.queues[1].data_offset = 8192; }), "overlap the slots");
  check_has(problem_after([](C& c) { c.queues[1].slot_bytes = 1U << 31; }), "beyond");
}

TEST_CASE("a stationary queue may have a slot for each of its tiles") {
  CHECK(problem_after([](Configuration& c) {
          c.queues[1] = {16, 1024, 8320, 24704};
          c.shared_bytes = 24960;
        }) == "none");
}

TEST_CASE("a bad request is named") {
  CHECK(problem_after([](Request&) {}) == "none");
  check_has(problem_after([](Request& r) { r.queue_count = 13; }), "13 queues");
  check_has(problem_after([](Request& r) { r.queues[1].rows = 0; }), "queue 1");
  check_has(problem_after([](Request& r) { r.min_tile = 48; }), "from 48 to 8192");
  check_has(problem_after([](Request& r) { r.policy = Policy::kFixed; }), "fixes the tile at 0");
  check_has(problem_after([](Request& r) { r.consumer_warps = 40; }), "40 consumer");
}

}  // namespace
}  // namespace warpwise::quco
