#include "check/races.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace warpwise::check {
namespace {

using lower::OpKind;

constexpr size_t kMostDeferredReads = 4096;
constexpr uint32_t kScatteredSpan = 4096;
constexpr unsigned kCoarsestGrain = 4;

constexpr size_t kReach = 48;

std::span<const lower::Op> ops_near(std::span<const lower::Op> ops, uint32_t pc) {
  return ops.subspan(pc, std::min(kReach, ops.size() - pc));
}

/// With -G, each atomic is in a function of its own, which others wrap.
bool wraps_atomic(std::span<const lower::Op> ops, uint32_t entry) {
  constexpr unsigned kMostWrappers = 3;
  for (unsigned depth = 0; depth < kMostWrappers; ++depth) {
    const auto body = ops_near(ops, entry);
    const auto next = std::ranges::find_if(body, [](const lower::Op& op) {
      return op.kind == OpKind::kAtomic || op.kind == OpKind::kCall || op.kind == OpKind::kReturn;
    });
    if (next == body.end() || next->kind == OpKind::kReturn) return false;
    if (next->kind == OpKind::kAtomic) return true;
    entry = next->target;
  }
  return false;
}

/// Whether an atomic on the same address follows, as in a compare-and-swap loop. The load is then
/// only a guess, which the atomic puts right.
bool peeks(std::span<const lower::Op> ops, uint32_t pc) {
  const lower::Op& load = ops[pc];
  alu::Operand copy = load.source(0);
  bool is_argument = false;  // The address has been copied since the last call.
  for (const lower::Op& op : ops_near(ops, pc)) {
    if (op.kind == OpKind::kAtomic && op.source(0) == load.source(0) &&
        op.access.space == load.access.space &&
        op.access.displacement == load.access.displacement) {
      return true;
    }
    if (op.kind == OpKind::kCall && std::exchange(is_argument, false) &&
        wraps_atomic(ops, op.target)) {
      return true;
    }
    if (op.kind == OpKind::kAlu && op.sources == 1 &&
        (op.source(0) == load.source(0) || op.source(0) == copy)) {
      copy = op.operands[0];
      is_argument = true;
    }
    const auto results = std::span(op.operands).first(op.results);
    if (op.kind == OpKind::kBarrier || std::ranges::count(results, load.source(0)) > 0) break;
  }
  return false;
}

bool follows_fence(std::span<const lower::Op> ops, uint32_t pc) {
  while (pc > 0 && ops[pc - 1].kind == OpKind::kAlu) --pc;
  return pc > 0 && ops[pc - 1].kind == OpKind::kFence &&
         ops[pc - 1].mode_as<lower::Fence>() <= lower::Fence::kDevice;
}

Stamp stamp_of(const Step& step, Segment segment, uint64_t flags) {
  return {Stamp::first_of(segment) | std::min(step.blamed, Stamp::kMaxOp) << Stamp::kOpAt | flags};
}

unsigned grain_of(uint64_t address, uint32_t bytes) {
  return lowest_bit(address | bytes | 1U << kCoarsestGrain);
}

bool takes_whole_lines(const exec::Addresses& at, uint32_t span) {
  return at.consecutive && is_run(at.lanes) && (at.lowest | span) % Line::kBytes == 0;
}

/// In the order of their reach. A folded finding names the last that any of its races needs.
enum class Cure : uint8_t { kWait, kWarp, kBlock, kOwnAddress, kCluster, kGrid, kScope, kAtomic };

std::string_view text_of(Cure cure) {
  constexpr std::array<std::string_view, 8> kTexts = {
      "Wait for its group or its mbarrier first",
      "Put __syncwarp() between them, or use atomics",
      "Put __syncthreads() between them, or use atomics",
      "One instruction writes both, so give each thread its own address, or use atomics",
      "Put cluster.sync() between them, or use atomics",
      "Use atomics, a fence before a flag, or a second launch",
      "Atomics of different blocks need the scope of the device",
      "Both read it and write it back, so updates are lost. Use an atomic, a lock with fences, or "
      "one thread"};
  return kTexts[static_cast<size_t>(cure)];
}

std::string_view verb_of(Stamp stamp) {
  if (stamp.has(Stamp::kAsync)) {
    return stamp.has(Stamp::kWrites) ? "asynchronously writes" : "asynchronously reads";
  }
  return stamp.has(Stamp::kWrites) ? "writes" : "reads";
}

}  // namespace

