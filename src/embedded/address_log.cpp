#include "embedded/address_log.h"

#include <algorithm>

#include "embedded/calls.h"

namespace warpwise::embedded {

void AddressLog::note(const void* pointer) {
  constexpr size_t kMaxAddresses = size_t{1} << 16;
  const std::scoped_lock lock(mutex_);
  if (stamps_.size() == kMaxAddresses) {
    stamps_.clear();
    forgotten_ = clock_;
  }
  stamps_[address_of(pointer)] = ++clock_;
}

uint64_t AddressLog::latest(const passes::Extent& extent) {
  const std::scoped_lock lock(mutex_);
  const auto end = stamps_.lower_bound(extent.base + extent.bytes);
  const auto first = stamps_.lower_bound(extent.base);
  if (first == end) return forgotten_;
  // Only the latest is kept, so that an array that was copied row by row is walked once.
  for (auto next = std::next(first); next != end; next = stamps_.erase(next)) {
    first->second = std::max(first->second, next->second);
  }
  return first->second;
}

AddressLog& writes() {
  static AddressLog log;
  return log;
}

AddressLog& frees() {
  static AddressLog log;
  return log;
}

}  // namespace warpwise::embedded
