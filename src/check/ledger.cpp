#include "check/ledger.h"

#include <algorithm>

#include "base/error.h"

namespace warpwise::check {
namespace {

constexpr size_t kFreedRegionsKept = 1 << 16;
/// Further from an allocation than this, an address says nothing about it.
constexpr uint64_t kNearBytes = uint64_t{16} << 30;

}  // namespace

void Ledger::add(uint64_t address, uint64_t bytes, std::string_view call, bool written) {
  const std::scoped_lock lock(mutex_);
  insert(address, bytes, text("allocation {} of {}", ++calls_[std::string(call)], call), written);
}

void Ledger::add_variable(uint64_t address, uint64_t bytes, std::string_view name) {
  const std::scoped_lock lock(mutex_);
  insert(address, bytes, std::string(name), true);
}

void Ledger::insert(uint64_t address, uint64_t bytes, std::string name, bool written) {
  auto old = regions_.lower_bound(address);
  if (old != regions_.begin() && std::prev(old)->second->holds(address, 1)) --old;
  while (old != regions_.end() && old->first < address + std::max<uint64_t>(bytes, 1)) {
    old->second->freed = true;
    old = regions_.erase(old);
  }
  Region& region = *(regions_[address] = std::make_shared<Region>());
  region.address = address;
  region.bytes = bytes;
  region.name = std::move(name);
  region.written.reset(bytes, written);
}

void Ledger::remove(uint64_t address) {
  const std::scoped_lock lock(mutex_);
  const auto found = regions_.find(address);
  if (found == regions_.end() || found->second->freed.exchange(true)) return;
  found->second->written.reset(found->second->bytes, true);
  freed_.push_back(found->second);
  if (freed_.size() <= kFreedRegionsKept) return;
  const auto oldest = regions_.find(freed_.front()->address);
  if (oldest != regions_.end() && oldest->second == freed_.front()) regions_.erase(oldest);
  freed_.pop_front();
}

void Ledger::note_write(uint64_t address, uint64_t bytes) {
  const std::shared_ptr<Region> region = nearest(address);
  if (!region || !region->holds(address, 1)) return;
  const uint64_t offset = address - region->address;
  region->written.set(offset, std::min(bytes, region->bytes - offset));
}

std::shared_ptr<Region> Ledger::nearest(uint64_t address) const {
  const std::scoped_lock lock(mutex_);
  const auto next = regions_.upper_bound(address);
  const uint64_t ahead = next != regions_.end() ? next->first - address : kNearBytes;
  if (next != regions_.begin()) {
    const std::shared_ptr<Region>& last = std::prev(next)->second;
    const uint64_t behind = address - std::min(address, last->address + last->bytes);
    // Overruns are commoner than underruns, and go further.
    if (behind / 8 < ahead && behind < kNearBytes) return last;
  }
  return ahead < kNearBytes ? next->second : nullptr;
}

}  // namespace warpwise::check
