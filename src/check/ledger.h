#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "check/written_bytes.h"

namespace warpwise::check {

/// An allocation or a variable in global memory.
struct Region {
  uint64_t address = 0;
  uint64_t bytes = 0;
  std::string name;
  std::atomic<bool> freed = false;
  WrittenBytes written;

  bool holds(uint64_t first, uint64_t count) const {
    return first - address < bytes && count <= bytes - (first - address);
  }
};

/// The global memory of all of a process's devices, to the byte. Any thread may call it.
class Ledger {
 public:
  /// `call` made it. It replaces whatever had those addresses.
  void add(uint64_t address, uint64_t bytes, std::string_view call, bool written);
  void add_variable(uint64_t address, uint64_t bytes, std::string_view name);
  void remove(uint64_t address);

  /// The host has written these bytes. Those outside every region are ignored.
  void note_write(uint64_t address, uint64_t bytes);

  /// The region that holds `address`, or else the nearest. It may be freed. Null if none is near.
  std::shared_ptr<Region> nearest(uint64_t address) const;

 private:
  void insert(uint64_t address, uint64_t bytes, std::string name, bool written);

  mutable std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Region>> regions_;
  std::deque<std::shared_ptr<Region>> freed_;
  std::map<std::string, uint64_t, std::less<>> calls_;
};

}  // namespace warpwise::check
