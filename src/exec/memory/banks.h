#pragma once

#include "exec/lane_kernels.h"

namespace warpwise::exec {

/// How many passes over the 32 banks of shared memory or L1 one access needs.
struct Wavefronts {
  unsigned actual = 0;
  unsigned least = 0;  // With no conflict.
};

struct BankRules {
  /// 4, or 8 as on Kepler: words are still dealt to the banks in turn, but a bank gives both of its
  /// words in an aligned 256 bytes at once.
  unsigned bank_bytes = 4;
  bool same_word_conflicts = false;  // As atomics do. Otherwise such lanes share a pass.
  bool pairs_travel_as_one = false;  // Neighbours that load the same 8 or 16 bytes.
};

/// Whether lanes that name the same address take turns.
inline bool serialises(const lower::Op& op) {
  return op.kind == lower::OpKind::kAtomic && !op.access.combines && !op.access.counts_lanes;
}

/// For a load, store or atomic in shared memory.
inline BankRules shared_rules(const lower::Op& op, const spec::Gpu& gpu) {
  return {gpu.shared.bank_bytes, serialises(op), !serialises(op) && gpu.shared.bank_bytes == 4};
}

Wavefronts count_wavefronts(const Addresses& addresses, const BankRules& rules,
                            const LaneKernels& kernels);

}  // namespace warpwise::exec
