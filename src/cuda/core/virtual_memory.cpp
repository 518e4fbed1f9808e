#include "cuda/core/virtual_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "base/bits.h"
#include "cuda/core/process.h"
#include "device/memory.h"

namespace warpwise::cuda {
namespace {

using device::Allocation;
using device::refuse;
using device::Status;

static_assert(VirtualMemory::kGranularity == exec::GlobalMemory::kPageBytes);

constexpr uint64_t kMaxReservationBytes = uint64_t{1} << 47;
constexpr int kUnbacked = MAP_ANONYMOUS | MAP_NORESERVE;

void check_multiple(const char* what, uint64_t value, uint64_t step) {
  if (value == 0 || value % step != 0) {
    refuse(Status::kInvalidValue, "{} is {:#x}, and must be a multiple of {:#x} other than 0", what,
           value, step);
  }
}

/// The entry whose range holds `address`, or the end.
template <typename Ranges>
auto range_at(Ranges& ranges, uint64_t address) {
  auto next = ranges.upper_bound(address);
  if (next == ranges.begin()) return ranges.end();
  --next;
  return address - next->first < next->second.bytes ? next : ranges.end();
}

void withdraw_mapped(device::Memory& memory) {
  std::vector<Allocation> runs;
  for (const auto& [address, allocation] : memory.allocations()) {
    if (allocation.owner == device::Owner::kMapped) runs.push_back(allocation);
  }
  for (const Allocation& run : runs) {
    memory.retire(run);
    memory.let_go(run);
    memory.global().unmap(run.address, run.bytes);
  }
}

}  // namespace

/// Shared pages, so that the host can show them at several addresses and keeps them in between.
class VirtualMemory::Block {
 public:
  Block(uint64_t size, int where) : bytes(size), location(where) {
    if (location != kHost) {
      device_at(location).with_memory([&](device::Memory& memory) {
        if (bytes > memory.free_bytes()) {
          refuse(Status::kOutOfMemory, "{} bytes do not fit: {} are free", bytes,
                 memory.free_bytes());
        }
        memory.recharge(0, bytes);
      });
    }
    pages_ = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | kUnbacked, -1, 0);
    if (pages_ != MAP_FAILED) return;
    refund();
    refuse(Status::kOutOfMemory, "the host has no room for {} bytes", bytes);
  }

  ~Block() {
    munmap(pages_, bytes);
    refund();
  }

  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  void show_at(uint64_t address, uint64_t size) const {
    void* const place = exec::host_pointer(address);
    if (mremap(pages_, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, place) != place) {
      refuse(Status::kOutOfMemory, "the host refused another mapping");
    }
  }

  const uint64_t bytes;
  const int location;

 private:
  void refund() const {
    if (location == kHost) return;
    device_at(location).with_memory([&](device::Memory& memory) { memory.recharge(bytes, 0); });
  }

  void* pages_;
};

VirtualMemory& VirtualMemory::instance() {
  static auto* const memory = new VirtualMemory;
  return *memory;
}

uint64_t VirtualMemory::reserve(uint64_t bytes, uint64_t alignment) {
  check_multiple("the size", bytes, getpagesize());
  if (std::popcount(alignment) > 1) {
    refuse(Status::kInvalidValue, "the alignment is {}, and must be a power of two", alignment);
  }
  alignment = std::max(alignment, kGranularity);
  const uint64_t needed = round_up(bytes, kGranularity) + alignment - kGranularity;
  std::optional<uint64_t> taken;
  if (std::max(bytes, alignment) <= kMaxReservationBytes) {
    the_device().with_memory([&](device::Memory& memory) { taken = memory.reserve(needed); });
  }
  if (!taken) refuse(Status::kOutOfMemory, "there are no addresses left for {} bytes", bytes);
  const std::scoped_lock lock(mutex_);
  const uint64_t address = round_up(*taken, alignment);
  reservations_[address] = {bytes, static_cast<int>(the_device().ordinal()), *taken, needed};
  return address;
}

void VirtualMemory::free_reservation(uint64_t address, uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto found = reservations_.find(address);
  if (found == reservations_.end() || found->second.bytes != bytes) {
    refuse(Status::kInvalidValue, "no reservation of {} bytes starts at the address", bytes);
  }
  if (overlaps_mapping(address, bytes)) {
    refuse(Status::kInvalidValue, "part of the reservation is still mapped");
  }
  device_at(found->second.device).with_memory([&](device::Memory& memory) {
    memory.unreserve(found->second.taken, found->second.taken_bytes);
  });
  reservations_.erase(found);
}

uint64_t VirtualMemory::create(uint64_t bytes, int location) {
  check_multiple("the size", bytes, kGranularity);
  auto block = std::make_shared<const Block>(bytes, location);
  const std::scoped_lock lock(mutex_);
  handles_[++last_handle_] = {std::move(block), 1};
  return last_handle_;
}

uint64_t VirtualMemory::retain(uint64_t address) {
  const std::scoped_lock lock(mutex_);
  const auto found = range_at(mappings_, address);
  if (found == mappings_.end()) refuse(Status::kInvalidValue, "");  // Asking is how programs tell.
  Handle& handle = handles_[found->second.handle];
  handle = {found->second.block, handle.holders + 1};
  return found->second.handle;
}

