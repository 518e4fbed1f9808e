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

/// A lock, a retry, a look-back or a queue of work: how long it takes depends on who else runs.
bool loops_on_other_blocks(std::span<const Op> ops) {
  const bool any_polls = std::ranges::any_of(ops, polls_global_memory);
  for (size_t index = 0; any_polls && index < ops.size(); ++index) {
    const Op& back = ops[index];
    if (back.kind != OpKind::kLoopBack || back.mode_as<lower::Loop>() != lower::Loop::kSpin) {
      continue;
    }
    const size_t end = std::max<size_t>(index, back.loop_end);
    const std::span body = ops.subspan(back.target, end - back.target);
    if (std::ranges::any_of(body, polls_global_memory) || std::ranges::any_of(body, calls)) {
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
