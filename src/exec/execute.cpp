#include "exec/execute.h"

#include <algorithm>

#include "base/error.h"
#include "exec/async/mbarrier.h"
#include "exec/async/small_copy.h"
#include "exec/matrix/matrices.h"
#include "exec/memory/access.h"
#include "exec/service_calls.h"
#include "exec/special_registers.h"
#include "exec/stop.h"
#include "exec/synchronize.h"
#include "exec/tensor/tensor_copy.h"
#include "exec/texture/fetch.h"
#include "exec/texture/objects.h"

namespace warpwise::exec {
namespace {

using lower::Op;
using lower::OpKind;
using lower::Special;

void read_clock(const Op& op, LaneMask lanes, Warp& warp, const Context& context) {
  uint64_t time = context.grid.environment.start_cycle + context.cycle;
  if (op.mode_as<Special>() == Special::kGlobalTimer) {
    time = static_cast<uint64_t>(context.grid.gpu.cycles_to_ns(time));
  }
  auto* const to = warp.registers.lanes<uint64_t>(op.operands[0]);
  for (const unsigned lane : SetBits(lanes)) to[lane] = time;
  warp.paths.note_poll();
}

[[gnu::noinline]] void grow_stack(const Op& op, LaneMask lanes, Warp& warp, const Grid& grid) {
  const auto* const bytes = warp.registers.lanes<uint32_t>(op.source(0));
  auto* const address = warp.registers.lanes<uint32_t>(op.operands[0]);
  auto* const top = warp.registers.lanes<uint32_t>(op.operands[1]);
  for (const unsigned lane : SetBits(lanes)) {
    const uint64_t end = top[lane] + round_up(uint64_t{bytes[lane]}, lower::kStackAlignment);
    if (end > grid.local_bytes) {
      stop_thread(Outcome::kStackOverflow, grid, warp, lane,
                  text("overflows its stack. If the recursion does end, raise cudaLimitStackSize "
                       "from {} bytes",
                       grid.launch.stack_bytes));
    }
    address[lane] = top[lane];
    top[lane] = static_cast<uint32_t>(end);
  }
}

/// Sends each lane to the entry of the operation's table that has its key.
template <typename Key>
void jump_by_table(const Op& op, LaneMask lanes, Warp& warp, const Grid& grid) {
  const std::vector<lower::Target>& table = grid.program.target_tables[op.target];
  const Key* const keys = warp.registers.lanes<Key>(op.source(0));
  while (lanes != 0) {
    const Key key = keys[lowest_bit(lanes)];
    const auto entry = std::ranges::lower_bound(table, key, {}, &lower::Target::key);
    if (entry == table.end() || entry->key != key) {
      stop_thread(
          Outcome::kInvalidPc, grid, warp, lowest_bit(lanes),
          op.kind == OpKind::kSwitch
              ? text("jumps to entry {} of a table of {}", key, table.size())
              : text("calls address {:#x}, which is no function with these parameters", key));
    }
    LaneMask alike = 0;
    for (const unsigned lane : SetBits(lanes)) alike |= keys[lane] == key ? lane_bit(lane) : 0;
    if (op.kind == OpKind::kSwitch) {
      warp.paths.send(alike, entry->op);
    } else {
      warp.paths.send_into_call(alike, entry->op);
    }
    lanes &= ~alike;
  }
  warp.paths.resume();
}

void note_strong_access(const Op& op, Paths& paths) {
  if (op.results > 0) paths.note_poll();
  if (op.kind != OpKind::kLoad) paths.note_signal();
}

/// Cooperative groups trap when a grid has no barrier.
const char* describe_trap(const Grid& grid) {
  const auto is_workspace = [](const lower::PlacedConstant& placed) {
    return placed.constant.source == lower::Constant::Source::kWorkspace;
  };
  return grid.launch.workspace == 0 && std::ranges::any_of(grid.program.constants, is_workspace)
             ? "traps. If that is in grid.sync(), launch it with cudaLaunchCooperativeKernel"
             : "traps";
}

/// The operations after which the lanes may be anywhere. Inlining these would slow the others.
[[gnu::noinline]] void transfer_control(const Op& op, LaneMask lanes, Warp& warp,
                                        const Grid& grid) {
  Paths& paths = warp.paths;
  switch (op.kind) {
    case OpKind::kSwitch: return jump_by_table<uint32_t>(op, lanes, warp, grid);
    case OpKind::kCallAddress: return jump_by_table<uint64_t>(op, lanes, warp, grid);
    case OpKind::kCall: paths.send_into_call(lanes, op.target); return paths.resume();
    case OpKind::kReturn: return paths.leave_call(lanes);
    case OpKind::kClusterBarrier: return use_cluster_barrier(op, lanes, warp, grid);
    case OpKind::kJoin: return paths.join(op.target);
    case OpKind::kWait: return wait_to_reconverge(op, warp, grid);
    case OpKind::kCancel: return paths.cancel(op.target);
    case OpKind::kSetRegisters: return set_registers(op, lanes, warp, grid);
    case OpKind::kTrap:
      stop_thread(Outcome::kTrap, grid, warp, lowest_bit(lanes), describe_trap(grid));
    default:
      stop_thread(Outcome::kUnsupported, grid, warp, lowest_bit(lanes),
                  text("reaches an unsupported {}", grid.program.messages[op.target]));
  }
}

}  // namespace

bool execute(const Op& op, LaneMask lanes, Warp& warp, Context& context) {
  Paths& paths = warp.paths;
  switch (op.kind) {
    case OpKind::kAlu: op.handler(op.operands.data(), warp.registers, lanes, op.mode); break;
    case OpKind::kSpecial:
      if (op.polls()) {
        read_clock(op, lanes, warp, context);
      } else {
        read_special(op.mode_as<Special>(), lanes, warp, context.grid,
                     warp.registers.lanes<uint32_t>(op.operands[0]));
      }
      break;
    case OpKind::kLoad:
    case OpKind::kStore:
    case OpKind::kAtomic:
      access_memory(op, lanes, warp, context);
      if (op.access.strong || op.access.skips_l1) note_strong_access(op, paths);
      break;
    case OpKind::kTexture: fetch_texture(op, lanes, warp, context); break;
    case OpKind::kTextureInfo: inspect_texture(op, lanes, warp, context.grid); break;
    case OpKind::kAlloca: grow_stack(op, lanes, warp, context.grid); break;
    // A plain load polls too, if a fence keeps the compiler from hoisting it.
    case OpKind::kFence:
      if (op.mode_as<lower::Fence>() != lower::Fence::kCluster) paths.note_poll();
      break;
    case OpKind::kSleep: paths.note_sleep(); break;
    case OpKind::kCopy: copy_to_shared(op, lanes, warp, context); break;
    case OpKind::kBulkCopy: copy_in_bulk(op, lanes, warp, context); break;
    case OpKind::kTensorCopy: copy_tensor(op, lanes, warp, context); break;
    case OpKind::kPeerCopy: copy_to_peer(op, lanes, warp, context); break;
    case OpKind::kMbarrier: use_mbarrier(op, lanes, warp, context); return false;
    case OpKind::kMatrixMove:
    case OpKind::kProduct:
    case OpKind::kGroupProduct: use_matrices(op, lanes, warp, context); return false;
    case OpKind::kCopyGroup:  // Copies move their data as they start, so it only takes time.
    case OpKind::kHint: break;
    case OpKind::kService:
      call_service(op, lanes, warp, context.grid);
      context.memory_changed = true;
      break;
    case OpKind::kBranch: paths.branch(lanes, op.target); return false;
    case OpKind::kLoopBack:
      if (context.watch.watches_warps()) context.watch.observe(warp);
      return paths.loop_back(lanes, op.target, op.loop_end,
                             op.mode_as<lower::Loop>() == lower::Loop::kSpin);
    case OpKind::kExit: exit_lanes(lanes, warp, context.grid); return false;
    case OpKind::kBarrier: arrive_at_barrier(lanes, warp, context.grid); return false;
    case OpKind::kCollective: arrive_at_collective(op, lanes, warp, context.grid); return false;
    default: transfer_control(op, lanes, warp, context.grid); return false;
  }
  paths.advance();
  return false;
}

uint64_t sleep_cycles(const Op& op, LaneMask lanes, const Warp& warp, const Grid& grid) {
  constexpr uint32_t kLongestSleepNs = 1'000'000;  // From the PTX manual.
  const uint32_t asked = warp.registers.lanes<uint32_t>(op.source(0))[lowest_bit(lanes)];
  return static_cast<uint64_t>(std::min(asked, kLongestSleepNs) * grid.gpu.compute.clock_mhz / 1e3);
}

}  // namespace warpwise::exec
