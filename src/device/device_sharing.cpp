// Sharing memory and events with other processes, each of which simulates GPUs of its own.

#include <unistd.h>

#include "device/device.h"
#include "device/node.h"

namespace warpwise::device {
namespace {

constexpr std::string_view kSharesMemory = "device memory is shared with another process";

}  // namespace

SharedAllocation Device::export_memory(uint64_t address, Owner owner) {
  auto lock = state_->enter();
  state_->queue.pause(lock);
  const Allocation* found = state_->memory.find(address);
  if (found == nullptr || found->address != address || found->owner != owner ||
      found->kind != MemoryKind::kDevice) {
    refuse(Status::kInvalidValue, "the pointer is not one that {} returned",
           owner == Owner::kPool ? "a pool" : "cudaMalloc");
  }
  state_->observer.lost_determinism(kSharesMemory);
  SharedAllocation shared = state_->memory.export_allocation(*found);
  for (const auto& [id, pool] : state_->node.states[found->device]->pools) {
    if (pool.owns(*found)) shared.pool = static_cast<uint64_t>(id);
  }
  return shared;
}

uint64_t Device::import_memory(const SharedAllocation& shared) {
  auto lock = state_->enter();
  if (shared.process == getpid()) {
    refuse(Status::kInvalidContext, "a process cannot open a handle of its own");
  }
  state_->queue.pause(lock);
  state_->observer.lost_determinism(kSharesMemory);
  return state_->memory.import_allocation(shared);
}

void Device::close_import(uint64_t address) {
  auto lock = state_->enter();
  state_->finish_all(lock);
  state_->memory.close_import(address);
}

void Device::share_event(EventId event) {
  auto lock = state_->enter();
  State::Event& found = state_->event(event);
  if (found.timed) refuse(Status::kInvalidHandle, "the event was not made for other processes");
  found.shared = true;
  state_->queue.finish(lock, Frontier(found.mark));
}

}  // namespace warpwise::device