void VirtualMemory::release(uint64_t handle) {
  const std::scoped_lock lock(mutex_);
  if (--handle_at(handle).holders == 0) handles_.erase(handle);
}

void VirtualMemory::check_handle(uint64_t handle) {
  const std::scoped_lock lock(mutex_);
  handle_at(handle);
}

void VirtualMemory::map(uint64_t address, uint64_t bytes, uint64_t handle) {
  check_multiple("the address", address, kGranularity);
  check_multiple("the size", bytes, kGranularity);
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<const Block> block = handle_at(handle).block;
  if (bytes > block->bytes) {
    refuse(Status::kInvalidValue, "the size is {}, and the memory has {} bytes", bytes,
           block->bytes);
  }
  if (!is_reserved(address, bytes)) refuse(Status::kInvalidValue, "the range is not reserved");
  if (overlaps_mapping(address, bytes))
    refuse(Status::kInvalidValue, "the range is already mapped");
  block->show_at(address, bytes);
  mappings_[address] = {bytes, range_at(reservations_, address)->second.device, handle, block};
}

void VirtualMemory::unmap(uint64_t address, uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto [first, last] = whole_mappings(address, bytes);
  const int device = first->second.device;
  // Work runs late, so any of it may still use the memory. A fault is for other calls to report.
  the_device().finish_work();
  mappings_.erase(first, last);
  publish(device);
  if (mmap(exec::host_pointer(address), bytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_FIXED | kUnbacked, -1, 0) == MAP_FAILED) {
    throw std::bad_alloc();
  }
}

void VirtualMemory::set_access(uint64_t address, uint64_t bytes, int location, unsigned access) {
  const std::scoped_lock lock(mutex_);
  const auto [first, last] = whole_mappings(address, bytes);
  if (location == kHost && std::any_of(first, last, [](const auto& mapping) {
        return mapping.second.block->location != kHost;
      })) {
    refuse(Status::kInvalidValue, "the host cannot be given access to a device's memory");
  }
  if (access == 0) the_device().finish_work();
  std::for_each(first, last, [&](auto& mapping) {
    mapping.second.access[location] = access;
    if (access == 0) mapping.second.access.erase(location);
  });
  publish(first->second.device);
}

std::optional<VirtualMemory::Place> VirtualMemory::place_of(uint64_t address) {
  const std::scoped_lock lock(mutex_);
  const auto reservation = range_at(reservations_, address);
  if (reservation == reservations_.end()) return std::nullopt;
  const auto found = range_at(mappings_, address);
  if (found == mappings_.end()) return Place{reservation->first, reservation->second.bytes};
  const Mapping& mapping = found->second;
  return Place{reservation->first, reservation->second.bytes, mapping.handle, found->first,
               mapping.bytes,      mapping.block->location,   mapping.access};
}

VirtualMemory::Handle& VirtualMemory::handle_at(uint64_t handle) {
  const auto found = handles_.find(handle);
  if (found == handles_.end()) {
    refuse(Status::kInvalidValue, "the handle was released, or does not come from cuMemCreate");
  }
  return found->second;
}

/// Reservations that touch count as one.
bool VirtualMemory::is_reserved(uint64_t address, uint64_t bytes) const {
  for (uint64_t covered = 0; covered < bytes;) {
    const auto found = range_at(reservations_, address + covered);
    if (found == reservations_.end()) return false;
    covered = found->first + found->second.bytes - address;
  }
  return true;
}

bool VirtualMemory::overlaps_mapping(uint64_t address, uint64_t bytes) const {
  const auto next = mappings_.lower_bound(address);
  return range_at(mappings_, address) != mappings_.end() ||
         (next != mappings_.end() && next->first - address < bytes);
}

auto VirtualMemory::whole_mappings(uint64_t address, uint64_t bytes)
    -> std::pair<Mappings::iterator, Mappings::iterator> {
  const auto first = mappings_.find(address);
  auto last = first;
  uint64_t covered = 0;
  for (; last != mappings_.end() && covered < bytes && last->first == address + covered; ++last) {
    covered += last->second.bytes;
  }
  if (bytes == 0 || covered != bytes) {
    refuse(Status::kInvalidValue, "the {} bytes are not one or more whole mappings", bytes);
  }
  return {first, last};
}

void VirtualMemory::publish(int device) const {
  device_at(device).with_memory([&](device::Memory& memory) {
    withdraw_mapped(memory);
    std::vector<Allocation> runs;
    for (const auto& [address, mapping] : mappings_) {
      if (mapping.device != device || mapping.access.empty()) continue;
      memory.global().map(address, mapping.bytes,
                          mapping.access.size() > mapping.access.count(device));
      const auto kind = mapping.block->location == kHost ? device::MemoryKind::kPinned
                                                         : device::MemoryKind::kDevice;
      if (runs.empty() || runs.back().end() != address || runs.back().kind != kind) {
        runs.push_back({address, 0, kind, device::Owner::kMapped, 0, memory.device()});
      }
      runs.back().bytes += mapping.bytes;
    }
    for (const Allocation& run : runs) {
      memory.list(run);
      memory.hold(run);
    }
  });
}

}  // namespace warpwise::cuda