/// Checks one operation's accesses to one area, and adds them to its history.
class Races::Visit {
 public:
  Visit(Races& races, const Step& step, const Area& area, Stamp stamp)
      : races_(races),
        step_(step),
        area_(area),
        history_(area.owner != nullptr ? area.owner->history : races.global_),
        stamp_(stamp),
        started_(Stamp::first_of(step.clock.block->started)),
        synced_(Stamp::first_of(step.clock.block->synced)),
        private_(area.owner != nullptr && !races.grid_.launch.cluster),
        floor_(private_ ? synced_ : 1) {
    if (history_.is_full()) history_.clear();
  }

  void run(const exec::Addresses& at) {
    at_ = &at;
    const uint64_t first = at.base + at.lowest;
    const uint32_t span = at.highest - at.lowest + at.access_bytes;
    if (private_ && !stamp_.has(Stamp::kWrites | Stamp::kAsync) && is_quiet(first, span)) {
      return defer(at, span);
    }
    if (private_ && stamp_.has(Stamp::kWrites)) catch_up(first, span);
    if (takes_whole_lines(at, span)) {
      const unsigned spread = lowest_bit(at.access_bytes);
      for (uint32_t done = 0; done < span; done += Line::kBytes) {
        touch_line(first + done, lowest_bit(at.lanes) + (done >> spread), spread);
      }
      return;
    }
    if (area_.owner == nullptr && span > kScatteredSpan) prefetch(at);
    // Of lanes that read one address, the history keeps only two.
    const bool broadcast = at.lowest == at.highest && !stamp_.has(Stamp::kWrites);
    const LaneMask lanes =
        broadcast ? lane_bit(lowest_bit(at.lanes)) | std::bit_floor(at.lanes) : at.lanes;
    for (const unsigned lane : SetBits(lanes)) {
      touch(at.base + at.offsets[lane], at.access_bytes, lane);
    }
  }

  void run(uint64_t address, uint32_t bytes, unsigned lane) {
    if (private_ && stamp_.has(Stamp::kWrites)) catch_up(address, bytes);
    while (bytes > 0) {
      const auto part = std::min<uint32_t>(bytes, Line::kBytes - address % Line::kBytes);
      part == Line::kBytes ? touch_line(address, lane, 7) : touch(address, part, lane);
      address += part;
      bytes -= part;
    }
  }

 private:
  /// Each lane of a scattered access misses the host's caches twice. This overlaps the misses.
  void prefetch(const exec::Addresses& at) {
    std::array<const Line*, kWarpSize> lines;
    for (const unsigned lane : SetBits(at.lanes)) {
      lines[lane] = &history_.line(at.base + at.offsets[lane]);
      prefetch_line(lines[lane]);
    }
    for (const unsigned lane : SetBits(at.lanes)) history_.prefetch(*lines[lane], at.offsets[lane]);
  }

  /// Whether nothing has written these lines since the block's last barrier.
  bool is_quiet(uint64_t first, uint32_t span) {
    for (uint64_t at = first & ~uint64_t{Line::kBytes - 1}; at < first + span; at += Line::kBytes) {
      if (history_.line(at).whole.write.bits >= floor_) return false;
    }
    return true;
  }

  void defer(const exec::Addresses& at, uint32_t span) {
    DeferredReads& deferred = area_.owner->deferred;
    if (deferred.reads.size() == kMostDeferredReads) catch_up(0, ~0U);
    deferred.reads.push_back(
        {stamp_, at.lanes, at.access_bytes, takes_whole_lines(at, span), at.offsets});
    deferred.lowest = std::min(deferred.lowest, at.lowest);
    deferred.end = std::max(deferred.end, at.lowest + span);
  }

