#include "exec/spin_watch.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "exec/context.h"
#include "exec/stop.h"

namespace warpwise::exec {
namespace {

using lower::Op;
using lower::OpKind;

// All in executed operations.
constexpr uint64_t kShortestPhase = 50'000;
constexpr uint64_t kPhasePerWarp = 32;
constexpr uint64_t kWarnAfter = 10'000'000;
constexpr uint64_t kLongestPollingLoop = 16;  // For each poll.

/// Enough for Paths to give every lane its turn twice over.
constexpr uint32_t kMaxLoops = 1 << 14;
/// Hashing more than this at each loop would slow healthy kernels.
constexpr uint32_t kMaxHashedLocalBytes = 16 << 10;

uint64_t hash_bytes(uint64_t state, const std::byte* bytes, size_t count) {
  return mix_bits(state +
                  std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes), count}));
}

/// Suspended lanes are not blocked: they time out, and must then be seen to repeat themselves.
bool is_stuck(const Warp& warp) {
  if (const Cluster* cluster = warp.block->cluster.get(); cluster && cluster->untold != 0) {
    return false;
  }
  const bool blocked =
      warp.paths.active() == 0 && (warp.suspended | warp.woken) == 0 && !warp.spin.moved_on;
  return warp.copies_in_flight == 0 && (warp.spin.repeats || blocked);
}

}  // namespace

void SpinWatch::observe(Warp& warp) const {
  SpinRecord& spin = warp.spin;
  if (spin.repeats || spin.loops > kMaxLoops || warp.suspended != 0) return;
  uint64_t state = warp.paths.hash();
  const auto add_registers = [&](const Path& path) {
    for (const alu::Operand operand : steering_.registers[path.pc]) {
      state = hash_bytes(state, warp.registers.lanes<std::byte>(operand),
                         grid_.program.register_layout.bytes_at(operand));
    }
  };
  add_registers(warp.paths.running());
  std::ranges::for_each(warp.paths.waiting(), add_registers);
  std::ranges::for_each(warp.paths.blocked(), add_registers);
  std::ranges::for_each(warp.paths.parked(), add_registers);
  if (writes_local_) state = hash_bytes(state, warp.local, size_t{grid_.local_bytes} * kWarpSize);

  // Brent's method: compare with the state at the last power of two.
  spin.repeats = spin.loops > 0 && state == spin.mark;
  spin.loop_op = reported_op(grid_.program, warp.paths, warp.paths.running());
  if (std::has_single_bit(++spin.loops)) spin.mark = state;
}

bool SpinWatch::due(uint64_t operations, uint64_t blocks_done) {
  operations_ = operations;
  if (blocks_done != blocks_done_) {
    blocks_done_ = blocks_done;
    last_progress_ = operations;
    phase_ = Phase::kIdle;
    phase_end_ = 0;
  }
  return operations >= std::max(phase_end_, last_progress_ + (kShortestPhase << attempts_));
}

bool SpinWatch::has_waited(uint64_t patience) {
  if (operations_ - std::max(last_progress_, last_waited_) < patience) return false;
  last_waited_ = operations_;
  return true;
}

bool SpinWatch::has_polled_again(std::span<Context* const> contexts) {
  const std::vector<uint64_t> counts = executions(contexts);
  uint64_t polls = 0;
  for (size_t index = 0; index < counts.size(); ++index) {
    const Op& op = grid_.program.ops[index];
    const bool global =
        op.access.space == ptx::Space::kGlobal || op.access.space == ptx::Space::kGeneric;
    if (global && op.access.strong && op.polls()) polls += counts[index];
  }
  return polls != std::exchange(polls_, polls);
}

std::vector<uint64_t> SpinWatch::executions(std::span<Context* const> contexts) const {
  std::vector<uint64_t> counts(grid_.program.ops.size());
  for (const Context* context : contexts) {
    for (size_t op = 0; op < counts.size(); ++op)
      counts[op] += context->counts[op].warp_instructions;
  }
  return counts;
}

void SpinWatch::review(std::span<Block* const> blocks, std::span<Context* const> contexts) {
  bool changed = false;
  for (Context* context : contexts) changed |= std::exchange(context->memory_changed, false);
  const uint64_t warps = blocks.size() * grid_.warps_per_block;
  const uint64_t length = std::max(kShortestPhase, kPhasePerWarp * warps) << attempts_;
  phase_end_ = operations_ + length;

  if (phase_ == Phase::kIdle) {
    baseline_ = executions(contexts);
    phase_ = Phase::kSurvey;
    return;
  }
  const std::vector<uint64_t> counts = executions(contexts);
  if (!changed && phase_ == Phase::kSurvey && begin_proof(blocks, counts)) return;
  if (!changed && phase_ == Phase::kProof) conclude(blocks, counts);
  if (operations_ - last_progress_ > kWarnAfter && seems_to_wait(counts, changed)) {
    warn_once(blocks,
              text("this launch may be stuck: its warps keep polling memory, and no block has "
                   "ended in {} million instructions. It goes on; --max-cycles would stop it",
                   (operations_ - last_progress_) / 1'000'000));
  }
  phase_ = Phase::kIdle;
  attempts_ = std::min(attempts_ + 1, 16U);
  phase_end_ = operations_ + (length << attempts_);
}

