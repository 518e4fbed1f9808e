#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace warpwise::timing {

using CounterSums = std::map<std::string, uint64_t>;

/// The counters of one plug-in. Each SM or slice has its own, so that no two threads write one.
class Counters {
 public:
  /// `prefix` is such as "scheduler".
  explicit Counters(std::string_view prefix) : prefix_(prefix) {}

  /// Throws an Error for a name that reports could not show, or for too many.
  uint64_t& find(std::string_view name, uint32_t owner);

  /// Adds what has been counted since the last call, as "prefix.name".
  void take(CounterSums& sums);

 private:
  struct alignas(64) Cell {
    uint64_t count = 0;
    uint64_t taken = 0;
  };

  std::string prefix_;
  std::map<std::string, std::map<uint32_t, Cell>, std::less<>> cells_;
};

}  // namespace warpwise::timing
