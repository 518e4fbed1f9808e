#include "quco/checks.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "warpwise/quco/policy.h"

namespace warpwise::quco {
namespace {

constexpr uint32_t kBarrierAlignment = 8;
constexpr uint32_t kMaxBlocks = INT32_MAX;

/// A part of shared memory.
struct Span {
  uint64_t start;
  uint64_t end;
  std::string name;
};

std::optional<std::string> problem_with_queue(const Descriptor& queue, const QueueRequest& asked,
                                              uint32_t tile, uint32_t tiles) {
  if (queue.slots == 0) return "has no slots";
  if (queue.slots > kMaxSlots && (asked.kind == QueueKind::kStreaming || queue.slots < tiles)) {
    return text("is a ring of {} slots, and the limit is {}", queue.slots, kMaxSlots);
  }
  const uint64_t tile_bytes = uint64_t{row_bytes(asked, tile)} * asked.rows;
  if (queue.slot_bytes < tile_bytes) {
    return text("has slots of {} bytes for tiles of {}", queue.slot_bytes, tile_bytes);
  }
  if (queue.slot_bytes % kSlotAlignment != 0 || queue.data_offset % kSlotAlignment != 0) {
    return text("has slots of {} bytes from offset {}, and both must be multiples of {}",
                queue.slot_bytes, queue.data_offset, kSlotAlignment);
  }
  if (queue.barrier_offset % kBarrierAlignment != 0) {
    return text("has its barriers at offset {}, which is not a multiple of {}",
                queue.barrier_offset, kBarrierAlignment);
  }
  return std::nullopt;
}

std::optional<std::string> problem_with_layout(const Configuration& configuration,
                                               uint32_t queue_count) {
  std::vector<Span> spans;
  for (uint32_t index = 0; index < queue_count; ++index) {
    const Descriptor& queue = configuration.queues[index];
    const auto add = [&](std::string_view part, uint64_t start, uint64_t bytes_per_slot) {
      const uint64_t end = start + queue.slots * bytes_per_slot;
      spans.push_back(
          {start, end, text("the {} of queue {} (bytes {} to {})", part, index, start, end)});
    };
    add("slots", queue.data_offset, queue.slot_bytes);
    add("barriers", queue.barrier_offset, kBarrierBytesPerSlot);
  }
  std::ranges::stable_sort(spans, {}, &Span::start);
  for (size_t index = 1; index < spans.size(); ++index) {
    if (spans[index].start < spans[index - 1].end) {
      return text("{} overlap {}", spans[index].name, spans[index - 1].name);
    }
  }
  if (spans.back().end <= configuration.shared_bytes) return std::nullopt;
  return text("{} lie beyond its {} bytes of shared memory", spans.back().name,
              configuration.shared_bytes);
}

}  // namespace

std::optional<std::string> problem_with(const Request& request) {
  if (is_valid(request)) return std::nullopt;
  if (!is_within(request.queue_count, 1, kMaxQueues)) {
    return text("it has {} queues, and must have from 1 to {}", request.queue_count, kMaxQueues);
  }
  for (uint32_t index = 0; index < request.queue_count; ++index) {
    const QueueRequest& queue = request.queues[index];
    if (is_valid(queue)) continue;
    return text(
        "queue {} has kind {} (0 or 1), elements of {} bytes (1 to {}), {} rows (1 to {}), a halo "
        "of {} (up to {}) and {} readers (at least 1)",
        index, static_cast<uint32_t>(queue.kind), queue.element_bytes, kMaxElementBytes, queue.rows,
        kMaxRows, queue.halo, kMaxTile, queue.readers);
  }
  if (!is_tile(request.min_tile, 1, kMaxTile) ||
      !is_tile(request.max_tile, request.min_tile, kMaxTile)) {
    return text("its tiles range from {} to {}, which must be ascending powers of two up to {}",
                request.min_tile, request.max_tile, kMaxTile);
  }
  Request unfixed = request;
  unfixed.policy = Policy::kQuco;
  if (request.policy == Policy::kFixed && is_valid(unfixed)) {
    return text(
        "it fixes the tile at {} (a power of two from {} to {}), the slots at {} (1 to {}) and the "
        "stationary slots at {} (0 to {})",
        request.fixed_tile, request.min_tile, request.max_tile, request.fixed_slots, kMaxSlots,
        request.fixed_stationary_slots, kMaxSlots);
  }
  return text(
      "one of these is out of range: policy {}, transport {}, {} consumer and {} producer warps, "
      "{} registers, {} shared bytes, intensity {}, or the work",
      static_cast<uint32_t>(request.policy), static_cast<uint32_t>(request.transport),
      request.consumer_warps, request.producer_warps, request.registers, request.shared_bytes,
      request.intensity);
}

std::optional<std::string> problem_with(const Configuration& configuration, const Request& request,
                                        const Table& table) {
  const uint32_t tile = configuration.tile;
  if (!is_tile(tile, request.min_tile, request.max_tile)) {
    return text("its tile of {} columns is not a power of two from {} to {}", tile,
                request.min_tile, request.max_tile);
  }
  if (!is_within(configuration.blocks, 1, kMaxBlocks)) {
    return text("it has {} blocks, and must have from 1 to {}", configuration.blocks, kMaxBlocks);
  }
  if (configuration.shared_bytes > room_bytes(table, request)) {
    return text("it takes {} bytes of shared memory, and there is room for {}",
                configuration.shared_bytes, room_bytes(table, request));
  }
  for (uint32_t index = 0; index < request.queue_count; ++index) {
    if (const auto problem = problem_with_queue(configuration.queues[index], request.queues[index],
                                                tile, tiles_in_job(request, tile))) {
      return text("queue {} {}", index, *problem);
    }
  }
  return problem_with_layout(configuration, request.queue_count);
}

}  // namespace warpwise::quco