/// Whether the phase that ends now polled memory to no effect, or did little else.
bool SpinWatch::seems_to_wait(const std::vector<uint64_t>& counts, bool memory_changed) const {
  uint64_t all = 0;
  uint64_t polls = 0;
  uint64_t plain_accesses = 0;  // In the code, however often they ran.
  bool spins = false;
  for (size_t index = 0; index < counts.size(); ++index) {
    const Op& op = grid_.program.ops[index];
    const uint64_t runs = counts[index] - baseline_[index];
    all += runs;
    const bool moves_data = op.kind == OpKind::kLoad || op.kind == OpKind::kStore;
    const bool is_global = op.access.space == ptx::Space::kGlobal;
    if (runs > 0 && moves_data && is_global && !op.access.strong) ++plain_accesses;
    // A healthy pipeline may do little but wait at its mbarriers.
    const bool pipelined = memory_changed && op.kind == OpKind::kMbarrier;
    polls += op.access.strong && op.polls() && !pipelined ? runs : 0;
    spins |=
        runs > 0 && op.kind == OpKind::kLoopBack && op.mode_as<lower::Loop>() == lower::Loop::kSpin;
  }
  // A wait may count its tries in memory. With more accesses than that, some warps are working.
  constexpr uint64_t kAccessesOfACounter = 2;
  const bool only_waits = spins && plain_accesses <= kAccessesOfACounter;
  return polls > 0 && (!memory_changed || (only_waits && polls * kLongestPollingLoop >= all));
}

bool SpinWatch::begin_proof(std::span<Block* const> blocks, const std::vector<uint64_t>& counts) {
  const std::vector<Op>& ops = grid_.program.ops;
  surveyed_.assign(ops.size(), false);
  reads_global_ = writes_local_ = false;
  for (size_t index = 0; index < ops.size(); ++index) {
    if (counts[index] == baseline_[index]) continue;
    const Op& op = ops[index];
    surveyed_[index] = true;
    const auto reaches = [&](OpKind kind, ptx::Space space) {
      return (op.kind == kind || op.kind == OpKind::kAtomic) &&
             (op.access.space == space || op.access.space == ptx::Space::kGeneric);
    };
    reads_global_ |= reaches(OpKind::kLoad, ptx::Space::kGlobal) || op.kind == OpKind::kTexture;
    writes_local_ |= reaches(OpKind::kStore, ptx::Space::kLocal);
  }
  steering_ = find_steering(grid_.program, surveyed_);
  if (steering_.reads_clock || (writes_local_ && grid_.local_bytes > kMaxHashedLocalBytes))
    return false;

  for (Block* block : blocks) {
    for (Warp& warp : block->warps) warp.spin = {};
  }
  baseline_ = counts;
  phase_ = Phase::kProof;
  return true;
}

bool SpinWatch::all_stuck(std::span<Block* const> blocks) {
  return std::ranges::all_of(
      blocks, [](const Block* block) { return std::ranges::all_of(block->warps, is_stuck); });
}

void SpinWatch::conclude(std::span<Block* const> blocks, const std::vector<uint64_t>& counts) {
  for (size_t op = 0; op < counts.size(); ++op) {
    if (counts[op] != baseline_[op] && !surveyed_[op]) return;
  }
  if (!all_stuck(blocks)) return;
  if (reads_global_ && grid_.environment.services.host_can_write()) {
    return warn_once(blocks, "every warp waits, and only the host can end that");
  }
  std::string headline = "deadlock: every warp waits or repeats itself, and memory does not change";
  if (const uint64_t queued = grid_.launch.grid.count() - blocks_done_ - blocks.size();
      queued > 0) {
    headline += text(". {} more blocks cannot start until one of these ends", queued);
  }
  throw stop_with_warps(Outcome::kDeadlock, headline, grid_, blocks);
}

void SpinWatch::warn_once(std::span<Block* const> blocks, std::string_view headline) {
  if (std::exchange(warned_, true)) return;
  grid_.environment.services.warn(
      stop_with_warps(Outcome::kDeadlock, headline, grid_, blocks).message);
}

}  // namespace warpwise::exec
