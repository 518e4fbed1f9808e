#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/launch.h"
#include "device/tuning_record.h"
#include "exec/launch_result.h"
#include "passes/placement/binding.h"
#include "placer/options.h"
#include "placer/record.h"
#include "ptx/ast.h"
#include "timing/activity.h"
#include "timing/what_if.h"

namespace warpwise::device {

struct TrialOptions {
  bool timed = true;
  bool profile = false;  // Fills LaunchResult::ptx_lines.
  bool digest = false;   // Fills Trial::effects, at the cost of reading memory twice.
  // Each is 0 for no limit.
  uint64_t max_waves = 0;
  uint64_t max_cycles = 0;
  uint64_t max_instructions = 0;
  std::string scheduler;                    // A built-in one, in place of the description's.
  std::vector<passes::Extent> just_copied;  // The placer's copies, which L2 then holds too.
  timing::WhatIf what_if{};
};

/// Digests of what a launch did. Launches that did the same have the same.
struct Effects {
  uint64_t memory = 0;
  uint64_t output = 0;

  bool operator==(const Effects&) const = default;
};

struct Trial {
  /// A trial that seems stuck ends as kDeadlock, and one that is lost to the host as kAborted.
  exec::LaunchResult result;
  Effects effects;
  uint64_t spent_cycles = 0;      // Of the blocks that ran. An estimate if there was no clock.
  timing::OpProfiles profiles{};  // If there was one.
};

struct PlacerSetup {
  std::string name;  // A kernel keeps one placer of each name, from launch to launch.
  placer::Options options;
  const ptx::Module* code = nullptr;  // What the kernel was built from, unless it is the launch's.
};

struct PlacedTrial {
  placer::Record record;
  std::optional<Trial> trial;  // If one was wanted, and arrays move.
};

/// Experiments on a launch that is about to run. None leaves a trace in the device or the program.
///
/// Each trial has the GPU to itself. It begins with memory as it is now, and with the same L2.
class Trials {
 public:
  virtual ~Trials() = default;

  virtual const Launch& launch() const = 0;
  /// A copy of the module that holds the launch's kernel.
  virtual ptx::Module code() const = 0;
  /// The launch's kernel as it is in a changed copy, with the registers that ptxas gives that.
  /// Throws an Error if it cannot be built.
  virtual std::shared_ptr<const Kernel> build(ptx::Module code) = 0;
  /// How many of the launch's blocks the GPU holds at once. 0 if it cannot launch `kernel` so.
  virtual uint64_t wave_blocks(const Kernel& kernel) const = 0;
  /// Runs the launch with `kernel`, which is its own or one that was built for it.
  virtual Trial run(const Kernel& kernel, const TrialOptions& options) = 0;
  /// Has a placer decide for the launch with `kernel`. Given `options`, it also runs what that
  /// chose.
  virtual PlacedTrial place(const PlacerSetup& setup, const Kernel& kernel,
                            std::optional<TrialOptions> options) = 0;
};

struct Tuning {
  std::shared_ptr<const Kernel> variant;  // Runs in place of the launch's kernel, unless null.
  TuningRecord record;
};

/// Chooses the code that each selected launch runs. The calls come from one thread at a time.
class Tuner {
 public:
  virtual ~Tuner() = default;

  virtual Tuning tune(Trials& trials) = 0;
};

}  // namespace warpwise::device
