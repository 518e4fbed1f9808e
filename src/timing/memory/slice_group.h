#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "spec/gpu.h"
#include "timing/memory/dram_channel.h"
#include "timing/memory/request.h"
#include "timing/memory/sector_cache.h"
#include "timing/plugins/plugins.h"

namespace warpwise::timing {

/// In sectors, but for the last.
struct L2Counts {
  uint64_t sectors = 0;
  uint64_t hits = 0;
  uint64_t dram_reads = 0;
  uint64_t dram_writes = 0;
  uint64_t dirtied = 0;
  uint64_t placed = 0;             // Newly in a slice, copies included.
  uint64_t crossed = 0;            // From one partition to another.
  double busiest_atomic_unit = 0;  // In cycles.

  L2Counts& operator+=(const L2Counts& more) {
    sectors += more.sectors;
    hits += more.hits;
    dram_reads += more.dram_reads;
    dram_writes += more.dram_writes;
    dirtied += more.dirtied;
    placed += more.placed;
    crossed += more.crossed;
    busiest_atomic_unit = std::max(busiest_atomic_unit, more.busiest_atomic_unit);
    return *this;
  }
};

using L2Ledger = std::array<L2Counts, kAccounts>;

/// The slices that can hold one set of lines: one in each partition.
///
/// A line has a home among them, which has its DRAM and does its atomics. An SM of another
/// partition reaches it over a link, and keeps a copy in its own. L2 is write-back, and a write
/// fetches nothing. Groups share no state, so each can run on its own host thread.
class alignas(64) SliceGroup {
 public:
  SliceGroup(const spec::Gpu& gpu, uint32_t number, Plugins& plugins);

  /// Sets `request.done`. Requests must come in the order in which they were issued.
  void serve(Request& request, L2Counts& counts);
  void prefetch(const Request& request) const;

  /// Puts a whole clean line in its home, in no time.
  void install(uint32_t line, bool written);
  void clear();
  /// Forgets how long the account has held the atomic units.
  void close(Account account);

  // For an L2Guide.
  unsigned home_of(uint32_t line) const;
  /// Gives a partition just these sectors of the line, clean. What it replaces leaves for free.
  void suppose(uint32_t line, unsigned partition, uint8_t sectors);
  /// Makes a request that has been served wait for the eviction of so many dirty sectors.
  void write_back(Request& request, unsigned sectors, L2Counts& counts);

 private:
  struct Slice {
    Slice(const spec::Gpu& gpu, std::unique_ptr<GuardedPolicy> policy);

    SectorCache cache;
    RateLimiter port;
    RateLimiter link;  // Out of its partition.
    RateLimiter atomic_unit;
    std::array<double, kAccounts> atomic_cycles{};
    DramChannel dram;
  };

  /// One request's way through the group.
  struct Visit {
    const Request& request;
    uint32_t tag;
    L2Counts& counts;
  };

  static CacheLine& allocate(Slice& slice, const Visit& visit, Cycle& ready);
  Cycle read_home(Slice& home, const Visit& visit, uint8_t sectors);
  Cycle read_far(Slice& near, Slice& home, const Visit& visit);
  Cycle write(Slice& near, Slice& home, const Visit& visit);
  Cycle update(Slice& near, Slice& home, const Visit& visit);
  void drop_copies(uint32_t tag, uint8_t sectors, const Slice& home, const Slice& kept);

  const spec::Gpu& gpu_;
  hwy::Divisor groups_;
  unsigned home_shift_;
  double write_sector_cycles_;
  std::vector<Slice> slices_;
};

}  // namespace warpwise::timing
