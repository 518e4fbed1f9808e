#pragma once

#include <cstdint>

#include "quco/bus.h"
#include "quco/firmware.h"
#include "quco/record.h"

namespace warpwise::quco {

/// Of one run. The paper's firmware takes under 10,000.
constexpr uint64_t kMaxFirmwareCycles = 2'000'000;

/// The QuCo unit: a core with its firmware and memories. Its data buffer lasts from run to run.
class Unit {
 public:
  Unit(Firmware firmware, const Table& table);

  /// Runs the firmware. Throws an Error if it faults or does not end.
  Record run(const Request& request);

  /// The same for a valid request. It is also an Error if there is no answer, or an unsafe one.
  Record configure(const Request& request);

 private:
  Firmware firmware_;
  Bus bus_;
  uint32_t last_pc_ = 0;
};

}  // namespace warpwise::quco