  void catch_up(uint64_t first, uint32_t span) {
    DeferredReads& deferred = area_.owner->deferred;
    if (first >= deferred.end || first + span <= deferred.lowest) return;
    for (const DeferredReads::Read& read : deferred.reads) remember(read);
    deferred.clear();
  }

  void remember(const DeferredReads::Read& read) {
    const uint64_t spread = lowest_bit(read.bytes);
    for (LaneMask left = read.lanes; left != 0;) {
      const unsigned lane = lowest_bit(left);
      const uint32_t offset = read.offsets[lane];
      Line& line = history_.line(offset);
      if (read.whole_lines && offset % Line::kBytes == 0 && is_whole(line)) {
        remember(line.whole, {read.stamp.bits | spread << Stamp::kSpreadAt | lane});
        left &= static_cast<LaneMask>(~uint64_t{0} << (lane + (Line::kBytes >> spread)));
        continue;
      }
      const Stamp stamp{read.stamp.bits | Stamp::kOneLane | lane};
      for (Cell& cell : cells(line, offset, read.bytes)) remember(cell, stamp);
      line.whole.last.bits = std::max(line.whole.last.bits, stamp.bits);
      left &= left - 1;
    }
  }

  /// A split line becomes whole again once all its history is too old to matter.
  bool is_whole(Line& line) const {
    if (line.split && std::max(line.whole.write.bits, line.whole.last.bits) < floor_) {
      line.split = false;
      line.whole = {};
    }
    return !line.split;
  }

  std::span<Cell> cells(Line& line, uint64_t address, uint32_t bytes) {
    Cell* const all = history_.cells(line, grain_of(address, bytes));
    return {all + (address % Line::kBytes >> line.grain), bytes >> line.grain};
  }

  /// Keeps the oldest access that the block's barriers have not ordered, and the newest.
  void remember(Cell& cell, Stamp stamp) const {
    constexpr uint64_t kThread = ~uint64_t{0} << 32 | Stamp::kOneLane | Stamp::kLaneMask;
    const bool spent = cell.first.bits == 0 || cell.first.bits - started_ < synced_ - started_;
    const bool same = ((cell.last.bits ^ stamp.bits) & kThread) == 0;
    if (spent && !same) cell.first = cell.last;
    if (!same || stamp.has(Stamp::kWrites) || !cell.last.has(Stamp::kWrites)) cell.last = stamp;
  }

  /// Whether a whole line's stamp is sure not to conflict with this one.
  bool is_harmless(Stamp old, Stamp stamp) const {
    if (old.bits < floor_ || ((old.bits | stamp.bits) & Stamp::kWrites) == 0) return true;
    const WarpClock& clock = step_.clock;
    if (old.has(Stamp::kAsync)) {
      return clock.apart == 0 && (old.bits & Stamp::kOneLane) == Stamp::kOneLane &&
             !races_.ordering_.was_awaited(old.segment()) && precedes(old, stamp.lane());
    }
    const uint32_t warp = races_.ordering_.warp_of(old.segment());
    const bool same_lanes = ((old.bits ^ stamp.bits) & (Stamp::kOneLane | Stamp::kLaneMask)) == 0;
    return (warp == clock.id && (same_lanes || old.segment() < clock.met)) ||
           (clock.block->has(warp) && old.bits < synced_);
  }

  void touch_line(uint64_t address, unsigned lane, unsigned spread) {
    Line& line = history_.line(address);
    Cell& whole = line.whole;
    const Stamp stamp{stamp_.bits | spread << Stamp::kSpreadAt | lane};
    const bool plain = !stamp.has(Stamp::kWrites) || !stamp.has(Stamp::kStrong);
    if (is_whole(line) && plain && is_harmless(whole.write, stamp) &&
        is_harmless(whole.first, stamp) && is_harmless(whole.last, stamp)) {
      if (!stamp.has(Stamp::kWrites)) return remember(whole, stamp);
      whole = {stamp};
      return;
    }
    for (uint32_t byte = 0; byte < Line::kBytes; byte += 1U << spread) {
      touch(line, address + byte, 1U << spread, lane++);
    }
  }

  void touch(uint64_t address, uint32_t bytes, unsigned lane) {
    touch(history_.line(address), address, bytes, lane);
  }

