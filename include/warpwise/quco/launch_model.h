// Predicts the cycles of a launch from its tile and slots. docs/quco.md explains the terms.

#pragma once

#include "warpwise/quco/intensity.h"
#include "warpwise/quco/layout.h"

namespace warpwise::quco {

struct Prediction {
  Real cycles;
  Bound bound = Bound::kUnstated;
  uint32_t blocks_per_sm = 0;  // That the busiest SM is given.
  uint32_t tiles_per_block = 0;
};

class LaunchModel {
 public:
  LaunchModel(const Table& table, const Request& request)
      : table_(table),
        request_(request),
        by_loads_(request.transport == Transport::kLoads),
        most_blocks_(most_blocks(table, request)),
        latency_(kLoadedLatency * Real(table.l2_latency + table.dram_latency)),
        link_(request.transport == Transport::kTma ? table.tma_bytes_per_cycle
                                                   : table.sm_read_bytes_per_cycle) {
    Real from_dram;
    for (uint32_t index = 0; index < request.queue_count; ++index) {
      const QueueRequest& queue = request.queues[index];
      const Real bytes = queue.rows * queue.element_bytes;
      from_dram = from_dram + bytes / queue.readers;
      if (queue.kind == QueueKind::kStationary) {
        stationary_ = stationary_ + bytes;
      } else {
        streaming_ = streaming_ + bytes;
        halo_ = halo_ + bytes * queue.halo;
      }
    }
    dram_ = from_dram * request.jobs * request.length * table.clock_mhz / table.dram_mb_per_s;

    const Work work = work_of(request);
    const Real instructions = work.instructions;
    sm_column_ = most(most(kIssueShare * instructions / table.subcores,
                           Real(work.operations) / (2 * table.fma_per_cycle)),
                      most(Real(work.shared_bytes) / kSharedBytesPerCycle,
                           Real(work.stored_bytes) / table.sm_write_bytes_per_cycle));
    block_column_ = most(sm_column_, kInstructionLatency * instructions / request.consumer_warps);
  }

  /// Works out what does not depend on the slots.
  void set_tile(uint32_t tile) {
    const bool splits = request_.splits != 0;
    tile_ = tile;
    units_ = units_of_work(request_, tile);
    unit_tiles_ = splits ? 1 : tiles_in_job(request_, tile);
    const Real columns = least(tile, request_.length);
    const Real unit_columns = splits ? columns : Real(request_.length);
    const Real bytes = tile_ * (streaming_ + stationary_);

    consume_ = columns * block_column_ + (by_loads_ ? kBarrierHandover : kHandover);
    unused_ = (unit_tiles_ * columns - unit_columns) * block_column_;
    fetch_ = latency_ + bytes / link_;
    traffic_factor_ = 1 + kHaloCost * halo_ / bytes;
    if (by_loads_) {
      fetch_ = fetch_ + kLoadIssue +
               kLaterRound * latency_ * (quotient_up(bytes.whole(), kLoadBytesInFlight) - 1);
      traffic_factor_ = traffic_factor_ + kShortBurstCost * (kBurstBytes / (kBurstBytes + bytes));
    }
    const Real sm_units = quotient_up(units_, table_.sm_count);
    sm_tiles_ = sm_units * unit_tiles_;
    compute_ = sm_units * unit_columns * sm_column_;
    if (request_.transport == Transport::kAsyncCopy) {
      compute_ =
          compute_ + sm_tiles_ * kCopyInstructions * request_.producer_warps / table_.subcores;
    }
  }

  Prediction predict(uint32_t slots, bool holds_stationary, uint32_t shared_bytes) const {
    const uint32_t fit = blocks_that_fit(table_, request_, shared_bytes, most_blocks_);
    const uint32_t blocks = least(units_, fit * table_.sm_count);
    const uint32_t turns = quotient_up(units_, blocks);
    const Real tiles = Real(turns) * unit_tiles_;
    Prediction result{0, Bound::kDram, quotient_up(blocks, table_.sm_count), tiles.whole()};

    // Three things could end last: the transfers, an SM's arithmetic, and one block's hand-overs.
    const Real transfers = transfer_time(holds_stationary, result);
    const Real by_memory = transfers * traffic_factor_ + consume_;
    const Real used = least(Real(slots), tiles);
    const Real queued = by_loads_ ? Real(0) : used - 1;
    const Real by_compute = transfers / tiles * (kFill + kFillPerSlot * queued) + compute_;
    const Real period = tile_period(used);
    const Real by_block = fetch_ - latency_ + (tiles - 1) * period + consume_ - turns * unused_;
    if (by_compute > by_memory) result.bound = Bound::kCompute;
    if (by_block > most(by_memory, by_compute)) {
      result.bound = by_loads_ ? Bound::kProducer : Bound::kLatency;
      if (2 * tiles * consume_ > by_block && 2 * consume_ > fetch_) result.bound = Bound::kCompute;
    }

    result.cycles = kStart + latency_ + kBlockStart * Real(result.blocks_per_sm) +
                    kSlotStart * Real(slots) + soft_maximum(by_memory, by_compute, by_block);
    if (by_loads_ && used > 1 && result.blocks_per_sm > 1) {
      result.cycles = result.cycles + kProducerRivalry * compute_;
    } else if (request_.transport == Transport::kAsyncCopy) {
      result.cycles = result.cycles + kCopyRivalry * queued * (fetch_ - latency_);
    }
    return result;
  }

