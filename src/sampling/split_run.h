#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "exec/functional.h"
#include "sampling/block_log.h"
#include "sampling/estimate.h"
#include "sampling/signature.h"
#include "sampling/warmer.h"

namespace warpwise::sampling {

/// Runs each block of a launch once: those of a plan on its scale model, and the rest without a
/// clock. The two take turns, so that blocks start about in the order of their numbers and each
/// finds memory much as it would on the GPU.
class SplitRun final : public exec::FunctionalLaunch {
 public:
  /// With no plan, no block is timed. The grid must outlive it.
  SplitRun(const exec::Grid& grid, L2Shadow& shadow, std::optional<Plan> plan);
  ~SplitRun() override;

  /// The result has only the outcome, and what is said of it.
  std::optional<exec::LaunchResult> run(const std::function<bool()>& gives_way) override;
  exec::LaunchResult abort() override;
  exec::Standstill standstill() const override;

  // Once it has ended.
  OpCounts counts() const;
  Signature signature() const;
  uint64_t timed_blocks() const { return plan_.blocks.size(); }
  /// Only if it had a plan, and completed.
  Estimate estimate();

 private:
  class Model;

  void release_blocks();
  bool run_untimed(const std::function<bool()>& gives_way);
  bool run_model(const std::function<bool()>& gives_way);
  bool model_runs() const;

  const exec::Grid& grid_;
  L2Shadow& shadow_;
  const Plan plan_;
  std::vector<BlockWork> works_;
  BlockLog blocks_;
  Warmer warmer_;
  std::unique_ptr<exec::FunctionalLaunch> untimed_;
  std::optional<exec::LaunchResult> untimed_result_;
  std::unique_ptr<Model> model_;
  bool untimed_waits_ = false;
  uint64_t lead_ = 0;  // How many sampled blocks the others may run ahead by.
};

}  // namespace warpwise::sampling
