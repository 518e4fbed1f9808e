#pragma once

#include <cstddef>

#include "base/error.h"

namespace warpwise {

/// Finding the loops of a function walks each block once for every loop that it is in.
class LoopLimits {
 public:
  /// Call it for each loop before looking inside. Throws an Error, with no place, past a limit.
  void count(size_t depth, size_t blocks) {
    blocks_ += blocks;
    if (depth > kMaxDepth)
      fail("loops nest more than {} deep; move some into functions", kMaxDepth);
    if (blocks_ > kMaxBlocks) {
      fail("nested loops hold more than {} blocks between them; move some into functions",
           kMaxBlocks);
    }
  }

 private:
  static constexpr size_t kMaxDepth = 1000;
  static constexpr size_t kMaxBlocks = 2'000'000;

  size_t blocks_ = 0;
};

}  // namespace warpwise
