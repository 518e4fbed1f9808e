// Branches and loops that leave lanes idle.
#include <algorithm>

#include "base/error.h"
#include "tune/advice/case.h"

namespace warpwise::tune {
namespace {

using lower::OpKind;

/// A branch diverges if one of its sides runs with less than this share of the lanes.
constexpr double kDivergentShare = 0.85;
/// A split within another takes the blame if it accounts for this much of the other's waste.
constexpr double kInnerShare = 0.8;

/// Where lanes part, and the code that they then run apart.
struct Split {
  uint32_t op = 0;
  Stretch apart;
  double lanes = 0;  // Before they part.
  double waste = 0;  // The instructions that full warps would not need.
};

double fullness(const Case& kernel, const Split& split, uint32_t op) {
  return std::min(kernel.mean_lanes(op) / split.lanes, 1.0);
}

uint32_t farthest_target(const lower::Program& program, const lower::Op& op) {
  if (op.kind == OpKind::kBranch) return op.target;
  if (op.kind != OpKind::kSwitch) return 0;
  return std::ranges::max(program.target_tables[op.target], {}, &lower::Target::op).op;
}

/// Code is laid out so that paths meet at the first operation that none of them jumps over.
Stretch sides_of(const Case& kernel, uint32_t branch) {
  const lower::Program& program = kernel.program;
  const lower::Op& op = program.ops[branch];
  const uint32_t limit = kernel.innermost_loop(branch).value_or(Stretch{0, kernel.size()}).end;
  uint32_t end = op.kind == OpKind::kExit ? limit : farthest_target(program, op);
  for (uint32_t each = branch + 1; each < std::min(end, limit); ++each) {
    end = std::max(end, farthest_target(program, program.ops[each]));
    const bool side_ends = each + 1 == end && program.ops[each].kind == OpKind::kExit;
    if (side_ends) end = limit;
  }
  return {branch + 1, std::min(end, limit)};
}

std::optional<Split> split_at(const Case& kernel, uint32_t at) {
  const lower::Op& op = kernel.program.ops[at];
  Split split{.op = at, .lanes = kernel.mean_lanes(at)};
  OpList sides;
  if (op.kind == OpKind::kLoopBack && op.target != 0) {
    // Lanes that wait for another thread are not idle for want of work.
    if (op.mode_as<lower::Loop>() == lower::Loop::kSpin) return std::nullopt;
    split.apart = {op.target, at + 1};
    split.lanes = kernel.mean_lanes(op.target - 1);
    sides = {op.target};
  } else if (op.kind == OpKind::kBranch || op.kind == OpKind::kSwitch || op.kind == OpKind::kExit) {
    split.apart = sides_of(kernel, at);
    sides = {at + 1, farthest_target(kernel.program, op)};
  }
  const auto thinned = [&](uint32_t side) {
    return split.apart.holds(side) && kernel.runs(side) != 0 &&
           kernel.mean_lanes(side) < kDivergentShare * split.lanes;
  };
  if (kernel.runs(at) == 0 || std::ranges::none_of(sides, thinned)) return std::nullopt;
  for (uint32_t each = split.apart.begin; each < split.apart.end; ++each) {
    split.waste +=
        static_cast<double>(kernel.instructions(each)) * (1 - fullness(kernel, split, each));
  }
  return split;
}

bool lies_within(const Split& inner, const Split& outer) {
  return inner.op != outer.op && outer.apart.begin <= inner.apart.begin &&
         inner.apart.end <= outer.apart.end;
}

/// Of splits that lie within each other, keeps the one to blame.
std::vector<Split> culprits(std::vector<Split> splits) {
  std::ranges::stable_sort(splits, std::greater(), &Split::waste);
  std::vector<Split> kept;
  for (const Split& split : splits) {
    const auto relative = std::ranges::find_if(kept, [&](const Split& other) {
      return lies_within(split, other) || lies_within(other, split);
    });
    if (relative == kept.end()) {
      kept.push_back(split);
    } else if (lies_within(split, *relative) && split.waste >= kInnerShare * relative->waste) {
      *relative = split;
    }
  }
  return kept;
}

/// What a trial frees, and how that compares with full warps. All figures are instructions.
struct Saving {
  OpList spared;
  double freed = 0;   // By the trial.
  double wasted = 0;  // Those that full warps would not need.
  double issued = 0;  // Of the kinds that can be freed.
};

/// Full warps would run each operation less often. A trial runs them as often as ever, and so frees
/// that share of the operations instead, evenly on each pipe. Memory still has all its work.
/// An operation is freed whole or not at all, so a short loop may become free altogether.
void add_saving(const Case& kernel, const Split& split, Saving& saving) {
  std::array<double, spec::kPipeCount> owed{};
  for (uint32_t op = split.apart.begin; op < split.apart.end; ++op) {
    const lower::Op& each = kernel.program.ops[op];
    const bool branches = each.kind == OpKind::kBranch || each.kind == OpKind::kLoopBack;
    if (kernel.runs(op) == 0 || (each.kind != OpKind::kAlu && !branches)) continue;
    const auto cost = static_cast<double>(kernel.instructions(op));
    double& debt = owed[static_cast<size_t>(each.cost.pipe)];
    const double needed = cost * fullness(kernel, split, op);
    saving.issued += cost;
    saving.wasted += cost - needed;
    debt += needed;
    if (debt >= kDivergentShare * cost) {
      debt -= cost;
    } else {
      saving.spared.push_back(op);
      saving.freed += cost;
    }
  }
}

void describe(const Case& kernel, const Split& split, device::Tip& tip) {
  uint64_t issued = 0;
  for (uint32_t op = split.apart.begin; op < split.apart.end; ++op) {
    issued += kernel.instructions(op);
  }
  const bool loop = kernel.program.ops[split.op].kind == OpKind::kLoopBack;
  tip.evidence = text("{:.1f} of {:.0f} lanes are active {}",
                      split.lanes * (1 - split.waste / static_cast<double>(issued)), split.lanes,
                      loop ? "in this loop" : "after this branch");
  tip.cure = loop ? "Give a warp's threads equal trip counts: sort or bin the work by its length."
                  : "Sort or renumber the work so that a warp's threads take the same side.";
  // Lanes can wait for each other only if they come this way again.
  if (kernel.innermost_loop(split.apart.begin - 1)) {
    tip.cure += " Lanes come here on different trips, so try --apply reconverge.";
    tip.technique = "reconvergence";
  }
}

}  // namespace

void suspect_divergence(const Case& kernel, Suspects& suspects) {
  std::vector<Split> splits;
  for (uint32_t op = 0; op < kernel.size(); ++op) {
    if (const std::optional<Split> split = split_at(kernel, op)) splits.push_back(*split);
  }
  splits = culprits(std::move(splits));
  const auto is_split = [&](uint32_t op) {
    return std::ranges::count(splits, op, &Split::op) != 0;
  };
  for (const OpList& ops : kernel.by_line(is_split)) {
    Suspect suspect = kernel.suspect(device::Cause::kDivergence, ops.front());
    Saving saving;
    for (const Split& split : splits) {
      if (std::ranges::count(ops, split.op) == 0) continue;
      if (suspect.tip.cure.empty()) describe(kernel, split, suspect.tip);
      add_saving(kernel, split, saving);
      suspect.promise += split.waste / static_cast<double>(kernel.all_instructions);
    }
    if (saving.freed == 0) continue;
    kernel.relieve(suspect, saving.spared, timing::Relief::kFree);
    suspect.real_part = std::min(saving.wasted / saving.freed, 1.0);
    suspect.least_share = 1 - saving.wasted / saving.issued;
    suspects.push_back(std::move(suspect));
  }
}

}  // namespace warpwise::tune
