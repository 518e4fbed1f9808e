#include "cuda/front/arguments.h"

#include <algorithm>

#include "device/architecture.h"

namespace warpwise::cuda {

void check_device(int ordinal) { device_at(ordinal); }

void check_flags(uint64_t flags, uint64_t allowed) {
  if ((flags & ~allowed) != 0) {
    refuse(Status::kInvalidValue, "the flags {:#x} mean nothing here", flags & ~allowed);
  }
}

void check_range(const char* what, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most) {
    refuse(Status::kInvalidValue, "{} is {}, and must be from {} to {}", what, value, least, most);
  }
}

int clamp_priority(int priority) {
  const uint32_t architecture = device::own_architecture(the_device().gpu());
  if (architecture < 35) return 0;
  return std::clamp(priority, architecture < 70 ? -1 : -5, 0);
}

}  // namespace warpwise::cuda
