#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "alu/atomic_sweep.h"
#include "alu/step.h"
#include "exec/memory/banks.h"

namespace warpwise::exec {

class Grid;
struct Context;
struct Warp;

/// One load, store or atomic of a program, with the pattern that its addresses last had.
///
/// Most have the same pattern each time they run, at a new origin. Bank conflicts, sectors and the
/// best way to move the data are then known, and one comparison proves it. Whatever is unusual,
/// such as a fault, makes the site's stepper decline, and `access_memory` then takes the long way.
struct AccessSite {
  /// How the lanes of each host vector lie, from its entry in `starts`.
  enum class Shape : uint8_t {
    kRuns,     // One after the other.
    kWindows,  // Within the size of two vectors.
    kScattered,
  };

  AccessSite(uint32_t index, const Context& context);

  /// These take the pattern of `pointers`, but for its shape. They return false, and leave none,
  /// if a lane is misaligned or far from the others.
  bool learn(const uint32_t* pointers, uint32_t shift, LaneMask lanes, const Context& context);
  bool learn(const uint64_t* pointers, LaneMask lanes, const Context& context);

  /// Tells the environment's listener, if any, of an access to global memory. Sets `unheard`.
  void announce(uint64_t origin, const Warp& warp, const Grid& grid);

  /// Moves the data of any type. `origin` is where the offsets count from.
  void transfer(std::byte* origin, const alu::Registers& registers, Context& context) const;

  Addresses at;  // From the origin. With no lanes, there is no pattern.
  std::array<int32_t, 8> starts;
  uint32_t first_lane = 0;
  uint32_t first_offset = 0;
  uint32_t origin_mask;  // The counts hold for an origin without these bits.
  uint32_t extent = 0;   // The bytes from the origin that the lanes reach.
  uint32_t reach = 0;    // The same for the windows.
  uint32_t sectors = 0;
  Wavefronts wavefronts;
  Shape shape = Shape::kScattered;
  bool within_two_pages = false;  // Of global memory.
  uint32_t unheard = 0;           // How many more executions there need not be announced.

  // Copies of what the operation has, which save a step from following `op`.
  uint32_t pc;
  int32_t displacement;
  alu::Operand address;
  std::array<alu::Operand, 4> data{};  // The results of a load, or else the other sources.

  const lower::Op* op;
  alu::AtomicRule rule = nullptr;
  alu::AtomicSweep sweep = nullptr;
  alu::Stepper stepper = nullptr;  // Null if the operation always takes the long way.

  /// For each warp of a block, the low bits of its last origin in global memory.
  std::array<uint32_t, 32> last_origins{};

 private:
  /// The lines of the pattern, from an origin in one sector of a line.
  struct Lines {
    unsigned count;
    std::array<LineGroup, kWarpSize> groups;
  };

  bool adopt(LaneMask lanes, const LaneKernels& kernels);
  unsigned list_sectors(LineGroup* groups) const;

  LaneMask sector_lanes_ = 0;  // The first lane of each sector, until the pattern is announced.
  uint8_t lines_known_ = 0;    // A bit for each of `lines_`.
  std::unique_ptr<std::array<Lines, kLineBytes / kSectorBytes>> lines_;
};

/// The steppers for sites in shared memory, in global memory and in local memory.
alu::Stepper site_stepper(const lower::Op& op, alu::SimdTarget target);

}  // namespace warpwise::exec
