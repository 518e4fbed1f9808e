#include "placer/profile.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace warpwise::placer {
namespace {

/// Of a stream, in each group of warps. The serialisation condition is slow to work out.
constexpr size_t kTransactionSamples = 400;
constexpr uint32_t kWordBytes = 4;

uint32_t find_stream(std::vector<Stream>& streams, size_t movable, const passes::Site& site) {
  if (site.movable) return site.array;
  const auto found = std::find_if(
      streams.begin() + static_cast<ptrdiff_t>(movable), streams.end(), [&](const Stream& stream) {
        return stream.array == site.array && stream.writes == site.writes &&
               stream.route == site.route;
      });
  const auto index = static_cast<uint32_t>(found - streams.begin());
  if (found == streams.end()) streams.push_back({site.array, site.writes, site.route});
  return index;
}

/// The round trips by which the stores before it hold a site back.
uint32_t lag_of(const passes::Site& site) { return site.depth - site.free_depth; }

/// For each stream, the mean of its trips in a wait.
void count_trips(Profile& profile) {
  std::vector<double> waits(profile.streams.size());
  std::vector<double> trips(profile.streams.size());
  for (const Wait& wait : profile.waits) {
    for (const Wait::Member& member : wait.members) {
      waits[member.stream] += wait.count;
      trips[member.stream] += wait.count * member.trips;
    }
  }
  for (size_t index = 0; index < waits.size(); ++index) {
    if (waits[index] > 0) profile.streams[index].trips = trips[index] / waits[index];
  }
}

void scale(Stream& stream, double factor) {
  stream.accesses *= factor;
  stream.fixed_accesses *= factor;
  stream.bytes *= factor;
  for (double& count : stream.transactions) count *= factor;
  for (double& cycles : stream.path_cycles) cycles *= factor;
  for (Reuse& reuse : stream.reuse) {
    const Reuse sum = std::exchange(reuse, {});
    reuse.add(sum, static_cast<float>(factor));
  }
}

}  // namespace

Profiler::Profiler(const spec::MemorySystem& system, const passes::KernelArrays& kernel,
                   const passes::Extents& extents, double sm_warps)
    : system_(system), kernel_(kernel), extents_(extents), passes_(kernel.work.size()) {
  profile_.warps = sm_warps;
  for (uint32_t array = 0; array < kernel.arrays.size(); ++array) {
    profile_.streams.push_back({array, false, kernel.arrays[array].route});
  }
  for (const passes::Site& site : kernel.sites) {
    stream_of_site_.push_back(find_stream(profile_.streams, kernel.arrays.size(), site));
  }
  for (Stream& stream : profile_.streams) {
    stream.extent_bytes = extents[stream.array].value_or(passes::Extent{}).bytes;
    stream.transactions.resize(system.memories.size());
    stream.path_cycles.resize(system.memories.size());
    stream.reuse.resize(system.caches.size());
  }
}

void Profiler::add(std::span<const passes::WarpTrace> warps) {
  for (const passes::WarpTrace& warp : warps) {
    double operations = 0;
    for (size_t block = 0; block < passes_.size(); ++block) {
      const auto passes = static_cast<double>(warp.passes[block]);
      passes_[block] += passes;
      operations += passes * kernel_.work[block].operations;
    }
    most_operations_ = std::max(most_operations_, operations);
  }
  const auto share = static_cast<double>(warps.size());
  warps_ += share;

  uint32_t duration = 0;
  const std::vector<std::vector<Touch>> touches = interleave(warps, duration);
  for (size_t index = 0; index < touches.size(); ++index) {
    add_fixed_accesses(profile_.streams[index], touches[index], share);
    add_transactions(profile_.streams[index], touches[index], share);
    add_reuse(profile_.streams[index], touches[index], duration, share);
  }
}

