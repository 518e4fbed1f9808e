// Allocating and freeing in the order of a stream.

#include <algorithm>
#include <set>
#include <utility>

#include "device/device.h"
#include "device/node.h"

namespace warpwise::device {
namespace {

/// What the stream can have without a new dependency.
std::optional<Pool::Grant> reuse(Pool& pool, uint64_t bytes, uint64_t serial, const Stream& stream,
                                 const Timeline& timeline) {
  if (pool.attributes.opportunistic) pool.settle();
  std::optional<std::set<uint64_t>> awaited;
  return pool.take(bytes, [&](const Pool::Pending& pending) {
    if (!pending.mark || pending.stream == serial) return true;
    if (!pool.attributes.follows_events) return false;
    if (!awaited) awaited = timeline.awaited_by(stream);
    return awaited->contains(pending.mark->ticket);
  });
}

}  // namespace

Device::State& Device::State::owner_of(PoolId id) {
  const auto found =
      std::ranges::find_if(node.states, [&](const auto& one) { return one->pools.contains(id); });
  return found != node.states.end() ? **found : *this;
}

void Device::State::link_to(const State& other) {
  memory.global().set_peer_access(other.memory.global(), enabled_peers.contains(other.ordinal) ||
                                                             pool_peers.contains(other.ordinal));
}

Pool& Device::State::pool(PoolId id) {
  const auto entry = pools.find(id);
  if (entry == pools.end() || entry->second.destroyed) {
    refuse(Status::kInvalidValue, "the memory pool was destroyed or never created");
  }
  return entry->second;
}

void Device::State::trim_pools(bool entirely) {
  for (auto next = pools.begin(); next != pools.end();) {
    Pool& one = next->second;
    one.settle();
    one.trim(entirely || one.destroyed ? 0 : one.attributes.release_threshold);
    const bool gone = one.destroyed && one.attributes.reserved.current == 0;
    next = gone ? pools.erase(next) : std::next(next);
  }
  if (entirely) graph_memory.trim();
}

void Device::State::free_now(const Allocation& allocation) {
  if (allocation.device != ordinal) return node.states[allocation.device]->free_now(allocation);
  if (allocation.owner == Owner::kProgram) return memory.free(allocation);
  if (allocation.owner == Owner::kGraph) {
    graph_memory.unmap(allocation);
  } else {
    memory.let_go(allocation);
  }
  note_free(allocation, {});
  trim_pools();
}

void Device::State::free_in_order(Lock& lock, const Allocation& allocation, StreamId id) {
  const StreamEntry entry = stream(id);
  memory.retire(allocation);
  if (allocation.owner == Owner::kProgram) {
    queue.submit(lock, Release{allocation}, entry.stream);
    return;
  }
  State& home = *node.states[allocation.device];
  Errand release = Errand::of([&home, allocation] {
    allocation.owner == Owner::kGraph ? home.graph_memory.unmap(allocation)
                                      : home.memory.let_go(allocation);
  });
  home.note_free(allocation, {queue.submit(lock, std::move(release), entry.stream), entry.serial});
}

void Device::State::note_free(const Allocation& allocation, const Pool::Pending& pending) {
  if (!pending.mark) memory.retire(allocation);
  if (allocation.owner == Owner::kGraph) return graph_memory.note_free(allocation, pending);
  for (auto& [id, one] : pools) {
    if (one.owns(allocation)) return one.give(allocation, pending);
  }
}

PoolId Device::create_pool(MemoryKind kind, uint64_t max_bytes) {
  const auto lock = state_->enter();
  const PoolId id{state_->next_handle++};
  state_->pools.try_emplace(id, state_->memory, kind, max_bytes);
  return id;
}

void Device::destroy_pool(PoolId pool) {
  const auto lock = state_->enter();
  Pool& found = state_->pool(pool);
  found.destroyed = true;
  found.settle();
  found.trim(0);
}

void Device::trim_pool(PoolId pool, uint64_t keep) {
  const auto lock = state_->enter();
  Pool& found = state_->pool(pool);
  found.settle();
  found.trim(keep);
}

void Device::with_pool(PoolId pool, const std::function<void(PoolAttributes&)>& use) {
  const auto lock = state_->enter();
  use(state_->pool(pool).attributes);
}

void Device::reach_pools_of(const Device& other) {
  auto lock = state_->enter();
  if (&other == this || !state_->pool_peers.insert(other.ordinal()).second) return;
  state_->queue.pause(lock);
  state_->link_to(*other.state_);
}

uint64_t Device::allocate_async(uint64_t bytes, PoolId pool, StreamId stream) {
  auto lock = state_->enter();
  const State::StreamEntry entry = state_->stream(stream);
  State& home = state_->owner_of(pool);
  home.pool(pool);
  if (bytes == 0) return 0;
  const auto attempt = [&]() -> std::optional<Pool::Grant> {
    Pool& source = home.pool(pool);
    const auto reused = [&] {
      return reuse(source, bytes, entry.serial, *entry.stream, state_->queue.timeline());
    };
    if (auto grant = reused()) return grant;
    if (auto grant = source.grow(bytes) ? reused() : std::nullopt) return grant;
    if (!source.attributes.adds_dependencies) return std::nullopt;
    return source.take(bytes, [](const Pool::Pending&) { return true; });
  };
  std::optional<Pool::Grant> grant = attempt();
  if (!grant) {
    state_->queue.drain(lock);
    home.trim_pools(true);
    grant = attempt();
  }
  if (!grant) {
    refuse(Status::kOutOfMemory,
           "{} bytes do not fit in the pool, which has {} and cannot grow: {} of the {}'s are free",
           bytes, home.pool(pool).attributes.reserved.current, home.memory.free_bytes(),
           gpu().name);
  }
  const Allocation allocation = grant->allocation;
  home.memory.list(allocation);
  std::shared_ptr<const Mark> reusable;
  if (!grant->after.end_ns()) {
    reusable = state_->queue.add(EventWait{}, Stream::lane(ordinal()), std::move(grant->after));
  }
  Memory& memory = home.memory;
  state_->queue.submit(lock, Errand::of([&memory, allocation] { memory.hold(allocation); }),
                       entry.stream, reusable);
  return allocation.address;
}

}  // namespace warpwise::device
