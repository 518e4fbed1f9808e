#include "check/accesses.h"

#include <cstring>

namespace warpwise::check {
namespace {

using lower::Bulk;
using lower::OpKind;
using ptx::Space;

constexpr uint32_t kMatrixRowBytes = 16;

Space space_of_window(uint64_t base) {
  switch (base >> 32 << 32) {
    case lower::kSharedWindow: return Space::kShared;
    case lower::kLocalWindow: return Space::kLocal;
    case lower::kParamWindow: return Space::kParam;
    default: return Space::kGlobal;
  }
}

bool writes_memory(const lower::Op& op) {
  return op.kind == OpKind::kMatrixMove ? stores(op.mode_as<lower::MatrixMove>())
                                        : op.kind != OpKind::kLoad;
}

/// Some of the lanes, each moved by `shift`.
exec::Addresses part_of(const exec::Addresses& all, LaneMask lanes, const exec::Grid& grid,
                        uint32_t shift = 0) {
  exec::Addresses part;
  grid.kernels.word_addresses(all.offsets.data(), shift, lanes, all.access_bytes, part);
  part.base = all.base;
  return part;
}

/// How many bytes the lane's cp.async reads.
uint32_t source_bytes(const Step& step, unsigned lane) {
  const lower::Op& op = step.op;
  const alu::Registers& registers = step.warp.registers;
  switch (op.mode_as<lower::CopyExtent>()) {
    case lower::CopyExtent::kWhole: return op.access.bytes();
    case lower::CopyExtent::kSized:
      return std::min(op.access.bytes(), registers.lanes<uint32_t>(op.source(2))[lane]);
    default: return (registers.predicate(op.source(2)) >> lane & 1) != 0 ? 0 : op.access.bytes();
  }
}

}  // namespace

std::optional<Area> Accesses::area_of(const Step& step, Space space, uint64_t address,
                                      uint64_t bytes) {
  const auto offset = static_cast<uint32_t>(address);
  if (space == Space::kShared) {
    if (bounds_.in_shared(offset, bytes)) return shared_area(*shared_owner_);
  } else if (space == Space::kLocal) {
    if (bounds_.in_local(offset, bytes)) return Area{};
  } else if (Region* const region = bounds_.region(step.warp.paths.pc(), address, bytes)) {
    return Area{nullptr, &region->written, region->address};
  }
  return std::nullopt;
}

template <typename Use>
LaneMask Accesses::sort(const Step& step, Space space, bool writes, exec::Addresses& at, Use use) {
  const uint32_t bytes = at.access_bytes;
  if (at.misaligned == 0) [[likely]] {
    const uint64_t span = uint64_t{at.highest} - at.lowest + bytes;
    if (const std::optional<Area> area = area_of(step, space, at.base + at.lowest, span)) {
      use(Batch{*area, at});
      return at.lanes;
    }
  }
  LaneMask good = 0;
  for (const unsigned lane : SetBits(at.lanes)) {
    const Location location{space, at.base + at.offsets[lane]};
    const std::optional<Area> area = area_of(step, space, location.address, bytes);
    if (!area) {
      bounds_.report_outside(step.actor(lane), writes, location, bytes);
    } else if (location.address % bytes != 0) {
      bounds_.report_misaligned(step.actor(lane), writes, location, bytes);
    } else {
      use(Batch{*area, part_of(at, lane_bit(lane), grid_)});
      good |= lane_bit(lane);
    }
  }
  return good;
}

LaneMask Accesses::access(const Step& step, LaneMask lanes) {
  const lower::Op& op = step.op;
  const lower::Access& access = op.access;
  const uint32_t bytes = op.kind == OpKind::kMatrixMove ? kMatrixRowBytes : access.bytes();
  exec::Addresses at;
  if (access.space != Space::kGeneric && access.space != Space::kGlobal) {
    grid_.kernels.word_addresses(step.warp.registers.lanes<uint32_t>(op.source(0)),
                                 static_cast<uint32_t>(access.displacement), lanes, bytes, at);
    return access_space(step, access.space, at);
  }
  LaneMask good = 0;
  for (; lanes != 0; lanes &= ~at.lanes) {
    grid_.kernels.wide_addresses(step.warp.registers.lanes<uint64_t>(op.source(0)),
                                 access.displacement, lanes, bytes, at);
    const Space space = access.space == Space::kGlobal ? Space::kGlobal : space_of_window(at.base);
    if (space != Space::kGlobal) {
      at = part_of(at, at.lanes, grid_, static_cast<uint32_t>(at.base));
      at.base = 0;
    }
    good |= access_space(step, space, at);
  }
  return good;
}

LaneMask Accesses::access_space(const Step& step, Space space, exec::Addresses& at) {
  if (space == Space::kParam) return at.lanes;
  if (space == Space::kShared && grid_.program.maps_ranks) return access_shared(step, at);
  if (space == Space::kConst) at.base = grid_.environment.memory.base();
  shared_owner_ = &step.block;
  return sort(step, space, writes_memory(step.op), at, [&](const Batch& batch) {
    if (space == Space::kLocal) return values_.access_local(step, batch.at);
    if (space == Space::kConst) return;
    races_.access(step, batch);
    values_.access(step, batch);
  });
}

BlockState* Accesses::block_of_rank(const Step& step, uint32_t rank) {
  const exec::Block& own = *step.warp.block;
  if (rank == own.rank) return &step.block;
  const bool exists = own.cluster && rank < grid_.cluster.count() && own.cluster->blocks[rank];
  return exists ? &blocks_.at(own.cluster->blocks[rank]) : nullptr;
}

/// The executor itself stops at a block that is not there.
LaneMask Accesses::access_shared(const Step& step, exec::Addresses& at) {
  LaneMask good = 0;
  for (LaneMask left = at.lanes; left != 0;) {
    const uint32_t rank = at.offsets[lowest_bit(left)] >> lower::kRankShift;
    LaneMask alike = 0;
    for (const unsigned lane : SetBits(left)) {
      alike |= at.offsets[lane] >> lower::kRankShift == rank ? lane_bit(lane) : 0;
    }
    left &= ~alike;
    shared_owner_ = block_of_rank(step, rank);
    exec::Addresses part = part_of(at, alike, grid_, -(rank << lower::kRankShift));
    good |= shared_owner_ == nullptr
                ? alike
                : sort(step, Space::kShared, writes_memory(step.op), part, [&](const Batch& batch) {
                    races_.access(step, batch);
                    values_.access(step, batch);
                  });
  }
  return good;
}

std::optional<Stretch> Accesses::stretch_of(const Step& step, unsigned lane, bool writes,
                                            const Location& location, uint32_t bytes) {
  const std::optional<Area> area = area_of(step, location.space, location.address, bytes);
  if (area) return Stretch{*area, location.address, bytes};
  bounds_.report_outside(step.actor(lane), writes, location, bytes);
  return std::nullopt;
}

LaneMask Accesses::small_copy(const Step& step, LaneMask lanes) {
  const lower::Op& op = step.op;
  const alu::Registers& registers = step.warp.registers;
  const uint32_t bytes = op.access.bytes();
  const Segment segment = ordering_.begin_async(step.clock);
  Ordering::add_pending(step.clock, lanes, segment, Group::kCopy);
  shared_owner_ = &step.block;
  exec::Addresses to;
  grid_.kernels.word_addresses(registers.lanes<uint32_t>(op.source(1)),
                               op.target - step.warp.block->shared_base, lanes, bytes, to);
  lanes = sort(step, Space::kShared, true, to, [&](const Batch& batch) {
    races_.access_async(step, batch, segment, Stamp::kWrites);
  });

  const auto copy_lane = [&](unsigned lane, const Stretch& from) {
    UndefinedValues::copy(step.actor(lane), from,
                          {shared_area(step.block), to.offsets[lane], bytes});
  };
  const auto* const pointers = registers.lanes<uint64_t>(op.source(0));
  LaneMask whole = lanes;
  for (const unsigned lane : SetBits(lanes)) {
    const uint32_t size = source_bytes(step, lane);
    if (size == bytes) continue;
    whole &= ~lane_bit(lane);
    step.block.written.set(to.offsets[lane], bytes);
    const Location location{Space::kGlobal, pointers[lane] + op.access.displacement};
    if (size == 0) continue;
    const std::optional<Stretch> from = stretch_of(step, lane, false, location, size);
    from ? copy_lane(lane, *from) : void(lanes &= ~lane_bit(lane));
  }
  lanes &= ~whole;
  for (exec::Addresses from; whole != 0; whole &= ~from.lanes) {
    grid_.kernels.wide_addresses(pointers, op.access.displacement, whole, bytes, from);
    lanes |= sort(step, Space::kGlobal, false, from, [&](const Batch& batch) {
      races_.access_async(step, batch, segment, 0);
      for (const unsigned lane : SetBits(batch.at.lanes)) {
        copy_lane(lane, {batch.area, batch.address(lane), bytes});
      }
    });
  }
  return lanes;
}

void Accesses::bulk_copy(const Step& step, const exec::BulkCopy& copy, unsigned lane) {
  if (copy.action == Bulk::kPrefetch) return;
  const bool loads = copy.action == Bulk::kLoad;
  const Segment reading = ordering_.begin_async(step.clock);
  const Segment writing = loads ? reading : ordering_.begin_async(step.clock);
  if (loads) {
    ordering_.offer_nothing();
    ordering_.offer_also(reading);
  } else {
    // Lanes that store the same box make one copy, and any of them may wait for it.
    Ordering::add_pending(step.clock, kAllLanes, reading, Group::kBulkRead);
    Ordering::add_pending(step.clock, kAllLanes, writing, Group::kBulkWrite);
  }
  const uint64_t write = Stamp::kWrites | (copy.action == Bulk::kReduce ? Stamp::kStrong : 0);
  for (const unsigned rank : SetBits(loads ? copy.receivers : 1U << step.warp.block->rank)) {
    shared_owner_ = block_of_rank(step, rank);
    if (shared_owner_ == nullptr) continue;
    for (const exec::BulkPiece& piece : copy.pieces) {
      const bool fills = piece.address == exec::BulkPiece::kFill;
      if (piece.bytes == 0 || (fills && !loads)) continue;
      const auto tile = stretch_of(step, lane, loads, {Space::kShared, piece.shared}, piece.bytes);
      const auto array =
          fills ? std::nullopt
                : stretch_of(step, lane, !loads, {Space::kGlobal, piece.address}, piece.bytes);
      const std::optional<Stretch>& from = loads ? array : tile;
      const std::optional<Stretch>& to = loads ? tile : array;
      if (from) races_.access_async(step, lane, *from, reading, 0);
      if (!to) continue;
      races_.access_async(step, lane, *to, writing, write);
      from ? UndefinedValues::copy(step.actor(lane), *from, *to)
           : to->area.written->set(to->address - to->area.start, to->bytes);
    }
  }
}

void Accesses::peer_copy(const Step& step, unsigned lane, uint32_t from,
                         const exec::Block& receiver, uint32_t to, uint32_t bytes) {
  const Segment segment = ordering_.begin_async(step.clock);
  ordering_.offer_nothing();
  ordering_.offer_also(segment);
  shared_owner_ = &blocks_.at(&receiver);
  const auto target = stretch_of(step, lane, true, {Space::kShared, to}, bytes);
  shared_owner_ = &step.block;
  const auto source = stretch_of(step, lane, false, {Space::kShared, from}, bytes);
  if (!source || !target) return;
  races_.access_async(step, lane, *source, segment, 0);
  races_.access_async(step, lane, *target, segment,
                      Stamp::kWrites | (step.op.global_rule != nullptr ? Stamp::kStrong : 0));
  UndefinedValues::copy(step.actor(lane), *source, *target);
}

void Accesses::product_read(const Step& step, uint32_t offset, Segment product) {
  shared_owner_ = &step.block;
  if (const auto row = stretch_of(step, 0, false, {Space::kShared, offset}, kMatrixRowBytes)) {
    races_.access_async(step, 0, *row, product, 0);
  }
}

}  // namespace warpwise::check