/// The passes of the SM's whole launch that each logged pass through a block stands for.
std::vector<float> Profiler::block_weights(std::span<const passes::WarpTrace> warps) const {
  std::vector<double> made(passes_.size());
  std::vector<double> logged_at_site(kernel_.sites.size());
  for (const passes::WarpTrace& warp : warps) {
    for (size_t block = 0; block < made.size(); ++block) {
      made[block] += static_cast<double>(warp.passes[block]);
    }
    for (const passes::WarpAccess& access : warp.accesses) ++logged_at_site[access.site];
  }
  std::vector<double> logged(made.size(), 1);
  for (size_t site = 0; site < logged_at_site.size(); ++site) {
    double& most = logged[kernel_.sites[site].block];
    most = std::max(most, logged_at_site[site]);
  }
  std::vector<float> weights;
  weights.reserve(made.size());
  const double repeats = profile_.warps / static_cast<double>(warps.size());
  for (size_t block = 0; block < made.size(); ++block) {
    weights.push_back(static_cast<float>(made[block] / logged[block] * repeats));
  }
  return weights;
}

/// The warps take turns, each for one pass through a basic block, or until a load waits behind a
/// store.
std::vector<std::vector<Touch>> Profiler::interleave(std::span<const passes::WarpTrace> warps,
                                                     uint32_t& duration) const {
  const std::vector<float> weights = block_weights(warps);
  std::vector<std::vector<Touch>> touches(profile_.streams.size());
  std::vector<std::span<const passes::WarpAccess>> left;
  for (const passes::WarpTrace& warp : warps) left.emplace_back(warp.accesses);

  uint32_t first_wait = 0;
  uint32_t turn = 0;
  const auto take_turn = [&](std::span<const passes::WarpAccess>& accesses) {
    const uint32_t block = kernel_.sites[accesses.front().site].block;
    const uint32_t lag = lag_of(kernel_.sites[accesses.front().site]);
    uint32_t deepest = 0;
    for (uint32_t least = 0; !accesses.empty(); accesses = accesses.subspan(1)) {
      const passes::WarpAccess& access = accesses.front();
      const passes::Site& site = kernel_.sites[access.site];
      if (access.site < least || site.block != block) break;
      if (!site.writes && lag_of(site) > lag) break;
      touches[stream_of_site_[access.site]].push_back(
          {&access, ++duration, first_wait + site.free_depth, weights[block], turn});
      deepest = std::max(deepest, site.free_depth);
      least = access.site + 1;
    }
    first_wait += deepest + 1;
  };
  const auto is_done = [](std::span<const passes::WarpAccess> rest) { return rest.empty(); };
  for (std::erase_if(left, is_done); !left.empty(); std::erase_if(left, is_done)) {
    turn = duration + 1;
    std::ranges::for_each(left, take_turn);
  }
  return touches;
}

void Profiler::add_fixed_accesses(Stream& stream, std::span<const Touch> touches,
                                  double share) const {
  struct Seen {
    uint32_t offset = 0;
    double accesses = 0;
    bool moves = false;
  };
  std::map<uint32_t, Seen> sites;
  for (const Touch& touch : touches) {
    const passes::WarpAccess& access = *touch.access;
    const passes::Site& site = kernel_.sites[access.site];
    if (!site.movable || site.pattern != passes::AccessPattern::kUniform) continue;
    const uint32_t offset = access.offsets[lowest_bit(access.lanes)];
    Seen& seen = sites.try_emplace(access.site, offset).first->second;
    seen.accesses += touch.weight * share;
    seen.moves |= offset != seen.offset;
  }
  for (const auto& [site, seen] : sites) stream.fixed_accesses += seen.moves ? 0 : seen.accesses;
}

void Profiler::add_transactions(Stream& stream, std::span<const Touch> touches,
                                double share) const {
  const size_t step = divide_up(touches.size(), kTransactionSamples);
  std::vector<spec::LaneAddress> lanes;
  const uint64_t base = extents_[stream.array].value_or(passes::Extent{}).base;
  for (size_t start = 0; start < touches.size(); start += step) {
    const std::span<const Touch> run =
        touches.subspan(start, std::min(step, touches.size() - start));
    double accesses = 0;
    for (const Touch& touch : run) accesses += touch.weight * share;
    // A fixed place in each run could fall in step with an unrolled loop.
    const passes::WarpAccess& access = *run[mix_bits(start) % run.size()].access;
    lanes.clear();
    for (const unsigned lane : SetBits(access.lanes)) {
      lanes.push_back({lane, base + access.offsets[lane]});
    }
    const uint32_t bytes = kernel_.sites[access.site].bytes;
    stream.accesses += accesses;
    stream.bytes += accesses * bytes * static_cast<double>(lanes.size());
    for (size_t index = 0; index < system_.memories.size(); ++index) {
      const spec::Memory& memory = system_.memories[index];
      if (stream.extent_bytes > memory.bytes && memory.route != stream.route) continue;
      const uint32_t transactions = spec::count_transactions(memory, lanes, bytes);
      stream.transactions[index] += accesses * transactions;
      stream.path_cycles[index] +=
          accesses * std::max(memory.interval * transactions,
                              memory.word_interval * divide_up(bytes, kWordBytes));
    }
  }
}

