#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "exec/context.h"
#include "sampling/block_log.h"
#include "sampling/l2_shadow.h"

namespace warpwise::sampling {

/// Turns the accesses of blocks without a clock into touches of L2. Each goes to `Sink::take`,
/// which says whether it moved any data.
template <typename Sink>
class AccessLog : public exec::Listener {
 public:
  void fetched(const exec::Warp& warp, std::span<const exec::LineAccess> lines) override {
    enter(warp);
    for (const exec::LineAccess& line : lines) add(line.line, Kind::kRead, line.sectors);
  }

  void copied(const exec::Warp& warp, const exec::BulkJob& job) override {
    enter(warp);
    const Kind kind = job.action == lower::Bulk::kStore    ? Kind::kWrite
                      : job.action == lower::Bulk::kReduce ? atomic_kind(job.floating)
                                                           : Kind::kRead;
    for (const exec::BulkLine& line : job.lines) {
      if (line.sectors != 0) add(line.line, kind, line.sectors);
    }
  }

 protected:
  /// For `access`. Returns false for a read that moved no data.
  bool log(const lower::Op& op, const exec::Warp& warp, const exec::Addresses& at,
           std::span<const exec::LineGroup> groups) {
    enter(warp);
    const auto line_of = [&](const exec::LineGroup& group) {
      return static_cast<uint32_t>(memory_.simulated_address(at.base + group.offset) /
                                   spec::kLineBytes);
    };
    if (op.kind == lower::OpKind::kAtomic) {
      for (const exec::LineGroup& group : groups) {
        add(line_of(group), atomic_kind(op.access.floating), group.sectors,
            turns_of(op, at, group.lanes));
      }
      return true;
    }
    if (op.kind == lower::OpKind::kStore) {
      for (const exec::LineGroup& group : groups) {
        const bool partial = count_bits(group.lanes) * at.access_bytes <
                             count_bits(group.sectors) * spec::kSectorBytes;
        add(line_of(group), Kind::kWrite, group.sectors, partial ? 1 : 0);
      }
      return true;
    }
    bool moved = false;
    for (const exec::LineGroup& group : groups) {
      moved |= add(line_of(group), Kind::kRead, group.sectors);
    }
    return moved;
  }

  const exec::Grid& grid_;
  const exec::GlobalMemory& memory_;

 private:
  friend Sink;
  using Kind = timing::Request::Kind;

  explicit AccessLog(const exec::Grid& grid) : grid_(grid), memory_(grid.environment.memory) {}

  static Kind atomic_kind(bool floating) { return floating ? Kind::kFloatAtomic : Kind::kAtomic; }

  /// The most lanes that take turns at one address.
  static uint8_t turns_of(const lower::Op& op, const exec::Addresses& at, LaneMask lanes) {
    if (op.access.combines || op.access.counts_lanes) return 0;
    if (at.lowest == at.highest || std::has_single_bit(lanes)) {
      return static_cast<uint8_t>(count_bits(lanes));
    }
    std::array<uint8_t, spec::kLineBytes / 2> counts{};
    uint8_t most = 0;
    for (const unsigned lane : SetBits(lanes)) {
      most = std::max(most, ++counts[at.offsets[lane] % spec::kLineBytes / 2]);
    }
    return most;
  }

  /// The first wave goes round the SMs. Later blocks go wherever there is room.
  void enter(const exec::Warp& warp) {
    if (warp.block->index == block_) return;
    block_ = warp.block->index;
    const uint64_t number = number_in(grid_.launch.grid, block_);
    const auto turn = static_cast<uint32_t>(number < grid_.wave_blocks ? number : mix_bits(number));
    partition_ = static_cast<uint8_t>(turn % grid_.gpu.sm.count % grid_.gpu.l2.partitions);
  }

  bool add(uint32_t line, Kind kind, uint8_t sectors, uint8_t repeats = 0) {
    return static_cast<Sink*>(this)->take({line, kind, sectors, repeats, partition_});
  }

  Dim3 block_{0, 0, 0};
  uint8_t partition_ = 0;
};

}  // namespace warpwise::sampling
