#include "device/launch_order.h"

#include <algorithm>
#include <utility>

namespace warpwise::device {

void LaunchOrder::add(uint64_t number, std::optional<LaunchRecord> record) {
  held_.emplace(number, std::move(record));
  release();
}

void LaunchOrder::close(uint64_t number) {
  open_.erase(number);
  add(number, std::nullopt);
}

void LaunchOrder::flush() {
  if (!held_.empty()) next_ = held_.rbegin()->first;
  release();
}

void LaunchOrder::release() {
  while (!held_.empty() && held_.begin()->first <= next_) {
    const auto first = held_.extract(held_.begin());
    next_ = std::max(next_, first.key() + (open_.contains(first.key()) ? 0 : 1));
    if (const std::optional<LaunchRecord>& record = first.mapped()) observer_.launch_ended(*record);
  }
}

}  // namespace warpwise::device