void Profiler::add_reuse(Stream& stream, std::span<const Touch> touches, uint32_t duration,
                         double share) const {
  std::vector<std::pair<Grain, Reuse>> measured;
  for (uint32_t index = 0; index < system_.caches.size(); ++index) {
    const auto leads_there = [&](const spec::Memory& memory) {
      return (stream.extent_bytes <= memory.bytes || memory.route == stream.route) &&
             std::ranges::count(memory.caches, index) != 0;
    };
    if (std::ranges::none_of(system_.memories, leads_there)) continue;
    const Grain grain{system_.caches[index].block_bytes, system_.caches[index].fetch_bytes};
    auto known = std::ranges::find(measured, grain, &std::pair<Grain, Reuse>::first);
    if (known == measured.end()) {
      known = measured.emplace(known, grain,
                               measure_reuse(touches, duration, grain, stream.extent_bytes));
    }
    stream.reuse[index].add(known->second, static_cast<float>(share));
  }
}

std::vector<Wait> Profiler::list_waits() const {
  using BlockAndDepth = std::pair<uint32_t, uint32_t>;
  std::map<BlockAndDepth, std::map<uint32_t, std::set<uint32_t>>> depths_of_streams;
  for (size_t index = 0; index < kernel_.sites.size(); ++index) {
    const passes::Site& site = kernel_.sites[index];
    if (site.writes || passes_[site.block] == 0) continue;
    depths_of_streams[{site.block, site.free_depth}][stream_of_site_[index]].insert(site.depth);
  }
  std::map<std::vector<Wait::Member>, double> counts;
  const auto source_for = [&](BlockAndDepth place) -> std::optional<uint32_t> {
    const auto before = depths_of_streams.find({place.first, place.second - 1});
    if (before == depths_of_streams.end()) return std::nullopt;
    for (const auto& [stream, depths] : before->second) {
      if (depths.size() > 1 && kernel_.arrays[profile_.streams[stream].array].steers) return stream;
    }
    return std::nullopt;
  };
  for (const auto& [place, streams] : depths_of_streams) {
    std::vector<Wait::Member> members;
    for (const auto& [stream, depths] : streams) {
      members.push_back({stream, static_cast<uint32_t>(depths.size()), source_for(place)});
    }
    counts[members] += passes_[place.first];
  }
  std::vector<Wait> waits;
  waits.reserve(counts.size());
  for (const auto& [members, count] : counts) waits.push_back({members, count});
  return waits;
}

Profile Profiler::finish() && {
  for (Stream& stream : profile_.streams) scale(stream, 1 / warps_);
  for (size_t block = 0; block < passes_.size(); ++block) {
    const double passes = passes_[block] *= profile_.warps / warps_;
    const passes::BlockWork& work = kernel_.work[block];
    profile_.operations += passes * work.operations;
    if (kernel_.graph.blocks[block].branch) profile_.branches += passes;
    profile_.fp64 += passes * work.fp64;
    profile_.special += passes * work.special;
    profile_.shared += passes * work.shared;
  }
  profile_.parallelism = std::max(1.0, profile_.operations / std::max(1.0, most_operations_));
  for (const Stream& stream : profile_.streams) {
    profile_.operations = std::max(0.0, profile_.operations - stream.fixed_accesses);
  }
  profile_.waits = list_waits();
  count_trips(profile_);
  return std::move(profile_);
}

}  // namespace warpwise::placer
