#pragma once

#include <algorithm>
#include <cstdint>

#include "lower/ir.h"

namespace warpwise::lower {

/// What holds an instruction in its place, besides its registers.
enum class Effect : uint8_t {
  kNone,
  kAccess,   // Other accesses that may touch the same bytes.
  kMeeting,  // All accesses: other threads' writes become visible here.
  kWall,     // Everything.
};

inline bool is_load(const Instr& instr) {
  return instr.op.kind == OpKind::kLoad || instr.op.kind == OpKind::kTexture;
}

/// A texture fetch is one, whose object stands in for its address.
inline bool is_access(const Instr& instr) {
  const OpKind kind = instr.op.kind;
  return is_load(instr) || kind == OpKind::kStore || kind == OpKind::kAtomic;
}

/// Whether it is served by the caches, and so may take hundreds of cycles.
inline bool is_far_access(const Instr& instr) {
  const ptx::Space space = instr.op.access.space;
  return is_access(instr) && (space == ptx::Space::kGlobal || space == ptx::Space::kGeneric ||
                              space == ptx::Space::kLocal);
}

inline Effect effect_of(const Instr& instr) {
  const Op& op = instr.op;
  if (std::ranges::count(instr.results(), Value::Kind::kFixed, &Value::kind) > 0) {
    return Effect::kWall;
  }
  if (is_access(instr)) return Effect::kAccess;
  switch (op.kind) {
    case OpKind::kAlu:
    case OpKind::kProduct:
    case OpKind::kTextureInfo: return Effect::kNone;
    case OpKind::kSpecial:
      return op.mode_as<Special>() < Special::kActiveLanes ? Effect::kNone : Effect::kWall;
    // The results of wgmma arrive here, so even arithmetic keeps to its side.
    case OpKind::kCopyGroup:
      return op.mode_as<CopyGroup>() == CopyGroup::kProductWait ? Effect::kWall : Effect::kMeeting;
    // A lane gets what other lanes address, so its own address says nothing of what it touches.
    case OpKind::kMatrixMove:
      return op.mode_as<MatrixMove>() == MatrixMove::kTranspose ? Effect::kNone : Effect::kMeeting;
    case OpKind::kFence:
    case OpKind::kHint:
    case OpKind::kCopy:
    case OpKind::kBulkCopy:
    case OpKind::kTensorCopy:
    case OpKind::kPeerCopy:
    case OpKind::kGroupProduct:
    case OpKind::kMbarrier:
    case OpKind::kBarrier:
    case OpKind::kClusterBarrier:
    case OpKind::kCollective: return Effect::kMeeting;
    default: return Effect::kWall;
  }
}

/// `added` with the guard and the origin of `instr`.
inline Instr in_place_of(const Instr& instr, Instr added) {
  added.guard = instr.guard;
  added.op.guard_flip = instr.op.guard_flip;
  added.origin = instr.origin;
  return added;
}

}  // namespace warpwise::lower
