// The short way through a load, store or atomic: see AccessSite.
#include <utility>

#include "alu/simd.h"
#include "exec/memory/site.h"
#include "exec/walker.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "exec/memory/site_steppers.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "exec/memory/movers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace warpwise::exec::HWY_NAMESPACE {
namespace {

using alu::Step;

/// Zero in the lanes that are at the site's offsets from `origin`.
HWY_INLINE Words errors(const AccessSite& site, const uint32_t* pointers, uint32_t origin,
                        unsigned lane) {
  const Words expected = hn::Add(hn::Load(kWords, &site.at.offsets[lane]), words(origin));
  return hn::Xor(hn::Load(kWords, pointers + lane), expected);
}

HWY_INLINE Words errors(const AccessSite& site, const uint64_t* pointers, uint64_t origin,
                        unsigned lane) {
  const auto offsets = [&](unsigned first) HWY_ATTR {
    return hn::BitCast(kWords,
                       hn::Sub(hn::Load(kWides, pointers + first), hn::Set(kWides, origin)));
  };
  const Words lower = offsets(lane);
  const Words upper = offsets(lane + kStep / 2);
  const Words expected = hn::Load(kWords, &site.at.offsets[lane]);
  return hn::Or(hn::Xor(hn::ConcatEven(kWords, upper, lower), expected),
                hn::ConcatOdd(kWords, upper, lower));
}

/// Whether the site has the pattern of these pointers, once `shift` is added to them.
template <typename Pointer>
HWY_INLINE bool knows(const AccessSite& site, const Pointer* pointers, Pointer shift,
                      LaneMask lanes) {
  const Pointer origin = pointers[site.first_lane] - site.first_offset;
  if (lanes != site.at.lanes || ((origin + shift) & site.origin_mask) != 0) return false;
  Words all = hn::Zero(kWords);
  if (lanes == kAllLanes) [[likely]] {
    WARPWISE_FOR_VECTORS(lane) { all = hn::Or(all, errors(site, pointers, origin, lane)); }
  } else {
    WARPWISE_FOR_VECTORS(lane) {
      all = hn::Or(all, hn::IfThenElseZero(mask_of(kWords, lanes, lane),
                                           errors(site, pointers, origin, lane)));
    }
  }
  return hn::AllFalse(kWords, hn::Ne(all, hn::Zero(kWords)));
}

/// The usual way calls nothing, so it needs no stack frame. For anything else it jumps to the slow.
enum class Way : uint8_t { kUsual, kSlow };

template <typename Mover, Way kWay = Way::kUsual>
HWY_NOINLINE const Step* step_in_shared(const Step* step, const Step* end,
                                        const alu::Registers& registers, LaneMask active,
                                        LaneMask lanes) {
  const Walker& walker = Walker::of(registers);
  Context& context = walker.context;
  const Block& block = *walker.warp.block;
  AccessSite& site = *static_cast<AccessSite*>(step->subject);
  if (Mover::declines(site, context)) return step;
  const uint32_t* const pointers = registers.lanes<uint32_t>(site.address);
  const uint32_t shift = static_cast<uint32_t>(site.displacement) - block.shared_base;
  if constexpr (kWay == Way::kSlow) {
    if (!site.learn(pointers, shift, lanes, context)) return step;
    site.shape = Mover::find_shape(site);
    return step_in_shared<Mover>(step, end, registers, active, lanes);
  } else {
    if (!knows(site, pointers, shift, lanes)) [[unlikely]] {
      return step_in_shared<Mover, Way::kSlow>(step, end, registers, active, lanes);
    }
    const uint32_t origin = pointers[site.first_lane] - site.first_offset + shift;
    const uint32_t size = context.grid.shared_bytes;
    if (uint64_t{origin} + site.extent > size) return step;

    Counts& counts = context.counts[site.pc];
    ++counts.shared_requests;
    counts.shared_bank_conflicts += site.wavefronts.actual - site.wavefronts.least;
    Mover::move(block.shared + origin, size - origin, site, lanes, walker);
    return alu::next_step(step, end, registers, active);
  }
}

/// The warp in this one's place, in the next block or the next iteration, is likely to move on as
/// far again. The host cannot see that among the many streams of a kernel.
HWY_INLINE void fetch_ahead(AccessSite& site, uint64_t origin, const Warp& warp) {
  const auto low = static_cast<uint32_t>(origin);
  const auto moved = static_cast<int32_t>(low - std::exchange(site.last_origins[warp.index], low));
  const uint64_t next = origin + static_cast<uint64_t>(int64_t{moved});
  _Pragma("GCC unroll 4") for (const unsigned lane : {0U, 8U, 16U, 31U}) {
    __builtin_prefetch(host_pointer(next + site.at.offsets[lane]));
  }
}

bool each_is_mapped(const AccessSite& site, uint64_t origin, const GlobalMemory& memory) {
  bool all = true;
  for (const uint32_t offset : site.at.offsets) all &= memory.is_mapped(origin + offset);
  return all;
}

template <typename Mover>
HWY_INLINE void move_in_global(const AccessSite& site, uint64_t origin, LaneMask lanes,
                               const Walker& walker) {
  const GlobalMemory& memory = walker.context.grid.environment.memory;
  Counts& counts = walker.context.counts[site.pc];
  ++counts.global_requests;
  counts.global_sectors += site.sectors;
  Mover::move(host_pointer(origin), memory.base() + memory.size() - origin, site, lanes, walker);
}

template <typename Mover>
HWY_NOINLINE const Step* announce_and_move(const Step* step, const Step* end,
                                           const alu::Registers& registers, LaneMask active,
                                           LaneMask lanes, uint64_t origin) {
  const Walker& walker = Walker::of(registers);
  AccessSite& site = *static_cast<AccessSite*>(step->subject);
  site.announce(origin, walker.warp, walker.context.grid);
  move_in_global<Mover>(site, origin, lanes, walker);
  return alu::next_step(step, end, registers, active);
}

template <typename Mover, Way kWay = Way::kUsual>
HWY_NOINLINE const Step* step_in_global(const Step* step, const Step* end,
                                        const alu::Registers& registers, LaneMask active,
                                        LaneMask lanes) {
  const Walker& walker = Walker::of(registers);
  Context& context = walker.context;
  const GlobalMemory& memory = context.grid.environment.memory;
  AccessSite& site = *static_cast<AccessSite*>(step->subject);
  if (Mover::declines(site, context)) return step;
  const uint64_t* const pointers = registers.lanes<uint64_t>(site.address);
  const auto shift = static_cast<uint64_t>(int64_t{site.displacement});
  const bool known = knows(site, pointers, shift, lanes);
  if constexpr (kWay == Way::kUsual) {
    if (!known || !site.within_two_pages) [[unlikely]] {
      return step_in_global<Mover, Way::kSlow>(step, end, registers, active, lanes);
    }
  } else if (!known) {
    if (!memory.holds(pointers[lowest_bit(lanes)] + shift)) return step;
    if (!site.learn(pointers, lanes, context)) return step;
    site.shape = Mover::find_shape(site);
  }
  const uint64_t origin = pointers[site.first_lane] - site.first_offset + shift;
  const uint64_t last = origin + site.at.highest;
  if (!memory.holds(origin) || !memory.holds(last)) return step;
  if (!memory.is_mapped(origin) || !memory.is_mapped(last)) return step;
  if constexpr (kWay == Way::kSlow) {
    if (!site.within_two_pages && !each_is_mapped(site, origin, memory)) return step;
  }
  if (known || site.shape != Shape::kScattered) fetch_ahead(site, origin, walker.warp);
  if (site.unheard == 0) [[unlikely]] {
    return announce_and_move<Mover>(step, end, registers, active, lanes, origin);
  }
  --site.unheard;
  move_in_global<Mover>(site, origin, lanes, walker);
  return alu::next_step(step, end, registers, active);
}

/// Spills, and arrays that all lanes index alike. Each word is then a row like a register.
template <bool kLoads>
const Step* step_in_local(const Step* step, const Step* end, const alu::Registers& registers,
                          LaneMask active, LaneMask lanes) {
  const Walker& walker = Walker::of(registers);
  const AccessSite& site = *static_cast<AccessSite*>(step->subject);
  const uint32_t* const pointers = registers.lanes<uint32_t>(site.address);
  const uint32_t first = pointers[lowest_bit(lanes)];
  LaneMask same = 0;
  WARPWISE_FOR_VECTORS(lane) {
    same |= lanes_of(hn::Eq(hn::Load(kWords, pointers + lane), words(first)), lane);
  }
  const uint32_t offset = first + static_cast<uint32_t>(site.displacement);
  const uint32_t bytes = site.op->access.bytes();
  if ((lanes & ~same) != 0 || (offset & (bytes - 1)) != 0 ||
      uint64_t{offset} + bytes > walker.context.grid.local_bytes) {
    return step;
  }

  ++walker.context.counts[site.pc].local_requests;
  auto* row = reinterpret_cast<uint32_t*>(walker.warp.local + size_t{offset} * kWarpSize);
  for (unsigned element = 0; element < bytes / 4; ++element, row += kWarpSize) {
    uint32_t* const held = registers.lanes<uint32_t>(site.data[element]);
    WARPWISE_FOR_VECTORS(lane) {
      blend(hn::LoadU(kWords, (kLoads ? row : held) + lane), lanes, lane, kWords,
            kLoads ? held : row);
    }
  }
  return alu::next_step(step, end, registers, active);
}

template <typename Mover>
alu::Stepper stepper_in(ptx::Space space) {
  if (space == ptx::Space::kShared) return step_in_shared<Mover>;
  return step_in_global<Mover>;
}

template <template <typename, unsigned> typename Mover>
alu::Stepper typed_stepper(const lower::Access& access) {
  const auto is = [&](unsigned element_bytes, unsigned elements) {
    return access.element_bytes == element_bytes && access.elements == elements &&
           access.wide_data == (element_bytes == 8) && (element_bytes >= 4 || !access.sign_extend);
  };
  if (is(4, 1)) return stepper_in<Mover<uint32_t, 1>>(access.space);
  if (is(4, 2)) return stepper_in<Mover<uint32_t, 2>>(access.space);
  if (is(4, 4)) return stepper_in<Mover<uint32_t, 4>>(access.space);
  if (is(8, 1)) return stepper_in<Mover<uint64_t, 1>>(access.space);
  if (is(8, 2)) return stepper_in<Mover<uint64_t, 2>>(access.space);
  if (is(2, 1)) return stepper_in<Mover<uint16_t, 1>>(access.space);
  if (is(1, 1)) return stepper_in<Mover<uint8_t, 1>>(access.space);
  return stepper_in<AnyMover>(access.space);
}

alu::Stepper find_site_stepper(const lower::Op& op) {
  const lower::Access& access = op.access;
  const bool loads = op.kind == lower::OpKind::kLoad;
  const bool atomic = op.kind == lower::OpKind::kAtomic;
  switch (access.space) {
    case ptx::Space::kShared:
    case ptx::Space::kGlobal:
    case ptx::Space::kGeneric:
      if (atomic) return stepper_in<AnyMover>(access.space);
      return loads ? typed_stepper<Loader>(access) : typed_stepper<Storer>(access);
    case ptx::Space::kLocal:
      if (atomic || access.element_bytes != 4 || access.wide_data) return nullptr;
      return loads ? step_in_local<true> : step_in_local<false>;
    default: return nullptr;
  }
}

}  // namespace
}  // namespace warpwise::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpwise::exec {

alu::Stepper site_stepper(const lower::Op& op, alu::SimdTarget target) {
  return WARPWISE_FOR_TARGET(target, find_site_stepper)(op);
}

}  // namespace warpwise::exec
#endif