  [[gnu::always_inline]] void touch(Line& line, uint64_t address, uint32_t bytes, unsigned lane) {
    const Stamp stamp{stamp_.bits | Stamp::kOneLane | lane};
    const std::span<Cell> touched = cells(line, address, bytes);
    line.whole.last.bits = std::max(line.whole.last.bits, stamp.bits);
    if (!stamp.has(Stamp::kWrites)) {
      for (Cell& cell : touched) {
        if (cell.write.bits >= floor_ || cell.first.has(Stamp::kWrites) ||
            cell.last.has(Stamp::kWrites)) {
          check(cell.write, address, lane);
          check_since_write(cell, address, lane);
        }
        remember(cell, stamp);
      }
      return;
    }
    line.whole.write.bits = std::max(line.whole.write.bits, stamp.bits);
    for (Cell& cell : touched) write(cell, stamp, address, lane);
  }

  void write(Cell& cell, Stamp stamp, uint64_t address, unsigned lane) {
    if (std::max({cell.write.bits, cell.first.bits, cell.last.bits}) >= floor_) {
      const bool overwrites = conflicts(cell.write, lane);
      if (overwrites && stores_same(cell.write, address, lane)) {
        stamp.bits |= Stamp::kRepeats;
      } else if (overwrites) {
        report(cell.write, address, lane);
      } else {
        check_since_write(cell, address, lane);
      }
    }
    // Atomics leave the last plain write in view, since each must come after it.
    if (stamp.has(Stamp::kStrong)) return remember(cell, stamp);
    cell = {stamp};
  }

  bool precedes(Stamp old, unsigned lane) const {
    Ordering& ordering = races_.ordering_;
    return old.has(Stamp::kAsync) ? ordering.has_ended(old.segment(), old.lane(), step_.clock, lane)
                                  : ordering.precedes(old.segment(), old.lane(), step_.clock, lane);
  }

  bool conflicts(Stamp old, unsigned lane) const {
    const uint64_t either = old.bits | stamp_.bits;
    const uint64_t both = old.bits & stamp_.bits;
    if (old.bits < floor_ || (either & Stamp::kWrites) == 0) return false;
    if (old.has(Stamp::kRepeats) && !stamp_.has(Stamp::kWrites)) return false;
    const bool lockstep = (both & (Stamp::kLockstep | Stamp::kWrites)) == Stamp::kLockstep;
    if ((both & Stamp::kStrong) != 0 && !lockstep &&
        ((either & Stamp::kBlockScope) == 0 ||
         step_.clock.block->has(races_.ordering_.warp_of(old.segment())))) {
      return false;
    }
    return !precedes(old, lane);
  }

  void check(Stamp old, uint64_t address, unsigned lane) {
    if (!conflicts(old, lane)) return;
    if (!old.has(Stamp::kWrites) || !stores_same(old, address, lane)) report(old, address, lane);
  }

  void check_since_write(Cell& cell, uint64_t address, unsigned lane) {
    // Whoever has seen a counter's last value comes after all that counted, even with no fence.
    if (!stamp_.has(Stamp::kStrong) && (cell.first.bits & cell.last.bits & Stamp::kStrong) != 0 &&
        observes(cell.last) && precedes(cell.last, lane)) {
      cell.first = cell.last;
    }
    check(cell.last, address, lane);
    check(cell.first, address, lane);
  }

  /// With -G, an atomic is blamed on the call of its function.
  bool observes(Stamp stamp) const {
    const lower::Op& op = races_.grid_.program.ops[stamp.op()];
    return op.results > 0 || op.kind == OpKind::kCall;
  }

  /// An earlier copy has moved its data already.
  bool copies_same(Stamp old, uint64_t address, unsigned lane) const {
    const lower::Op& op = step_.op;
    if (area_.owner == nullptr) return false;
    if (old.segment() == stamp_.segment()) return true;
    const uint64_t from =
        step_.warp.registers.lanes<uint64_t>(op.source(0))[lane] + op.access.displacement;
    // Its size may be 0, and its source then anything.
    if (op.mode_as<lower::CopyExtent>() != lower::CopyExtent::kWhole)
      return old.op() == stamp_.op();
    return from % op.access.bytes() == 0 && races_.grid_.environment.memory.is_mapped(from) &&
           std::memcmp(exec::host_pointer(from), area_.data(address), op.access.bytes()) == 0;
  }

