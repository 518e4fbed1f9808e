#include "exec/async/bulk_copy.h"

#include <cstring>

#include "base/error.h"
#include "exec/async/mbarrier.h"
#include "exec/memory/access.h"
#include "exec/memory/bad_address.h"
#include "exec/stop.h"

namespace warpwise::exec {
namespace {

using lower::Bulk;

constexpr uint32_t kBulkAlignment = 16;

uint8_t sectors_of(uint64_t address, uint32_t bytes) {
  const auto first = static_cast<unsigned>(address % kLineBytes / kSectorBytes);
  const auto last = static_cast<unsigned>((address % kLineBytes + bytes - 1) / kSectorBytes);
  return static_cast<uint8_t>((2U << last) - (1U << first));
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
        job_(job) {}

  void add(const BulkPiece& piece) {
    const bool fills = piece.address == BulkPiece::kFill;
    if (piece.bytes == 0 || (fills && copy_.action != Bulk::kLoad)) return;
    if (copy_.action != Bulk::kPrefetch &&
        uint64_t{piece.shared} + piece.bytes > grid_.shared_bytes) {
      fault(ptx::Space::kShared, std::max(piece.shared, grid_.shared_bytes));
    }
    job_.signal.bytes += piece.bytes;
    if (fills) return fill(piece);
    if (!add_lines(piece) || copy_.action == Bulk::kPrefetch) return;

    const std::span shared(warp_.block->shared + piece.shared, piece.bytes);
    if (copy_.action == Bulk::kLoad) {
      read_global(piece.address, shared, context_);
    } else if (context_.has_clock()) {
      job_.data.insert(job_.data.end(), shared.begin(), shared.end());
    } else {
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
  }

 private:
  [[noreturn]] void fault(ptx::Space space, uint64_t address) const {
    const bool writes = (space == ptx::Space::kShared) == (copy_.action == Bulk::kLoad);
    stop_thread(Outcome::kIllegalAddress, grid_, warp_, lane_,
                text("starts a bulk copy that {} {}", writes ? "writes" : "reads",
                     describe_bad_address(space, address, grid_)));
  }

  void fill(const BulkPiece& piece) {
    std::byte* const to = warp_.block->shared + piece.shared;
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

}  // namespace

void start_bulk_copy(const BulkCopy& copy, unsigned lane, Warp& warp, Context& context) {
  BulkJob job{.action = copy.action,
              .signal = {.lanes = lane_bit(lane)},
              .rows = copy.rows,
              .descriptor = copy.descriptor};
  if (copy.action == Bulk::kLoad) {
    job.signal = prepare_signal(copy.barrier, lane_bit(lane), warp, context.grid);
  } else if (copy.action == Bulk::kReduce) {
    job.reduction = {copy.rule, copy.element_bytes};
    job.floating = copy.floating;
  }
  constexpr size_t kUsualLines = 64;
  job.lines.reserve(kUsualLines);
  BulkMover mover(copy, lane, warp, context, job);
  for (const BulkPiece& piece : copy.pieces) mover.add(piece);
  mover.count();

  context.memory_changed |= copy.action != Bulk::kPrefetch;
  if (context.has_clock()) {
    context.bulk_jobs.push_back(std::move(job));
  } else if (copy.action == Bulk::kLoad) {
    deliver(job.signal, warp, context);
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
    const auto word = [&](unsigned source) {
      return warp.registers.lanes<uint32_t>(op.source(source))[lane];
    };
    copy.pieces.assign(1, {warp.registers.lanes<uint64_t>(op.source(0))[lane], word(1), word(3)});
    copy.barrier = word(2);
    require_bulk_alignment(copy.pieces[0], lane, warp, context.grid);
    start_bulk_copy(copy, lane, warp, context);
  }
}

}  // namespace warpwise::exec
