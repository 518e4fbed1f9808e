// What schedulers and the WPS metric see of an SM.
#include "timing/sm.h"

namespace warpwise::timing {

static_assert(static_cast<size_t>(plugin::Unit::kTensor) + 1 == spec::kPipeCount);

SlotMask Sm::View::occupied() const {
  return index_ < sm_.subcores_.size() ? sm_.subcores_[index_].occupied() : 0;
}

SlotMask Sm::View::ready() const {
  return index_ < sm_.subcores_.size() ? sm_.subcores_[index_].ready() : 0;
}

SlotMask Sm::View::ready_for_memory() const {
  return index_ < sm_.subcores_.size() ? sm_.subcores_[index_].ready_for(kMissPort) : 0;
}

plugin::Warp Sm::View::warp(unsigned slot) const {
  if (slot >= kMaxSlots || (occupied() & slot_bit(slot)) == 0) return {};
  const WarpSlot& held = sm_.slots_[slot * sm_.gpu_.sm.subcores + index_];
  const OpTiming& next = held.timings[held.pc];
  const TimedLaunch& launch = sm_.launch_of(held);
  return {.block = sm_.tenants_[held.tenant].seats[held.seat].number,
          .number = held.warp->index,
          .progress = sm_.meter_.progress(sm_.index_of(held)),
          .address = next.address,
          .unit = static_cast<plugin::Unit>(held.ops[held.pc].cost.pipe),
          .may_miss = next.port == kMissPort,
          .last_wave = launch.blocks_started == launch.launch.grid.count()};
}

void Sm::announce_issue(const WarpSlot& slot) {
  Subcore& subcore = subcores_[slot.subcore];
  if (!subcore.wants().issues) return;
  const OpTiming& timing = slot.timings[slot.pc];
  subcore.scheduler().issued({.slot = slot.slot,
                              .instructions = timing.instructions,
                              .address = timing.address,
                              .unit = static_cast<plugin::Unit>(slot.ops[slot.pc].cost.pipe)});
}

void Sm::announce_miss(const WarpSlot& slot, plugin::Miss::Cache cache, uint64_t lines) {
  Subcore& subcore = subcores_[slot.subcore];
  if (lines == 0 || !subcore.wants().misses) return;
  subcore.scheduler().missed({slot.slot, cache, static_cast<uint32_t>(lines)});
}

void Sm::announce_effects(const WarpSlot& slot, const lower::Op& op, const MissMark& before) {
  using Cache = plugin::Miss::Cache;
  if (op.kind != lower::OpKind::kAlu) {
    const std::span<const Request> sent = memory_.requests().subspan(before.requests);
    announce_miss(slot, memory_.takes_texture_path(op) ? Cache::kTexture : Cache::kData,
                  std::ranges::count(sent, Request::Kind::kRead, &Request::kind));
    announce_miss(slot, Cache::kConstant, memory_.constant_misses() - before.constant_misses);
  }
  Subcore& subcore = subcores_[slot.subcore];
  if (!subcore.wants().stalls) return;
  if (const auto stall = long_stall(slot, op)) subcore.scheduler().stalled(slot.slot, *stall);
}

/// What holds a warp that has just issued, if that may take longer than a hit in L1 can.
std::optional<plugin::Stall> Sm::long_stall(const WarpSlot& slot, const lower::Op& issued) const {
  using enum plugin::Stall;
  const exec::Paths& paths = slot.warp->paths;
  if (paths.active() == 0) {
    if (paths.live() == 0) return std::nullopt;
    return slot.warp->suspended != 0 ? kOther : kBarrier;
  }
  if (slot.hold != Hold::kNone) return slot.hold == Hold::kOperands ? kMemory : kOther;
  if (issued.kind == lower::OpKind::kService && !callers_.empty() &&
      callers_.back() == index_of(slot)) {
    return kOther;
  }
  if (time_of(slot.operands) <= now_ + gpu_.l1.latency + gpu_.l1.queue_cycles) return std::nullopt;
  switch (static_cast<exec::Stall>(slot.operands % (1 << kReasonBits))) {
    case exec::Stall::kLongScoreboard:
      return issued.kind == lower::OpKind::kCopyGroup ? kOther : kMemory;
    case exec::Stall::kBarrier: return kBarrier;
    case exec::Stall::kGmma:
    case exec::Stall::kMembar:
    case exec::Stall::kSleeping:
    case exec::Stall::kMioThrottle: return kOther;
    default: return std::nullopt;
  }
}

void Sm::sample_wps(const WarpSlot& slot) {
  slot.worker->wps.add(id_, now_ - launch_of(slot).begun, meter_.sample(index_of(slot), now_));
}

}  // namespace warpwise::timing
