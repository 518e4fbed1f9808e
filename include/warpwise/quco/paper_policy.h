// Algorithms 1 to 3 of the QuCo paper (HPCA 2026). docs/quco.md lists the gaps that we filled.

#pragma once

#include "warpwise/quco/intensity.h"
#include "warpwise/quco/layout.h"

namespace warpwise::quco {

class PaperPolicy {
 public:
  PaperPolicy(const Table& table, const Request& request)
      : table_(table),
        request_(request),
        room_(room_bytes(table, request)),
        intensity_(intensity_of(request)),
        latency_(table.tma_latency + table.dram_latency + table.l2_latency),
        bandwidth_(Real(table.dram_mb_per_s) / table.clock_mhz) {
    for (uint32_t index = 0; index < request.queue_count; ++index) {
      element_bytes_ = most(element_bytes_, request.queues[index].element_bytes);
    }
  }

  Choice choose() const {
    Choice choice{};
    choose_tile(choice);
    const SlotSizes sizes(request_, choice.tile);
    choose_streaming_slots(sizes, choice);
    if (sizes.stationary != 0) choose_stationary_slots(sizes, choice);
    return choice;
  }

 private:
  static constexpr uint32_t kSmallestTile = 64;
  static constexpr uint32_t kLargestTile = 8192;
  static constexpr uint32_t kWavefrontPools = 4;
  static constexpr uint32_t kManySms = 64;

  static uint32_t power_of_two_within(uint32_t count) {
    uint32_t power = 1;
    while (power <= count / 2) power *= 2;
    return power;
  }

  bool is_low() const { return intensity_ < 1; }
  bool is_high() const { return intensity_ > 4; }
  bool fits(uint32_t tile) const { return SlotSizes(request_, tile).total(1, 1) <= room_; }
  uint32_t for_sms(uint32_t slots) const {
    return table_.sm_count >= kManySms ? most(slots / 2, 1U) : slots;
  }

  // Algorithm 2. As published, this is negative for small tiles, which therefore never win.
  Real processing_time(uint32_t tile) const {
    const Real best = Real(tile) / (table_.fma_per_cycle * request_.consumer_warps);
    return best + (best - 1) * least(request_.consumer_warps - 1, kWavefrontPools);
  }
  Real memory_time(uint32_t tile) const {
    const Real bytes = tile * element_bytes_;
    return latency_ + bytes / bandwidth_ + 2 * bytes / table_.line_bytes;
  }

  // Algorithm 1.
  void choose_tile(Choice& choice) const {
    const uint32_t largest = most(least(kLargestTile, request_.max_tile), request_.min_tile);
    const uint32_t smallest = least(most(kSmallestTile, request_.min_tile), largest);
    choice.tile = smallest;
    choice.tile_reason = Reason::kBestScore;
    Real best = 0;
    for (uint32_t tile = smallest; tile <= largest && fits(tile); tile *= 2) {
      const Real cost = latency_ / tile + 1 / bandwidth_ + Real(1) / table_.line_bytes;
      const Real score = processing_time(tile) / memory_time(tile) * cost;
      if (tile == smallest || score > best) {
        best = score;
        choice.tile = tile;
      }
    }
    if (is_low() && choice.tile < largest && fits(2 * choice.tile)) {
      choice.tile *= 2;
      choice.tile_reason = Reason::kLowIntensity;
    } else if (is_high() && choice.tile > smallest) {
      choice.tile /= 2;
      choice.tile_reason = Reason::kHighIntensity;
    }
    while (choice.tile > request_.min_tile && !fits(choice.tile)) {
      choice.tile /= 2;
      choice.tile_reason = Reason::kFitsSharedMemory;
    }
  }

  // Algorithm 3, in two halves. Each stationary queue keeps room for one slot.
  void choose_streaming_slots(const SlotSizes& sizes, Choice& choice) const {
    const uint32_t by_law =
        (memory_time(choice.tile) / most(processing_time(choice.tile), Real(1))).whole();
    const uint32_t rounded = power_of_two_within(least(by_law, kMaxSlots));
    choice.slots = for_sms(rounded);
    choice.slots_reason = choice.slots < rounded ? Reason::kManySms : Reason::kLittlesLaw;
    if (sizes.total(choice.slots, 1) <= room_) return;
    choice.slots = is_high() ? 2 : 4;
    if (is_low()) choice.slots = kMaxSlots;
    while (choice.slots > 1 && sizes.total(choice.slots, 1) > room_) choice.slots /= 2;
    choice.slots_reason = Reason::kFitsSharedMemory;
  }

  void choose_stationary_slots(const SlotSizes& sizes, Choice& choice) const {
    const uint32_t left = room_ - least(sizes.total(choice.slots, 0), room_);
    const uint32_t slots = for_sms(power_of_two_within(left / sizes.stationary));
    const uint32_t tiles = tiles_in_job(request_, choice.tile);
    choice.stationary_slots = slots >= tiles ? tiles : least(slots, kMaxSlots);
    choice.stationary_reason = slots >= tiles ? Reason::kHoldsAllTiles : Reason::kFitsSharedMemory;
  }

  const Table& table_;
  const Request& request_;
  uint32_t room_;
  Real intensity_;
  Real latency_;
  Real bandwidth_;  // Bytes a cycle.
  uint32_t element_bytes_ = 1;
};

}  // namespace warpwise::quco
