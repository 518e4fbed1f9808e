#include "device/graph_memory.h"

#include <algorithm>
#include <iterator>

#include "base/bits.h"

namespace warpwise::device {

GraphMemory::Preview::Preview(GraphMemory& owner, uint64_t address) : memory_(owner.memory_) {
  const auto next = owner.buffers_.upper_bound(address);
  if (next == owner.buffers_.begin() || memory_.find(address) != nullptr) return;
  const Allocation& allocation = std::prev(next)->second.allocation;
  if (address >= allocation.end()) return;
  shown_ = &allocation;
  memory_.list(allocation);
}

GraphMemory::Preview::~Preview() {
  if (shown_ != nullptr) memory_.retire(*shown_);
}

std::shared_ptr<const GraphBuffer> GraphMemory::create_buffer(uint64_t bytes) {
  sweep();
  const std::optional<uint64_t> address =
      bytes < memory_.global().size() ? memory_.reserve(pages_of(bytes)) : std::nullopt;
  if (!address) refuse(Status::kOutOfMemory, "there are no addresses left for {} bytes", bytes);
  auto buffer = std::make_shared<const GraphBuffer>(
      GraphBuffer{{*address, bytes, MemoryKind::kDevice, Owner::kGraph, 0, memory_.device()}});
  buffers_[*address] = {buffer->allocation, buffer};
  return buffer;
}

std::shared_ptr<const GraphBuffer> GraphMemory::buffer_at(uint64_t address) const {
  const auto entry = buffers_.find(address);
  return entry != buffers_.end() ? entry->second.user.lock() : nullptr;
}

std::shared_ptr<const Condition> GraphMemory::create_condition() {
  sweep();
  const auto word = memory_.allocate(sizeof(uint32_t), MemoryKind::kDevice, Owner::kModule);
  if (!word) refuse(Status::kOutOfMemory, "the device has no room for a condition");
  memory_.clear(*word);
  auto condition = std::make_shared<const Condition>(Condition{word->address});
  conditions_.emplace_back(*word, condition);
  return condition;
}

GraphMemory::Change GraphMemory::foresee(const Plan& plan, Leftovers leftovers) const {
  Change change{allocated_};
  std::map<uint64_t, uint64_t> touched;
  for_each_action(plan, [&](const Action& action) {
    if (const auto* allocate = std::get_if<AllocateBuffer>(&action)) {
      const Allocation& allocation = allocate->buffer->allocation;
      if (!change.allocated.insert(allocation.address).second && leftovers == Leftovers::kRefused) {
        refuse(Status::kInvalidValue,
               "{} bytes that the graph allocated at its last launch are not freed. Free them, or "
               "instantiate it with cudaGraphInstantiateFlagAutoFreeOnLaunch",
               allocation.bytes);
      }
      touched[allocation.address] = allocation.bytes;
    } else if (const auto* free = std::get_if<FreeBuffer>(&action)) {
      const Allocation& allocation = free->buffer->allocation;
      if (change.allocated.erase(allocation.address) == 0 && leftovers != Leftovers::kIgnored) {
        refuse(Status::kInvalidValue, "the graph frees {} bytes that are not allocated",
               allocation.bytes);
      }
      touched[allocation.address] = allocation.bytes;
    }
  });
  for (const auto& [address, bytes] : touched) {
    if (!change.allocated.contains(address)) change.bytes += pages_of(bytes);
  }
  return change;
}

void GraphMemory::reserve(const Change& change, uint64_t stream) {
  const uint64_t needed = demand(change, stream);
  const uint64_t reserved = attributes.reserved.current;
  if (needed <= reserved) return;
  if (needed - reserved > memory_.free_bytes()) {
    refuse(Status::kOutOfMemory, "the graph needs {} more bytes, and {} are free",
           needed - reserved, memory_.free_bytes());
  }
  set_reserved(needed);
}

void GraphMemory::note_launch(const Change& change, const Pool::Pending& end) {
  for (const uint64_t address : allocated_) {
    if (!change.allocated.contains(address)) memory_.retire(buffers_.at(address).allocation);
  }
  allocated_ = change.allocated;
  for (const uint64_t address : allocated_) memory_.list(buffers_.at(address).allocation);
  if (change.bytes != 0) leases_.push_back({change.bytes, end});
}

void GraphMemory::note_free(const Allocation& allocation, const Pool::Pending& end) {
  allocated_.erase(allocation.address);
  if (end.mark) leases_.push_back({pages_of(allocation.bytes), end});
}

void GraphMemory::map(const Allocation& allocation) {
  Entry& entry = buffers_.at(allocation.address);
  entry.kept = entry.user.lock();
  memory_.global().map(allocation.address, pages_of(allocation.bytes));
  memory_.hold(allocation);
}

void GraphMemory::unmap(const Allocation& allocation) {
  memory_.global().unmap(allocation.address, pages_of(allocation.bytes));
  memory_.let_go(allocation);
  if (const auto entry = buffers_.find(allocation.address); entry != buffers_.end()) {
    entry->second.kept.reset();
  }
}

void GraphMemory::trim() {
  sweep();
  set_reserved(std::min(attributes.reserved.current, demand({allocated_}, 0)));
}

uint64_t GraphMemory::pages_of(uint64_t bytes) const {
  return round_up(memory_.spaced(bytes), exec::GlobalMemory::kPageBytes);
}

uint64_t GraphMemory::demand(const Change& change, uint64_t stream) {
  std::erase_if(leases_, [](const Lease& lease) { return lease.end.mark->end_ns.has_value(); });
  uint64_t total = 0;
  uint64_t newly_allocated = 0;
  for (const uint64_t address : change.allocated) {
    (allocated_.contains(address) ? total : newly_allocated) +=
        pages_of(buffers_.at(address).allocation.bytes);
  }
  std::map<uint64_t, uint64_t> by_stream{{stream, change.bytes + newly_allocated}};
  for (const Lease& lease : leases_) {
    by_stream[lease.end.stream] = std::max(by_stream[lease.end.stream], lease.bytes);
  }
  for (const auto& [serial, bytes] : by_stream) total += bytes;
  return round_up(total, kPoolGrainBytes);
}

void GraphMemory::set_reserved(uint64_t bytes) {
  memory_.recharge(attributes.reserved.current, bytes);
  attributes.reserved.set(bytes);
  attributes.used.set(bytes);
}

void GraphMemory::sweep() {
  std::erase_if(buffers_, [&](const auto& item) {
    const auto& [address, entry] = item;
    if (!entry.user.expired() || allocated_.contains(address)) return false;
    memory_.unreserve(address, pages_of(entry.allocation.bytes));
    return true;
  });
  std::erase_if(conditions_, [&](const auto& item) {
    if (!item.second.expired()) return false;
    memory_.free(item.first);
    return true;
  });
}

}  // namespace warpwise::device
