#include "device/trial.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "device/archive.h"
#include "device/digest.h"
#include "device/forked.h"
#include "device/kernel_runner.h"
#include "exec/functional.h"
#include "timing/engine.h"

namespace warpwise::device {
namespace {

// A kernel that works on until the host says stop gives no sign of waiting. So a trial ends when no
// block has ended in this many operations. The first is for a single block that may poll a flag.
constexpr uint64_t kPatienceWithFlags = uint64_t{1} << 25;
constexpr uint64_t kPatience = uint64_t{1} << 31;

uint64_t patience_for(const lower::Program& program, const TrialOptions& options) {
  const bool reads_flags = std::ranges::any_of(program.ops, [](const lower::Op& op) {
    return op.kind == lower::OpKind::kLoad && op.polls() && op.access.space != ptx::Space::kShared;
  });
  return reads_flags && !options.timed ? kPatienceWithFlags : kPatience;
}

/// A kernel's inputs have mostly just been copied or computed, so L2 holds what fits of them.
void warm_l2(timing::Engine& engine, Memory& memory, uint64_t room) {
  std::vector<Allocation> allocations;
  for (const auto& [address, allocation] : memory.allocations()) {
    if (!allocation.on_host()) allocations.push_back(allocation);
  }
  std::ranges::stable_sort(allocations, {}, &Allocation::bytes);
  for (const Allocation& allocation : allocations) {
    const uint64_t bytes = std::min(allocation.bytes, room);
    if (bytes == 0) break;
    engine.pass_through_l2(memory.global().simulated_address(allocation.address), bytes, false);
    room -= bytes;
  }
}

/// Lives in the copy, where no other thread does, and so takes no locks.
class TrialRun final : public exec::Services {
 public:
  TrialRun(const TrialDevice& device, const exec::Launch& launch, const TrialOptions& options,
           const ParentPipe& parent)
      : device_(device),
        launch_(launch),
        options_(options),
        parent_(parent),
        patience_(patience_for(*launch.program, options)) {}

  [[noreturn]] void run() {
    if (!make_private(device_.memory)) {
      stop(exec::Outcome::kAborted, "registered or mapped memory could not be copied for a trial");
    }
    const uint64_t before = options_.digest ? digest_of(device_.memory) : 0;
    try {
      options_.timed ? run_timed() : run_untimed();
    } catch (const std::exception& error) {
      stop(exec::Outcome::kAborted, error.what());
    }
    if (options_.digest) trial_.effects.memory = digest_of(device_.memory) - before;
    answer();
  }

  void print(std::string_view output) override {
    trial_.effects.output = digest_of(trial_.effects.output, output);
  }
  void print_assertion(std::string_view /*message*/) override {}
  uint64_t allocate(uint64_t bytes, uint64_t alignment) override {
    return device_.heap.allocate(bytes, device_.memory, device_.heap_bytes, alignment);
  }
  bool release(uint64_t address) override { return device_.heap.release(address); }
  bool host_can_write() override { return false; }

  /// Every warning is of a launch that may be stuck.
  void warn(std::string_view message) override { stop(exec::Outcome::kDeadlock, message); }

  void progress(uint64_t blocks_done, uint64_t warp_instructions) override {
    const TrialProgress now{blocks_done, warp_instructions};
    parent_.note(encode_all(now));
    if (blocks_done != last_ending_.blocks_done) last_ending_ = now;
    if (warp_instructions - last_ending_.warp_instructions > patience_) {
      stop(exec::Outcome::kDeadlock, text("no block ended in {} instructions", patience_));
    }
    if (options_.max_instructions != 0 && warp_instructions > options_.max_instructions) {
      stop(exec::Outcome::kCycleLimit,
           text("it had not ended after {} instructions", options_.max_instructions));
    }
  }

 private:
  exec::Environment environment() {
    return {
        .memory = device_.memory.global(),
        .services = *this,
        .start_cycle = device_.start_cycle,
        .max_cycles = options_.max_cycles != 0 ? options_.max_cycles : device_.options.max_cycles,
        .max_waves = options_.max_waves,
        .profile_ptx_lines = options_.profile};
  }

  void run_timed() {
    const Options& options = device_.options;
    spec::Gpu gpu = options.gpu;
    if (!options_.scheduler.empty()) gpu.sm.scheduler = options_.scheduler;
    std::optional<timing::Engine> own;
    timing::Engine& engine =
        device_.engine != nullptr ? *device_.engine : own.emplace(gpu, options.threads);
    if (own && options.cache_control == CacheControl::kNone) {
      warm_l2(engine, device_.memory, options.gpu.l2.bytes);
      for (const auto& [base, bytes] : options_.just_copied) {
        engine.pass_through_l2(device_.memory.global().simulated_address(base), bytes, false);
      }
    }
    engine.start(launch_, environment(), options_.what_if);
    std::optional<timing::Engine::Ended> ended = engine.advance();
    if (!ended) fail("internal error: a launch never ended");
    trial_.result = std::move(ended->result);
    trial_.profiles = std::move(ended->profiles);
    const exec::Timing timing = trial_.result.timing.value_or(exec::Timing());
    const double share = timing.sampled_blocks == 0 ? 1
                                                    : static_cast<double>(timing.sampled_blocks) /
                                                          static_cast<double>(launch_.grid.count());
    trial_.spent_cycles = static_cast<uint64_t>(static_cast<double>(timing.cycles) * share);
  }

  void run_untimed() {
    trial_.result = exec::run_functional(device_.options.gpu, launch_, environment());
    trial_.spent_cycles = estimate_cycles(launch_, trial_.result.counts, device_.options.gpu);
  }

  [[noreturn]] void stop(exec::Outcome outcome, std::string_view message) {
    trial_.result = {.outcome = outcome, .message = std::string(message)};
    answer();
  }

  [[noreturn]] void answer() const { parent_.answer(encode_all(trial_)); }

  const TrialDevice& device_;
  const exec::Launch& launch_;
  const TrialOptions& options_;
  const ParentPipe& parent_;
  const uint64_t patience_;
  TrialProgress last_ending_;
  Trial trial_;
};

}  // namespace

bool make_private(const Memory& memory) {
  return std::ranges::all_of(memory.allocations(), [&](const auto& entry) {
    const auto& [address, allocation] = entry;
    const bool may_be_shared = allocation.kind == MemoryKind::kRegistered ||
                               allocation.owner == Owner::kMapped || memory.shared_with_processes();
    return !may_be_shared || unshare_memory(address, allocation.end());
  });
}

EndedTrial run_trial(std::unique_lock<std::mutex> lock, const TrialDevice& device,
                     const exec::Launch& launch, const TrialOptions& options,
                     const std::function<void(const TrialProgress&)>& progress) {
  const ForkedAnswer answer = run_forked(
      std::move(lock),
      [&](const ParentPipe& parent) { TrialRun(device, launch, options, parent).run(); },
      [&](std::string_view note) {
        TrialProgress now;
        decode_all(note, now);
        progress(now);
      });
  Trial trial;
  if (answer.message) {
    decode_all(*answer.message, trial);
  } else {
    trial.result = {.outcome = exec::Outcome::kAborted,
                    .message = "the host could not keep a second process running for the trial"};
  }
  return {std::move(trial), answer.cpu_seconds};
}

}  // namespace warpwise::device
