#include "exec/collectives.h"

#include <algorithm>

#include "exec/monitor.h"

namespace warpwise::exec {
namespace {

using lower::Collective;
using lower::Op;

struct Inputs {
  const uint32_t* members;
  const uint32_t* a;
  const uint32_t* b;
  const uint32_t* c;
  LaneMask votes;
};

struct Outputs {
  alignas(64) LaneWords values;
  LaneMask predicate = 0;
};

bool is_vote(Collective collective) {
  return collective >= Collective::kVoteAll && collective <= Collective::kBallot;
}

bool is_shuffle(Collective collective) {
  return collective >= Collective::kShuffleUp && collective <= Collective::kShuffleIndex;
}

[[gnu::always_inline]] inline Inputs inputs_of(const Op& op, const Warp& warp) {
  const auto words = [&](unsigned index) {
    return warp.registers.lanes<uint32_t>(op.source(index));
  };
  if (!is_vote(op.mode_as<Collective>())) return {words(0), words(1), words(2), words(3), 0};
  return {words(0), words(2), words(2), words(3), warp.registers.predicate(op.source(1))};
}

uint32_t combine(Collective reduction, uint32_t x, uint32_t y) {
  const bool signed_less = static_cast<int32_t>(x) < static_cast<int32_t>(y);
  switch (reduction) {
    case Collective::kReduceMinSigned: return signed_less ? x : y;
    case Collective::kReduceMaxSigned: return signed_less ? y : x;
    case Collective::kReduceMinUnsigned: return std::min(x, y);
    case Collective::kReduceMaxUnsigned: return std::max(x, y);
    case Collective::kReduceAnd: return x & y;
    case Collective::kReduceOr: return x | y;
    case Collective::kReduceXor: return x ^ y;
    default: return x + y;
  }
}

LaneMask matching(const Inputs& in, unsigned lane, LaneMask group, const LaneKernels& kernels) {
  return kernels.lanes_equal(in.a, in.a[lane]) & kernels.lanes_equal(in.b, in.b[lane]) & group;
}

/// Lanes that leave themselves out have undefined results, but must not make the group empty.
LaneMask group_of(LaneMask members, LaneMask present, LaneMask alike) {
  return (members & present) != 0 ? members & present : alike;
}

/// What all lanes of a group get, from any collective but a shuffle or match.any.
struct Shared {
  uint32_t value = 0;
  LaneMask holds = 0;
};

Shared shared_result(Collective collective, const Inputs& in, LaneMask group,
                     const LaneKernels& kernels) {
  const auto all_if = [](bool holds) { return holds ? kAllLanes : 0; };
  const unsigned first = lowest_bit(group);
  const LaneMask votes = in.votes & group;
  switch (collective) {
    case Collective::kVoteAll: return {0, all_if(votes == group)};
    case Collective::kVoteAny: return {0, all_if(votes != 0)};
    case Collective::kVoteUniform: return {0, all_if(votes == 0 || votes == group)};
    case Collective::kBallot: return {votes, 0};
    case Collective::kMatchAll:
      return matching(in, first, group, kernels) == group ? Shared{group, kAllLanes} : Shared{};
    case Collective::kElect: return {first, lane_bit(first)};
    default: break;
  }
  uint32_t value = in.a[first];
  for (const unsigned lane : SetBits(group & (group - 1))) {
    value = combine(collective, value, in.a[lane]);
  }
  return {value, 0};
}

/// For `lanes` that name the same members, of which `group` are taking part.
void compute_group(Collective collective, const Inputs& in, LaneMask lanes, LaneMask group,
                   const LaneKernels& kernels, Outputs& out) {
  if (collective == Collective::kMatchAny) {
    for (const unsigned lane : SetBits(lanes)) {
      out.values[lane] = matching(in, lane, group, kernels);
    }
    return;
  }
  const Shared result = shared_result(collective, in, group, kernels);
  out.predicate |= result.holds & lanes;
  kernels.fill_words(result.value, lanes, out.values.data());
}

/// What a lane gets from one that is not taking part is undefined. Zero keeps it from depending on
/// what last used the register, which differs between modes.
void shuffle(Collective direction, const Inputs& in, LaneMask lanes, const Grid& grid,
             Outputs& out) {
  const auto from = [&](const uint32_t* values) {
    out.predicate = grid.kernels.shuffle(direction, values, in.b, in.c, out.values.data());
  };
  if (lanes == kAllLanes) return from(in.a);
  LaneWords offered{};
  grid.kernels.copy_words(in.a, lanes, offered.data());
  from(offered.data());
}

void compute(Collective collective, const Inputs& in, LaneMask lanes, bool same_members,
             const Grid& grid, Outputs& out) {
  if (is_shuffle(collective)) return shuffle(collective, in, lanes, grid, out);
  for (LaneMask left = lanes; left != 0;) {
    const LaneMask members = in.members[lowest_bit(left)];
    const LaneMask alike =
        same_members ? left : grid.kernels.lanes_equal(in.members, members) & left;
    compute_group(collective, in, alike, group_of(members, lanes, alike), grid.kernels, out);
    left &= ~alike;
  }
}

void write_results(const Op& op, const Outputs& out, LaneMask lanes, Warp& warp, const Grid& grid) {
  grid.kernels.copy_words(out.values.data(), lanes, warp.registers.lanes<uint32_t>(op.operands[0]));
  warp.registers.write_predicate(op.operands[1], out.predicate, lanes);
}

/// The blocked lanes that are at one kind of collective, with their operands side by side.
class Meeting {
 public:
  Meeting(Collective collective, Warp& warp, const Grid& grid)
      : collective_(collective), warp_(warp), grid_(grid) {
    for (const Path& path : warp.paths.blocked()) {
      if (!takes_part(path)) continue;
      const Inputs in = inputs_of(op_of(path), warp);
      const std::array from = {in.members, in.a, in.b, in.c};
      for (size_t index = 0; index < from.size(); ++index) {
        grid.kernels.copy_words(from[index], path.lanes, words_[index].data());
      }
      votes_ |= in.votes & path.lanes;
      present_ |= path.lanes;
    }
  }

