#include "exec/memory/access.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "exec/memory/bad_address.h"
#include "exec/memory/banks.h"
#include "exec/stop.h"
#include "exec/walker.h"

namespace warpwise::exec {
namespace {

using lower::Op;
using lower::OpKind;
using ptx::Space;

/// Local memory and parameters have no address in the arena. The caches see them here.
constexpr uint32_t kFirstLocalLine = 0xC000'0000;
constexpr uint32_t kFirstParameterAddress = lower::kConstantSpaceBytes;

uint32_t interleaved_offset(uint32_t offset, unsigned lane) {
  return offset / 4 * kLineBytes + lane * 4 + offset % 4;
}

Space space_at(uint64_t base) {
  switch (base) {
    case lower::kSharedWindow: return Space::kShared;
    case lower::kLocalWindow: return Space::kLocal;
    case lower::kParamWindow: return Space::kParam;
    default: return Space::kGlobal;
  }
}

uint8_t most_repeats(const Addresses& addresses, LaneMask lanes) {
  std::array<uint8_t, kLineBytes / 2> counts{};
  uint8_t most = 0;
  for (const unsigned lane : SetBits(lanes)) {
    most = std::max(most, ++counts[addresses.offsets[lane] % kLineBytes / 2]);
  }
  return most;
}

bool is_partial(const LineGroup& group, uint32_t bytes_per_lane) {
  return count_bits(group.lanes) * bytes_per_lane < count_bits(group.sectors) * kSectorBytes;
}

/// One operation's access to memory. A generic one may reach several spaces.
class Accessor {
 public:
  Accessor(const Op& op, Warp& warp, Context& context)
      : op_(op),
        warp_(warp),
        context_(context),
        grid_(context.grid),
        counts_(context.counts[warp.paths.pc()]),
        bytes_(op.access.bytes()) {}

  void run(LaneMask lanes) {
    const lower::Access& access = op_.access;
    if (access.space != Space::kGeneric && access.space != Space::kGlobal) {
      grid_.kernels.word_addresses(warp_.registers.lanes<uint32_t>(op_.source(0)),
                                   static_cast<uint32_t>(access.displacement), lanes, bytes_, at_);
      return dispatch(access.space);
    }
    bool any_global = false;
    for (; lanes != 0; lanes &= ~at_.lanes) {
      grid_.kernels.wide_addresses(warp_.registers.lanes<uint64_t>(op_.source(0)),
                                   access.displacement, lanes, bytes_, at_);
      const Space space = access.space == Space::kGlobal ? Space::kGlobal : space_at(at_.base);
      any_global |= space == Space::kGlobal;
      dispatch(space);
    }
    counts_.global_requests += any_global ? 1 : 0;
  }

 private:
  void dispatch(Space space) {
    if (at_.misaligned != 0) [[unlikely]] {
      const unsigned lane = lowest_bit(at_.misaligned);
      fault(Outcome::kMisalignedAddress, lane,
            text("{} address {:#x}, which is not a multiple of {}", ptx::name_of(space),
                 address_of(space, lane), bytes_));
    }
    switch (space) {
      case Space::kGlobal: return global();
      case Space::kShared: return grid_.program.maps_ranks ? shared_by_rank() : shared();
      case Space::kLocal: return local();
      case Space::kConst: return constant();
      default: return parameter();
    }
  }

  uint64_t address_of(Space space, unsigned lane) const {
    return at_.offsets[lane] + (space == Space::kGlobal ? at_.base : 0);
  }

  std::string_view verb() const {
    if (op_.kind == OpKind::kAtomic) return "atomically updates";
    return op_.kind == OpKind::kLoad ? "reads" : "writes";
  }

  [[noreturn]] void fault(Outcome outcome, unsigned lane, std::string_view place) const {
    stop_thread(outcome, grid_, warp_, lane,
                text("{} {} byte{} at {}", verb(), bytes_, bytes_ == 1 ? "" : "s", place));
  }

  [[noreturn]] void fault_outside(Space space, unsigned lane) const {
    fault(Outcome::kIllegalAddress, lane,
          describe_bad_address(space, address_of(space, lane), grid_));
  }

  void require_within(Space space, uint64_t size) const {
    if (at_.highest + uint64_t{bytes_} <= size) [[likely]] {
      return;
    }
    for (const unsigned lane : SetBits(at_.lanes)) {
      if (at_.offsets[lane] + uint64_t{bytes_} <= size) continue;
      fault_outside(space, lane);
    }
  }

  /// Returns whether memory changed; for a store, only while the watch wants to know.
  bool perform(const Transfer& transfer, alu::AtomicRule rule) const {
    if (op_.kind == OpKind::kAtomic) return transfer.update(at_.lanes, rule);
    if (op_.kind == OpKind::kLoad) {
      transfer.load(at_.lanes);
      return false;
    }
    const bool changes = context_.watch.watches_memory() && transfer.store_would_change(at_.lanes);
    transfer.store(at_.lanes);
    return changes;
  }

