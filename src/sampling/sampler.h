#pragma once

#include <memory>

#include "exec/functional.h"
#include "sampling/record.h"
#include "timing/activity.h"
#include "timing/engine.h"

namespace warpwise::sampling {

class Series;
struct Signature;

/// A launch whose cycles are estimated. Its result has timing if it completes.
class EstimatedLaunch : public exec::FunctionalLaunch {
 public:
  // Once it has ended.
  Record record;
  timing::Activity activity;
};

/// What to do with a launch.
struct Choice {
  /// If null, time it in full, on an engine that `attach` has had, and then call `learn`.
  std::unique_ptr<EstimatedLaunch> estimated;
  Record record;
  std::shared_ptr<Series> series{};
  std::shared_ptr<const Signature> signature{};  // If it is known already.
};

struct Circumstances {
  bool overlaps = false;  // It may share the GPU with launches of other streams.
  bool alone = true;      // Nothing else can see memory now, so that writes can be taken back.
};

/// Sampled mode, for one GPU. See docs/sampled.md.
class Sampler {
 public:
  explicit Sampler(const spec::Gpu& gpu);
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  /// May run a small launch at once. The sampler, and what the environment refers to, must outlive
  /// the choice.
  Choice choose(const exec::Launch& launch, const exec::Environment& environment,
                const Circumstances& circumstances);

  void attach(timing::Engine& engine);
  /// Completes the choice's record.
  void learn(Choice& choice, const timing::Engine::Ended& ended);
  /// Whether the engine's own L2 has missed a launch, and need hear of no copy any more.
  bool has_taken_over_l2() const;

  // As Engine's.
  void pass_through_l2(uint64_t address, uint64_t bytes, bool written);
  void flush_l2();

 private:
  struct State;
  class Running;
  class Repeated;

  std::unique_ptr<State> state_;
};

}  // namespace warpwise::sampling