  /// Whether the other is a lane of this very operation, which has yet to write.
  bool comes_together(Stamp old, unsigned lane) const {
    return at_ != nullptr && old.segment() == stamp_.segment() && old.lane() < lane &&
           (at_->lanes & lane_bit(old.lane())) != 0 &&
           at_->offsets[old.lane()] == at_->offsets[lane];
  }

  /// Whether both are parts of one statement that reads an address and writes it back.
  bool share_an_update(Stamp old) const {
    const uint32_t own = races_.updates_.store_of(step_.blamed);
    const uint32_t other = own != 0 ? races_.updates_.store_of(old.op()) : 0;
    return other != 0 && races_.reporter_.line_key(own) == races_.reporter_.line_key(other);
  }

  /// Whether the lane writes what the other access did.
  bool stores_same(Stamp old, uint64_t address, unsigned lane) const {
    const lower::Op& op = step_.op;
    if (op.kind == OpKind::kCopy) return old.has(Stamp::kAsync) && copies_same(old, address, lane);
    // Compilers give several warps the same tile, and its rows are spread over their lanes.
    if (op.kind == OpKind::kMatrixMove)
      return old.op() == stamp_.op() && stamp_.has(Stamp::kWrites);
    if (op.kind != OpKind::kStore || old.has(Stamp::kAsync)) return false;
    if (old.has(Stamp::kWrites) && share_an_update(old) && races_.updates_.accumulates(step_))
      return false;
    const bool together = comes_together(old, lane);
    const size_t stride = op.access.wide_data ? 8 : 4;
    const size_t bytes = op.access.element_bytes;
    for (unsigned element = 0; element < op.access.elements; ++element) {
      const std::byte* const data = step_.warp.registers.lanes<std::byte>(op.source(1 + element));
      const std::byte* const other =
          together ? data + old.lane() * stride : area_.data(address + element * bytes);
      if (std::memcmp(data + lane * stride, other, bytes) != 0) return false;
    }
    return true;
  }

  Cure cure_of(Stamp old, unsigned lane, Kind kind, uint32_t warp) const {
    if (kind == Kind::kUnwaitedCopy) return Cure::kWait;
    if (!step_.clock.block->has(warp) && (old.bits & stamp_.bits & Stamp::kStrong) != 0) {
      return Cure::kScope;
    }
    if (share_an_update(old)) return Cure::kAtomic;
    if (old.op() == stamp_.op() && comes_together(old, lane)) return Cure::kOwnAddress;
    if (warp == step_.clock.id) return Cure::kWarp;
    if (step_.clock.block->has(warp)) return Cure::kBlock;
    return area_.owner != nullptr ? Cure::kCluster : Cure::kGrid;
  }

  [[gnu::noinline]] void report(Stamp old, uint64_t address, unsigned lane) {
    const Ordering& ordering = races_.ordering_;
    Reporter& reporter = races_.reporter_;
    Kind kind = area_.owner != nullptr ? Kind::kSharedRace : Kind::kGlobalRace;
    if (old.has(Stamp::kAsync) && !ordering.was_awaited(old.segment())) kind = Kind::kUnwaitedCopy;
    if ((std::exchange(reported_, reported_ | lane_bit(lane)) & lane_bit(lane)) != 0) return;
    const Actor other{old.op(), ordering.warp_of(old.segment()), old.lane()};
    const Cure cure = cure_of(old, lane, kind, other.warp);
    if (reporter.repeats_within(static_cast<unsigned>(cure), kind, step_.blamed, old.op())) return;
    reporter.add(kind, step_.actor(lane),
                 text("{} {}, which {} {}, and nothing orders the two. {}", verb_of(stamp_),
                      reporter.describe(area_.location(address)), reporter.name(other),
                      verb_of(old), text_of(cure)),
                 area_.location(address), other);
  }

