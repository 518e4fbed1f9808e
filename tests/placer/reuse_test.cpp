#include "placer/reuse.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <list>
#include <set>
#include <vector>

#include "support/random.h"

namespace warpwise::placer {
namespace {

constexpr Grain kLines{128, 128};

/// One lane's offsets.
Reuse reuse_of(const std::vector<uint32_t>& offsets, Grain grain, uint64_t extent,
               float weight = 1) {
  std::vector<passes::WarpAccess> accesses(offsets.size());
  std::vector<Touch> touches;
  for (uint32_t index = 0; index < offsets.size(); ++index) {
    accesses[index] = {0, 1, {offsets[index]}};
    touches.push_back({&accesses[index], index + 1, index, weight});
  }
  return measure_reuse(touches, offsets.size(), grain, extent);
}

std::vector<uint32_t> skewed_offsets(size_t count, uint32_t lines, uint32_t seed) {
  test::Random random(seed);
  std::vector<uint32_t> offsets(count);
  for (uint32_t& offset : offsets) offset = random.below(1 + random.below(lines)) * 128;
  return offsets;
}

TEST_CASE("a footprint is the mean over all windows of the blocks that they touch") {
  const std::vector<uint32_t> offsets = skewed_offsets(200, 40, 1);
  const Reuse reuse = reuse_of(offsets, kLines, 1 << 20);
  for (size_t window = 1; window_length(window) <= offsets.size(); ++window) {
    const uint32_t length = window_length(window);
    double blocks = 0;
    for (auto start = offsets.begin(); start + length <= offsets.end(); ++start) {
      blocks += static_cast<double>(std::set(start, start + length).size());
    }
    const auto windows = static_cast<double>(offsets.size() - length + 1);
    CHECK(reuse.footprint[window] == doctest::Approx(128 * blocks / windows).epsilon(1e-4));
  }
}

TEST_CASE("the misses of a window are those of an LRU cache of its footprint") {
  const std::vector<uint32_t> offsets = skewed_offsets(4000, 256, 2);
  const Reuse reuse = reuse_of(offsets, kLines, 1 << 20);
  for (size_t window = 8; window <= 18; ++window) {
    const auto lines = static_cast<size_t>(reuse.footprint[window] / 128);
    std::list<uint32_t> cache;
    double misses = 0;
    for (const uint32_t offset : offsets) {
      misses += cache.remove(offset) == 0 ? 1 : 0;
      cache.push_front(offset);
      if (cache.size() > lines) cache.pop_back();
    }
    CHECK(reuse.requests.beyond[window] == doctest::Approx(misses).epsilon(0.05));
  }
}

TEST_CASE("a block's other pieces still miss, and lanes that share a piece fetch it once") {
  passes::WarpAccess access{0, kAllLanes};
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) access.offsets[lane] = 96 + 4 * lane;
  const passes::WarpAccess first_word{0, 1};
  const std::vector<Touch> touches = {{&access, 1, 0}, {&first_word, 2, 0}, {&access, 3, 1}};
  const Reuse reuse = measure_reuse(touches, 3, {128, 32}, 256);
  CHECK(reuse.pieces.all == 9);
  CHECK(reuse.pieces.beyond.back() == 5);
  CHECK(reuse.requests.all == 5);
  CHECK(reuse.requests.beyond.back() == 3);
  CHECK(reuse.waits.all == 2);
  CHECK(reuse.waits.beyond.back() == 1);
}

TEST_CASE("a warp waits for a line that another has missed in the same turn") {
  const passes::WarpAccess word{0, 1};
  const std::vector<Touch> touches = {
      {&word, 1, 0, 1, 1}, {&word, 2, 1, 1, 1}, {&word, 3, 2, 1, 3}, {&word, 4, 3, 1, 3}};
  const Reuse reuse = measure_reuse(touches, 4, kLines, 128);
  CHECK(reuse.requests.beyond.back() == 1);
  CHECK(reuse.waits.beyond.back() == 2);
}

TEST_CASE("blocks that were not profiled hit in an array that the cache holds whole") {
  const std::vector<uint32_t> offsets = {0, 128, 256, 384};
  CHECK(reuse_of(offsets, kLines, 512, 100).pieces.beyond.back() == doctest::Approx(4));
  CHECK(reuse_of(offsets, kLines, 512, 100).footprint.back() == 512);
  CHECK(reuse_of(offsets, kLines, 1 << 20, 100).pieces.beyond.back() == 400);
}

}  // namespace
}  // namespace warpwise::placer
