#include "lower/uniformity.h"

#include <algorithm>

#include "lower/definitions.h"

namespace warpwise::lower {
namespace {

bool differs_by_lane(const Op& op) {
  if (op.kind == OpKind::kSpecial) {
    return op.mode_as<Special>() < Special::kBlockX || op.mode_as<Special>() > Special::kClusterZ;
  }
  if (op.kind == OpKind::kLoad) {
    return op.access.space == ptx::Space::kLocal || op.access.space == ptx::Space::kGeneric;
  }
  return op.kind != OpKind::kAlu;
}

}  // namespace

Uniformity::Uniformity(const Routine& routine, const ControlFlow& flow)
    : varying_(routine.registers.size()),
      divergent_(routine.blocks.size()),
      divergent_loop_(routine.blocks.size()) {
  // Each round carries what it finds once round the loops. Few routines need more.
  constexpr unsigned kRounds = 4;
  const Tally tally(routine);
  for (unsigned round = 0; round < kRounds; ++round) {
    if (!spread(routine, flow, tally.writes)) break;
  }
}

bool Uniformity::reads_only_uniform(const Instr& instr) const {
  bool uniform = true;
  instr.for_each_use([&](Value use) { uniform = uniform && is_uniform(use); });
  return uniform;
}

bool Uniformity::splits(const Block& block) const {
  const bool chooses = block.branch() != nullptr || !block.cases.empty();
  return chooses && !reads_only_uniform(block.code.back());
}

/// Returns whether it learnt anything.
bool Uniformity::spread(const Routine& routine, const ControlFlow& flow,
                        const std::vector<uint32_t>& writes) {
  bool learnt = false;
  const auto set = [&](std::vector<bool>& facts, uint32_t index) {
    learnt = learnt || !facts[index];
    facts[index] = true;
  };
  uint32_t apart_until = 0;
  for (uint32_t index = 0; index < routine.blocks.size(); ++index) {
    if (divergent_loop_[index]) apart_until = std::max(apart_until, flow.loop_after[index]);
    divergent_[index] = index < apart_until;
    for (const Instr& instr : routine.blocks[index].code) {
      const bool varies = differs_by_lane(instr.op) || !reads_only_uniform(instr);
      for (const Value result : instr.results()) {
        if (!result.is_register()) continue;
        if (varies || (divergent_[index] && writes[result.index] > 1)) set(varying_, result.index);
      }
    }
    if (!splits(routine.blocks[index])) continue;
    const uint32_t meeting = flow.meeting[index];
    if (meeting != kNoBlock) apart_until = std::max(apart_until, meeting);
    const uint32_t loop = flow.loop[index];
    if (loop != kNoBlock && meeting >= flow.loop_after[loop]) set(divergent_loop_, loop);
  }
  return learnt;
}

}  // namespace warpwise::lower
