#include "exec/async/mbarrier.h"

#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "exec/memory/bad_address.h"
#include "exec/monitor.h"
#include "exec/stop.h"
#include "exec/synchronize.h"

namespace warpwise::exec {
namespace {

using lower::kMaxMbarrierCount;
using lower::Mbarrier;
using lower::Op;

/// The eight bytes of an mbarrier. An arrival returns them as its state.
struct MbarrierState {
  static constexpr unsigned kExpectedAt = 20;
  static constexpr unsigned kValidAt = 40;
  static constexpr unsigned kPhaseAt = 41;
  static constexpr unsigned kBytesAt = 42;

  int64_t pending = 0;
  int64_t expected = 0;
  int64_t bytes = 0;
  bool valid = false;
  bool phase = false;

  static MbarrierState unpack(uint64_t bits) {
    const auto word = static_cast<int64_t>(bits);
    return {word & kMaxMbarrierCount, word >> kExpectedAt & kMaxMbarrierCount, word >> kBytesAt,
            (word >> kValidAt & 1) != 0, (word >> kPhaseAt & 1) != 0};
  }

  /// A GPU lets late threads arrive after mbarrier.inval, and libcu++'s own tests do so.
  bool takes_arrivals() const { return valid || expected > 0; }

  uint64_t pack() const {
    return static_cast<uint64_t>(pending | expected << kExpectedAt | int64_t{valid} << kValidAt |
                                 int64_t{phase} << kPhaseAt | bytes << kBytesAt);
  }
};

MbarrierState mbarrier_at(const Block& block, uint32_t address) {
  uint64_t bits = 0;
  std::memcpy(&bits, block.shared + address, sizeof bits);
  return MbarrierState::unpack(bits);
}

/// Its place in Warp::awaited.
uint64_t awaited_bit(uint32_t address) { return uint64_t{1} << (address / 8 % 64); }

/// From the start of the block's own shared memory. It has more than 32 bits if it is not shared.
uint64_t named_address(const Op& op, const Warp& warp, unsigned lane) {
  const uint32_t own = warp.block->shared_base;
  if (op.access.space == ptx::Space::kShared) {
    return warp.registers.lanes<uint32_t>(op.source(0))[lane] +
           static_cast<uint32_t>(op.access.displacement) - own;
  }
  const uint64_t address = warp.registers.lanes<uint64_t>(op.source(0))[lane] +
                           static_cast<uint64_t>(int64_t{op.access.displacement}) -
                           lower::kSharedWindow;
  return address > UINT32_MAX ? address : static_cast<uint32_t>(address) - own;
}

/// Those of `lanes` that name this address.
LaneMask lanes_naming(uint32_t address, const Op& op, LaneMask lanes, const Warp& warp,
                      const Grid& grid) {
  if (op.access.space == ptx::Space::kShared) {
    const uint32_t base =
        address + warp.block->shared_base - static_cast<uint32_t>(op.access.displacement);
    return lanes & grid.kernels.lanes_equal(warp.registers.lanes<uint32_t>(op.source(0)), base);
  }
  LaneMask naming = 0;
  for (const unsigned lane : SetBits(lanes)) {
    naming |= named_address(op, warp, lane) == address ? lane_bit(lane) : 0;
  }
  return naming;
}

uint32_t checked_address(uint64_t address, const Warp& warp, unsigned lane, const Grid& grid) {
  if (address % 8 == 0 && address < grid.shared_bytes) [[likely]] {
    return static_cast<uint32_t>(address);
  }
  if (address > UINT32_MAX) {
    stop_thread(Outcome::kIllegalAddress, grid, warp, lane,
                "uses an mbarrier that is not in shared memory");
  }
  if (address % 8 != 0) {
    stop_thread(
        Outcome::kMisalignedAddress, grid, warp, lane,
        text("uses an mbarrier at shared address {:#x}, which is not a multiple of 8", address));
  }
  stop_thread(
      Outcome::kIllegalAddress, grid, warp, lane,
      text("uses an mbarrier at {}", describe_bad_address(ptx::Space::kShared, address, grid)));
}

void wake_waiters(Block& block, uint32_t address, const Grid& grid) {
  for (const unsigned index : SetBits(block.suspended)) {
    Warp& warp = block.warps[index];
    if ((warp.awaited & awaited_bit(address)) == 0) continue;
    for (const Path& path : warp.paths.blocked()) {
      const Op& op = grid.program.ops[path.pc];
      if (op.kind != lower::OpKind::kMbarrier) continue;
      const LaneMask lanes = lanes_naming(address, op, path.lanes, warp, grid);
      if (lanes == 0) continue;
      warp.registers.write_predicate(op.operands[0], kAllLanes, lanes);
      if (grid.monitor != nullptr) grid.monitor->mbarrier_passed(warp, lanes, address);
      warp.woken |= lanes;
      block.woken |= warp.bit();
    }
  }
}

/// One thread's change to one mbarrier.
class MbarrierUpdate {
 public:
  /// Faults name operation `op`.
  MbarrierUpdate(Block& block, uint32_t address, const Warp& warp, unsigned lane, uint32_t op,
                 const Grid& grid)
      : state(mbarrier_at(block, address)),
        block_(block),
        address_(address),
        warp_(warp),
        lane_(lane),
        op_(op),
        grid_(grid) {}