  void global() {
    const GlobalMemory& memory = grid_.environment.memory;
    std::array<LineGroup, kWarpSize> storage;
    const std::span groups(storage.data(), grid_.kernels.coalesce(at_, storage.data()));
    for (const LineGroup& group : groups) {
      if (!memory.is_mapped(at_.base + group.offset)) [[unlikely]] {
        fault_outside(Space::kGlobal, lowest_bit(group.lanes));
      }
      counts_.global_sectors += count_bits(group.sectors);
    }
    if (Listener* const listener = grid_.environment.listener) {
      listener->access(op_, warp_, at_, groups);
    }
    const Transfer transfer(op_, warp_.registers, host_pointer(at_.base), at_);
    if (context_.has_clock()) return global_through_buffer(transfer, groups);
    context_.memory_changed |= context_.perturbation != nullptr
                                   ? context_.perturbation->access(transfer, groups)
                                   : perform(transfer, op_.global_rule);
  }

  void global_through_buffer(const Transfer& transfer, std::span<const LineGroup> groups) {
    using Holds = StoreBuffer::Holds;
    StoreBuffer& buffer = *context_.store_buffer;
    Footprint& footprint = context_.footprint;
    const bool load = op_.kind == OpKind::kLoad;
    if (op_.kind != OpKind::kAtomic) {
      footprint.l1_wavefronts += count_wavefronts(at_, {}, grid_.kernels).actual;
    }
    const bool must_look = load && !buffer.empty();
    LaneMask from_memory = load ? at_.lanes : 0;
    bool begun = false;
    for (const LineGroup& group : groups) {
      const uint64_t address = at_.base + group.offset;
      LineAccess& line = footprint.line_storage[footprint.line_count++];
      line = {
          static_cast<uint32_t>(grid_.environment.memory.simulated_address(address) / kLineBytes),
          StoreBuffer::kNone, group.sectors,
          serialises(op_) ? most_repeats(at_, group.lanes) : uint8_t{0}, is_partial(group, bytes_)};

      const Holds holds = must_look ? buffer.holds(address) : Holds::kNothing;
      if (load && holds == Holds::kNothing) continue;
      from_memory &= ~group.lanes;
      if (holds == Holds::kStores) {
        buffer.load_through(transfer, group.offset, group.lanes);
        continue;
      }
      if (!std::exchange(begun, true)) buffer.begin(transfer);
      line.deferred = buffer.add(address, group.lanes);
    }
    if (from_memory != 0) transfer.load(from_memory);
  }

  Wavefronts shared_wavefronts() const {
    return count_wavefronts(at_, shared_rules(op_, grid_.gpu), grid_.kernels);
  }

  /// Takes the lanes block by block.
  void shared_by_rank() {
    const Addresses all = at_;
    for (LaneMask left = all.lanes; left != 0; left &= ~at_.lanes) {
      const unsigned first = lowest_bit(left);
      const uint32_t address = all.offsets[first];
      const SharedPlace place = locate_shared(address, warp_, first, grid_, verb());
      LaneMask alike = 0;
      for (const unsigned lane : SetBits(left)) {
        alike |= all.offsets[lane] >> lower::kRankShift == place.rank ? lane_bit(lane) : 0;
      }
      grid_.kernels.word_addresses(all.offsets.data(), place.offset - address, alike, bytes_, at_);
      place.rank == warp_.block->rank ? shared() : remote(place.rank);
    }
    at_.lanes = all.lanes;
  }

  void remote(uint32_t rank) {
    require_within(Space::kShared, grid_.shared_bytes);
    Message message = make_message(Message::Kind::kAccess, rank, at_.lanes, warp_, grid_);
    load_message(message, {op_, warp_.registers, nullptr, at_});
    message.wavefronts = shared_wavefronts().actual;
    std::array<LineGroup, kWarpSize> groups;
    for (const LineGroup& group :
         std::span(groups.data(), grid_.kernels.coalesce(at_, groups.data()))) {
      message.bytes += count_bits(group.sectors) * kSectorBytes;
    }
    send(std::move(message), count_bits(at_.lanes) * bytes_, context_);
  }

  void shared() {
    require_within(Space::kShared, grid_.shared_bytes);
    const Wavefronts wavefronts = shared_wavefronts();
    context_.footprint.shared_wavefronts += wavefronts.actual;
    ++counts_.shared_requests;
    counts_.shared_bank_conflicts += wavefronts.actual - wavefronts.least;
    context_.memory_changed |=
        perform({op_, warp_.registers, warp_.block->shared, at_}, op_.shared_rule);
  }

  void local() {
    require_within(Space::kLocal, grid_.local_bytes);
    ++counts_.local_requests;
    at_.consecutive = at_.lowest == at_.highest && bytes_ == 4;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      at_.offsets[lane] = interleaved_offset(at_.offsets[lane], lane);
    }
    // These two are used only if the lanes are consecutive, and so share one offset.
    at_.lowest = interleaved_offset(at_.lowest, lowest_bit(at_.lanes));
    at_.highest = interleaved_offset(at_.highest, std::bit_width(at_.lanes) - 1);
    Transfer transfer(op_, warp_.registers, warp_.local, at_);
    transfer.word_stride = kLineBytes;
    perform(transfer, op_.global_rule);
    if (context_.has_clock()) record_local_lines();
  }

