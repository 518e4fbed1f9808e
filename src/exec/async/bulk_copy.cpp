#include "exec/async/bulk_copy.h"

#include <cstring>

#include "base/error.h"
#include "exec/async/mbarrier.h"
#include "exec/memory/access.h"
#include "exec/memory/bad_address.h"
#include "exec/monitor.h"
#include "exec/stop.h"
#include "lower/tensor_map.h"

namespace warpwise::exec {
namespace {

using lower::Bulk;

constexpr uint32_t kBulkAlignment = 16;

uint8_t sectors_of(uint64_t address, uint32_t bytes) {
  const auto first = static_cast<unsigned>(address % kLineBytes / kSectorBytes);
  const auto last = static_cast<unsigned>((address % kLineBytes + bytes - 1) / kSectorBytes);
  return static_cast<uint8_t>((2U << last) - (1U << first));
}

/// To nearest, ties to even.
uint32_t round_to_tf32(uint32_t bits) {
  constexpr uint32_t kExponent = 0x7F80'0000;
  constexpr uint32_t kDropped = 0x1FFF;
  if ((bits & kExponent) == kExponent) return bits;
  return (bits + kDropped / 2 + (bits >> 13 & 1)) & ~kDropped;
}

/// Takes one copy apart, piece by piece.
class BulkMover {
 public:
  BulkMover(const BulkCopy& copy, unsigned lane, Warp& warp, Context& context, BulkJob& job)
      : copy_(copy),
        lane_(lane),
        warp_(warp),
        context_(context),
        grid_(context.grid),
        counts_(context.counts[warp.paths.pc()]),
        job_(job) {
    if (copy.action != Bulk::kLoad) return;
    const uint32_t blamed = reported_op(grid_.program, warp.paths, warp.paths.running());
    for (const unsigned rank : SetBits(copy.receivers)) {
      Block& receiver = block_of_rank(rank, warp, lane, blamed, grid_);
      job.signal = prepare_signal(receiver, copy.barrier, lane_bit(lane), warp, grid_);
      receivers_[receiver_count_++] = &receiver;
    }
    if (receiver_count_ > 0) shared_ = receivers_[0]->shared;
  }

  std::span<Block* const> receivers() const { return {receivers_.data(), receiver_count_}; }

  void add(const BulkPiece& piece) {
    const bool fills = piece.address == BulkPiece::kFill;
    if (piece.bytes == 0 || (fills && copy_.action != Bulk::kLoad)) return;
    if (copy_.action != Bulk::kPrefetch &&
        uint64_t{piece.shared} + piece.bytes > grid_.shared_bytes) {
      fault(ptx::Space::kShared, std::max(piece.shared, grid_.shared_bytes));
    }
    job_.signal.bytes += piece.bytes;
    if (fills) {
      fill(piece);
      return finish_load(piece);
    }
    if (!add_lines(piece) || copy_.action == Bulk::kPrefetch) return;

    const std::span shared(shared_ + piece.shared, piece.bytes);
    if (copy_.action == Bulk::kLoad) {
      read_global(piece.address, shared, context_);
      finish_load(piece);
    } else if (context_.has_clock()) {
      job_.data.insert(job_.data.end(), shared.begin(), shared.end());
    } else {
      if (Listener* const listener = grid_.environment.listener) {
        listener->overwrite(piece.address, piece.bytes);
      }
      job_.reduction.apply(host_pointer(piece.address), shared);
    }
  }

  /// Each line counts as a request, as it would for a warp that loads consecutive words.
  void count() {
    if (copy_.action == Bulk::kPrefetch) return;
    for (const BulkLine& line : job_.lines) {
      counts_.global_requests += line.sectors != 0 ? 1 : 0;
      counts_.global_sectors += count_bits(line.sectors);
    }
    const unsigned others = count_bits(copy_.receivers & ~(RankMask{1} << warp_.block->rank));
    counts_.remote_shared_requests += others;
    counts_.remote_shared_bytes += uint64_t{others} * job_.signal.bytes;
  }

 private:
  [[noreturn]] void fault(ptx::Space space, uint64_t address) const {
    const bool writes = (space == ptx::Space::kShared) == (copy_.action == Bulk::kLoad);
    stop_thread(Outcome::kIllegalAddress, grid_, warp_, lane_,
                text("starts a bulk copy that {} {}", writes ? "writes" : "reads",
                     describe_bad_address(space, address, grid_)));
  }

  /// The first receiver has the piece.
  void finish_load(const BulkPiece& piece) const {
    std::byte* const loaded = shared_ + piece.shared;
    if (copy_.rounds_to_tf32) {
      const std::span words(reinterpret_cast<uint32_t*>(loaded), piece.bytes / 4);
      for (uint32_t& word : words) word = round_to_tf32(word);
    }
    for (Block* const other : receivers().subspan(1)) {
      std::memcpy(other->shared + piece.shared, loaded, piece.bytes);
    }
  }

