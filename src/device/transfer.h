#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "spec/gpu.h"

namespace warpwise::device {

class Memory;

/// Slices of rows of `width` bytes.
struct Extent {
  uint64_t width = 0;
  uint64_t height = 1;
  uint64_t depth = 1;

  bool empty() const { return width == 0 || height == 0 || depth == 0; }
  uint64_t bytes() const { return width * height * depth; }
};

/// Where an Extent lies. A pitch is the distance between the starts of two rows, or two slices.
struct Place {
  uint64_t address = 0;
  uint64_t row_pitch = 0;
  uint64_t slice_pitch = 0;
};

/// What the program says about the ends of a copy. The values are cudaMemcpyKind's.
enum class Direction : uint8_t { kHostToHost, kToDevice, kToHost, kDeviceToDevice, kInferred };

struct Copy {
  Place to;
  Place from;
  Extent extent;
  Direction direction = Direction::kInferred;
};

struct Fill {
  Place to;
  Extent extent;
  uint32_t value = 0;
  uint8_t element_bytes = 1;  // 1, 2 or 4: how much of the value is repeated.
  uint64_t stream = 0;        // The serial number, set as it is submitted.
};

/// A copy that has been checked, and whose direction is the real one.
struct CheckedCopy {
  Copy copy;
  std::vector<std::byte> staged;  // If not empty, the source as it was at the call.
  bool host_must_wait = false;    // It uses pageable memory, which the program may reuse at once.
  /// Of a copy between two GPUs: 1 with peer access, else 2, through the host.
  uint32_t peer_hops = 0;
  uint64_t stream = 0;  // As in Fill.
};

/// Both throw a Refusal unless each end lies within one allocation, or in ordinary host memory
/// where that is allowed. The extent is not empty.
CheckedCopy check(const Copy& copy, const Memory& memory);
void check(const Fill& fill, const Memory& memory);

/// As in CheckedCopy.
uint32_t peer_hops(const Copy& copy, const Memory& memory);

void perform(const CheckedCopy& checked);
void perform(const Fill& fill);

double duration_ns(const Copy& copy, const spec::Gpu& gpu);
double duration_ns(const CheckedCopy& checked, const spec::Gpu& gpu);
double duration_ns(const Fill& fill, const spec::Gpu& gpu);

/// The time that DRAM needs to move `bytes` at its sustained rate.
double dram_ns(double bytes, const spec::Gpu& gpu);

}  // namespace warpwise::device
