// The small structures, each against a plain model.
#include <doctest/doctest.h>

#include <list>
#include <map>
#include <random>
#include <set>

#include "base/error.h"
#include "timing/memory/sector_cache.h"
#include "timing/thread_pool.h"
#include "timing/wake_queue.h"

namespace warpwise::timing {
namespace {

TEST_CASE("the wake queue agrees with a map of times") {
  std::mt19937 random(1);
  WakeQueue queue;
  std::map<unsigned, Cycle> times;
  Cycle now = 1000;
  for (int step = 0; step < 20'000; ++step) {
    const auto delay = [&] { return random() % (random() % 4 == 0 ? 200 : 6); };
    if (const unsigned slot = random() % kMaxSlots; !times.contains(slot)) {
      queue.add(slot, times[slot] = now + delay());
    }
    Cycle earliest = kNever;
    for (const auto& [slot, time] : times) earliest = std::min(earliest, time);
    REQUIRE(queue.earliest() == earliest);
    if (random() % 3 != 0) continue;

    now += delay();
    SlotMask due = 0;
    for (const auto& [slot, time] : times) due |= time <= now ? slot_bit(slot) : 0;
    std::erase_if(times, [&](const auto& entry) { return entry.second <= now; });
    REQUIRE(queue.take_due(now) == due);
  }
}

TEST_CASE("one set of the cache agrees with an LRU list") {
  std::mt19937 random(2);
  SectorCache cache(8, 8);
  std::list<uint32_t> recent;
  for (int step = 0; step < 5000; ++step) {
    const uint32_t tag = random() % 14;
    const bool present = recent.remove(tag) > 0;
    recent.push_front(tag);
    uint32_t victim = 0;
    if (recent.size() > 8) {
      victim = recent.back() + 1;
      recent.pop_back();
    }
    REQUIRE((cache.find(tag) != nullptr) == present);
    uint8_t evicted = 0;
    CacheLine& line = cache.touch(tag, evicted);
    REQUIRE((line.valid != 0) == present);
    REQUIRE(evicted == victim);
    line.valid = 1;
    line.dirty = static_cast<uint8_t>(tag + 1);
  }
}

TEST_CASE("consecutive lines fill the buckets evenly, and no power-of-two stride crowds a few") {
  for (const uint32_t buckets : {64U, 80U}) {
    for (uint32_t stride = 1; stride <= 1 << 16; stride *= 2) {
      std::vector<unsigned> load(buckets);
      for (uint32_t line = 0; line < 32 * buckets; ++line) {
        ++load.at(spread(line * stride, hwy::Divisor(buckets)));
      }
      INFO(buckets, " buckets, stride ", stride);
      CHECK(*std::ranges::max_element(load) <= (stride == 1 ? 32 : 64));
    }
  }
}

TEST_CASE("a rate limiter keeps fractions of a cycle, and saves up nothing while idle") {
  RateLimiter limiter(0.25);
  CHECK(limiter.take(10, 4) == 10);
  CHECK(limiter.take(10, 1) == 11);
  CHECK(limiter.take(10, 400) == 111);
  CHECK(limiter.take(500, 5) == 501);
}

TEST_CASE("the thread pool runs every item once, and passes on a failure") {
  ThreadPool pool(5);
  std::mt19937 random(3);
  for (int job = 0; job < 2000; ++job) {
    const unsigned threads = 1 + random() % 5;
    std::vector<unsigned> visits(random() % 40);
    pool.run(threads, static_cast<uint32_t>(visits.size()),
             [&](uint32_t item, unsigned thread) { visits[item] += thread < threads ? 1 : 2; });
    REQUIRE(visits == std::vector<unsigned>(visits.size(), 1));
  }
  const auto second_fails = [](uint32_t item, unsigned) {
    if (item == 1) fail("item {}", item);
  };
  CHECK_THROWS_WITH_AS(pool.run(3, 3, second_fails), "item 1", Error);
  CHECK_NOTHROW(pool.run(3, 3, [](uint32_t, unsigned) {}));
}

TEST_CASE("the thread pool gives the rest of a held thread's items to another") {
  constexpr uint32_t kItems = 10;
  ThreadPool pool(2);
  std::atomic<uint32_t> done = 0;
  pool.run(2, kItems, [&](uint32_t item, unsigned) {
    while (item == 0 && done < kItems - 1) std::this_thread::yield();
    ++done;
  });
  CHECK(done == kItems);
}

}  // namespace
}  // namespace warpwise::timing
