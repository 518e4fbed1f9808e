#pragma once

#include <cstdint>
#include <memory>

#include "exec/launch.h"
#include "exec/launch_result.h"
#include "spec/gpu.h"

namespace warpwise::timing {

struct Hardware;

/// A GPU with a clock. L2 keeps its contents from one launch to the next.
class Engine {
 public:
  /// Results are the same for any number of host `threads`. Throws an Error if the description's
  /// scheduler is unknown.
  Engine(const spec::Gpu& gpu, unsigned threads);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  exec::LaunchResult run(const exec::Launch& launch, const exec::Environment& environment);

 private:
  std::unique_ptr<Hardware> hardware_;
};

}  // namespace warpwise::timing
