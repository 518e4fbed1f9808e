#include "sampling/history.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace warpwise::sampling {
namespace {

constexpr double kSameWork = 0.01;
/// Two timings that differ by more have not settled, unless there have been many.
constexpr double kSettled = 0.02;
constexpr uint32_t kManyTimings = 5;
constexpr uint32_t kLongestInterval = 256;
/// What a repeat's cycles may differ by although nothing shows it, such as through its addresses.
constexpr double kRepeatError = 0.02;

constexpr size_t kSeriesPerShape = 32;
/// About 60 MB.
constexpr size_t kMostOperations = 1 << 18;

}  // namespace

bool Series::begins_like(const Signature& opening) const {
  return resembles(opening_, opening, kSameWork);
}

bool Series::is_trusted() const {
  const double cycles = real(latest_.whole.timing.cycles);
  const bool settled = std::abs(cycles - previous_cycles_) <= kSettled * cycles;
  return timings_ >= timings_needed_ && (settled || timings_ >= kManyTimings) &&
         repeats_ < interval_;
}

/// Its opening has misled once, so it takes longer to be trusted.
void Series::start_again() {
  timings_needed_ = std::min(timings_needed_ + timings_ - 1, kLongestInterval);
  timings_ = 0;
  interval_ = kFirstInterval;
}

void Series::add(const Signature& signature, Estimate estimate) {
  if (timings_ != 0 && !resembles(whole_, signature, kSameWork / 4)) start_again();
  if (std::exchange(repeats_, 0) != 0) interval_ = std::min(2 * interval_, kLongestInterval);
  ++timings_;
  previous_cycles_ = real(latest_.whole.timing.cycles);
  whole_ = signature;
  latest_ = std::move(estimate);
}

std::optional<Estimate> Series::repeat(const Signature& signature, const OpCounts& counts) {
  if (!resembles(whole_, signature, kSameWork)) {
    start_again();
    return std::nullopt;
  }
  ++repeats_;
  const double latest = real(latest_.whole.timing.cycles);
  const double cycles = (latest + previous_cycles_) / 2;
  return Estimate{restate(latest_.whole, counts, cycles),
                  std::hypot(latest_.error, kRepeatError, (latest - previous_cycles_) / cycles)};
}

std::shared_ptr<Series> History::series_of(const exec::Launch& launch, const Signature& opening) {
  if (operations_ > kMostOperations) {
    shapes_.clear();
    operations_ = 0;
  }
  const auto& [program, grid, block] = std::tie(launch.program, launch.grid, launch.block);
  auto& all =
      shapes_[{program,
               {grid.x, grid.y, grid.z, block.x, block.y, block.z, launch.registers,
                launch.dynamic_shared_bytes, launch.carveout_percent.value_or(UINT32_MAX)}}];
  const auto found =
      std::ranges::find_if(all, [&](const auto& series) { return series->begins_like(opening); });
  if (found != all.end()) {
    all.splice(all.begin(), all, found);
    return all.front();
  }
  if (all.size() < kSeriesPerShape) {
    operations_ += program->ops.size();
  } else {
    all.pop_back();
  }
  return all.emplace_front(std::make_shared<Series>(opening));
}

}  // namespace warpwise::sampling
