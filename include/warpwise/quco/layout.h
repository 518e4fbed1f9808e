// What a choice of tile and slots takes of shared memory, and the grid that goes with it.

#pragma once

#include "warpwise/quco/interface.h"
#include "warpwise/quco/real.h"

namespace warpwise::quco {

constexpr uint32_t kSlotAlignment = 128;
constexpr uint32_t kBarrierBytesPerSlot = 16;
/// More than any GPU has. Sizes stop here, so that no sum of them overflows.
constexpr uint32_t kBeyondAnyRoom = 1U << 27;

struct Choice {
  uint32_t tile;
  uint32_t slots;
  uint32_t stationary_slots;

  Reason tile_reason = Reason::kUnstated;
  Reason slots_reason = Reason::kUnstated;
  Reason stationary_reason = Reason::kUnstated;
};

constexpr uint32_t rounded_up(uint32_t bytes, uint32_t granule) {
  return quotient_up(bytes, granule) * granule;
}

inline uint32_t capped_product(uint32_t a, uint32_t b) {
  const uint64_t product = uint64_t{a} * b;
  return product < kBeyondAnyRoom ? static_cast<uint32_t>(product) : kBeyondAnyRoom;
}

inline uint32_t tiles_in_job(const Request& request, uint32_t tile) {
  return most(quotient_up(request.length, tile), 1U);
}

/// What is dealt to the blocks: jobs, or single tiles.
inline uint32_t units_of_work(const Request& request, uint32_t tile) {
  const uint64_t units =
      uint64_t{request.jobs} * (request.splits != 0 ? tiles_in_job(request, tile) : 1);
  return units < UINT32_MAX ? most(static_cast<uint32_t>(units), 1U) : UINT32_MAX;
}

inline uint32_t slot_bytes(const QueueRequest& queue, uint32_t tile) {
  return rounded_up(capped_product(row_bytes(queue, tile), queue.rows), kSlotAlignment);
}

/// One slot of every queue of each kind, with its barriers.
struct SlotSizes {
  SlotSizes(const Request& request, uint32_t tile) {
    for (uint32_t index = 0; index < request.queue_count; ++index) {
      const QueueRequest& queue = request.queues[index];
      (queue.kind == QueueKind::kStreaming ? streaming : stationary) +=
          slot_bytes(queue, tile) + kBarrierBytesPerSlot;
    }
  }

  /// The barriers come first, and the gap after them is less than the alignment.
  uint32_t total(uint32_t slots, uint32_t stationary_slots) const {
    return rounded_up(
        capped_product(streaming, slots) + capped_product(stationary, stationary_slots),
        kSlotAlignment);
  }

  uint32_t streaming = 0;
  uint32_t stationary = 0;
};

/// The dynamic shared memory that a block can have.
inline uint32_t room_bytes(const Table& table, const Request& request) {
  const uint32_t own = rounded_up(request.shared_bytes, kSlotAlignment);
  return table.shared_bytes_per_block - least(own, table.shared_bytes_per_block);
}

/// How many blocks an SM holds, if shared memory is no limit.
inline uint32_t most_blocks(const Table& table, const Request& request) {
  const uint32_t warps = request.consumer_warps + request.producer_warps;
  const uint32_t warp_registers =
      rounded_up(most(request.registers, 1U) * 32, table.register_granule);
  const uint32_t warps_with_registers =
      table.registers / table.subcores / warp_registers * table.subcores;
  return least(table.max_blocks, least(table.max_warps, warps_with_registers) / warps);
}

/// At least 1: a block that the GPU cannot hold is the launch's to refuse.
inline uint32_t blocks_that_fit(const Table& table, const Request& request, uint32_t shared_bytes,
                                uint32_t most_that_fit) {
  const uint32_t own = rounded_up(request.shared_bytes, kSlotAlignment);
  const uint32_t block_bytes =
      rounded_up(shared_bytes + own + table.shared_reserved_bytes, table.shared_granule);
  return most(least(most_that_fit, table.shared_bytes / block_bytes), 1U);
}

/// Writes the descriptors, and a grid that fills the GPU once.
inline void lay_out(const Table& table, const Request& request, const Choice& choice,
                    Configuration& configuration) {
  configuration.tile = choice.tile;
  configuration.tile_reason = choice.tile_reason;
  configuration.room_bytes = room_bytes(table, request);
  configuration.shared_bytes =
      SlotSizes(request, choice.tile).total(choice.slots, choice.stationary_slots);
  configuration.status = Status::kTooLarge;
  if (configuration.shared_bytes > configuration.room_bytes) return;

  uint32_t barriers_end = 0;
  uint32_t data_start = configuration.shared_bytes;
  for (uint32_t index = 0; index < request.queue_count; ++index) {
    const bool streams = request.queues[index].kind == QueueKind::kStreaming;
    Descriptor& queue = configuration.queues[index];
    queue.slots = streams ? choice.slots : choice.stationary_slots;
    queue.reason = streams ? choice.slots_reason : choice.stationary_reason;
    queue.slot_bytes = slot_bytes(request.queues[index], choice.tile);
    queue.barrier_offset = barriers_end;
    barriers_end += queue.slots * kBarrierBytesPerSlot;
    data_start -= queue.slots * queue.slot_bytes;
  }
  for (uint32_t index = 0; index < request.queue_count; ++index) {
    Descriptor& queue = configuration.queues[index];
    queue.data_offset = data_start;
    data_start += queue.slots * queue.slot_bytes;
  }
  configuration.blocks_per_sm =
      blocks_that_fit(table, request, configuration.shared_bytes, most_blocks(table, request));
  configuration.blocks =
      least(units_of_work(request, choice.tile), configuration.blocks_per_sm * table.sm_count);
  configuration.status = Status::kConfigured;
}

}  // namespace warpwise::quco