  void fill(const BulkPiece& piece) {
    std::byte* const to = shared_ + piece.shared;
    for (size_t at = 0; at < piece.bytes; at += sizeof copy_.fill) {
      std::memcpy(to + at, &copy_.fill, std::min(sizeof copy_.fill, piece.bytes - at));
    }
    for (uint32_t at = 0; at < piece.bytes; at += kLineBytes) {
      const auto bytes = static_cast<uint16_t>(std::min(kLineBytes, piece.bytes - at));
      BulkLine* const last = job_.lines.empty() ? nullptr : &job_.lines.back();
      if (last != nullptr && last->sectors == 0 && last->bytes <= kLineBytes - bytes) {
        last->bytes += bytes;
      } else {
        job_.lines.push_back({0, 0, bytes, 0});
      }
    }
  }

  /// Whether these bytes can travel with the last line. A write must leave no gap.
  bool continues_last_line(uint64_t address) const {
    if (job_.lines.empty()) return false;
    const BulkLine& last = job_.lines.back();
    if (last.sectors == 0 || last.address / kLineBytes != address / kLineBytes) return false;
    return last.address + last.bytes == address ||
           (copy_.action == Bulk::kLoad && last.bytes < kLineBytes);
  }

  /// Returns false where a prefetch leaves memory, which is no fault.
  bool add_lines(const BulkPiece& piece) {
    const GlobalMemory& memory = grid_.environment.memory;
    uint64_t address = piece.address;
    for (uint32_t left = piece.bytes; left > 0;) {
      const auto bytes =
          static_cast<uint16_t>(std::min<uint64_t>(left, kLineBytes - address % kLineBytes));
      if (continues_last_line(address)) {
        job_.lines.back().bytes += bytes;
        job_.lines.back().sectors |= sectors_of(address, bytes);
      } else if (memory.is_mapped(address)) {
        job_.lines.push_back({address,
                              static_cast<uint32_t>(memory.simulated_address(address) / kLineBytes),
                              bytes, sectors_of(address, bytes)});
      } else if (copy_.action == Bulk::kPrefetch) {
        return false;
      } else {
        fault(ptx::Space::kGlobal, address);
      }
      address += bytes;
      left -= bytes;
    }
    return true;
  }

