#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/bits.h"
#include "base/dim3.h"
#include "passes/placement/arrays.h"
#include "passes/placement/binding.h"

// A probe is a kernel cut down to its branches and addresses. It logs where some blocks of a launch
// would read and write. It writes only its log, reads only inside extents, and always ends.

namespace warpwise::passes {

struct ProbeSample {
  Dim3 grid;  // Of the launch.
  Dim3 block;
  uint64_t dynamic_shared_bytes = 0;
  // The probe is launched with `blocks` in x. They stand for first, first + stride, and so on.
  uint64_t first = 0;
  uint64_t stride = 1;
  uint32_t blocks = 1;

  uint32_t passes = 0;    // A warp logs this many passes through each basic block,
  uint32_t accesses = 0;  // and this many accesses in all. It still counts the later ones.
  uint32_t fuel = 0;      // A thread stops after this many turns of loops.
};

struct WarpAccess {
  uint32_t site = 0;
  LaneMask lanes = 0;
  std::array<uint32_t, kWarpSize> offsets{};  // From the base of the extent, modulo 2^32.
};

struct WarpTrace {
  std::vector<WarpAccess> accesses;  // In order. None is without lanes.
  std::vector<uint64_t> passes;      // Of the warp, through each block of the graph.
  bool ran_dry = false;              // Of fuel.
};

struct Trace {
  std::vector<WarpTrace> warps;
  /// For each array: an access, logged or not, fell outside its extent, or it has none.
  std::vector<bool> strayed;
};

/// A module that needs nothing of the program's, with one kernel, which takes the same blocks and
/// dynamic shared memory. Throws a Refusal if that cannot be made safe. The default for the
/// registers of a thread lets a block of 1,024 run on an SM that has 65,536.
ptx::Module make_probe(const KernelArrays& kernel, const Extents& extents,
                       uint32_t max_registers = 64);

/// Word 0 is left for the address of the log, which starts as zeros. It has no textures or copies.
Binding bind_probe(const KernelArrays& kernel, const Extents& extents, const ProbeSample& sample);

size_t log_bytes(const KernelArrays& kernel, const ProbeSample& sample);

/// Takes any bytes. Those that are missing count as zeros.
Trace read_log(const KernelArrays& kernel, const ProbeSample& sample,
               std::span<const std::byte> log);

}  // namespace warpwise::passes
