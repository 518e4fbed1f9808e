#pragma once

#include <cstdint>
#include <vector>

#include "lower/ir.h"

namespace warpwise::lower {

/// The registers whose values are still needed where each block begins and ends.
///
/// It is the liveness of one thread. That is enough under divergence, because an operation writes
/// only the lanes that run it.
struct Liveness {
  explicit Liveness(const Routine& routine);

  std::vector<std::vector<uint32_t>> in;
  std::vector<std::vector<uint32_t>> out;
};

}  // namespace warpwise::lower
