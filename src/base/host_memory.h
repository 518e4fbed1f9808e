#pragma once

#include <cstdint>

namespace warpwise {

/// Whether the host's address space has something mapped at every byte of the range.
bool host_has_mapped(uint64_t address, uint64_t bytes);

}  // namespace warpwise
