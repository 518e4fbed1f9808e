#include "sampling/obstacle.h"

#include <algorithm>
#include <span>

#include "spec/plugins.h"

namespace warpwise::sampling {
namespace {

using lower::Op;
using lower::OpKind;

bool polls_global_memory(const Op& op) {
  const bool global =
      op.access.space == ptx::Space::kGlobal || op.access.space == ptx::Space::kGeneric;
  return global && op.polls() && (op.kind == OpKind::kLoad || op.kind == OpKind::kAtomic);
}

bool calls(const Op& op) { return op.kind == OpKind::kCall || op.kind == OpKind::kCallAddress; }

/// Whether what the first operation polls is later written in another way, as a lock is released.
bool is_released(std::span<const Op> ops) {
  const Op& poll = ops.front();
  for (const Op& op : ops.subspan(1)) {
    const bool writes = op.kind == OpKind::kStore ||
                        (op.kind == OpKind::kAtomic && op.global_rule != poll.global_rule);
    if (writes && op.source(0) == poll.source(0) &&
        op.access.displacement == poll.access.displacement) {
      return true;
    }
    const size_t results = op.has_operand_list() ? 0 : op.results;
    if (std::ranges::count(std::span(op.operands).first(results), poll.source(0)) != 0) break;
  }
  return false;
}

/// A loop that tries a lock may end on a flag of its own, and then it is not marked as a spin.
bool takes_lock(std::span<const Op> body) {
  const bool fences = std::ranges::any_of(body, [](const Op& op) { return op.access.releases; });
  for (size_t index = 0; index < body.size(); ++index) {
    if (!polls_global_memory(body[index])) continue;
    if (fences || (body[index].kind == OpKind::kAtomic && is_released(body.subspan(index)))) {
      return true;
    }
  }
  return false;
}

/// A lock, a retry, a look-back or a queue of work: how long it takes depends on who else runs.
bool loops_on_other_blocks(std::span<const Op> ops) {
  const bool any_polls = std::ranges::any_of(ops, polls_global_memory);
  for (size_t index = 0; any_polls && index < ops.size(); ++index) {
    const Op& back = ops[index];
    if (back.kind != OpKind::kLoopBack) continue;
    const size_t end = std::max<size_t>(index, back.loop_end);
    const std::span body = ops.subspan(back.target, end - back.target);
    const bool may_poll =
        std::ranges::any_of(body, polls_global_memory) || std::ranges::any_of(body, calls);
    if ((may_poll && back.mode_as<lower::Loop>() == lower::Loop::kSpin) || takes_lock(body)) {
      return true;
    }
  }
  return false;
}

bool has(const lower::Program& program, OpKind kind, auto mode) {
  return std::ranges::any_of(program.ops, [&](const Op& op) {
    return op.kind == kind && op.mode_as<decltype(mode)>() == mode;
  });
}

bool asks_about_sms(const lower::Program& program) {
  return has(program, OpKind::kSpecial, lower::Special::kSm) ||
         std::ranges::any_of(program.constants, [](const lower::PlacedConstant& placed) {
           return placed.constant.source == lower::Constant::Source::kSmCount;
         });
}

}  // namespace

std::string_view obstacle_to_sampling(const spec::Gpu& gpu, const exec::Launch& launch) {
  const lower::Program& program = *launch.program;
  if (spec::is_library(gpu.l2.policy)) return "a plug-in manages L2";
  if (launch.cooperative) return "it is cooperative";
  if (launch.cluster) return "it has clusters";
  if (has(program, OpKind::kService, lower::Service::kRuntime)) {
    return "it calls the device runtime";
  }
  if (loops_on_other_blocks(program.ops)) return "its blocks may wait for each other";
  if (has(program, OpKind::kSpecial, lower::Special::kClock) ||
      has(program, OpKind::kSpecial, lower::Special::kGlobalTimer)) {
    return "it reads the clock";
  }
  return asks_about_sms(program) ? "it asks about its SM" : "";
}

}  // namespace warpwise::sampling
