#include "sampling/access_log.h"

#include <bit>
#include <utility>

#include "exec/context.h"
#include "sampling/block_log.h"

namespace warpwise::sampling {
namespace {

using Kind = timing::Request::Kind;

Kind atomic_kind(bool floating) { return floating ? Kind::kFloatAtomic : Kind::kAtomic; }

/// The most lanes that take turns at one address.
uint8_t turns_of(const lower::Op& op, const exec::Addresses& at, LaneMask lanes) {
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

}  // namespace

AccessLog::AccessLog(const spec::Gpu& gpu, const exec::GlobalMemory& memory, Dim3 grid,
                     uint64_t wave, Sink sink)
    : memory_(memory), gpu_(gpu), grid_(grid), wave_(wave), sink_(std::move(sink)) {}

/// The first wave goes round the SMs. Later blocks go wherever there is room.
inline void AccessLog::enter(const exec::Warp& warp) {
  if (warp.block->index == block_) return;
  block_ = warp.block->index;
  const uint64_t number = number_in(grid_, block_);
  const uint64_t sm = (number < wave_ ? number : mix_bits(number)) % gpu_.sm.count;
  partition_ = static_cast<uint8_t>(sm % gpu_.l2.partitions);
}

inline void AccessLog::add(uint32_t line, Kind kind, uint8_t sectors, uint8_t repeats) {
  const Touch touch{line, kind, sectors, repeats, partition_};
  const auto bits = std::bit_cast<uint64_t>(touch);
  const bool again = std::exchange(recent_[(line ^ line >> 9) % kRecentLines], bits) == bits;
  batch_[size_] = touch;
  size_ += again && kind == Kind::kRead ? 0 : 1;
  if (size_ == kBatch) flush();
}

void AccessLog::access(const lower::Op& op, const exec::Warp& warp, const exec::Addresses& at,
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
    return;
  }
  const Kind kind = op.kind == lower::OpKind::kStore ? Kind::kWrite : Kind::kRead;
  for (const exec::LineGroup& group : groups) add(line_of(group), kind, group.sectors);
}

void AccessLog::fetched(const exec::Warp& warp, std::span<const exec::LineAccess> lines) {
  enter(warp);
  for (const exec::LineAccess& line : lines) add(line.line, Kind::kRead, line.sectors);
}

void AccessLog::copied(const exec::Warp& warp, const exec::BulkJob& job) {
  enter(warp);
  const Kind kind = job.action == lower::Bulk::kStore    ? Kind::kWrite
                    : job.action == lower::Bulk::kReduce ? atomic_kind(job.floating)
                                                         : Kind::kRead;
  for (const exec::BulkLine& line : job.lines) {
    if (line.sectors != 0) add(line.line, kind, line.sectors);
  }
}

void AccessLog::flush() {
  touches_ += size_;
  sink_({batch_.data(), std::exchange(size_, 0)});
}

}  // namespace warpwise::sampling
