#pragma once

#include <vector>

#include "exec/grid.h"
#include "sampling/block_log.h"
#include "sampling/signature.h"

namespace warpwise::sampling {

/// Runs the start of a launch without a clock, or all of a small one, to see what kind it is.
/// Unless it is kept, it takes back what it wrote as it goes out of scope.
class Probe {
 public:
  enum class Verdict : uint8_t {
    kUnknown,  // It faulted, or was about to do what cannot be taken back, such as printing.
    kSmall,    // It ran to its end.
    kLarge,
  };

  Probe(const exec::Grid& grid, const L2Shadow& shadow);
  ~Probe();
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;

  /// Makes it the launch's real run.
  void keep(L2Shadow& shadow);

  Verdict verdict = Verdict::kUnknown;
  double cost = 0;  // Of timing the whole launch: see kLeastSample. It is a guess.
  Signature signature;
  OpCounts counts;

 private:
  class Journal;

  struct Overwritten {
    uint64_t address;
    uint64_t bytes;
  };

  std::vector<Touch> touches_;
  std::vector<Overwritten> overwritten_;
  std::vector<std::byte> old_bytes_;
};

}  // namespace warpwise::sampling
