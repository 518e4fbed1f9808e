#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "device/clusters.h"
#include "device/kernel.h"
#include "exec/launch.h"
#include "quco/record.h"

namespace warpwise::device {

class Module;

/// A launch that has been checked, with its arguments. It can be submitted any number of times.
struct Launch {
  std::shared_ptr<const Kernel> kernel;
  ModuleId module{};
  exec::Launch grid;
  std::optional<int> priority;               // In place of its stream's.
  std::shared_ptr<const quco::Record> quco;  // If the unit configured it.
  uint32_t device = 0;  // The ordinal of the one that prepared it, and that runs it.

  // As the program gave them, for a graph's node to give back. They change nothing here.
  uint64_t function = 0;
  std::vector<std::byte> attributes;

  // Set as it is submitted.
  uint64_t number = 0;    // From 0, in the order of the calls.
  uint64_t stream = 0;    // The serial number.
  bool selected = false;  // By Options::kernel_pattern, skip and count.
  bool timed = false;     // The engine runs it. Sampled mode settles this when its turn comes.
  bool in_graph = false;
  /// --max-waves will skip some of its blocks. The engine is then free before the GPU would be.
  bool sampled = false;

  /// Set when its turn comes, if arrays move: `kernel` is then this module's.
  std::shared_ptr<const Module> placed;
};

/// What the program has set, and what it can ask about, stay those of its own kernel.
inline exec::Launch with_code_of(const Kernel& kernel, exec::Launch grid, const spec::Gpu& gpu) {
  grid.program = kernel.program;
  grid.registers = registers_for(kernel, static_cast<uint32_t>(grid.block.count()), gpu);
  return grid;
}

/// How many blocks of `grid` the GPU holds at once if they run `kernel`. 0 if none fits.
inline uint64_t wave_blocks(const Kernel& kernel, const exec::Launch& grid, const spec::Gpu& gpu) {
  return resident_blocks(kernel,
                         {.block = grid.block,
                          .dynamic_shared_bytes = grid.dynamic_shared_bytes,
                          .carveout_percent = grid.carveout_percent,
                          .cluster = grid.cluster},
                         gpu);
}

}  // namespace warpwise::device
