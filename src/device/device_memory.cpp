#include <utility>
#include <vector>

#include "device/device.h"
#include "device/node.h"
#include "device/snapshot.h"

namespace warpwise::device {
namespace {

/// The program's own allocation that starts at `address`: pinned, or else device or managed.
Allocation find_to_free(const Memory& memory, uint64_t address, bool pinned) {
  const Allocation* found = memory.find(address);
  const auto wrong = [](std::string_view why) {
    refuse(Status::kInvalidValue, "the pointer {}", why);
  };
  if (found == nullptr)
    refuse(Status::kInvalidValue, "the pointer is already freed, or was never allocated by CUDA");
  if (found->owner == Owner::kHeap) wrong("came from malloc in a kernel, so a kernel must free it");
  if (found->owner == Owner::kModule) wrong("is a variable, not an allocation");
  if (found->owner == Owner::kMapped) wrong("is mapped, not allocated: use cuMemUnmap");
  if (found->address != address) {
    wrong(text("is {} bytes past the start of its allocation", address - found->address));
  }
  if (found->kind == MemoryKind::kRegistered) wrong("is registered memory: use cudaHostUnregister");
  if (found->on_host() != pinned && (pinned || found->owner != Owner::kPool)) {
    wrong(pinned ? "is device memory: use cudaFree" : "is pinned host memory: use cudaFreeHost");
  }
  return *found;
}

}  // namespace

uint64_t Device::allocate(uint64_t bytes, MemoryKind kind, uint32_t flags) {
  state_->check_capture(*this, CaptureHook::Unordered{});
  auto lock = state_->enter();
  if (bytes == 0) return 0;
  Memory& memory = state_->memory;
  std::optional<Allocation> allocation = memory.allocate(bytes, kind, Owner::kProgram, flags);
  if (!allocation) {
    // Some of the queued work may be frees.
    state_->queue.drain(lock);
    state_->trim_pools(true);
    allocation = memory.allocate(bytes, kind, Owner::kProgram, flags);
  }
  if (allocation) return allocation->address;
  if (kind != MemoryKind::kDevice) {
    refuse(Status::kOutOfMemory, "there are no addresses left for {} bytes", bytes);
  }
  refuse(Status::kOutOfMemory, "{} bytes do not fit: {} of the {}'s {} are free", bytes,
         memory.free_bytes(), gpu().name, gpu().dram.bytes);
}

void Device::free(uint64_t address) {
  state_->check_capture(*this, CaptureHook::Unordered{});
  auto lock = state_->enter();
  if (address == 0) return;
  state_->finish_all(lock);
  state_->free_now(find_to_free(state_->memory, address, false));
}

void Device::free_async(uint64_t address, StreamId stream) {
  auto lock = state_->enter();
  state_->stream(stream);
  if (address != 0)
    state_->free_in_order(lock, find_to_free(state_->memory, address, false), stream);
}

void Device::free_pinned(uint64_t address) {
  state_->check_capture(*this, CaptureHook::Unordered{});
  auto lock = state_->enter();
  if (address == 0) return;
  state_->finish_all(lock);
  state_->free_now(find_to_free(state_->memory, address, true));
}

void Device::register_host(uint64_t address, uint64_t bytes, uint32_t flags) {
  state_->check_capture(*this, CaptureHook::Unordered{});
  auto lock = state_->enter();
  state_->queue.pause(lock);
  state_->memory.register_host(address, bytes, flags);
}

void Device::unregister_host(uint64_t address) {
  state_->check_capture(*this, CaptureHook::Unordered{});
  auto lock = state_->enter();
  state_->queue.drain(lock);
  const Allocation* found = state_->memory.find(address);
  if (found == nullptr || found->kind != MemoryKind::kRegistered || found->address != address) {
    refuse(address == 0 ? Status::kInvalidValue : Status::kNotRegistered,
           "no registered host memory starts at the pointer");
  }
  state_->memory.free(*found);
}

std::optional<Allocation> Device::allocation_at(uint64_t address) {
  const auto lock = state_->enter();
  const Allocation* found = state_->memory.find(address);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

uint64_t Device::free_bytes() {
  const auto lock = state_->enter();
  return state_->memory.free_bytes();
}

void Device::State::submit_copy(Lock& lock, CheckedCopy checked, StreamId id) {
  const std::shared_ptr<Stream> target = stream(id).stream;
  checked.stream = stream(id).serial;
  std::vector<std::shared_ptr<Stream>> others;
  for (const uint64_t address : {checked.copy.from.address, checked.copy.to.address}) {
    const Allocation* end = id == StreamId::kLegacy ? memory.find(address) : nullptr;
    if (end == nullptr || end->device == ordinal || end->host_can_access()) continue;
    others.push_back(node.states[end->device]->stream(id).stream);
  }
  for (const auto& other : others) {
    queue.submit(lock, EventWait{}, target, queue.submit(lock, EventWait{}, other));
  }
  const std::shared_ptr<const Mark> copied = queue.submit(lock, std::move(checked), target);
  for (const auto& other : others) queue.submit(lock, EventWait{}, other, copied);
}

void Device::with_memory(const std::function<void(Memory&)>& use) {
  auto lock = state_->queue.enter();
  state_->queue.pause(lock);
  use(state_->memory);
}

void Device::finish_work() {
  auto lock = state_->queue.enter();
  state_->queue.drain(lock);
}

void Device::copy(const Copy& copy, StreamId stream) {
  if (state_->captured(*this, stream, copy)) return;
  auto lock = state_->enter();
  state_->stream(stream);
  if (copy.extent.empty()) return;
  CheckedCopy checked = check(copy, state_->memory);
  const bool must_wait = checked.host_must_wait;
  state_->submit_copy(lock, std::move(checked), stream);
  if (must_wait) state_->finish(lock, stream);
}

void Device::fill(const Fill& fill, StreamId stream) {
  if (state_->captured(*this, stream, fill)) return;
  auto lock = state_->enter();
  const std::shared_ptr<Stream> target = state_->stream(stream).stream;
  if (fill.extent.empty()) return;
  check(fill, state_->memory);
  Fill submitted = fill;
  submitted.stream = state_->stream(stream).serial;
  state_->queue.submit(lock, submitted, target);
}

std::shared_ptr<const Snapshot> Device::save() {
  auto lock = state_->queue.enter();
  state_->queue.drain(lock);
  state_->throw_if_faulted();
  return std::make_shared<const Snapshot>(state_->memory, state_->heap);
}

void Device::restore(const Snapshot& snapshot) {
  auto lock = state_->queue.enter();
  state_->queue.drain(lock);
  snapshot.restore(state_->memory, state_->heap);
  state_->fault = Status::kSuccess;
}

}  // namespace warpwise::device
