// Accesses that take more sectors, or more passes over the banks, than their data need.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "tune/advice/case.h"

namespace warpwise::tune {
namespace {

using lower::OpKind;

/// An access that is only misaligned takes five sectors for four.
constexpr double kLeastExcess = 1.3;

uint64_t sectors_needed(const Case& kernel, uint32_t op) {
  const double bytes = kernel.mean_lanes(op) * kernel.program.ops[op].access.bytes();
  return kernel.counts(op).global_requests *
         static_cast<uint64_t>(std::ceil(bytes / spec::kSectorBytes));
}

bool is_scattered(const Case& kernel, uint32_t op) {
  const OpKind kind = kernel.program.ops[op].kind;
  return (kind == OpKind::kLoad || kind == OpKind::kStore || kind == OpKind::kCopy) &&
         share_of(kernel.counts(op).global_sectors, sectors_needed(kernel, op)) >= kLeastExcess;
}

Suspect uncoalesced(const Case& kernel, const OpList& ops, uint64_t all_sectors) {
  const uint64_t requests = kernel.sum(ops, &exec::Counts::global_requests);
  const uint64_t sectors = kernel.sum(ops, &exec::Counts::global_sectors);
  uint64_t needed = 0;
  for (const uint32_t op : ops) needed += sectors_needed(kernel, op);
  const timing::Utilisation& use = kernel.utilisation;
  const double memory_share =
      std::max({use[timing::kL1Path], use[timing::kL2Slices], use[timing::kDramBus],
                kernel.stall_share(exec::Stall::kLongScoreboard) +
                    kernel.stall_share(exec::Stall::kLgThrottle)});

  Suspect suspect = kernel.suspect(device::Cause::kUncoalesced, ops.front());
  kernel.relieve(suspect, ops, timing::Relief::kCoalesced);
  suspect.promise = share_of(sectors - needed, all_sectors) * memory_share;
  suspect.tip.evidence = text("{:.1f} sectors a request, where {:.1f} would hold the data",
                              share_of(sectors, requests), share_of(needed, requests));
  suspect.tip.cure =
      "Give neighbouring threads neighbouring addresses: swap the indices, split structures into "
      "arrays, or go through a tile in shared memory.";
  if (std::ranges::all_of(
          ops, [&](uint32_t op) { return kernel.program.ops[op].kind == OpKind::kLoad; })) {
    suspect.tip.cure += " If the data decide the addresses, try --apply placement.";
    suspect.tip.technique = "placement";
  }
  return suspect;
}

Suspect bank_conflicts(const Case& kernel, const OpList& ops) {
  const uint64_t requests = kernel.sum(ops, &exec::Counts::shared_requests);
  const uint64_t conflicts = kernel.sum(ops, &exec::Counts::shared_bank_conflicts);
  const bool atomic = std::ranges::all_of(
      ops, [&](uint32_t op) { return kernel.program.ops[op].kind == OpKind::kAtomic; });

  Suspect suspect = kernel.suspect(
      atomic ? device::Cause::kContention : device::Cause::kBankConflicts, ops.front());
  kernel.relieve(suspect, ops, timing::Relief::kConflictFree);
  const double passes = share_of(conflicts, kernel.timing.subcore_cycles) * kernel.gpu.sm.subcores *
                        share_of(kernel.launch.grid.grid.count(), kernel.blocks_run);
  const spec::Gpu& gpu = kernel.gpu;
  // An atomic that is a loop repeats all of it for each conflict.
  const bool loops = atomic && (kernel.program.ops[ops.front()].access.loops_in_shared ||
                                !gpu.shared.native_atomics);
  suspect.promise =
      std::min(1.0, passes * (loops ? gpu.shared.atomic_loop_latency : gpu.l1.wavefront_interval));
  suspect.tip.evidence = text("{:.1f} excess wavefronts a request{}", share_of(conflicts, requests),
                              atomic ? ", by atomics in shared memory" : "");
  suspect.tip.cure =
      atomic ? "Combine the warp's values with shuffles first, or spread them over several copies."
             : "Pad the array's rows by one element, or swizzle its index, so that a warp's "
               "addresses fall in different banks.";
  return suspect;
}

}  // namespace

void suspect_accesses(const Case& kernel, Suspects& suspects) {
  uint64_t all_sectors = 0;
  for (const timing::OpProfile& op : kernel.profiles) all_sectors += op.counts.global_sectors;
  for (const OpList& ops : kernel.by_line([&](uint32_t op) { return is_scattered(kernel, op); })) {
    suspects.push_back(uncoalesced(kernel, ops, all_sectors));
  }
  for (const OpList& ops :
       kernel.by_line([&](uint32_t op) { return kernel.counts(op).shared_bank_conflicts != 0; })) {
    suspects.push_back(bank_conflicts(kernel, ops));
  }
}

}  // namespace warpwise::tune
