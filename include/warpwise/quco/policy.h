// Configures tile queues for a launch. The firmware and the host both compile this file.

#pragma once

#include "warpwise/quco/interface.h"
#include "warpwise/quco/layout.h"
#include "warpwise/quco/own_policy.h"
#include "warpwise/quco/paper_policy.h"

namespace warpwise::quco {

// With these limits, no size in a policy overflows.
constexpr uint32_t kMaxTile = 1U << 16;
constexpr uint32_t kMaxRows = 1U << 12;
constexpr uint32_t kMaxElementBytes = 1U << 10;
constexpr uint32_t kMaxWarps = 32;

inline bool is_within(uint32_t value, uint32_t lowest, uint32_t highest) {
  return value >= lowest && value <= highest;
}

inline bool is_tile(uint32_t tile, uint32_t lowest, uint32_t highest) {
  return is_within(tile, lowest, highest) && (tile & (tile - 1)) == 0;
}

/// False for a NaN too.
inline bool is_amount(float value) { return value >= 0 && value <= 1e12F; }

inline bool is_valid(const QueueRequest& queue) {
  return queue.kind <= QueueKind::kStationary &&
         is_within(queue.element_bytes, 1, kMaxElementBytes) &&
         is_within(queue.rows, 1, kMaxRows) && queue.halo <= kMaxTile && queue.readers != 0;
}

inline bool is_valid(const Request& request) {
  const Work& work = request.work;
  bool valid = request.version == kInterfaceVersion && request.policy <= Policy::kFixed &&
               request.transport <= Transport::kTma && is_tile(request.min_tile, 1, kMaxTile) &&
               is_tile(request.max_tile, request.min_tile, kMaxTile) &&
               is_within(request.consumer_warps, 1, kMaxWarps) &&
               is_within(request.producer_warps, 1, kMaxWarps - request.consumer_warps) &&
               request.registers < 256 && request.shared_bytes < kBeyondAnyRoom &&
               (request.intensity < 0 || is_amount(request.intensity)) &&
               is_amount(work.operations) && is_amount(work.instructions) &&
               is_amount(work.shared_bytes) && is_amount(work.stored_bytes) &&
               is_within(request.queue_count, 1, kMaxQueues);
  for (uint32_t index = 0; valid && index < request.queue_count; ++index) {
    valid = is_valid(request.queues[index]);
  }
  return valid && (request.policy != Policy::kFixed ||
                   (is_tile(request.fixed_tile, request.min_tile, request.max_tile) &&
                    is_within(request.fixed_slots, 1, kMaxSlots) &&
                    request.fixed_stationary_slots <= kMaxSlots));
}

inline Choice requested_choice(const Request& request) {
  const uint32_t tiles = tiles_in_job(request, request.fixed_tile);
  const uint32_t asked = request.fixed_stationary_slots;
  return {request.fixed_tile, request.fixed_slots, asked == 0 ? tiles : least(asked, tiles),
          Reason::kRequested, Reason::kRequested,  Reason::kRequested};
}

inline void configure(const Table& table, const Request& request, Configuration& configuration) {
  configuration = {};
  configuration.status = Status::kBadRequest;
  if (table.version != kInterfaceVersion || !is_valid(request)) return;

  Choice choice{request.min_tile, 1, 1};
  if (request.policy == Policy::kFixed) {
    choice = requested_choice(request);
  } else if (SlotSizes(request, choice.tile).total(1, 1) <= room_bytes(table, request)) {
    choice = request.policy == Policy::kPaper ? PaperPolicy(table, request).choose()
                                              : OwnPolicy(table, request).choose(configuration);
  }
  lay_out(table, request, choice, configuration);
}

}  // namespace warpwise::quco
