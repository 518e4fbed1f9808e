#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "exec/memory/transfer.h"

namespace warpwise::exec {

/// How a bulk copy combines its elements with memory's. With no rule, it replaces them.
struct Reduction {
  alu::AtomicRule rule = nullptr;
  uint8_t element_bytes = 0;

  void apply(std::byte* to, std::span<const std::byte> from) const;
};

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
  /// Part of a bulk copy, within one line.
  uint32_t add_run(uint64_t address, std::span<const std::byte> data, const Reduction& reduction);

  enum class Holds : uint8_t { kNothing, kStores, kAtomics };
  Holds holds(uint64_t line_address) const;

  using Line = std::array<std::byte, kLineBytes>;
  /// A line as it will be after this SM's writes: memory itself, or a copy in `scratch`.
  const std::byte* view(uint64_t line_address, Line& scratch) const;
  /// Loads from a line as it will be once this SM's stores to it have been performed.
  void load_through(const Transfer& load, uint32_t line_offset, LaneMask lanes) const;

  /// Entries of different lines may be performed at the same time. Returns whether memory changed;
  /// for stores, only if asked to `watch`.
  bool perform(uint32_t entry, bool watch) const;
  /// Asks the host for what `perform` touches. Each step needs what the one before has fetched.
  void prefetch(uint32_t entry, unsigned step) const;
  static constexpr unsigned kPrefetchSteps = 3;

 private:
  struct Entry {
    uint64_t line_address;
    uint32_t transfer;  // Or, with no lanes, a run.
    LaneMask lanes;
    uint32_t previous;  // In its bucket.
  };

  struct Run {
    Reduction reduction;
    size_t payload;
    uint32_t offset;  // In its line.
    uint32_t bytes;
  };

  /// The transfer's pointers into registers are stale; `payload` has what they pointed at.
  struct Saved {
    Transfer transfer;
    size_t payload;
  };

  static constexpr size_t kBuckets = 512;
  static size_t bucket_of(uint64_t line_address) { return mix_bits(line_address) % kBuckets; }

  uint32_t link(uint64_t line_address, size_t transfer, LaneMask lanes);
  void perform_run(const Entry& entry, std::byte* line) const;
  Transfer restore(const Entry& entry) const;
  void append(const void* bytes, size_t count);
  void replay(uint32_t newest, uint64_t line_address, std::byte* line) const;

  std::vector<Entry> entries_;
  std::vector<Saved> saved_;
  std::vector<Run> runs_;
  std::vector<std::byte> payloads_;
  std::array<uint32_t, kBuckets> buckets_;
};

}  // namespace warpwise::exec
