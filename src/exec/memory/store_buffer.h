#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "exec/memory/transfer.h"

namespace warpwise::exec {

/// The global stores and atomics of one SM that have not reached memory yet.
///
/// While SMs run side by side, memory stands still and their writes collect here, line by line.
/// The timing model then performs all of them in an order that does not depend on host threads.
class StoreBuffer {
 public:
  static constexpr uint32_t kNone = ~uint32_t{0};

  StoreBuffer() { buckets_.fill(kNone); }

  bool empty() const { return entries_.empty(); }
  void clear();

  /// Copies what a transfer reads from registers. Its lines are then added one by one.
  void begin(const Transfer& transfer);
  uint32_t add(uint64_t line_address, LaneMask lanes);

  enum class Holds : uint8_t { kNothing, kStores, kAtomics };
  Holds holds(uint64_t line_address) const;

  /// Loads from a line as it will be once this SM's stores to it have been performed.
  void load_through(const Transfer& load, uint32_t line_offset, LaneMask lanes) const;

  /// Entries of different lines may be performed at the same time. Returns whether memory changed;
  /// for stores, only if asked to `watch`.
  bool perform(uint32_t entry, bool watch) const;

 private:
  struct Entry {
    uint64_t line_address;
    uint32_t transfer;
    LaneMask lanes;
    uint32_t previous;  // In its bucket.
  };

  /// The transfer's pointers into registers are stale; `payload` has what they pointed at.
  struct Saved {
    Transfer transfer;
    size_t payload;
  };

  static constexpr size_t kBuckets = 512;
  static size_t bucket_of(uint64_t line_address) { return mix_bits(line_address) % kBuckets; }

  Transfer restore(const Entry& entry) const;
  void append(const void* bytes, size_t count);
  void replay_stores(uint32_t newest, uint64_t line_address, std::byte* line) const;

  std::vector<Entry> entries_;
  std::vector<Saved> saved_;
  std::vector<std::byte> payloads_;
  std::array<uint32_t, kBuckets> buckets_;
};

}  // namespace warpwise::exec
