#include "sampling/plan.h"

#include <algorithm>
#include <cmath>

#include "base/bits.h"

namespace warpwise::sampling {
namespace {

/// A timed operation costs tens of functional ones.
constexpr double kTimedShare = 0.0075;
/// Beyond so many waves, the model keeps its pace. Then it can have more SMs, and run less.
constexpr uint64_t kLeastWaves = 5;
constexpr uint64_t kMostWidening = 4;
constexpr double kLeastTimedShare = 0.005;
constexpr double kMostBlocks = 1 << 16;

uint32_t sms_for(const spec::Gpu& gpu, double share) {
  const auto sms = static_cast<uint32_t>(std::lround(std::min(share, 1.0) * gpu.sm.count));
  return sms > 1 ? round_up(sms, gpu.l2.partitions) : 1;
}

/// One block from each of `count` equal stretches. Its place there follows the golden ratio, which
/// falls in step with no width of a grid.
std::vector<uint64_t> spread_over(const spec::Gpu& gpu, uint64_t blocks, const Plan& plan,
                                  uint64_t count) {
  constexpr double kGoldenRatio = 0.6180339887498949;
  const uint32_t partitions = gpu.l2.partitions;
  const auto start_of = [&](uint64_t stretch) {
    return blocks / count * stretch + blocks % count * stretch / count;
  };
  std::vector<uint64_t> chosen(count);
  for (uint64_t index = 0; index < count; ++index) {
    const uint64_t first = start_of(index);
    const uint64_t length = start_of(index + 1) - first;
    const double place = std::fmod(0.5 + kGoldenRatio * static_cast<double>(index), 1);
    uint64_t offset = static_cast<uint64_t>(place * static_cast<double>(length));
    // A block of the first wave keeps its partition, where an earlier launch left its data.
    const bool keeps = index < plan.seats && plan.sms % partitions == 0;
    for (uint32_t tries = 0; keeps && tries < partitions; ++tries) {
      if ((first + offset) % gpu.sm.count % partitions == index % partitions) break;
      offset = (offset + 1) % length;
    }
    chosen[index] = first + offset;
  }
  return chosen;
}

}  // namespace

std::optional<Plan> plan_sample(const spec::Gpu& gpu, uint64_t blocks, uint32_t blocks_per_sm,
                                double cost) {
  const double least_share = kLeastSample / cost;
  const auto all = static_cast<double>(blocks);
  const uint64_t waves = blocks / gpu.sm.count / blocks_per_sm;
  const uint64_t wider =
      std::bit_floor(std::clamp<uint64_t>(waves / kLeastWaves, 1, kMostWidening));
  Plan plan;
  plan.sms = sms_for(gpu, std::max(kTimedShare * static_cast<double>(wider), least_share));
  // Rounding up gives its busiest SM as many blocks as the GPU's busiest.
  plan.load = blocks / gpu.sm.count * plan.sms +
              divide_up(blocks % gpu.sm.count * plan.sms, uint64_t{gpu.sm.count});
  plan.sms = static_cast<uint32_t>(std::min<uint64_t>(plan.sms, plan.load));
  plan.seats = uint64_t{plan.sms} * blocks_per_sm;
  plan.scale = static_cast<double>(plan.load) / all;

  const double enough = std::min(std::max(least_share, kLeastTimedShare) * all, kMostBlocks);
  const uint64_t least = std::max(kLeastWaves * plan.seats, static_cast<uint64_t>(enough));
  const uint64_t spare_waves = plan.load > least ? (plan.load - least) / plan.seats : 0;
  const uint64_t count = plan.load - spare_waves * plan.seats;
  if (count > blocks / 3 || plan.scale >= 1) return std::nullopt;
  plan.blocks = spread_over(gpu, blocks, plan, count);
  return plan;
}

spec::Gpu scale_model(const spec::Gpu& gpu, const Plan& plan) {
  spec::Gpu model = gpu;
  model.sm.count = plan.sms;
  model.launch.blocks_per_cycle *= plan.scale;
  model.dram.clock_mhz *= plan.scale;

  // Few slices at about their real speed have the real queues.
  spec::Gpu::L2& l2 = model.l2;
  const double slices = l2.slices * plan.scale;
  l2.slices =
      l2.partitions * std::max(static_cast<uint32_t>(std::lround(slices / l2.partitions)), 1U);
  const double speed = slices / l2.slices;
  l2.bytes = gpu.l2.bytes / gpu.l2.slices * l2.slices;
  l2.slice_bytes_per_cycle *= speed;
  l2.slice_write_bytes_per_cycle *= speed;
  l2.max_misses_per_slice = static_cast<uint32_t>(std::ceil(l2.max_misses_per_slice * speed));
  l2.atomic_interval /= speed;
  l2.float_atomic_interval /= speed;
  l2.link_bytes_per_cycle *= plan.scale;
  // With so few SMs, longer stretches would load one slice at a time.
  l2.home_bytes = spec::kLineBytes;
  return model;
}

}  // namespace warpwise::sampling
