// The interface of warp schedulers, built in or not. See docs/plugins.md.

#pragma once

#include <cstdint>

#include "warpwise/plugin/setup.h"

namespace warpwise::plugin {

/// Bit i stands for the warp in slot i of a sub-core.
using SlotMask = uint64_t;
constexpr unsigned kMaxSlots = 64;

constexpr SlotMask slot_bit(unsigned slot) { return SlotMask{1} << slot; }

/// What an instruction runs on: the description's `pipe` tables.
enum class Unit : uint8_t { kAlu, kFp32, kImad, kFp16, kFp64, kSfu, kControl, kLsu, kTensor };

struct Warp {
  uint64_t block = 0;   // Its number in the grid.
  uint32_t number = 0;  // In its block.
  /// Machine instructions so far. The WPS metric compares these.
  uint32_t progress = 0;
  // Of its next operation.
  uint32_t address = 0;  // In bytes of code.
  Unit unit = Unit::kAlu;
  bool may_miss = false;  // It accesses global or local memory, or a texture.
  /// Its grid has no block left to start.
  bool last_wave = false;
};

/// What a scheduler can ask of its sub-core, in any call but its constructor.
class Subcore {
 public:
  virtual Cycle now() const = 0;
  /// Those that hold a warp that has not exited.
  virtual SlotMask occupied() const = 0;
  /// In pick(): the warps that have their operands. Those that are not eligible wait for a unit.
  /// In issued(): the same, less the one that was picked.
  virtual SlotMask ready() const = 0;
  /// In pick(): the ready warps whose next operation may miss.
  virtual SlotMask ready_for_memory() const = 0;
  virtual Warp warp(unsigned slot) const = 0;

 protected:
  ~Subcore() = default;
};

class Scheduler;

class SchedulerSetup : public Setup {
 public:
  /// It outlives the scheduler.
  virtual const Subcore& subcore() const = 0;
  /// That of the SM's first sub-core, through which they can share state. Null for that one itself.
  virtual Scheduler* first_of_sm() const = 0;

 protected:
  ~SchedulerSetup() = default;
};

struct Issue {
  unsigned slot = 0;
  uint32_t instructions = 0;  // A division, for one, is many.
  uint32_t address = 0;
  Unit unit = Unit::kAlu;
};

struct Miss {
  enum class Cache : uint8_t { kData, kTexture, kConstant, kInstruction };

  unsigned slot = 0;
  Cache cache = Cache::kData;
  uint32_t lines = 0;
};

/// Why a warp will not be eligible for a long time.
enum class Stall : uint8_t {
  kMemory,   // Its next operation needs a load that has left the SM.
  kBarrier,  // It waits for other warps.
  kOther,    // A fence, a sleep, an asynchronous copy or a call such as printf.
};

/// Chooses which warp a sub-core issues from. Each sub-core has its own, which is made anew when a
/// launch finds the SM idle. A call may throw a std::exception, which stops the run with its text.
class Scheduler {
 public:
  /// The calls that cost time to make, and so are made only for a scheduler that wants them.
  struct Wants {
    bool issues = false;
    bool misses = false;
    bool stalls = false;
  };

  /// Issue nothing in this cycle.
  static constexpr unsigned kIdle = kMaxSlots;

  virtual ~Scheduler() = default;

  /// A slot of `eligible`, which is never empty, or kIdle. That warp issues.
  virtual unsigned pick(SlotMask eligible) = 0;

  /// A new warp has taken the slot.
  virtual void arrive(unsigned /*slot*/) {}
  /// Its warp has exited.
  virtual void leave(unsigned /*slot*/) {}
  /// The warp is spinning. It must not keep the others from issuing, since it waits for one of
  /// them.
  virtual void yield(unsigned /*slot*/) {}

  /// Asked once.
  virtual Wants wants() const { return {}; }
  virtual void issued(const Issue& /*issue*/) {}
  virtual void missed(const Miss& /*miss*/) {}
  /// The stall lasts at least until the warp is next among the eligible.
  virtual void stalled(unsigned /*slot*/, Stall /*stall*/) {}
};

}  // namespace warpwise::plugin

/// Makes a library a plug-in. `Class` is constructed from a SchedulerSetup&.
#define WARPWISE_SCHEDULER(Class)                                                \
  WARPWISE_PLUGIN_EXPORT uint32_t warpwise_scheduler_version() {                 \
    return ::warpwise::plugin::kVersion;                                         \
  }                                                                              \
  WARPWISE_PLUGIN_EXPORT ::warpwise::plugin::Scheduler* warpwise_make_scheduler( \
      ::warpwise::plugin::SchedulerSetup& setup) {                               \
    return new Class(setup);                                                     \
  }
