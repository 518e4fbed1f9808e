// Locks that threads must try again and again, and atomics that queue in L2.
#include <algorithm>

#include "base/error.h"
#include "tune/advice/case.h"

namespace warpwise::tune {
namespace {

constexpr double kLeastAttempts = 1.5;

/// Whether it is atomicCAS or atomicExch.
bool replaces_value(const lower::Op& op) {
  if (op.kind != lower::OpKind::kAtomic || op.results == 0) return false;
  const alu::AtomicRule rule = op.global_rule != nullptr ? op.global_rule : op.shared_rule;
  if (rule == nullptr) return false;
  const bool compares = rule(5, 5, 9) == 9 && rule(5, 6, 9) == 5;
  return compares || (rule(5, 6, 9) == 6 && rule(6, 5, 9) == 5);
}

/// The loop that repeats `op` until it succeeds, if threads do go round it.
std::optional<Stretch> retry_loop(const Case& kernel, uint32_t op) {
  if (!replaces_value(kernel.program.ops[op])) return std::nullopt;
  const std::optional<Stretch> loop = kernel.innermost_loop(op);
  if (!loop || loop->begin == 0) return std::nullopt;
  // One that follows the loop's first is a release, or a second lock that is given up with it.
  for (uint32_t earlier = loop->begin; earlier < op; ++earlier) {
    if (replaces_value(kernel.program.ops[earlier])) return std::nullopt;
  }
  for (uint32_t each = op; each < loop->end; ++each) {
    const lower::Op& back = kernel.program.ops[each];
    if (back.kind == lower::OpKind::kLoopBack &&
        back.mode_as<lower::Loop>() == lower::Loop::kSpin) {
      return loop;
    }
  }
  return std::nullopt;
}

std::optional<Suspect> contended_lock(const Case& kernel, const OpList& ops) {
  Suspect suspect = kernel.suspect(device::Cause::kContention, ops.front());
  uint64_t entries = 0;
  for (const uint32_t op : ops) {
    const Stretch loop = retry_loop(kernel, op).value_or(Stretch{1, 1});
    entries += kernel.counts(loop.begin - 1).thread_instructions;
    for (uint32_t each = loop.begin; each < loop.end; ++each) suspect.retries.push_back(each);
  }
  const double attempts = share_of(kernel.sum(ops, &exec::Counts::thread_instructions), entries);
  if (attempts < kLeastAttempts) return std::nullopt;

  // Its release goes to the same address, and no profile says which atomic that is.
  for (const OpList& others : kernel.by_line(
           [&](uint32_t op) { return kernel.program.ops[op].kind == lower::OpKind::kAtomic; })) {
    kernel.relieve(suspect, others, timing::Relief::kUncontended);
  }
  kernel.relieve(suspect, ops, timing::Relief::kLockFree);
  suspect.promise = 1 - 1 / attempts;
  suspect.tip.evidence = text("a thread makes {:.1f} attempts for each that succeeds", attempts);
  suspect.tip.cure =
      "Use more locks, or one atomic in place of the lock or the loop. If many threads must share "
      "a "
      "few locks for a long launch, delegation may help; it loses otherwise.";
  suspect.tip.technique = "delegation";
  return suspect;
}

Suspect queued_atomics(const Case& kernel, const OpList& ops, uint64_t all_lanes) {
  Suspect suspect = kernel.suspect(device::Cause::kContention, ops.front());
  kernel.relieve(suspect, ops, timing::Relief::kUncontended);
  const double busy = kernel.utilisation[timing::kL2Atomics];
  suspect.promise = busy * share_of(kernel.sum(ops, &exec::Counts::thread_instructions), all_lanes);
  suspect.tip.evidence =
      text("atomics queue in L2, whose busiest atomic unit works {:.0f}% of the time", 100 * busy);
  suspect.tip.cure =
      "Combine the values within each block first, with shuffles or in shared memory, and then "
      "make one atomic for each address.";
  return suspect;
}

}  // namespace

void suspect_contention(const Case& kernel, Suspects& suspects) {
  OpList locks;
  for (const OpList& ops :
       kernel.by_line([&](uint32_t op) { return retry_loop(kernel, op).has_value(); })) {
    if (std::optional<Suspect> suspect = contended_lock(kernel, ops)) {
      suspects.push_back(std::move(*suspect));
      locks.insert(locks.end(), ops.begin(), ops.end());
    }
  }
  const std::vector<OpList> lines = kernel.by_line([&](uint32_t op) {
    return kernel.program.ops[op].kind == lower::OpKind::kAtomic &&
           kernel.counts(op).global_requests != 0;
  });
  uint64_t all_lanes = 0;
  for (const OpList& ops : lines) all_lanes += kernel.sum(ops, &exec::Counts::thread_instructions);
  for (const OpList& ops : lines) {
    if (std::ranges::find_first_of(ops, locks) != ops.end()) continue;
    suspects.push_back(queued_atomics(kernel, ops, all_lanes));
  }
}

}  // namespace warpwise::tune
