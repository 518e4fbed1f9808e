#include "placer/way.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "passes/placement/copy_loop.h"

namespace warpwise::placer {
namespace {

using spec::Route;

// Of the code that passes::stage writes.
constexpr double kTexelIndexOperations = 1;
constexpr double kStagingOperations = 16;  // For each warp, round the loop.
constexpr double kTurnOperations = 10;
constexpr double kChunkOperations = 6;

double share_of(double part, double whole) { return whole > 0 ? part / whole : 0; }

double latency_at(const spec::MemorySystem& system, const spec::Memory& memory, size_t level) {
  const double own =
      level < memory.caches.size() ? system.caches[memory.caches[level]].latency : memory.latency;
  return own + (level > 0 ? memory.detour : 0);
}

/// Warps do not really take strict turns, nor is a cache fully associative, so no cliff is sharp.
Curve blurred(const Curve& curve) {
  constexpr std::array<float, 5> kWeights = {1 / 9.F, 2 / 9.F, 3 / 9.F, 2 / 9.F, 1 / 9.F};
  constexpr size_t kReach = kWeights.size() / 2;
  Curve result{};
  for (size_t window = 0; window < kWindows; ++window) {
    for (size_t tap = 0; tap < kWeights.size(); ++tap) {
      const size_t from = std::clamp(window + tap, kReach, kWindows - 1 + kReach) - kReach;
      result[window] += kWeights[tap] * curve[from];
    }
  }
  return result;
}

/// The share of an extent that is left untouched by scattered touches of `density` times its size.
/// It is close to exp(-density), which would differ between hosts.
double untouched(double density) {
  const double root = 1 / (1 + density / 4);
  return root * root * root * root;
}

}  // namespace

double issue_cycles(double operations, const spec::Gpu& gpu) {
  return operations * gpu.sm.issue_interval / gpu.sm.subcores;
}

double operation_latency(double operations, const spec::Gpu& gpu) {
  constexpr double kUnderWay = 3;  // About so many at a time.
  return operations * gpu.pipeline(spec::Pipe::kAlu).latency / kUnderWay;
}

WayFinder::WayFinder(const spec::Gpu& gpu, const Paths& paths, const Profile& profile,
                     const Space& space)
    : gpu_(gpu),
      system_(gpu.memory),
      paths_(paths),
      profile_(profile),
      space_(space),
      sm_blocks_(static_cast<double>(blocks_of_one_sm(space.blocks, gpu))),
      busy_sms_(static_cast<double>(space.blocks) / sm_blocks_) {
  for (uint32_t cache = 0; cache < system_.caches.size(); ++cache) {
    far_misses_.push_back(find_far_misses(cache));
  }
}

/// Arrays that fit all together are taken to be there from earlier work.
std::vector<WayFinder::FarMisses> WayFinder::find_far_misses(uint32_t cache) const {
  const spec::Cache& shape = system_.caches[cache];
  std::vector<FarMisses> misses(profile_.streams.size());
  const auto density = [&](const Stream& stream, size_t window) {
    const Reuse& reuse = stream.reuse[cache];
    const double fetched = reuse.pieces.beyond[window] * static_cast<double>(shape.block_bytes);
    return share_of(busy_sms_ * std::min<double>(reuse.footprint[window], fetched),
                    static_cast<double>(stream.extent_bytes));
  };
  const auto overflows = [&](size_t window) {
    double bytes = 0;
    for (const Stream& stream : profile_.streams) {
      bytes += static_cast<double>(stream.extent_bytes) * std::min(1.0, density(stream, window));
    }
    return bytes > static_cast<double>(shape.bytes);
  };
  size_t window = 0;
  while (window + 1 < kWindows && !overflows(window + 1)) ++window;
  if (shape.scope == spec::Cache::Scope::kSm || window + 1 == kWindows) return misses;

  for (size_t index = 0; index < misses.size(); ++index) {
    const Stream& stream = profile_.streams[index];
    const Reuse& reuse = stream.reuse[cache];
    const double unshared = reuse.pieces.beyond[window];
    const double once = static_cast<double>(stream.extent_bytes) / shape.fetch_bytes / busy_sms_;
    const double pieces =
        std::max(std::min(unshared, once), unshared * untouched(density(stream, window)));
    const auto share = [&](const Misses& of) {
      return share_of(std::min<double>(of.beyond[window], pieces), of.all);
    };
    misses[index] = {pieces * shape.fetch_bytes, share(reuse.waits), share(reuse.requests)};
  }
  return misses;
}

uint32_t WayFinder::path_at(const spec::Memory& memory, size_t level) const {
  return level < memory.caches.size() ? Paths::of_cache(memory.caches[level]) : Paths::kDram;
}

double WayFinder::serving_cycles(const Stream& stream, const spec::Memory& memory, size_t level,
                                 double requests, double bytes) const {
  if (level == memory.caches.size()) return share_of(bytes * busy_sms_, memory.bytes_per_cycle);
  const spec::Cache& cache = system_.caches[memory.caches[level]];
  const auto blocks = static_cast<double>(divide_up(stream.extent_bytes, cache.block_bytes));
  return std::max({requests * cache.interval, share_of(bytes, cache.bytes_per_cycle),
                   share_of(bytes * busy_sms_, blocks * cache.bank_bytes_per_cycle)});
}

void WayFinder::add_caches(Way& way, uint32_t stream, const spec::Memory& memory,
                           bool per_request) const {
  const Stream& accesses = profile_.streams[stream];
  // A route that passes stores makes all its trips at once, and any miss among them delays that.
  const double together = per_request || way.coherent ? 1 : accesses.trips;
  const auto delaying = [&](double share) { return std::min(1.0, share * together); };
  bool is_first = true;
  for (size_t level = 0; level < memory.caches.size(); ++level) {
    const uint32_t cache = memory.caches[level];
    const spec::Cache& shape = system_.caches[cache];
    const bool in_sm = shape.scope == spec::Cache::Scope::kSm;
    if (in_sm && accesses.writes) continue;  // They are written through.
    const Reuse& reuse = accesses.reuse[cache];
    if (std::exchange(is_first, false)) {
      const double bytes = static_cast<double>(reuse.pieces.all) * shape.fetch_bytes;
      way.loads[path_at(memory, level)] +=
          serving_cycles(accesses, memory, level, reuse.requests.all, bytes);
    }
    const double further =
        std::max(0.0, latency_at(system_, memory, level + 1) - latency_at(system_, memory, level));
    if (!in_sm) {
      const FarMisses& far = far_misses_[cache][stream];
      way.loads[path_at(memory, level + 1)] +=
          serving_cycles(accesses, memory, level + 1, far.requests * reuse.requests.all, far.bytes);
      way.latency += further * delaying(per_request ? far.requests : far.waits);
      continue;
    }
    Way::Stop& stop = way.stops.emplace_back(cache, path_at(memory, level + 1), reuse.footprint);
    const Misses& delayed = per_request ? reuse.requests : reuse.waits;
    for (size_t window = 0; window < kWindows; ++window) {
      const double bytes = static_cast<double>(reuse.pieces.beyond[window]) * shape.fetch_bytes;
      stop.next_cycles[window] = static_cast<float>(
          serving_cycles(accesses, memory, level + 1, reuse.requests.beyond[window], bytes));
      stop.added_latency[window] =
          static_cast<float>(further * delaying(share_of(delayed.beyond[window], delayed.all)));
    }
    stop.next_cycles = blurred(stop.next_cycles);
    stop.added_latency = blurred(stop.added_latency);
  }
}

/// Each block reads the whole extent from the first cache that the SMs share, and waits for it.
void WayFinder::add_staging(Way& way, const Stream& stream, uint32_t memory) const {
  const uint32_t capacity = space_.arrays[stream.array].capacity;
  const uint32_t source = system_.reached_by(Route::kReadOnly);
  const spec::Memory& from = system_.memories[source];
  const auto in_sm = [&](uint32_t cache) {
    return system_.caches[cache].scope == spec::Cache::Scope::kSm;
  };
  const size_t level = std::ranges::find_if_not(from.caches, in_sm) - from.caches.begin();

  const auto extent = static_cast<double>(stream.extent_bytes);
  const double bytes = extent * sm_blocks_;
  const double words = bytes / sizeof(uint32_t) / kWarpSize;
  const double serving = serving_cycles(stream, from, level, bytes / from.block_bytes, bytes);
  way.loads[path_at(from, level)] += serving;
  way.loads[paths_.of_memory[source]] += words * from.word_interval;
  way.loads[paths_.of_memory[memory]] += words * system_.memories[memory].word_interval;

  // Every warp takes every turn, and each turn waits for the one before.
  const double chunks = passes::chunks_per_turn(capacity);
  const double turns = std::ceil(extent / (passes::kChunkBytes * chunks * space_.block.threads));
  const double operations =
      kStagingOperations + turns * (kTurnOperations + kChunkOperations * chunks);
  way.loads[Paths::kIssue] += issue_cycles(operations * profile_.warps, gpu_);
  const double turn_latency = latency_at(system_, from, level) + gpu_.sm.branch_latency;
  // At the barrier, a warp waits for the whole block's bytes.
  const double barrier = serving / sm_blocks_ + gpu_.sm.barrier_latency;
  way.loads[Paths::kLatency] +=
      profile_.warps * (turns * turn_latency + operation_latency(operations, gpu_) + barrier);
}

Way WayFinder::find(uint32_t stream, uint32_t memory, bool per_request) const {
  const Stream& accesses = profile_.streams[stream];
  const spec::Memory& where = system_.memories[memory];
  Way way{.latency = latency_at(system_, where, 0), .coherent = spec::is_coherent(where.route)};
  // A constant at a fixed address is an operand of another instruction.
  const double fixed = where.route == Route::kConstant ? accesses.fixed_accesses : 0;
  const double loaded = 1 - share_of(fixed, accesses.accesses);
  way.loads[paths_.of_memory[memory]] = accesses.path_cycles[memory] * loaded;
  // A warp also waits for its own turns on the path.
  way.loads[Paths::kLatency] = accesses.path_cycles[memory] * loaded;
  const double indices =
      where.route == Route::kTexture ? accesses.accesses * kTexelIndexOperations : 0;
  way.loads[Paths::kIssue] = issue_cycles(accesses.fixed_accesses - fixed + indices, gpu_);
  add_caches(way, stream, where, per_request);

  if (where.route == Route::kShared) add_staging(way, accesses, memory);
  if (where.route == Route::kConstant && stream < space_.arrays.size()) {
    const double ns = gpu_.launch.overhead_ns;
    const double moved = 2 * static_cast<double>(accesses.extent_bytes);
    way.copy_cycles = ns * gpu_.compute.clock_mhz / 1e3 +
                      share_of(moved, system_.memories.front().bytes_per_cycle);
  }
  return way;
}

}  // namespace warpwise::placer