  MbarrierState state;

  void require_initialised() const {
    if (state.valid) return;
    const bool own = &block_ == warp_.block;
    fault(
        text("uses an mbarrier at shared address {:#x}{} that is not initialised. One thread "
             "must initialise it, and the others wait for that, as with {}",
             address_, own ? "" : text(" of rank {}", block_.rank),
             own ? "__syncthreads()" : "cluster.sync()"));
  }

  void initialise(uint32_t count) {
    if (count == 0 || count > kMaxMbarrierCount) {
      fault(text("initialises an mbarrier for {} arrivals; it takes 1 to {}", count,
                 kMaxMbarrierCount));
    }
    state = {.pending = count, .expected = count, .valid = true};
  }

  void add_bytes(int64_t bytes) {
    state.bytes += bytes;
    if (std::abs(state.bytes) > kMaxMbarrierCount) {
      fault(text("takes an mbarrier's transaction count to {}; it must stay within {} of 0",
                 state.bytes, kMaxMbarrierCount));
    }
  }

  void add_pending() {
    if (++state.pending > kMaxMbarrierCount) {
      fault(text("takes an mbarrier's pending count past {}", kMaxMbarrierCount));
    }
  }

  void arrive(uint32_t count, uint32_t flags) {
    if (count > state.pending) {
      fault(
          text("makes {} arrival{} at an mbarrier whose phase lacks {} of {}. Check the count "
               "that it was initialised with",
               count, count == 1 ? "" : "s", state.pending, state.expected));
    }
    state.pending -= count;
    if ((flags & lower::kArrivalDrops) != 0) {
      if (count > state.expected) fault("drops more arrivals than an mbarrier expects");
      state.expected -= count;
    }
    if ((flags & lower::kArrivalMustNotComplete) != 0 && is_complete()) {
      fault("completes the phase of an mbarrier with an arrival that is .noComplete");
    }
  }

  /// Begins the next phase if this one is complete.
  void finish() {
    const bool ends = state.takes_arrivals() && is_complete();
    if (grid_.monitor != nullptr) grid_.monitor->mbarrier_changed(block_, address_, ends);
    if (ends) {
      state.phase = !state.phase;
      state.pending = state.expected;
      wake_waiters(block_, address_, grid_);
    }
    const uint64_t bits = state.pack();
    std::memcpy(block_.shared + address_, &bits, sizeof bits);
  }

 private:
  bool is_complete() const { return state.pending == 0 && state.bytes == 0; }

  [[noreturn]] void fault(std::string_view deed) const {
    stop_thread_at(op_, Outcome::kIllegalInstruction, grid_, warp_, lane_, deed);
  }

