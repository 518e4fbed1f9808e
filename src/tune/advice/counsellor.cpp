#include "tune/advice/counsellor.h"

#include "tune/advice/inquiry.h"

namespace warpwise::tune {
namespace {

// Efforts are in simulated operations, so that what gets advice never depends on the host.
constexpr uint64_t kFreeEffort = 10'000'000;
constexpr uint64_t kPartsOfProgram = 4;
constexpr uint64_t kForkEffort = 100'000;

constexpr size_t kMaxShapes = 8;
/// A kernel with this part of the time so far gets advice whatever that costs.
constexpr uint64_t kPartsOfTime = 10;

}  // namespace

bool Counsellor::within_budget() const {
  return thorough_ || own_effort_ < kFreeEffort + program_effort_ / kPartsOfProgram;
}

bool Counsellor::wants_replays(const device::Launch& launch) {
  const exec::Launch& grid = launch.grid;
  History& kernel = kernels_[launch.kernel->name];
  const Shape shape{grid.grid.count(), grid.block.count(), grid.dynamic_shared_bytes};
  const uint64_t threads = shape[0] * shape[1];
  const bool new_shape = !kernel.shapes.contains(shape) &&
                         (thorough_ || (within_budget() && kernel.shapes.size() < kMaxShapes));
  // The next launch is likely to be like the last. Doubling keeps the misses few.
  const bool outgrown =
      kernel.last_cycles > 2 * kernel.advised_cycles && kernel.cycles >= kernel.next_look;
  if (!new_shape && !outgrown && threads / 2 < kernel.most_threads) return false;
  kernel.shapes.insert(shape);
  kernel.most_threads = std::max(kernel.most_threads, threads);
  if (outgrown) kernel.next_look = 2 * kernel.cycles;
  own_effort_ += kForkEffort;
  return true;
}

bool Counsellor::deserves_advice(const History& kernel, uint64_t cycles) const {
  if (thorough_) return true;
  const uint64_t advised = kernel.advised_cycles;
  if (within_budget()) return cycles > advised + advised / 4;
  return cycles > 2 * advised && kernel.cycles >= cycles_ / kPartsOfTime;
}

std::optional<device::AdviceRecord> Counsellor::advise(const device::Finished& finished) {
  const std::optional<exec::Timing>& timing = finished.record.result.timing;
  if (!timing) return std::nullopt;
  History& kernel = kernels_[finished.record.name];
  kernel.last_cycles = timing->cycles;
  kernel.cycles += timing->cycles;
  cycles_ += timing->cycles;
  program_effort_ += effort_of(finished.profiles);
  if (finished.replays == nullptr || !deserves_advice(kernel, timing->cycles)) return std::nullopt;

  Inquiry inquiry = inquire(gpu_, finished, thorough_);
  own_effort_ += inquiry.effort + inquiry.advice.trials * kForkEffort;
  kernel.advised_cycles = std::max(kernel.advised_cycles, timing->cycles);
  return std::move(inquiry.advice);
}

}  // namespace warpwise::tune
