#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "passes/placement/binding.h"

namespace warpwise::embedded {

/// When addresses were last noted. Noting asks CUDA nothing, so it adds little to a copy.
class AddressLog {
 public:
  void note(const void* pointer);

  /// It grows after each note inside the extent, and now and then without one.
  uint64_t latest(const passes::Extent& extent);

 private:
  std::mutex mutex_;
  std::map<uint64_t, uint64_t> stamps_;
  uint64_t clock_ = 0;
  uint64_t forgotten_ = 0;  // The clock, when `stamps_` was last emptied.
};

/// Where the program's copies and memsets started. A variable counts at its address on the host.
AddressLog& writes();
/// What the program has freed.
AddressLog& frees();

}  // namespace warpwise::embedded
