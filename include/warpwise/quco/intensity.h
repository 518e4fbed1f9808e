// A kernel's compute intensity: its operations for each byte of global traffic.

#pragma once

#include "warpwise/quco/interface.h"
#include "warpwise/quco/real.h"

namespace warpwise::quco {

/// If nobody knows: neither low nor high, in the paper's terms.
constexpr float kUsualIntensity = 2;

/// The global traffic of a block for one column, as a kernel without queues would have it.
inline Real bytes_per_column(const Request& request) {
  Real bytes = request.work.stored_bytes;
  for (uint32_t index = 0; index < request.queue_count; ++index) {
    bytes = bytes + request.queues[index].rows * request.queues[index].element_bytes;
  }
  return bytes;
}

inline Real intensity_of(const Request& request) {
  if (request.intensity >= 0) return request.intensity;
  if (request.work.instructions > 0) return request.work.operations / bytes_per_column(request);
  return kUsualIntensity;
}

}  // namespace warpwise::quco
