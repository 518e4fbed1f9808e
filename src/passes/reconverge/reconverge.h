#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "passes/place.h"
#include "ptx/ast.h"

namespace warpwise::passes {

/// A basic block. Blocks count from 0 in the order of the text, and fusion does not change them.
struct BlockName {
  std::string function;  // Mangled.
  uint32_t block = 0;

  bool operator==(const BlockName&) const = default;
};

/// Threads that pass one place are likely to reach another, and should wait for each other there.
struct Prediction {
  BlockName start;  // At its end.
  BlockName point;  // At its beginning. It may be in a function that the start's calls.
  /// If not empty, the hints of this name in `start.function` give both places.
  std::string hint;
  /// So many waiting lanes are enough to go on, from 1 to 32. With 0, it is the hint's, or 32.
  uint32_t threshold = 0;
  /// If not 0, the most registers for the kernel in which it starts, so that its blocks still fit.
  uint32_t max_registers = 0;

  bool operator==(const Prediction&) const = default;
};

enum class Steering : uint8_t {
  kVotes,     // Plain PTX, for any GPU from sm_70.
  kBarriers,  // The paper's convergence barriers. ptxas ignores them, and the simulator obeys.
};

enum class Pattern : uint8_t {
  kLoopMerge,       // Every trip of an inner loop passes the point.
  kIterationDelay,  // Only some trips of its loop do.
  kCommonCall,      // It is the entry of a function.
  kCommonCode,      // It is in no loop, and several branches lead to it.
};

/// "loop merge"
std::string_view name_of(Pattern pattern);

/// What became of a prediction.
struct Remark {
  Pattern pattern = Pattern::kLoopMerge;
  Place start;
  Place point;
  std::string callee;  // Mangled. Set if the point is a function's entry.
  uint32_t threshold = 0;
  /// If not empty, nothing was changed: "walk.cu:15: 'bar.sync' is a block barrier, ...".
  std::string refusal;
  std::string warning;  // Why it may not help, though it was applied.
};

/// "loop merge from walk.cu:10 at walk.cu:12, threshold 24"
std::string to_text(const Remark& remark);

/// Every hint in a function, or in the module.
std::vector<Prediction> hints_in(const ptx::Function& function);
std::vector<Prediction> hinted_predictions(const ptx::Module& module);

/// Applies the predictions in order. Each gives a remark, or a hint that was inlined in several
/// places one for each. Functions that change have their rounding pinned first (see fuse.h).
/// Throws an Error if a prediction names a function or block that the module lacks.
std::vector<Remark> reconverge(ptx::Module& module, std::span<const Prediction> predictions,
                               Steering steering);

}  // namespace warpwise::passes