  Races& races_;
  const Step& step_;
  const Area& area_;
  History& history_;
  const Stamp stamp_;
  const uint64_t started_;
  const uint64_t synced_;
  const bool private_;    // No other block reaches the area.
  const uint64_t floor_;  // Stamps below it happen before all that is to come.
  const exec::Addresses* at_ = nullptr;
  LaneMask reported_ = 0;
};

Races::Races(const exec::Grid& grid, Ordering& ordering, Reporter& reporter)
    : grid_(grid),
      ordering_(ordering),
      reporter_(reporter),
      updates_(grid.program),
      flags_(grid.program.ops.size()) {
  const std::vector<lower::Op>& ops = grid.program.ops;
  for (uint32_t pc = 0; pc < ops.size(); ++pc) {
    classify(pc);
    if (ops[pc].kind != OpKind::kLoopBack || ops[pc].mode_as<lower::Loop>() != lower::Loop::kSpin) {
      continue;
    }
    for (uint32_t inside = ops[pc].target; inside < pc; ++inside) {
      flags_[inside] &= ~Stamp::kLockstep;
    }
  }
}

void Races::classify(uint32_t pc) {
  const std::vector<lower::Op>& ops = grid_.program.ops;
  const lower::Op& op = ops[pc];
  const bool stores_tiles =
      op.kind == OpKind::kMatrixMove && stores(op.mode_as<lower::MatrixMove>());
  uint16_t& flags = flags_[pc];
  if (op.kind == OpKind::kStore || op.kind == OpKind::kAtomic || stores_tiles) {
    flags |= Stamp::kWrites;
  }
  if (op.access.strong && !op.access.skips_l1) flags |= Stamp::kBlockScope;
  if (op.access.is_volatile) flags |= Stamp::kLockstep;
  if (op.access.strong || (op.kind == OpKind::kLoad && peeks(ops, pc)) ||
      (op.kind == OpKind::kStore && follows_fence(ops, pc))) {
    flags |= Stamp::kStrong;
  }
}

void Races::access(const Step& step, const Batch& batch) {
  uint64_t flags = flags_[step.warp.paths.pc()];
  if (batch.area.owner == nullptr) flags &= ~Stamp::kLockstep;
  const Stamp stamp = stamp_of(step, ordering_.segment_of(step.clock), flags);
  // A flag's own first value may be among what it publishes.
  if (stamp.has(Stamp::kStrong) && ordering_.has_flags()) pass_flags(step, batch, stamp);
  Visit(*this, step, batch.area, stamp).run(batch.at);
}

void Races::pass_flags(const Step& step, const Batch& batch, Stamp stamp) {
  const lower::Op& op = step.op;
  const bool updates = op.kind == OpKind::kAtomic;
  const bool compares = updates && op.access.elements == 1 && op.source(1) != op.source(2);
  const uint32_t bytes = batch.at.access_bytes;
  for (const unsigned lane : SetBits(batch.at.lanes)) {
    const uint64_t address = batch.address(lane);
    const bool fails = compares && std::memcmp(batch.area.data(address),
                                               step.warp.registers.lanes<std::byte>(op.source(1)) +
                                                   size_t{lane} * (op.access.wide_data ? 8 : 4),
                                               bytes) != 0;
    for (uint32_t byte = 0; byte < bytes; byte += 4) {
      const uint64_t word = batch.area.word(address + byte);
      if (op.results > 0) ordering_.read_flag(word, step.clock, lane);
      if (stamp.has(Stamp::kWrites) && !fails) ordering_.write_flag(word, step.clock, lane);
    }
  }
}

void Races::access_async(const Step& step, const Batch& batch, Segment segment, uint64_t flags) {
  Visit(*this, step, batch.area, stamp_of(step, segment, flags | Stamp::kAsync)).run(batch.at);
}

void Races::access_async(const Step& step, unsigned lane, const Stretch& stretch, Segment segment,
                         uint64_t flags) {
  Visit(*this, step, stretch.area, stamp_of(step, segment, flags | Stamp::kAsync))
      .run(stretch.address, stretch.bytes, lane);
}

}  // namespace warpwise::check
