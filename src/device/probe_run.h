#pragma once

#include <cstddef>

#include "device/memory.h"
#include "device/placed_code.h"
#include "passes/placement/binding.h"
#include "placer/backend.h"

namespace warpwise::device {

struct ProbeRequest {
  const PlacedCode& code;
  passes::Binding binding;  // Its first word is left for the log's address.
  uint32_t blocks = 0;
  size_t log_bytes = 0;
  bool timed = false;
};

/// Runs a probe of `launch` on memory as it is now, and leaves no trace. With a clock, it has a GPU
/// of its own, whose caches are empty. Throws an Error if it does not complete.
placer::ProbeResult run_probe(ProbeRequest request, const Launch& launch, const spec::Gpu& gpu,
                              Memory& memory);

}  // namespace warpwise::device
