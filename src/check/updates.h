#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "check/state.h"

namespace warpwise::check {

/// Finds the plain loads and stores that update an address, as those of `*total += 1` do.
class Updates {
 public:
  explicit Updates(const lower::Program& program) : program_(program) {}

  /// The store of the update that this load or store is part of, or 0.
  uint32_t store_of(uint32_t op);
  /// Whether the step is the store of an update that two threads cannot make as one: making it
  /// twice gives another value than making it once, and the thread has no other use for the value.
  bool accumulates(const Step& step);

 private:
  struct Link {
    uint32_t op;
    uint32_t carried;  // A bit for each source that comes from the load.
  };

  struct Update {
    uint32_t load = 0;
    std::vector<Link> chain;
    bool escapes = false;
    std::optional<bool> accumulates;
  };

  void follow(uint32_t load);
  uint64_t apply(const Update& update, const Step& step, uint64_t value) const;

  const lower::Program& program_;
  std::vector<uint32_t> stores_;                  // By operation. Empty until it is needed.
  std::unordered_map<uint32_t, Update> updates_;  // By store.
};

}  // namespace warpwise::check
