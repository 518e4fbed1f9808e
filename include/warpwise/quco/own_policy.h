// Our policy: the choice that a model of the whole launch predicts to be fastest.

#pragma once

#include "warpwise/quco/launch_model.h"

namespace warpwise::quco {

class OwnPolicy {
 public:
  OwnPolicy(const Table& table, const Request& request)
      : table_(table),
        request_(request),
        room_(room_bytes(table, request)),
        model_(table, request) {}

  /// The smallest tile must fit with one slot. Also notes the prediction in `configuration`.
  Choice choose(Configuration& configuration) {
    Option best;
    Option smaller;  // The best with half its tile, and with twice.
    Option larger;
    Option last;
    for (uint32_t tile = request_.min_tile; tile <= request_.max_tile; tile *= 2) {
      const Option option = best_with(tile);
      if (!option.exists()) break;
      if (option.beats(best)) {
        best = option;
        smaller = last;
        larger = {};
      } else if (!larger.exists()) {
        larger = option;
      }
      last = option;
      if (tile >= request_.length) break;
    }
    best.choice.tile_reason = reason_for_tile(best, smaller, larger);
    configuration.bound = best.prediction.bound;
    configuration.predicted_cycles = best.prediction.cycles.whole();
    return best.choice;
  }

 private:
  struct Option {
    Choice choice{};
    Prediction prediction;

    bool exists() const { return choice.tile != 0; }
    bool beats(const Option& other) const {
      return !other.exists() || prediction.cycles < other.prediction.cycles;
    }
  };

  Option best_with(uint32_t tile) {
    const SlotSizes sizes(request_, tile);
    const uint32_t tiles = tiles_in_job(request_, tile);
    model_.set_tile(tile);
    Option best;
    try_slots(tile, sizes, 0, best);
    // Holding stationary tiles saves nothing unless a block has a second job.
    if (sizes.stationary != 0 && request_.jobs > table_.sm_count)
      try_slots(tile, sizes, tiles, best);
    return best;
  }

  /// With `held` 0, stationary queues are rings like the others. Past 4, slots go up in twos.
  void try_slots(uint32_t tile, const SlotSizes& sizes, uint32_t held, Option& best) const {
    const uint32_t tiles = tiles_in_job(request_, tile);
    bool leads = false;  // The last that was tried is the best so far.
    for (uint32_t slots = 1; slots <= kMaxSlots; slots += slots < 4 ? 1 : 2) {
      const uint32_t stationary = held != 0 ? held : least(slots, tiles);
      const uint32_t bytes = sizes.total(slots, stationary);
      if (bytes > room_) {
        if (leads) best.choice.slots_reason = Reason::kFitsSharedMemory;
        break;
      }
      const Option option{{tile, slots, stationary},
                          model_.predict(slots, stationary == tiles, bytes)};
      if (leads && option.prediction.blocks_per_sm < best.prediction.blocks_per_sm) {
        best.choice.slots_reason = Reason::kKeepsOccupancy;
      }
      leads = option.beats(best);
      if (!leads) continue;
      best = option;
      best.choice.slots_reason = slots == 1 ? Reason::kStartsSooner : Reason::kHidesLatency;
      if (slots >= option.prediction.tiles_per_block) {
        best.choice.slots_reason = Reason::kHoldsAllTiles;
        if (option.prediction.blocks_per_sm == 1) break;
      }
    }
    best.choice.stationary_reason =
        best.choice.stationary_slots == tiles ? Reason::kHoldsAllTiles : best.choice.slots_reason;
  }

  /// What the nearest rival would lose.
  Reason reason_for_tile(const Option& best, const Option& smaller, const Option& larger) const {
    const uint32_t tile = best.choice.tile;
    if (!larger.exists()) {
      if (tile >= request_.length) return Reason::kCoversLength;
      return tile == request_.max_tile ? Reason::kAtLimit : Reason::kFitsSharedMemory;
    }
    if (smaller.exists() && smaller.beats(larger)) return Reason::kAmortisesHandover;
    if (request_.splits != 0 && units_of_work(request_, 2 * tile) < 2 * table_.sm_count) {
      return Reason::kBalancesSms;
    }
    const bool crowds =
        request_.splits == 0 && larger.prediction.blocks_per_sm < best.prediction.blocks_per_sm;
    return crowds ? Reason::kKeepsOccupancy : Reason::kStartsSooner;
  }

  const Table& table_;
  const Request& request_;
  uint32_t room_;
  LaunchModel model_;
};

}  // namespace warpwise::quco
