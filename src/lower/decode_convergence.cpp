// The markers that stand for operations on convergence barriers, which PTX has no words for.
#include <algorithm>

#include "base/error.h"
#include "lower/decoders.h"

namespace warpwise::lower {
namespace {

constexpr size_t kMaxConvergenceBarriers = 16;

/// A soft wait also counts the waiting lanes, and compares that with its threshold.
constexpr uint8_t kSoftWaitOperations = 3;

uint32_t barrier_named(Builder& builder, const std::string& name, const ptx::Position& position) {
  auto& barriers = builder.context.convergence_barriers;
  const std::pair wanted(&builder.function, name);
  const auto id = static_cast<uint32_t>(std::ranges::find(barriers, wanted) - barriers.begin());
  if (id == kMaxConvergenceBarriers) {
    builder.reject(position, text("{} needs more than the {} convergence barriers that a warp has. "
                                  "Make fewer predictions in it and in the functions that it calls",
                                  builder.context.program.name, kMaxConvergenceBarriers));
  }
  if (id == barriers.size()) barriers.push_back(wanted);
  return id;
}

}  // namespace

void emit_convergence(Builder& builder, OpKind kind, const ptx::Marker& marker,
                      const ptx::Position& position) {
  if (marker.threshold > kWarpSize) {
    builder.reject(position, text("the threshold of convergence barrier '{}' must be from 1 to {}, "
                                  "or 0 for all lanes",
                                  marker.name, kWarpSize));
  }
  Instr& instr = builder.emit(InstrFactory::make(kind));
  instr.origin.ptx_line = position.line;
  instr.origin.steering = true;
  Op& op = instr.op;
  op.target = barrier_named(builder, marker.name, position);
  if (kind != OpKind::kWait) return;
  op.mode = marker.threshold == 0 ? kWarpSize : marker.threshold;
  if (op.mode < kWarpSize) op.cost.operations = op.cost.pipe_uses = kSoftWaitOperations;
}

}  // namespace warpwise::lower
