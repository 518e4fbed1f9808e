#include "exec/async/small_copy.h"

#include <cstring>

#include "base/error.h"
#include "exec/memory/bad_address.h"
#include "exec/memory/banks.h"
#include "exec/stop.h"

namespace warpwise::exec {
namespace {

class SmallCopy {
 public:
  SmallCopy(const lower::Op& op, Warp& warp, Context& context)
      : op_(op),
        warp_(warp),
        context_(context),
        grid_(context.grid),
        counts_(context.counts[warp.paths.pc()]),
        bytes_(op.access.bytes()) {}

  void run(LaneMask lanes) {
    find_targets(lanes);
    LaneMask reading = find_sizes(lanes);
    counts_.global_requests += reading != 0 ? 1 : 0;
    for (; reading != 0; reading &= ~from_.lanes) {
      grid_.kernels.wide_addresses(warp_.registers.lanes<uint64_t>(op_.source(0)),
                                   op_.access.displacement, reading, bytes_, from_);
      require_aligned(from_, ptx::Space::kGlobal);
      std::array<LineGroup, kWarpSize> groups;
      const unsigned count = grid_.kernels.coalesce(from_, groups.data());
      for (const LineGroup& group : std::span(groups).first(count)) take_line(group);
      if (!context_.has_clock()) copy_lanes(from_.lanes, host_pointer(from_.base), ~0U);
      if (Listener* const listener = grid_.environment.listener) {
        listener->access(op_, warp_, from_, std::span(groups).first(count));
      }
      if (context_.has_clock() && !op_.access.skips_l1) {
        context_.footprint.l1_wavefronts += count_wavefronts(from_, {}, grid_.kernels).actual;
      }
    }
  }

 private:
  [[noreturn]] void fault(Outcome outcome, unsigned lane, ptx::Space space,
                          std::string_view place) const {
    stop_thread(
        outcome, grid_, warp_, lane,
        text("copies {} bytes {} {}", bytes_, space == ptx::Space::kShared ? "to" : "from", place));
  }

  void require_aligned(const Addresses& at, ptx::Space space) const {
    if (at.misaligned == 0) return;
    const unsigned lane = lowest_bit(at.misaligned);
    fault(Outcome::kMisalignedAddress, lane, space,
          text("{} address {:#x}, which is not a multiple of {}", ptx::name_of(space),
               at.base + at.offsets[lane], bytes_));
  }

  [[noreturn]] void fault_outside(unsigned lane, const Addresses& at, ptx::Space space) const {
    fault(Outcome::kIllegalAddress, lane, space,
          describe_bad_address(space, at.base + at.offsets[lane], grid_));
  }

  void find_targets(LaneMask lanes) {
    grid_.kernels.word_addresses(warp_.registers.lanes<uint32_t>(op_.source(1)),
                                 op_.target - warp_.block->shared_base, lanes, bytes_, to_);
    require_aligned(to_, ptx::Space::kShared);
    if (to_.highest >= grid_.shared_bytes) {
      const LaneMask highest = grid_.kernels.lanes_equal(to_.offsets.data(), to_.highest);
      fault_outside(lowest_bit(highest & lanes), to_, ptx::Space::kShared);
    }
    const Wavefronts wavefronts = count_wavefronts(to_, {}, grid_.kernels);
    context_.footprint.shared_wavefronts = wavefronts.actual;
    ++counts_.shared_requests;
    counts_.shared_bank_conflicts += wavefronts.actual - wavefronts.least;
  }

  /// Zeroes the targets that will not be filled, and returns the lanes that read anything.
  LaneMask find_sizes(LaneMask lanes) {
    sizes_.fill(bytes_);
    const auto extent = op_.mode_as<lower::CopyExtent>();
    if (extent == lower::CopyExtent::kWhole) return lanes;
    LaneMask reading = 0;
    for (const unsigned lane : SetBits(lanes)) {
      uint32_t& size = sizes_[lane];
      if (extent == lower::CopyExtent::kSized) {
        size = warp_.registers.lanes<uint32_t>(op_.source(2))[lane];
      } else if ((warp_.registers.predicate(op_.source(2)) & lane_bit(lane)) != 0) {
        size = 0;
      }
      if (size > bytes_) {
        stop_thread(Outcome::kIllegalInstruction, grid_, warp_, lane,
                    text("gives a copy of {} bytes a source of {}", bytes_, size));
      }
      if (size < bytes_) std::memset(warp_.block->shared + to_.offsets[lane], 0, bytes_);
      reading |= size > 0 ? lane_bit(lane) : 0;
    }
    return reading;
  }

  /// Without a clock the data moves later, all at once, so that the host's cache misses overlap.
  void take_line(const LineGroup& group) {
    const GlobalMemory& memory = grid_.environment.memory;
    const uint64_t address = from_.base + group.offset;
    if (!memory.is_mapped(address)) {
      fault_outside(lowest_bit(group.lanes), from_, ptx::Space::kGlobal);
    }
    counts_.global_sectors += count_bits(group.sectors);
    if (!context_.has_clock()) return;
    Footprint& footprint = context_.footprint;
    footprint.line_storage[footprint.line_count++] = {
        static_cast<uint32_t>(memory.simulated_address(address) / kLineBytes), StoreBuffer::kNone,
        group.sectors, 0, false};
    StoreBuffer::Line scratch;
    copy_lanes(group.lanes, context_.store_buffer->view(address, scratch), kLineBytes - 1);
  }

  void copy_lanes(LaneMask lanes, const std::byte* base, uint32_t offset_bits) const {
    std::byte* const shared = warp_.block->shared;
    for (const unsigned lane : SetBits(lanes)) {
      std::byte* const to = shared + to_.offsets[lane];
      const std::byte* const from = base + (from_.offsets[lane] & offset_bits);
      // The usual sizes are spelled out, so that each is one move.
      switch (sizes_[lane]) {
        case 4: std::memcpy(to, from, 4); break;
        case 16: std::memcpy(to, from, 16); break;
        default: std::memcpy(to, from, sizes_[lane]);
      }
    }
  }

  Addresses from_;
  Addresses to_;
  LaneWords sizes_;
  const lower::Op& op_;
  Warp& warp_;
  Context& context_;
  const Grid& grid_;
  Counts& counts_;
  uint32_t bytes_;
};

}  // namespace

void copy_to_shared(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context) {
  context.footprint.clear();
  SmallCopy(op, warp, context).run(lanes);
  context.memory_changed = true;
}

}  // namespace warpwise::exec
