// What the QuCo unit reads and writes. The firmware, the simulator and users' programs share this
// file, so it needs only a freestanding C++17, and every field is a 32-bit word.

#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): the firmware has no C++ library.

// NOLINTBEGIN(modernize-avoid-c-arrays): nor has it std::array.
namespace warpwise::quco {

/// Of the three records below.
constexpr uint32_t kInterfaceVersion = 1;
constexpr uint32_t kMaxQueues = 12;
constexpr uint32_t kMaxSlots =
    8;  // Of a ring. A stationary queue that holds all its tiles has more.

/// The GPU Specification Table. Times are in SM cycles, and rates are for the whole GPU unless the
/// name says otherwise.
struct Table {
  uint32_t version;
  uint32_t clock_mhz;
  uint32_t sm_count;
  uint32_t subcores;
  uint32_t max_warps;  // These five are of one SM.
  uint32_t max_blocks;
  uint32_t registers;
  uint32_t fma_per_cycle;
  uint32_t shared_bytes;
  uint32_t register_granule;  // For a warp.
  uint32_t shared_bytes_per_block;
  uint32_t shared_reserved_bytes;  // Of each block.
  uint32_t shared_granule;
  uint32_t line_bytes;
  uint32_t l1_bytes;       // With shared memory.
  uint32_t l1_max_misses;  // Lines that an SM's loads can have in flight.
  uint32_t l2_kib;
  uint32_t l2_latency;
  uint32_t l2_bytes_per_cycle;
  uint32_t dram_latency;   // Beyond L2's.
  uint32_t dram_mb_per_s;  // What reads can reach.
  uint32_t sm_read_bytes_per_cycle;
  uint32_t sm_write_bytes_per_cycle;
  uint32_t tma_latency;  // Beyond L2's.
  uint32_t tma_issue_cycles;
  uint32_t tma_bytes_per_cycle;
  uint32_t reserved[38];
};
static_assert(sizeof(Table) == 256);

enum class Policy : uint32_t {
  kQuco,   // Ours.
  kPaper,  // The paper's three algorithms.
  kFixed,  // The request's own tile and slots.
};

/// How the kernel was compiled to move tiles.
enum class Transport : uint32_t { kLoads, kAsyncCopy, kTma };

enum class QueueKind : uint32_t {
  kStreaming,
  kStationary,  // All jobs read the same tiles. They are fetched once if the queue can hold them.
};

/// A tile of a queue is `rows` rows of as many columns as the configuration says, plus `halo`.
struct QueueRequest {
  QueueKind kind;
  uint32_t element_bytes;
  uint32_t rows;
  uint32_t halo;     // Further columns that each row needs in its slot: overlap, or padding.
  uint32_t readers;  // Jobs that read the same data, so that all but one find it in L2. At least 1.
  uint32_t copies;   // TMA instructions for a tile.
};

/// What the consumers of one block do for one column of all queues.
struct Work {
  float operations;    // Floating-point, with a multiply-add as two.
  float instructions;  // Of warps. 0 if unknown.
  float shared_bytes;  // Loaded by lanes from the slots. 0 if unknown.
  float stored_bytes;  // To global memory.
};

/// A job streams `length` columns of every queue, a tile at a time. Jobs are dealt to the blocks in
/// turn. With `splits` set, single tiles are dealt instead.
struct Request {
  uint32_t version;
  Policy policy;
  Transport transport;
  uint32_t jobs;
  uint32_t length;
  uint32_t splits;
  uint32_t min_tile;  // Both are powers of two, and so is every tile between that is tried.
  uint32_t max_tile;
  uint32_t consumer_warps;
  uint32_t producer_warps;
  uint32_t registers;     // Of a thread.
  uint32_t shared_bytes;  // That the kernel declares itself.
  /// Operations for each byte of global traffic, as the user gave it. If it is negative, `work`
  /// says; and if that is all 0 too, nobody knows.
  float intensity;
  Work work;
  uint32_t fixed_tile;  // For Policy::kFixed.
  uint32_t fixed_slots;
  uint32_t fixed_stationary_slots;  // 0 for all its tiles.
  uint32_t queue_count;
  QueueRequest queues[kMaxQueues];
};

enum class Status : uint32_t {
  kUnanswered,
  kConfigured,
  kTooLarge,    // `shared_bytes` is the least that the queues need, and `room_bytes` what there is.
  kBadRequest,  // A field is out of its range, or the version is another.
};

/// Why a value is what it is.
enum class Reason : uint32_t {
  kUnstated,
  kRequested,
  // The paper's.
  kBestScore,
  kLowIntensity,
  kHighIntensity,
  kLittlesLaw,
  kManySms,
  // Ours: what the next best choice would lose.
  kHidesLatency,
  kAmortisesHandover,
  kBalancesSms,
  kStartsSooner,
  kKeepsOccupancy,
  // Both.
  kFitsSharedMemory,
  kCoversLength,
  kHoldsAllTiles,
  kAtLimit,
};

enum class Bound : uint32_t { kUnstated, kDram, kL2, kSmLink, kCompute, kLatency, kProducer };

/// A queue's place in the block's dynamic shared memory, in bytes from its start.
struct Descriptor {
  uint32_t slots;
  uint32_t slot_bytes;      // A multiple of 128.
  uint32_t data_offset;     // Of slot 0. A multiple of 128.
  uint32_t barrier_offset;  // Of two 8-byte barriers for each slot.
  Reason reason;            // For the slots.
};

struct Configuration {
  Status status;
  uint32_t tile;  // Columns.
  uint32_t blocks;
  uint32_t blocks_per_sm;  // That fit.
  uint32_t shared_bytes;   // Dynamic.
  uint32_t room_bytes;
  Reason tile_reason;
  Bound bound;
  uint32_t predicted_cycles;  // 0 if the policy makes no prediction.
  Descriptor queues[kMaxQueues];
};

/// Bytes from one row of a slot to the next, if rows are stored one after another.
constexpr uint32_t row_bytes(const QueueRequest& queue, uint32_t tile) {
  return ((tile + queue.halo) * queue.element_bytes + 15) / 16 * 16;
}

}  // namespace warpwise::quco
// NOLINTEND(modernize-avoid-c-arrays)