  Block& block_;
  uint32_t address_;
  const Warp& warp_;
  unsigned lane_;
  uint32_t op_;
  const Grid& grid_;
};

/// `value` is the operation's second source, if it has one.
void change_mbarrier(const Op& op, uint32_t value, MbarrierUpdate& update) {
  const auto action = op.mode_as<Mbarrier>();
  const bool may_arrive = action == Mbarrier::kArrive && update.state.takes_arrivals();
  if (action > Mbarrier::kInvalidate && !may_arrive) update.require_initialised();
  switch (action) {
    case Mbarrier::kInit: update.initialise(value); break;
    case Mbarrier::kInvalidate: update.state.valid = false; break;
    case Mbarrier::kExpect: update.add_bytes(value); break;
    case Mbarrier::kComplete: update.add_bytes(-int64_t{value}); break;
    case Mbarrier::kArriveAfterCopies:
      if ((op.target & lower::kArrivalIsExtra) != 0) update.add_pending();
      break;
    default:
      const bool expects = (op.target & lower::kArrivalExpects) != 0;
      if (expects) update.add_bytes(value);
      update.arrive(expects ? 1 : value, op.target);
  }
  update.finish();
}

uint32_t value_of(const Op& op, const Warp& warp, unsigned lane) {
  return op.sources > 1 ? warp.registers.lanes<uint32_t>(op.source(1))[lane] : 1;
}

/// Sends the operation of the lanes that name other blocks' mbarriers, and returns the rest.
LaneMask send_remote_lanes(const Op& op, LaneMask lanes, Warp& warp, Context& context) {
  const Grid& grid = context.grid;
  const auto action = op.mode_as<Mbarrier>();
  for (LaneMask left = lanes; left != 0;) {
    const unsigned first = lowest_bit(left);
    const uint64_t named = named_address(op, warp, first);
    if (named > UINT32_MAX) checked_address(named, warp, first, grid);
    const auto address = static_cast<uint32_t>(named);
    const LaneMask alike = lanes_naming(address, op, left, warp, grid);
    left &= ~alike;
    const SharedPlace place =
        locate_shared(address + warp.block->shared_base, warp, first, grid, "uses an mbarrier");
    if (place.rank == warp.block->rank) continue;
    if (action < Mbarrier::kExpect || action > Mbarrier::kArrive || op.results > 0) {
      stop_thread(Outcome::kIllegalInstruction, grid, warp, first,
                  "uses an mbarrier of another block. It can only arrive there, with no result, or "
                  "change the transaction count");
    }
    Message message = make_message(Message::Kind::kMbarrier, place.rank, alike, warp, grid);
    message.signal.barrier = checked_address(place.offset, warp, first, grid);
    for (const unsigned lane : SetBits(alike)) message.words[lane] = value_of(op, warp, lane);
    send(std::move(message), 0, context);
    lanes &= ~alike;
  }
  return lanes;
}

/// Lanes that name the same mbarrier share a signal.
void arrive_after_copies(const Op& op, LaneMask lanes, Warp& warp, Context& context) {
  context.signals.clear();
  while (lanes != 0) {
    const auto address = static_cast<uint32_t>(named_address(op, warp, lowest_bit(lanes)));
    const LaneMask alike = lanes_naming(address, op, lanes, warp, context.grid);
    lanes &= ~alike;
    Signal signal = prepare_signal(*warp.block, address, alike, warp, context.grid);
    signal.arrives = true;
    if (context.has_clock()) {
      context.signals.push_back(signal);
    } else {
      deliver(signal, *warp.block, warp, context);
    }
  }
}

/// The lanes that wait for an odd phase.
LaneMask odd_lanes(const Op& op, const Warp& warp, const Grid& grid) {
  LaneWords parities;
  if (op.access.wide_data) {
    const auto* const states = warp.registers.lanes<uint64_t>(op.source(1));
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      parities[lane] = states[lane] >> MbarrierState::kPhaseAt & 1;
    }
  } else {
    const auto* const words = warp.registers.lanes<uint32_t>(op.source(1));
    for (unsigned lane = 0; lane < kWarpSize; ++lane) parities[lane] = words[lane] & 1;
  }
  return grid.kernels.lanes_equal(parities.data(), 1);
}

void wait_for_phase(const Op& op, LaneMask lanes, Warp& warp, const Grid& grid) {
  const LaneMask odd = odd_lanes(op, warp, grid);
  warp.spin.failed_mbarrier.reset();
  LaneMask failed = 0;
  uint64_t awaited = 0;
  for (LaneMask left = lanes; left != 0;) {
    const unsigned lane = lowest_bit(left);
    const uint32_t address = checked_address(named_address(op, warp, lane), warp, lane, grid);
    const LaneMask alike = lanes_naming(address, op, left, warp, grid);
    left &= ~alike;
    failed |= alike & (mbarrier_at(*warp.block, address).phase ? odd : ~odd);
    if ((failed & alike) != 0) warp.spin.failed_mbarrier = address;
    if (grid.monitor != nullptr && (alike & ~failed) != 0) {
      grid.monitor->mbarrier_passed(warp, alike & ~failed, address);
    }
    awaited |= awaited_bit(address);
  }
  warp.registers.write_predicate(op.operands[0], ~failed, lanes);
  if (failed == 0) return warp.paths.advance();
  if (op.mode_as<Mbarrier>() == Mbarrier::kTestWait) {
    warp.paths.note_poll();
    return warp.paths.advance();
  }
  warp.awaited |= awaited;
  suspend_lanes(failed, warp, grid);
}

}  // namespace

