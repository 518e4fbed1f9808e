// A kernel's compute intensity: its operations for each byte of global traffic.

#pragma once

#include "warpwise/quco/interface.h"
#include "warpwise/quco/real.h"

namespace warpwise::quco {

/// If nobody knows: neither low nor high, in the paper's terms.
constexpr float kUsualIntensity = 2;

inline Real queued_bytes_per_column(const Request& request) {
  Real bytes;
  for (uint32_t index = 0; index < request.queue_count; ++index) {
    bytes = bytes + request.queues[index].rows * request.queues[index].element_bytes;
  }
  return bytes;
}

inline Real intensity_of(const Request& request) {
  if (request.intensity >= 0) return request.intensity;
  if (request.work.instructions <= 0) return kUsualIntensity;
  return request.work.operations / (queued_bytes_per_column(request) + request.work.stored_bytes);
}

/// What the PTX said. With only an intensity, the work of a typical kernel that has it, so that a
/// program that gives one gets the same choice with and without the unit.
inline Work work_of(const Request& request) {
  if (request.intensity < 0 && request.work.instructions > 0) return request.work;
  // A warp's multiply-add is 64 operations, and comes with 0.4 other instructions. A load is 512
  // bytes.
  const Real bytes = queued_bytes_per_column(request);
  const Real operations = intensity_of(request) * bytes;
  return {operations.value(), (operations * 1.4F / 64 + bytes / 512).value(), bytes.value(), 0};
}

}  // namespace warpwise::quco