  const BulkCopy& copy_;
  unsigned lane_;
  Warp& warp_;
  Context& context_;
  const Grid& grid_;
  Counts& counts_;
  BulkJob& job_;
  std::byte* shared_ = warp_.block->shared;
  std::array<Block*, spec::kMaxClusterBlocks> receivers_;
  size_t receiver_count_ = 0;
};

void require_bulk_alignment(const BulkPiece& piece, unsigned lane, const Warp& warp,
                            const Grid& grid) {
  if (piece.bytes % kBulkAlignment != 0) {
    stop_thread(Outcome::kIllegalInstruction, grid, warp, lane,
                text("starts a bulk copy of {} bytes, which is not a multiple of {}", piece.bytes,
                     kBulkAlignment));
  }
  const bool global = piece.address % kBulkAlignment != 0;
  if (!global && piece.shared % kBulkAlignment == 0) return;
  stop_thread(
      Outcome::kMisalignedAddress, grid, warp, lane,
      text("starts a bulk copy at {} address {:#x}, which is not a multiple of {}",
           global ? "global" : "shared", global ? piece.address : piece.shared, kBulkAlignment));
}

void require_same_block(SharedPlace to, SharedPlace barrier, unsigned lane, const Warp& warp,
                        const Grid& grid) {
  if (to.rank == barrier.rank) return;
  stop_thread(Outcome::kIllegalInstruction, grid, warp, lane,
              text("starts a bulk copy to rank {} with an mbarrier of rank {}. Both must be in one "
                   "block",
                   to.rank, barrier.rank));
}

void copy_lane_to_peer(const lower::Op& op, unsigned lane, Warp& warp, Context& context) {
  const Grid& grid = context.grid;
  const auto word = [&](unsigned source) {
    return warp.registers.lanes<uint32_t>(op.source(source))[lane];
  };
  const uint32_t from = word(0) - warp.block->shared_base;
  const SharedPlace to = locate_shared(word(1), warp, lane, grid, "starts a bulk copy");
  const SharedPlace barrier = locate_shared(word(2), warp, lane, grid, "uses an mbarrier");
  const uint32_t bytes = word(3);
  require_same_block(to, barrier, lane, warp, grid);
  if (to.rank == warp.block->rank) {
    stop_thread(Outcome::kIllegalInstruction, grid, warp, lane,
                "starts a bulk copy within its own shared memory. It must go to another block");
  }
  for (const uint32_t offset : {from, to.offset}) {
    require_bulk_alignment({0, offset, bytes}, lane, warp, grid);
    if (uint64_t{offset} + bytes <= grid.shared_bytes) continue;
    stop_thread(
        Outcome::kIllegalAddress, grid, warp, lane,
        text("starts a bulk copy that reaches {}",
             describe_bad_address(ptx::Space::kShared, std::max(offset, grid.shared_bytes), grid)));
  }
  Message message = make_message(Message::Kind::kSignal, to.rank, lane_bit(lane), warp, grid);
  Block& receiver = block_of_rank(to.rank, warp, lane, message.signal.op, grid);
  message.signal = prepare_signal(receiver, barrier.offset, lane_bit(lane), warp, grid);
  message.signal.bytes = message.bytes = bytes;
  if (grid.monitor != nullptr) {
    grid.monitor->peer_copy_starts(from, receiver, to.offset, bytes, lane, warp);
  }
  const Reduction reduction{op.global_rule, static_cast<uint8_t>(op.target)};
  reduction.apply(receiver.shared + to.offset, {warp.block->shared + from, bytes});
  context.memory_changed = true;
  send(std::move(message), bytes, context);
}

}  // namespace

uint32_t aim_bulk_copy(BulkCopy& copy, const lower::Op& op, unsigned lane, const Warp& warp,
                       const Grid& grid) {
  if (copy.action == Bulk::kPrefetch) return 0;
  const uint32_t shared = warp.registers.lanes<uint32_t>(op.source(lower::kSharedSource))[lane];
  if (copy.action != Bulk::kLoad) return shared - warp.block->shared_base;
  const alu::Operand source = op.source(lower::kBarrierSource);
  const uint64_t word = op.access.multicast ? warp.registers.lanes<uint64_t>(source)[lane]
                                            : warp.registers.lanes<uint32_t>(source)[lane];
  const SharedPlace to = locate_shared(shared, warp, lane, grid, "starts a bulk copy");
  const SharedPlace barrier =
      locate_shared(static_cast<uint32_t>(word), warp, lane, grid, "uses an mbarrier");
  copy.barrier = barrier.offset;
  if (!op.access.multicast) {
    require_same_block(to, barrier, lane, warp, grid);
    copy.receivers = RankMask{1} << to.rank;
    return to.offset;
  }
  copy.receivers = static_cast<uint16_t>(word >> 32);
  if (copy.receivers == 0 || copy.receivers >> grid.cluster.count() != 0) {
    stop_thread(Outcome::kIllegalInstruction, grid, warp, lane,
                text("starts a multicast with the mask {:#x}, which must name some of the ranks "
                     "from 0 to {}",
                     copy.receivers, grid.cluster.count() - 1));
  }
  return to.offset;
}

void start_bulk_copy(const BulkCopy& copy, unsigned lane, Warp& warp, Context& context) {
  BulkJob job{.action = copy.action,
              .signal = {.lanes = lane_bit(lane)},
              .receivers = copy.receivers,
              .rows = copy.rows,
              .descriptor = copy.descriptor};
  if (copy.action == Bulk::kReduce) {
    job.reduction = {copy.rule, copy.element_bytes};
    job.floating = copy.floating;
  }
  constexpr size_t kUsualLines = 64;
  job.lines.reserve(kUsualLines);
  BulkMover mover(copy, lane, warp, context, job);
  if (Monitor* const monitor = context.grid.monitor) monitor->bulk_copy_starts(copy, lane, warp);
  for (const BulkPiece& piece : copy.pieces) mover.add(piece);
  mover.count();
  if (Listener* const listener = context.grid.environment.listener) listener->copied(warp, job);

  context.memory_changed |= copy.action != Bulk::kPrefetch;
  if (context.has_clock()) {
    context.bulk_jobs.push_back(std::move(job));
  } else {
    for (Block* receiver : mover.receivers()) deliver(job.signal, *receiver, warp, context);
  }
}

void copy_in_bulk(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context) {
  BulkCopy& copy = context.bulk_copy;
  copy = {.action = op.mode_as<Bulk>(),
          .pieces = std::move(copy.pieces),
          .rule = op.global_rule,
          .element_bytes = static_cast<uint8_t>(op.target),
          .floating = op.access.floating};
  for (const unsigned lane : SetBits(lanes)) {
    copy.pieces.assign(1, {warp.registers.lanes<uint64_t>(op.source(0))[lane],
                           aim_bulk_copy(copy, op, lane, warp, context.grid),
                           warp.registers.lanes<uint32_t>(op.source(3))[lane]});
    require_bulk_alignment(copy.pieces[0], lane, warp, context.grid);
    start_bulk_copy(copy, lane, warp, context);
  }
}

void copy_to_peer(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context) {
  for (const unsigned lane : SetBits(lanes)) copy_lane_to_peer(op, lane, warp, context);
}

}  // namespace warpwise::exec