 private:
  // Fitted to the exhaustive search of examples/quco. They describe <warpwise/tile_queue.cuh>, and
  // are the same for every GPU.
  static constexpr float kStart = 1100;  // Cycles of a launch that no choice changes.
  static constexpr float kBlockStart = 16;
  static constexpr float kSlotStart = 0.16F;
  static constexpr float kHandover =
      200;  // Cycles that a block spends on a tile beyond its columns.
  static constexpr float kBarrierHandover = 860;
  static constexpr float kLoadIssue = 910;         // Cycles to load a tile and store it again.
  static constexpr float kCopyInstructions = 110;  // Of a producer warp, for a tile of cp.async.
  static constexpr float kInstructionLatency =
      2.3F;                                    // Cycles for each instruction of a warp on its own.
  static constexpr float kIssueShare = 0.51F;  // Of PTX's instructions, those that take a slot.
  static constexpr float kSharedBytesPerCycle = 380;  // Broadcasts included.
  static constexpr float kLoadedLatency = 1.1F;       // Over the unloaded one.
  static constexpr float kJitter = 0.14F;             // Of a fetch. More slots even it out.
  static constexpr float kLaterRound = 2.6F;          // Latencies for each further round of loads.
  static constexpr float kFill =
      0.54F;  // Of a tile's share of the transfers, until the first is in.
  static constexpr float kFillPerSlot = 0.25F;  // Later tiles of other blocks get ahead of it.
  static constexpr float kCopyRivalry =
      0.2F;  // Copies of later tiles hold up the loads from the first.
  static constexpr float kHaloWeight = 5.2F;  // Halos come in whole sectors.
  static constexpr float kHaloCost = 0.064F;
  static constexpr float kShortBurstCost = 0.17F;   // Loads of small tiles use DRAM less well.
  static constexpr float kProducerRivalry = 0.64F;  // Loading warps slow the consumers beside them.
  // Not fitted.
  static constexpr uint32_t kLoadBytesInFlight = 16384;
  static constexpr float kBurstBytes = 4096;

  /// The 4-norm: limits that are close delay each other.
  static Real soft_maximum(Real a, Real b, Real c) {
    const Real largest = most(a, most(b, c));
    const auto term = [&](Real value) {
      const Real square = (value / largest) * (value / largest);
      return square * square;
    };
    return largest * (term(a) + term(b) + term(c)).root().root();
  }

  /// Also notes which of DRAM, L2 and the SM's link takes longest.
  Real transfer_time(bool holds_stationary, Prediction& result) const {
    Real bytes = sm_tiles_ * (tile_ * streaming_ + kHaloWeight * halo_);
    bytes = bytes + stationary_ * (holds_stationary ? Real(result.blocks_per_sm) * request_.length
                                                    : sm_tiles_ * tile_);
    const Real by_l2 = bytes * least(units_, table_.sm_count) / table_.l2_bytes_per_cycle;
    const Real by_link = bytes / link_;
    if (most(by_l2, by_link) > dram_) result.bound = by_l2 > by_link ? Bound::kL2 : Bound::kSmLink;
    return most(dram_, most(by_l2, by_link));
  }

  /// From one tile of a block to the next. By Little's law, a slot is taken from the start of its
  /// fetch until its tile is consumed. Plain loads fetch one tile at a time.
  Real tile_period(Real slots) const {
    const Real period = most(consume_, (fetch_ + consume_) / slots);
    return by_loads_ ? most(period, fetch_) : period + kJitter * fetch_ / slots;
  }

  const Table& table_;
  const Request& request_;
  bool by_loads_;
  uint32_t most_blocks_;
  Real latency_;
  Real link_;  // Bytes a cycle.
  // Bytes of a column, and of a tile's halos.
  Real streaming_;
  Real stationary_;
  Real halo_;
  // Cycles.
  Real dram_;
  Real sm_column_;     // With the SM kept busy.
  Real block_column_;  // For a block on its own.

  // These depend on the tile. A unit is what is dealt to a block: a job or a tile.
  Real tile_;
  uint32_t units_ = 1;
  Real unit_tiles_;
  Real sm_tiles_;
  Real traffic_factor_;
  Real fetch_;
  Real consume_;
  Real unused_;  // By a unit's last tile, which may be short.
  Real compute_;
};

}  // namespace warpwise::quco
