#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/dim3.h"
#include "exec/global_memory.h"
#include "exec/runtime_call.h"
#include "exec/share.h"
#include "lower/program.h"

namespace warpwise::exec {

/// One kernel launch, already validated. It is a value: it can be queued, copied and run again.
struct Launch {
  std::shared_ptr<const lower::Program> program;
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_bytes = 0;
  uint32_t registers = 0;       // For each thread. With shared memory, it decides occupancy.
  uint32_t stack_bytes = 1024;  // For each thread of a kernel that recurses or uses alloca.
  std::vector<std::byte> parameters;
  std::optional<uint32_t> carveout_percent;  // Of the most shared memory that an SM can have.
  int priority = 0;                          // Its stream's: blocks of a lower number go first.
  bool cooperative = false;                  // All its blocks start together.
  uint64_t workspace = 0;  // The address of a cooperative grid's barrier, in %envreg1 and %envreg2.
  std::optional<Dim3> cluster;  // In blocks. It divides the grid.
  uint64_t id = 1;              // %gridid: its place among the launches of its device.

  uint32_t cluster_blocks() const {
    return static_cast<uint32_t>(cluster.value_or(Dim3{}).count());
  }
};

/// What a running kernel needs from the device around it. The calls come from one thread at a time,
/// in an order that is the same on every run.
class Services {
 public:
  virtual ~Services() = default;

  /// The formatted output of one thread's printf, and the message of one thread's failed assert.
  virtual void print(std::string_view output) = 0;
  virtual void print_assertion(std::string_view message) = 0;

  /// malloc and free in a kernel. The first gives 0 when the heap is full, the second false for a
  /// pointer that the first never gave. `alignment` is a power of two.
  virtual uint64_t allocate(uint64_t bytes, uint64_t alignment) = 0;
  virtual bool release(uint64_t address) = 0;

  /// Nothing in a run that must leave the device as it was, such as a trial.
  virtual std::optional<RuntimeAnswer> call_runtime(const RuntimeCall& /*call*/) {
    return std::nullopt;
  }

  virtual void warn(std::string_view message) = 0;

  /// Called many times a second.
  virtual void progress(uint64_t blocks_done, uint64_t warp_instructions) = 0;

  /// Whether the host could change memory while the kernel runs. If so, a spin is no deadlock.
  virtual bool host_can_write() = 0;
};

struct Environment {
  GlobalMemory& memory;
  Services& services;
  uint64_t start_cycle = 0;  // What %clock64 reads as the launch begins.
  uint64_t max_cycles = 0;   // 0 for no limit.
  uint64_t max_waves = 0;    // Of blocks that run with a clock; the rest never run. 0 for no limit.
  bool profile_ptx_lines = false;  // Fills LaunchResult::ptx_lines.
  Share* share = nullptr;          // If the run takes only some of the blocks.
  Listener* listener = nullptr;    // Only without a clock.
};

}  // namespace warpwise::exec
