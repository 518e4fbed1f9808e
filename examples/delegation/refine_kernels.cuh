// A round of refinement tries each bad triangle once. Those that survive it are tried in the next.
#pragma once

#include <cooperative_groups.h>

#include "refine_insert.cuh"

struct TriangleList {
  uint32_t* ids;
  uint32_t count;
};

// Lists the bad triangles among the `earlier` ones and those from `first_new` up to `end`.
__global__ void collect(Mesh mesh, TriangleList earlier, uint32_t first_new, uint32_t end,
                        uint32_t* bad, uint32_t* count) {
  const uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
  const uint32_t id =
      index < earlier.count ? earlier.ids[index] : index - earlier.count + first_new;
  Face face;
  if (id >= end || !face.read(mesh, 4 * id)) return;
  face.put_longest_first();
  if (has_encroached_segment(face) || is_thin(mesh, face)) bad[atomicAdd(count, 1)] = id;
}

// Takes a cavity's locks in order. With so many keys, this is much cheaper than LockSet.
class RimLocks {
 public:
  __device__ RimLocks(const LockTable& table, const Insert::Request& request) : table_(table) {
#pragma unroll
    for (uint32_t i = 0; i < Insert::kMostSides; ++i)
      keys_[i] = i < request.rim ? request.key[i] * kShuffle % kKeys : kKeys;
  }

  // It keeps those that it got. The caller fences.
  __device__ bool try_acquire(bool is_retry) {
    if (is_retry && table_.tuning.test && !table_[busy_].looks_free()) return false;
    for (busy_ = first_from(held_below_); busy_ < kKeys; busy_ = first_from(held_below_)) {
      if (!table_[busy_].try_take()) return false;
      held_below_ = busy_ + 1;
    }
    return true;
  }

  __device__ void drop() {
    for (uint32_t key = first_from(0); key < held_below_; key = first_from(key + 1))
      table_[key].drop();
    held_below_ = 0;
  }

 private:
  // In the keys' own order, a row of cavities would each block the next, and only one would win.
  static constexpr uint32_t kShuffle = 40503;

  // kKeys if there is none. Lower keys wrap round to huge distances.
  __device__ uint32_t first_from(uint32_t least) const {
    uint32_t distances[2] = {kKeys - least, kKeys - least};
#pragma unroll
    for (uint32_t i = 0; i < Insert::kMostSides; ++i)
      distances[i % 2] = min(distances[i % 2], keys_[i] - least);
    return least + min(distances[0], distances[1]);
  }

  const LockTable& table_;
  uint32_t keys_[Insert::kMostSides];
  uint32_t held_below_ = 0, busy_ = 0;
};

struct Refine {
  Mesh mesh;
  TriangleList bad;
  uint32_t patience;

  template <typename Client>
  __device__ void operator()(Client& client) const {
    for (uint32_t index = first_index(client); index < bad.count; index += client.count()) {
      SmallCavity cavity;
      if (CavityFinder(mesh, cavity).find(bad.ids[index])) submit(client, cavity.request);
    }
  }

  template <typename Client>
  __device__ static uint32_t first_index(Client& client) {
    return client.rank();
  }

  // Warps are dealt out across the blocks, so that a short list still reaches every SM.
  __device__ static uint32_t first_index(const Locking<Insert>&) {
    return (threadIdx.x / 32 * gridDim.x + blockIdx.x) * 32 + threadIdx.x % 32;
  }

  template <typename Client>
  __device__ void submit(Client& client, const Insert::Request& request) const {
    client.post(request);
  }