  /// Returns the lanes that it has completed.
  LaneMask complete() {
    LaneMask ready = 0;
    for (LaneMask left = present_; left != 0;) {
      const LaneMask members = words_[0][lowest_bit(left)];
      const LaneMask alike = grid_.kernels.lanes_equal(words_[0].data(), members) & left;
      if ((members & warp_.paths.live() & ~alike) == 0) ready |= alike;
      left &= ~alike;
    }
    for (const Path& path : warp_.paths.blocked()) {
      if (grid_.monitor == nullptr || (path.lanes & ready) == 0) continue;
      grid_.monitor->lanes_meet(path.pc, path.lanes & ready, ready, warp_);
    }
    if (ready == 0 || collective_ == Collective::kSync) return ready;

    Outputs out{};
    compute(collective_,
            {words_[0].data(), words_[1].data(), words_[2].data(), words_[3].data(), votes_}, ready,
            false, grid_, out);
    for (const Path& path : warp_.paths.blocked()) {
      if (takes_part(path)) write_results(op_of(path), out, path.lanes & ready, warp_, grid_);
    }
    return ready;
  }

 private:
  const Op& op_of(const Path& path) const { return grid_.program.ops[path.pc]; }
  bool takes_part(const Path& path) const {
    return op_of(path).kind == lower::OpKind::kCollective &&
           op_of(path).mode_as<Collective>() == collective_;
  }

  Collective collective_;
  Warp& warp_;
  const Grid& grid_;
  std::array<LaneWords, 4> words_{};
  LaneMask votes_ = 0;
  LaneMask present_ = 0;
};

}  // namespace

bool try_collective(const Op& op, LaneMask lanes, Warp& warp, const Grid& grid) {
  const Inputs in = inputs_of(op, warp);
  const bool same_members = (op.source(0) & alu::kConstantBit) != 0;
  if (const LaneMask absent = warp.paths.live() & ~lanes; absent != 0) {
    for (const unsigned lane : SetBits(same_members ? LaneMask{1} : lanes)) {
      if ((in.members[lane] & absent) != 0) return false;
    }
  }
  if (grid.monitor != nullptr) grid.monitor->lanes_meet(warp.paths.pc(), lanes, lanes, warp);
  const auto collective = op.mode_as<Collective>();
  if (collective == Collective::kSync) return true;
  if (same_members && !is_shuffle(collective) && collective != Collective::kMatchAny) {
    const Shared result =
        shared_result(collective, in, group_of(in.members[0], lanes, lanes), grid.kernels);
    grid.kernels.fill_words(result.value, lanes, warp.registers.lanes<uint32_t>(op.operands[0]));
    warp.registers.write_predicate(op.operands[1], result.holds, lanes);
    return true;
  }
  Outputs out{};
  compute(collective, in, lanes, same_members, grid, out);
  write_results(op, out, lanes, warp, grid);
  return true;
}

void complete_collectives(Warp& warp, const Grid& grid) {
  uint32_t kinds = 0;
  for (const Path& path : warp.paths.blocked()) {
    const Op& op = grid.program.ops[path.pc];
    if (op.kind == lower::OpKind::kCollective) kinds |= 1U << op.mode;
  }
  LaneMask done = 0;
  for (const unsigned kind : SetBits(kinds)) {
    done |= Meeting(static_cast<Collective>(kind), warp, grid).complete();
  }
  if (done != 0) warp.paths.unblock(done);
}

}  // namespace warpwise::exec