  void record_local_lines() {
    const Seat& seat = warp_.block->seat;
    const uint32_t slot = seat.sm * grid_.gpu.sm.max_warps + seat.first_warp + warp_.index;
    const uint32_t first_line = kFirstLocalLine + slot * (grid_.local_bytes / 4);
    Footprint& footprint = context_.footprint;
    footprint.l1_wavefronts += divide_up(bytes_, 4);
    std::array<LineGroup, kWarpSize> storage;
    for (const LineGroup& group :
         std::span(storage.data(), grid_.kernels.coalesce(at_, storage.data()))) {
      for (uint32_t word = 0; word < divide_up(bytes_, 4); ++word) {
        footprint.line_storage[footprint.line_count++] = {
            first_line + group.offset / kLineBytes + word, StoreBuffer::kNone, group.sectors, 1,
            is_partial(group, std::min(bytes_, 4U))};
      }
    }
  }

  void constant() {
    const GlobalMemory& memory = grid_.environment.memory;
    require_within(Space::kConst, lower::kConstantSpaceBytes);
    for (const unsigned lane : SetBits(at_.lowest == at_.highest ? first_lane() : at_.lanes)) {
      if (memory.is_mapped(memory.base() + at_.offsets[lane])) continue;
      fault_outside(Space::kConst, lane);
    }
    read_constants(host_pointer(memory.base()), 0);
  }

  void parameter() {
    if (op_.kind != OpKind::kLoad) {
      fault(Outcome::kIllegalAddress, lowest_bit(at_.lanes),
            "a kernel parameter, which is read-only");
    }
    require_within(Space::kParam, grid_.parameters().size());
    read_constants(const_cast<std::byte*>(grid_.parameters().data()), kFirstParameterAddress);
  }

  void read_constants(std::byte* base, uint32_t first_address) {
    ++counts_.constant_requests;
    Transfer(op_, warp_.registers, base, at_).load(at_.lanes);
    Footprint& footprint = context_.footprint;
    for (const unsigned lane : SetBits(at_.lowest == at_.highest ? first_lane() : at_.lanes)) {
      const uint32_t address = first_address + at_.offsets[lane];
      if (std::ranges::count(footprint.constants(), address) > 0) continue;
      footprint.constant_storage[footprint.constant_count++] = address;
    }
  }

  LaneMask first_lane() const { return lane_bit(lowest_bit(at_.lanes)); }

  Addresses at_;
  const Op& op_;
  Warp& warp_;
  Context& context_;
  const Grid& grid_;
  Counts& counts_;
  uint32_t bytes_;
};

bool try_site(LaneMask lanes, Warp& warp, Context& context) {
  AccessSite& site = context.site(warp.paths.pc());
  if (site.stepper == nullptr) return false;
  alu::Step step;
  step.subject = &site;
  if (site.stepper(&step, &step + 1, Walker(warp, context), lanes, lanes) == &step) return false;
  context.footprint.shared_wavefronts = site.wavefronts.actual;
  return true;
}

}  // namespace

void access_memory(const Op& op, LaneMask lanes, Warp& warp, Context& context) {
  context.footprint.clear();
  if (try_site(lanes, warp, context)) return;
  Accessor(op, warp, context).run(lanes);
}

void read_global(uint64_t address, std::span<std::byte> to, const Context& context) {
  if (!context.has_clock() || context.store_buffer->empty()) {
    std::memcpy(to.data(), host_pointer(address), to.size());
    return;
  }
  StoreBuffer::Line scratch;
  for (size_t done = 0; done < to.size();) {
    const size_t offset = (address + done) % kLineBytes;
    const size_t bytes = std::min(to.size() - done, kLineBytes - offset);
    const std::byte* const line = context.store_buffer->view(address + done - offset, scratch);
    std::memcpy(&to[done], line + offset, bytes);
    done += bytes;
  }
}

std::byte read_generic_byte(uint64_t address, const Warp& warp, unsigned lane, const Grid& grid) {
  const auto offset = static_cast<uint32_t>(address);
  const Space space = space_at(address - offset);
  if (const uint32_t own = offset - warp.block->shared_base;
      space == Space::kShared && own < grid.shared_bytes) {
    return warp.block->shared[own];
  }
  if (space == Space::kLocal && offset < grid.local_bytes) {
    return warp.local[interleaved_offset(offset, lane)];
  }
  if (space == Space::kParam && offset < grid.parameters().size()) return grid.parameters()[offset];
  if (grid.environment.memory.is_mapped(address)) return *host_pointer(address);
  stop_thread(Outcome::kIllegalAddress, grid, warp, lane,
              text("passes text or arguments at {}",
                   describe_bad_address(space, space == Space::kGlobal ? address : offset, grid)));
}

}  // namespace warpwise::exec