  // Whoever holds a lock will probably spoil the cavity, so it seldom pays to wait for long.
  __device__ void submit(const Locking<Insert>& client, const Insert::Request& request) const {
    RimLocks locks(client.table, request);
    BackOff back_off(client.table.tuning.backoff);
    const uint32_t lanes = __activemask();
    bool is_waiting = true;
    for (uint32_t tries = 1;; ++tries) {
      const bool is_held = is_waiting && locks.try_acquire(tries > 1);
      if (!is_held && !client.table.tuning.hold) locks.drop();
      __syncwarp(lanes);
      if (is_held) {
        Lock::fence();
        client.section(request);
        Lock::fence();
      }
      is_waiting &= !is_held && tries < patience;
      if (is_waiting) is_waiting = load_relaxed(mesh.link(request.side[0])) != 0;
      if (!is_waiting) locks.drop();
      if (!__any_sync(lanes, is_waiting)) return;
      back_off.after_try(__any_sync(lanes, is_held));
    }
  }
};

// Without locks, a cavity claims its edges, so only those that overlap or share an edge conflict.
struct MarkedCavity : SmallCavity {
  uint32_t edges[2 * Insert::kMostSides];
  uint32_t edge_count = 0;

  __device__ void start(Point point, bool splits_segment) {
    SmallCavity::start(point, splits_segment);
    edge_count = 0;
  }
  __device__ void add_rim(uint32_t side, uint32_t link, uint16_t key) {
    SmallCavity::add_rim(side, link, key);
    add_crossing(side, is_boundary(link) ? side : link);
  }
  __device__ void add_crossing(uint32_t side, uint32_t link) {
    edges[edge_count++] = max(side, link);
  }

  __device__ void write(uint64_t* marks, uint64_t mark) const {
    for (uint32_t i = 0; i < edge_count; ++i) store_relaxed(&marks[edges[i]], mark);
  }
  __device__ void raise(uint64_t* marks, uint64_t mark) const {
    for (uint32_t i = 0; i < edge_count; ++i)
      atomicMax(reinterpret_cast<unsigned long long*>(&marks[edges[i]]), mark);
  }
  __device__ bool is_outranked(const uint64_t* marks, uint64_t mark) const {
    constexpr uint32_t kAtOnce = 8;
    bool is_beaten = false;
    for (uint32_t first = 0; first < edge_count; first += kAtOnce) {
#pragma unroll
      for (uint32_t i = 0; i < kAtOnce; ++i)
        is_beaten |= load_relaxed(&marks[edges[min(first + i, edge_count - 1)]]) > mark;
    }
    return is_beaten;
  }
};

// LonestarGPU's scheme has three phases with barriers between: cavities race to mark their edges;
// those that see no higher mark raise theirs; those that still see none are rewritten. With two
// phases there is no race. Each pass of the grid has higher marks than the last, from `pass` on.
__global__ void __launch_bounds__(kBlock)
    refine_by_marking(Mesh mesh, TriangleList bad, uint64_t* marks, uint32_t pass, int phases) {
  const auto grid = cooperative_groups::this_grid();
  const uint32_t threads = gridDim.x * blockDim.x, rank = blockIdx.x * blockDim.x + threadIdx.x;
  for (uint32_t first = 0; first < bad.count; first += threads, ++pass) {
    if (first > 0) grid.sync();
    const uint64_t mark = uint64_t{pass} << 32 | scramble(first + rank);
    MarkedCavity cavity;
    bool is_in = first + rank < bad.count && CavityFinder(mesh, cavity).find(bad.ids[first + rank]);
    if (phases == 3) {
      if (is_in) cavity.write(marks, mark);
      grid.sync();
      is_in = is_in && !cavity.is_outranked(marks, mark);
    }
    if (is_in) cavity.raise(marks, mark);
    grid.sync();
    if (is_in && !cavity.is_outranked(marks, mark)) Insert{mesh}(cavity.request);
  }
}

// For one thread, when a round has changed nothing. It stops if `capacity` triangles are too few.
__global__ void refine_alone(Mesh mesh, TriangleList bad, LargeCavity cavity, uint32_t capacity) {
  for (uint32_t index = 0; index < bad.count; ++index) {
    if (!CavityFinder(mesh, cavity).find(bad.ids[index])) continue;
    if (load_relaxed(&mesh.used->triangles) + cavity.rim > capacity) return;
    cavity.insert(mesh);
  }
}
