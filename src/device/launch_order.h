#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "device/observer.h"

namespace warpwise::device {

/// Passes records on in the order of the launch calls, whatever the order in which launches end.
class LaunchOrder {
 public:
  explicit LaunchOrder(Observer& observer) : observer_(observer) {}

  /// Launches are numbered from 0. One that was dropped has no record.
  void add(uint64_t number, std::optional<LaunchRecord> record);
  /// Between the two, any number of launches have this number: those of a graph's conditional node.
  void open(uint64_t number) { open_.insert(number); }
  void close(uint64_t number);
  /// Waits no longer for earlier launches, which may now never run.
  void flush();

 private:
  void release();

  Observer& observer_;
  std::multimap<uint64_t, std::optional<LaunchRecord>> held_;
  std::set<uint64_t> open_;
  uint64_t next_ = 0;
};

}  // namespace warpwise::device
