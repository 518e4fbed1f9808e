#include "exec/async/mbarrier.h"

#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "exec/memory/bad_address.h"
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

uint64_t named_address(const Op& op, const Warp& warp, unsigned lane) {
  if (op.access.space == ptx::Space::kShared) {
    return warp.registers.lanes<uint32_t>(op.source(0))[lane] +
           static_cast<uint32_t>(op.access.displacement);
  }
  return warp.registers.lanes<uint64_t>(op.source(0))[lane] +
         static_cast<uint64_t>(int64_t{op.access.displacement}) - lower::kSharedWindow;
}

/// Those of `lanes` that name this address.
LaneMask lanes_naming(uint32_t address, const Op& op, LaneMask lanes, const Warp& warp,
                      const Grid& grid) {
  if (op.access.space == ptx::Space::kShared) {
    const uint32_t base = address - static_cast<uint32_t>(op.access.displacement);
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
      warp.woken |= lanes;
      block.woken |= warp.bit();
    }
  }
}

/// One thread's change to one mbarrier.
class MbarrierUpdate {
 public:
  /// Faults name operation `op`.
  MbarrierUpdate(uint32_t address, Warp& warp, unsigned lane, uint32_t op, const Grid& grid)
      : state(mbarrier_at(*warp.block, address)),
        address_(address),
        warp_(warp),
        lane_(lane),
        op_(op),
        grid_(grid) {}

  MbarrierState state;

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
    if (state.takes_arrivals() && is_complete()) {
      state.phase = !state.phase;
      state.pending = state.expected;
      wake_waiters(*warp_.block, address_, grid_);
    }
    const uint64_t bits = state.pack();
    std::memcpy(warp_.block->shared + address_, &bits, sizeof bits);
  }

 private:
  bool is_complete() const { return state.pending == 0 && state.bytes == 0; }

  [[noreturn]] void fault(std::string_view deed) const {
    stop_thread_at(op_, Outcome::kIllegalInstruction, grid_, warp_, lane_, deed);
  }

  uint32_t address_;
  Warp& warp_;
  unsigned lane_;
  uint32_t op_;
  const Grid& grid_;
};

void require_initialised(uint32_t address, const Warp& warp, unsigned lane, const Grid& grid) {
  if (mbarrier_at(*warp.block, address).valid) return;
  stop_thread(Outcome::kIllegalInstruction, grid, warp, lane,
              text("uses an mbarrier at shared address {:#x} that is not initialised. One thread "
                   "must initialise it, and the others wait for that, as with __syncthreads()",
                   address));
}

void change_mbarrier(const Op& op, unsigned lane, Warp& warp, uint32_t blamed, const Grid& grid) {
  const auto action = op.mode_as<Mbarrier>();
  const uint32_t address = checked_address(named_address(op, warp, lane), warp, lane, grid);
  const bool may_arrive =
      action == Mbarrier::kArrive && mbarrier_at(*warp.block, address).takes_arrivals();
  if (action > Mbarrier::kInvalidate && !may_arrive) require_initialised(address, warp, lane, grid);
  const uint32_t value = op.sources > 1 ? warp.registers.lanes<uint32_t>(op.source(1))[lane] : 1;
  MbarrierUpdate update(address, warp, lane, blamed, grid);
  if (op.results > 0) warp.registers.lanes<uint64_t>(op.operands[0])[lane] = update.state.pack();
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

/// Lanes that name the same mbarrier share a signal.
void arrive_after_copies(const Op& op, LaneMask lanes, Warp& warp, Context& context) {
  context.signals.clear();
  while (lanes != 0) {
    const auto address = static_cast<uint32_t>(named_address(op, warp, lowest_bit(lanes)));
    const LaneMask alike = lanes_naming(address, op, lanes, warp, context.grid);
    lanes &= ~alike;
    Signal signal = prepare_signal(address, alike, warp, context.grid);
    signal.arrives = true;
    if (context.has_clock()) {
      context.signals.push_back(signal);
    } else {
      deliver(signal, warp, context);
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
  for (const unsigned lane : SetBits(lanes)) change_mbarrier(op, lane, warp, blamed, grid);
  if (action == Mbarrier::kArriveAfterCopies) arrive_after_copies(op, lanes, warp, context);
  context.memory_changed = true;
  warp.paths.note_signal();
  warp.paths.advance();
}

Signal prepare_signal(uint32_t address, LaneMask lanes, const Warp& warp, const Grid& grid) {
  const unsigned lane = lowest_bit(lanes);
  require_initialised(checked_address(address, warp, lane, grid), warp, lane, grid);
  return {address, lanes, reported_op(grid.program, warp.paths, warp.paths.running())};
}

void deliver(const Signal& signal, Warp& warp, Context& context) {
  for (const unsigned lane : SetBits(signal.lanes)) {
    MbarrierUpdate update(signal.barrier, warp, lane, signal.op, context.grid);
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
  warp.woken = warp.suspended;
  warp.block->woken |= warp.bit();
  // It has waited long, so whoever else can run should.
  warp.paths.note_sleep();
}

}  // namespace warpwise::exec
