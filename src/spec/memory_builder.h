#pragma once

#include <span>

#include "spec/keys.h"
#include "spec/memory_system.h"
#include "spec/memory_tables.h"

namespace warpwise::spec {

/// Works out the tables that are enabled, which include the standard ones. `keys` are the
/// description's other keys, with their final values. Throws an Error that gives the place.
MemorySystem build_memory_system(const MemoryTables& tables, std::span<const Key> keys);

}  // namespace warpwise::spec
