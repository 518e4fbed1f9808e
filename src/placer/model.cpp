#include "placer/model.h"

#include <algorithm>
#include <limits>

#include "base/bits.h"

namespace warpwise::placer {
namespace {

constexpr uint32_t kRoomStepBytes = 256;

/// For the plain sum, a way is its transactions times their latency, and the staging's own wait.
void count_latencies_only(Way& way, double transactions, double path_cycles) {
  const double staging = way.loads[Paths::kLatency] - path_cycles;
  way.loads = {};
  way.loads[Paths::kLatency] = staging + transactions * way.latency;
  for (Way::Stop& stop : way.stops) {
    stop.next_path = Paths::kLatency;
    for (size_t window = 0; window < kWindows; ++window) {
      stop.next_cycles[window] = static_cast<float>(transactions * stop.added_latency[window]);
    }
  }
}

}  // namespace

Model::Model(const spec::Gpu& gpu, const Profile& profile, const Space& space, Objective objective)
    : gpu_(gpu),
      profile_(profile),
      space_(space),
      objective_(objective),
      paths_(gpu.memory),
      ways_(profile.streams.size() * gpu.memory.memories.size()),
      least_latencies_(profile.streams.size(), std::numeric_limits<double>::infinity()),
      chosen_(profile.streams.size()),
      footprints_(gpu.memory.caches.size()),
      windows_(gpu.memory.caches.size()),
      latencies_(profile.streams.size()) {
  const WayFinder finder(gpu, paths_, profile, space);
  const bool sums = objective == Objective::kLatencySum;
  for (uint32_t stream = 0; stream < profile.streams.size(); ++stream) {
    const Stream& accesses = profile.streams[stream];
    const auto add = [&](uint32_t memory) {
      Way& found = ways_[stream * gpu.memory.memories.size() + memory];
      found = finder.find(stream, memory, sums);
      if (sums) {
        count_latencies_only(found, accesses.transactions[memory], accesses.path_cycles[memory]);
      }
      least_latencies_[stream] = std::min(least_latencies_[stream], found.latency);
      chosen_[stream] = &found;
    };
    if (stream < space.arrays.size()) {
      std::ranges::for_each(space.arrays[stream].memories, add);
    } else {
      add(gpu.memory.reached_by(accesses.route));
    }
  }
  find_rooms();
  if (!sums) add_common_loads();
}

/// More shared memory is taken never to give more warps or cache, which keeps the bounds true.
void Model::find_rooms() {
  const double block_warps = divide_up(space_.block.threads, kWarpSize);
  Room room{std::min(profile_.warps, profile_.parallelism)};
  for (const spec::Cache& cache : gpu_.memory.caches) {
    room.cache_bytes.push_back(static_cast<float>(cache.bytes));
  }
  for (uint32_t step = 0; step <= divide_up(space_.shared_bytes, kRoomStepBytes); ++step) {
    spec::BlockResources block = space_.block;
    block.shared_bytes += std::min(step * kRoomStepBytes, space_.shared_bytes);
    const spec::Occupancy occupancy = spec::occupancy(gpu_, block);
    room.warps = std::min(room.warps, std::max(1U, occupancy.blocks_per_sm) * block_warps);
    for (size_t index = 0; index < room.cache_bytes.size(); ++index) {
      const spec::Cache& cache = gpu_.memory.caches[index];
      if (!cache.minus_shared) continue;
      const uint64_t left = cache.bytes - std::min(cache.bytes, occupancy.carveout_bytes);
      room.cache_bytes[index] = std::min(room.cache_bytes[index], static_cast<float>(left));
    }
    rooms_.push_back(room);
  }
}

void Model::add_common_loads() {
  const auto pipe_cycles = [&](double operations, spec::Pipe pipe) {
    return operations * gpu_.pipeline(pipe).interval / gpu_.sm.subcores;
  };
  common_[Paths::kIssue] = issue_cycles(profile_.operations, gpu_);
  common_[Paths::kArithmetic] = std::max(pipe_cycles(profile_.fp64, spec::Pipe::kFp64),
                                         pipe_cycles(profile_.special, spec::Pipe::kSfu));
  const uint32_t shared = gpu_.memory.reached_by(spec::Route::kShared);
  common_[paths_.of_memory[shared]] = profile_.shared * gpu_.memory.memories[shared].word_interval;
  common_[Paths::kLatency] = profile_.warps * gpu_.launch.block_latency +
                             profile_.branches * gpu_.sm.guard_latency +
                             operation_latency(profile_.operations, gpu_);
}

const Way& Model::way(uint32_t stream, uint8_t memory) const {
  return ways_[stream * gpu_.memory.memories.size() + memory];
}

void Model::find_windows(const Room& room) const {
  std::ranges::fill(footprints_, Curve{});
  for (const Way* way : chosen_) {
    if (way == nullptr) continue;
    for (const Way::Stop& stop : way->stops) {
      const Curve own = stop.footprint;  // A copy cannot alias the sum, so the loop is vectorised.
      Curve& sum = footprints_[stop.cache];
      for (size_t window = 0; window < kWindows; ++window) sum[window] += own[window];
    }
  }
  for (size_t cache = 0; cache < windows_.size(); ++cache) {
    const Curve& sum = footprints_[cache];
    windows_[cache] = std::ranges::upper_bound(sum, room.cache_bytes[cache]) - sum.begin() - 1;
  }
}

double Model::add_way(Estimate& estimate, const Way& way) const {
  const Loads own = way.loads;
  for (size_t path = 0; path < own.size(); ++path) estimate.loads[path] += own[path];
  estimate.copy_cycles += way.copy_cycles;
  double latency = way.latency;
  size_t window = 0;
  for (const Way::Stop& stop : way.stops) {
    window = std::max(window, windows_[stop.cache]);
    estimate.loads[stop.next_path] += stop.next_cycles[window];
    latency += stop.added_latency[window];
  }
  return latency;
}

Estimate Model::estimate(const Placement& placement) const {
  for (uint32_t array = 0; array < placement.size(); ++array) {
    chosen_[array] = placement[array] == kOpen ? nullptr : &way(array, placement[array]);
  }
  const uint32_t staged = space_.bytes_by(spec::Route::kShared, placement, gpu_.memory);
  const Room& room = rooms_[divide_up(staged, kRoomStepBytes)];
  find_windows(room);

  Estimate estimate{common_};
  for (size_t stream = 0; stream < chosen_.size(); ++stream) {
    const Way* const way = chosen_[stream];
    latencies_[stream] = way != nullptr ? add_way(estimate, *way) : least_latencies_[stream];
  }
  if (objective_ == Objective::kLatencySum) return estimate;
  const auto is_coherent = [&](uint32_t stream) {
    return chosen_[stream] != nullptr && chosen_[stream]->coherent;
  };
  for (const Wait& wait : profile_.waits) {
    double longest = 0;
    for (const auto& [stream, trips, source] : wait.members) {
      const bool in_order = is_coherent(stream) || (source && is_coherent(*source));
      longest = std::max(longest, latencies_[stream] * (in_order ? trips : 1));
    }
    estimate.loads[Paths::kLatency] += wait.count * longest;
  }
  estimate.loads[Paths::kLatency] /= room.warps;
  return estimate;
}

Estimate Model::least(uint32_t array, uint8_t memory) const {
  std::fill_n(chosen_.begin(), space_.arrays.size(), nullptr);
  chosen_[array] = &way(array, memory);
  find_windows(rooms_.front());
  Estimate estimate;
  add_way(estimate, *chosen_[array]);
  if (objective_ == Objective::kPaths) estimate.loads[Paths::kLatency] /= rooms_.front().warps;
  return estimate;
}

Forecast Model::forecast(const Placement& placement) const {
  Estimate whole = estimate(placement);
  if (placement == space_.original()) whole.copy_cycles = 0;
  const auto* const busiest = std::ranges::max_element(whole.loads);
  return {whole.cycles(), paths_.names[busiest - whole.loads.begin()]};
}

}  // namespace warpwise::placer
