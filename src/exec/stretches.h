#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "exec/walker.h"

namespace warpwise::exec {

/// Runs the straight parts of a program as threaded code, for a launch without a clock.
///
/// A *stretch* is a row of operations that leave the warp's paths alone and cannot stop the launch.
/// The same lanes run all of it, so it is counted once, at its ends.
class Stretches {
 public:
  /// With `only_arithmetic`, every other operation is left to the caller, who may want to see it.
  Stretches(Context& context, bool only_arithmetic);

  /// Runs the warp's next operations, without moving or counting them, and returns the first that
  /// it did not run. It stops by the rendezvous and, once `budget` operations would have run,
  /// before the next that is not arithmetic.
  uint32_t run(Warp& warp, uint64_t budget) {
    const uint32_t first = warp.paths.pc();
    if (places_[first].end == kUnprepared) [[unlikely]] {
      prepare(first);
    }
    uint32_t end = std::min(places_[first].end, warp.paths.rendezvous());
    if (end <= first) return first;
    if (end - first >= budget) [[unlikely]] {
      end = end_of_arithmetic(first + static_cast<uint32_t>(budget) - 1, end);
      if (end == first) return first;
    }
    const Walker walker(warp, context_);
    if (end - first > kMostSteps) [[unlikely]] {
      return run_in_parts(walker, first, end);
    }
    return run_steps(walker, first, end);
  }

  /// Counts one execution of each operation from `first` and before `end`.
  void count(uint32_t first, uint32_t end, unsigned threads) {
    ++places_[first].more_warps;
    places_[first].more_threads += threads;
    --places_[end].more_warps;
    places_[end].more_threads -= threads;
  }
  /// Adds what was counted to the context, whose counts lack it until then.
  void post_counts();

 private:
  static constexpr uint32_t kUnprepared = ~uint32_t{0};
  /// For one call. It bounds the stack of a build in which steps call each other.
  static constexpr uint32_t kMostSteps = 256;

  struct Place {
    // How many more executions this operation has than the one before it, modulo 2^64.
    uint64_t more_warps = 0;
    uint32_t end = kUnprepared;  // Of the stretch from here.
    uint64_t more_threads = 0;
  };

  uint32_t run_steps(const Walker& walker, uint32_t first, uint32_t end) const {
    const alu::Step* const steps = steps_.data();
    const LaneMask active = walker.warp.paths.active();
    return static_cast<uint32_t>(
        steps[first].run(steps + first, steps + end, walker, active, active) - steps);
  }
  uint32_t run_in_parts(const Walker& walker, uint32_t first, uint32_t end) const;
  void prepare(uint32_t first);
  bool make_step(uint32_t pc);
  uint32_t end_of_arithmetic(uint32_t first, uint32_t end) const;

  Context& context_;
  bool only_arithmetic_;
  std::vector<alu::Step> steps_;
  std::vector<Place> places_;  // With one past the last operation.
};

}  // namespace warpwise::exec
