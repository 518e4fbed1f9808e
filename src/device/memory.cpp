#include "device/memory.h"

#include <algorithm>
#include <cstring>
#include <iterator>

#include "base/bits.h"
#include "base/host_memory.h"
#include "check/ledger.h"
#include "device/status.h"

namespace warpwise::device {
namespace {

constexpr uint64_t kPageBytes = exec::GlobalMemory::kPageBytes;
constexpr uint64_t kConstantBytes = exec::GlobalMemory::kConstantBytes;
/// Addresses beyond the GPU's capacity, for managed and pinned memory.
constexpr uint64_t kHostBytes = uint64_t{128} << 30;
/// Never mapped, so that an underrun of the first allocation cannot reach the constants.
constexpr uint64_t kGuardBytes = kPageBytes;
/// The placer has the ends of the constant space, and of the addresses for the host.
constexpr uint64_t kPlacerConstantBytes = kConstantBytes / 2;
constexpr uint64_t kPlacerGlobalBytes = uint64_t{16} << 30;

/// Like managed memory, another process's takes no capacity here, and all devices reach it.
constexpr MemoryKind kImportedPages = MemoryKind::kManaged;

/// Variables and the kernels' heap are placed lazily, at the first launch. They have addresses of
/// their own, so that they never take those that the program has freed and may still, wrongly, use.
uint64_t implicit_bytes(uint64_t capacity) { return round_up(capacity, kPageBytes); }

bool takes_capacity(MemoryKind kind, Owner owner) {
  return kind == MemoryKind::kDevice && owner != Owner::kInternal;
}

bool all_devices_reach(MemoryKind kind) {
  return kind == MemoryKind::kManaged || kind == MemoryKind::kPinned;
}

bool is_small(uint64_t bytes) { return bytes <= kPageBytes / 2; }

uint64_t grain_for(uint64_t bytes) { return is_small(bytes) ? kAllocationAlignment : kPageBytes; }

uint64_t footprint(uint64_t bytes) { return round_up(bytes, grain_for(bytes)); }

/// With a ledger: the least and the most that follow a small allocation.
constexpr uint64_t kLeastCheckedGap = 4096;
constexpr uint64_t kMostCheckedGap = kPageBytes / 4;
constexpr uint64_t kMostRestingBytes = uint64_t{256} << 20;

/// A large one that rests holds only addresses, of which there are plenty.
uint64_t resting_cost(const Allocation& allocation) {
  const uint64_t bytes = footprint(allocation.bytes);
  return is_small(allocation.bytes) ? std::max(bytes, kLeastCheckedGap) : bytes / 64;
}

std::string_view call_that_made(const Allocation& allocation) {
  switch (allocation.owner) {
    case Owner::kPool: return "cudaMallocAsync";
    case Owner::kGraph: return "a graph";
    case Owner::kMapped: return "cuMemMap";
    case Owner::kInternal: return "the driver";
    default: break;
  }
  switch (allocation.kind) {
    case MemoryKind::kManaged: return "cudaMallocManaged";
    case MemoryKind::kPinned: return "cudaMallocHost";
    case MemoryKind::kRegistered: return "cudaHostRegister";
    default: return "cudaMalloc";
  }
}

}  // namespace

Memory::Memory(uint64_t capacity, bool keeps_apart, uint32_t device, check::Ledger* ledger)
    : capacity_(capacity),
      keeps_apart_(keeps_apart),
      device_(device),
      ledger_(ledger),
      global_(kConstantBytes + kGuardBytes + round_up(capacity, kPageBytes) + kHostBytes +
              kGuardBytes + implicit_bytes(capacity)) {
  const uint64_t constants_end = global_.base() + kConstantBytes;
  constant_pages_.give(global_.base(), kConstantBytes - kPlacerConstantBytes);
  placer_constants_.whole.give(constants_end - kPlacerConstantBytes, kPlacerConstantBytes);
  const uint64_t first_page = constants_end + kGuardBytes;
  const uint64_t program_bytes = round_up(capacity, kPageBytes) + kHostBytes - kPlacerGlobalBytes;
  pages_.give(first_page, program_bytes);
  placer_globals_.whole.give(first_page + program_bytes, kPlacerGlobalBytes);
  implicit_pages_.give(global_.base() + global_.size() - implicit_bytes(capacity),
                       implicit_bytes(capacity));
}

void Memory::add_peer(Memory& peer) {
  peers_.push_back(&peer);
  global_.add_peer(peer.global_);
}

std::optional<Allocation> Memory::allocate(uint64_t bytes, MemoryKind kind, Owner owner,
                                           uint32_t flags, uint64_t alignment) {
  if (bytes > global_.size()) return std::nullopt;
  const uint64_t size = footprint(bytes);
  const uint64_t gap = gap_after(bytes, kind, owner);
  std::optional<uint64_t> address;
  if (is_small(bytes)) {
    RangeAllocator& pool = shared_pages(kind, owner);
    address = pool.take(size + gap, alignment);
    if (!address) {
      address = take_pages(kPageBytes, kind, owner, alignment);
      if (address) pool.give(*address + size + gap, kPageBytes - size - gap);
    }
  } else {
    address = take_pages(size, kind, owner, alignment, gap);
  }
  if (!address && owner == Owner::kProgram && !resting_.empty()) {
    end_rest(0);
    return allocate(bytes, kind, owner, flags, alignment);
  }
  if (!address) return std::nullopt;
  const Allocation allocation{*address, bytes, kind, owner, flags, device_};
  owner != Owner::kInternal ? add(allocation) : enter_in_ledger(allocation);
  return allocation;
}

void Memory::register_host(uint64_t address, uint64_t bytes, uint32_t flags) {
  const Allocation* known = find_any(address, bytes);
  if (known != nullptr && known->kind == MemoryKind::kRegistered) {
    refuse(Status::kAlreadyRegistered, "the range overlaps {} bytes that are already registered",
           known->bytes);
  }
  if (bytes == 0 || known != nullptr || in_arena(address) || !host_has_mapped(address, bytes)) {
    refuse(Status::kInvalidValue, "the {} bytes are not ordinary host memory", bytes);
  }
  global_.register_host(address, bytes);
  for (Memory* peer : peers_) peer->global_.register_host(address, bytes);
  add({address, bytes, MemoryKind::kRegistered, Owner::kProgram, flags, device_});
}

void Memory::retire(const Allocation& allocation) {
  owner_of(allocation).allocations_.erase(allocation.address);
}

void Memory::release(const Allocation& allocation) {
  if (allocation.device != device_) return owner_of(allocation).release(allocation);
  if (allocation.owner != Owner::kInternal) let_go(allocation);
  if (allocation.kind == MemoryKind::kRegistered) {
    global_.unregister_host(allocation.address);
    for (Memory* peer : peers_) peer->global_.unregister_host(allocation.address);
    return;
  }
  if (allocation.owner == Owner::kProgram) {
    if (const auto import = imports_.extract(allocation.address)) {
      return give_pages(allocation.address / kPageBytes * kPageBytes,
                        ProcessPages::bytes_of_pages(import.mapped().shared), kImportedPages,
                        Owner::kProgram);
    }
  }
  if (!is_small(allocation.bytes)) {
    unmap_pages(allocation.address, footprint(allocation.bytes), allocation.kind, allocation.owner);
  }
  if (ledger_ == nullptr || allocation.owner != Owner::kProgram) return recycle(allocation);
  resting_.push_back(allocation);
  resting_bytes_ += resting_cost(allocation);
  end_rest(kMostRestingBytes);
}

void Memory::end_rest(uint64_t bytes) {
  for (; resting_bytes_ > bytes; resting_.pop_front()) {
    resting_bytes_ -= resting_cost(resting_.front());
    recycle(resting_.front());
  }
}

void Memory::recycle(const Allocation& allocation) {
  const uint64_t size = footprint(allocation.bytes);
  const uint64_t gap = gap_after(allocation.bytes, allocation.kind, allocation.owner);
  if (!is_small(allocation.bytes)) {
    whole_pages(allocation.kind, allocation.owner).give(allocation.address, size + gap);
    return;
  }
  RangeAllocator& pool = shared_pages(allocation.kind, allocation.owner);
  if (pool.give(allocation.address, size + gap) == kPageBytes) {
    const uint64_t page = allocation.address / kPageBytes * kPageBytes;
    pool.remove(page);
    give_pages(page, kPageBytes, allocation.kind, allocation.owner);
  }
}

void Memory::free(Allocation allocation) {
  if (allocation.owner != Owner::kInternal) retire(allocation);
  release(allocation);
}

void Memory::free_all(Owner owner) {
  for (auto next = allocations_.begin(); next != allocations_.end();) {
    const Allocation& allocation = (next++)->second;
    if (allocation.owner == owner) free(allocation);
  }
}

SharedAllocation Memory::export_allocation(const Allocation& allocation) {
  Memory& owner = owner_of(allocation);
  if (owner.imports_.contains(allocation.address)) {
    refuse(Status::kInvalidValue, "the memory belongs to another process");
  }
  // What the other process writes is not seen here.
  if (ledger_ != nullptr) ledger_->note_write(allocation.address, allocation.bytes);
  return owner.process_pages_.export_allocation(allocation);
}

uint64_t Memory::import_allocation(const SharedAllocation& shared) {
  for (auto& [address, import] : imports_) {
    if (import.shared != shared || !allocations_.contains(address)) continue;
    ++import.openings;
    return address;
  }
  const uint64_t bytes = ProcessPages::bytes_of_pages(shared);
  const auto pages = take_pages(bytes, kImportedPages, Owner::kProgram, kPageBytes);
  if (!pages) refuse(Status::kOutOfMemory, "there are no addresses left for {} bytes", bytes);
  try {
    process_pages_.import_allocation(shared, *pages);
  } catch (const Refusal&) {
    give_pages(*pages, bytes, kImportedPages, Owner::kProgram);
    throw;
  }
  const uint64_t address = *pages + shared.offset % kPageBytes;
  imports_[address] = {shared};
  add({address, shared.bytes, MemoryKind::kDevice, Owner::kProgram, 0, device_});
  if (ledger_ != nullptr) ledger_->note_write(address, shared.bytes);
  return address;
}

void Memory::close_import(uint64_t address) {
  const Allocation* found = find(address);
  if (found == nullptr || !owner_of(*found).imports_.contains(address)) {
    refuse(Status::kInvalidValue, "the pointer is not from an open handle of another process");
  }
  if (--owner_of(*found).imports_.at(address).openings == 0) free(*found);
}

void Memory::clear(const Allocation& allocation) {
  if (allocation.device != device_) return owner_of(allocation).clear(allocation);
  if (allocation.owner != Owner::kInternal) note_write(allocation.address);
  if (is_small(allocation.bytes) || allocation.kind == MemoryKind::kRegistered ||
      allocation.owner == Owner::kPool || allocation.owner == Owner::kMapped) {
    std::memset(exec::host_pointer(allocation.address), 0, allocation.bytes);
    return;
  }
  global_.unmap(allocation.address, footprint(allocation.bytes));
  global_.map(allocation.address, footprint(allocation.bytes), all_devices_reach(allocation.kind));
}

const Allocation* Memory::find(uint64_t address) const { return find_any(address, 1); }

const Allocation* Memory::find_any(uint64_t address, uint64_t bytes) const {
  const Allocation* found = find_own(address, bytes);
  for (const Memory* peer : peers_) {
    if (found == nullptr) found = peer->find_own(address, bytes);
  }
  return found;
}

const Allocation* Memory::find_own(uint64_t address, uint64_t bytes) const {
  const auto next = allocations_.upper_bound(address);
  if (next != allocations_.begin() && address < std::prev(next)->second.end()) {
    return &std::prev(next)->second;
  }
  return next != allocations_.end() && next->first - address < bytes ? &next->second : nullptr;
}

const Memory::Held* Memory::find_held(uint64_t address) const {
  const auto next = held_.upper_bound(address);
  if (next == held_.begin()) return nullptr;
  const Held& held = std::prev(next)->second;
  return address < held.allocation.end() ? &held : nullptr;
}

void Memory::note_write(uint64_t address) {
  const auto note = [address](Memory& memory) {
    if (const Held* held = memory.find_held(address)) {
      memory.held_.at(held->allocation.address).version = ++memory.last_version_;
    }
  };
  note(*this);
  for (Memory* peer : peers_) note(*peer);
}

uint64_t Memory::gap_after(uint64_t bytes, MemoryKind kind, Owner owner) const {
  if (ledger_ != nullptr && owner != Owner::kInternal) {
    if (!is_small(bytes)) return std::min(footprint(bytes), 64 * kPageBytes);
    return std::clamp(footprint(bytes), kLeastCheckedGap, kMostCheckedGap);
  }
  const bool may_be_an_argument = owner != Owner::kInternal && kind != MemoryKind::kConstant;
  return keeps_apart_ && may_be_an_argument && footprint(bytes) == bytes ? grain_for(bytes) : 0;
}

std::optional<uint64_t> Memory::take_pages(uint64_t bytes, MemoryKind kind, Owner owner,
                                           uint64_t alignment, uint64_t gap) {
  const bool counts = takes_capacity(kind, owner);
  if (counts && bytes > free_bytes()) return std::nullopt;
  const std::optional<uint64_t> address =
      whole_pages(kind, owner).take(bytes + gap, std::max(alignment, kPageBytes));
  if (!address) return std::nullopt;
  global_.map(*address, bytes, all_devices_reach(kind));
  if (counts) device_bytes_ += bytes;
  return address;
}

void Memory::give_pages(uint64_t address, uint64_t bytes, MemoryKind kind, Owner owner) {
  unmap_pages(address, bytes, kind, owner);
  whole_pages(kind, owner).give(address, bytes);
}

void Memory::unmap_pages(uint64_t address, uint64_t bytes, MemoryKind kind, Owner owner) {
  if (owner == Owner::kProgram) process_pages_.forget(address, bytes);
  global_.unmap(address, bytes);
  if (takes_capacity(kind, owner)) device_bytes_ -= bytes;
}

RangeAllocator& Memory::whole_pages(MemoryKind kind, Owner owner) {
  if (owner == Owner::kInternal) return placer_pools(kind).whole;
  if (kind == MemoryKind::kConstant) return constant_pages_;
  return owner == Owner::kProgram ? pages_ : implicit_pages_;
}

RangeAllocator& Memory::shared_pages(MemoryKind kind, Owner owner) {
  if (owner == Owner::kInternal) return placer_pools(kind).shared;
  return shared_pages_.try_emplace({kind, owner}, kPageBytes).first->second;
}

Memory::Pools& Memory::placer_pools(MemoryKind kind) {
  return kind == MemoryKind::kConstant ? placer_constants_ : placer_globals_;
}

bool Memory::are_linked(uint32_t device, uint32_t other) const {
  const exec::GlobalMemory& first = of_device(device).global_;
  const exec::GlobalMemory& second = of_device(other).global_;
  return first.has_peer_access(second) || second.has_peer_access(first);
}

const Memory& Memory::of_device(uint32_t device) const {
  return device == device_ ? *this : **std::ranges::find(peers_, device, &Memory::device_);
}

Memory& Memory::owner_of(const Allocation& allocation) {
  if (allocation.device == device_) return *this;
  return **std::ranges::find(peers_, allocation.device, &Memory::device_);
}

void Memory::add(const Allocation& allocation) {
  list(allocation);
  hold(allocation);
}

uint64_t Memory::spaced(uint64_t bytes) const {
  if (ledger_ != nullptr) return round_up(bytes + kLeastCheckedGap, kAllocationAlignment);
  return round_up(bytes + (keeps_apart_ ? 1 : 0), kAllocationAlignment);
}

// Modules and the heap enter what they hold themselves.
void Memory::enter_in_ledger(const Allocation& allocation) const {
  const Owner owner = allocation.owner;
  if (ledger_ == nullptr || owner == Owner::kModule || owner == Owner::kHeap) return;
  // The host's own writes are not seen, nor those through another mapping.
  const bool written =
      allocation.host_can_access() || owner == Owner::kMapped || owner == Owner::kInternal;
  ledger_->add(allocation.address, allocation.bytes, call_that_made(allocation), written);
}

void Memory::hold(const Allocation& allocation) {
  enter_in_ledger(allocation);
  const bool is_new =
      held_.insert_or_assign(allocation.address, Held{allocation, ++last_version_}).second;
  if (is_new && allocation.host_can_access()) ++host_accessible_count_;
}

void Memory::let_go(const Allocation& allocation) {
  if (ledger_ != nullptr) ledger_->remove(allocation.address);
  const bool was_held = held_.erase(allocation.address) != 0;
  if (was_held && allocation.host_can_access()) --host_accessible_count_;
}

}  // namespace warpwise::device