void use_mbarrier(const Op& op, LaneMask lanes, Warp& warp, Context& context) {
  const Grid& grid = context.grid;
  const auto action = op.mode_as<Mbarrier>();
  if (action >= Mbarrier::kTestWait) return wait_for_phase(op, lanes, warp, grid);
  const uint32_t blamed = reported_op(grid.program, warp.paths, warp.paths.running());
  if (grid.program.maps_ranks) lanes = send_remote_lanes(op, lanes, warp, context);
  for (const unsigned lane : SetBits(lanes)) {
    const uint32_t address = checked_address(named_address(op, warp, lane), warp, lane, grid);
    const uint32_t value = value_of(op, warp, lane);
    MbarrierUpdate update(*warp.block, address, warp, lane, blamed, grid);
    if (op.results > 0) warp.registers.lanes<uint64_t>(op.operands[0])[lane] = update.state.pack();
    change_mbarrier(op, value, update);
  }
  if (action == Mbarrier::kArriveAfterCopies) arrive_after_copies(op, lanes, warp, context);
  context.memory_changed = true;
  warp.paths.note_signal();
  warp.paths.advance();
}

void change_remote_mbarrier(const Message& message, Block& block, Context& context) {
  const Signal& signal = message.signal;
  for (const unsigned lane : SetBits(signal.lanes)) {
    MbarrierUpdate update(block, signal.barrier, *message.warp, lane, signal.op, context.grid);
    change_mbarrier(*message.op, message.words[lane], update);
  }
  context.memory_changed = true;
}

Signal prepare_signal(Block& block, uint32_t offset, LaneMask lanes, const Warp& warp,
                      const Grid& grid) {
  const unsigned lane = lowest_bit(lanes);
  const uint32_t blamed = reported_op(grid.program, warp.paths, warp.paths.running());
  MbarrierUpdate(block, checked_address(offset, warp, lane, grid), warp, lane, blamed, grid)
      .require_initialised();
  return {offset, lanes, blamed};
}

void deliver(const Signal& signal, Block& block, const Warp& warp, Context& context) {
  for (const unsigned lane : SetBits(signal.lanes)) {
    MbarrierUpdate update(block, signal.barrier, warp, lane, signal.op, context.grid);
    if (signal.arrives) update.arrive(1, 0);
    update.add_bytes(-int64_t{signal.bytes});
    update.finish();
  }
  context.memory_changed = true;
}

std::string lacking_at_mbarrier(const Block& block, uint32_t address) {
  const MbarrierState state = mbarrier_at(block, address);
  return text("{} arrival{} and {} bytes", state.pending, state.pending == 1 ? "" : "s",
              state.bytes);
}

void resume_woken(Warp& warp) {
  Block& block = *warp.block;
  warp.suspended &= ~warp.woken;
  warp.paths.unblock(std::exchange(warp.woken, 0));
  block.woken &= ~warp.bit();
  block.runnable |= warp.bit();
  if (warp.suspended != 0) return;
  block.suspended &= ~warp.bit();
  warp.awaited = 0;
}

void time_out(Warp& warp) {
  warp.woken |= warp.suspended;
  warp.block->woken |= warp.bit();
  // It has waited long, so whoever else can run should.
  warp.paths.note_sleep();
}

}  // namespace warpwise::exec
