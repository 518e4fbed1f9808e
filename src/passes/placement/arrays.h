#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "passes/flow/flow_graph.h"
#include "passes/place.h"
#include "ptx/ast.h"
#include "spec/route.h"

namespace warpwise::passes {

/// How an access's address differs between the lanes of a warp. Each covers those before it.
enum class AccessPattern : uint8_t {
  kUniform,    // Not at all.
  kAffine,     // By multiples of the thread's index.
  kIrregular,  // In any other way, or it comes from data.
};

std::string_view name_of(AccessPattern pattern);

/// What a kernel reaches from one pointer among its parameters, or one variable of its module.
struct Array {
  std::string name;      // "arg2", "arg0+8" for a member of a structure, or a variable's.
  std::string variable;  // Its name in the PTX. Empty for a parameter.
  uint32_t parameter = 0;
  uint32_t offset = 0;  // Of the pointer, in the parameter.

  spec::Route route = spec::Route::kGlobal;         // Of most of its loads, as they are written.
  AccessPattern pattern = AccessPattern::kUniform;  // Covers all its sites.
  bool written = false;                             // The kernel may write it.
  bool never_written = false;  // A variable that no code of the module can write.
  bool steers = false;         // Its values reach an address or a branch.
  bool polled = false;         // It steers through an atomic or a load that skips L1.
  std::string pinned;          // Why its loads must stay as they are, whatever the launch.
};

/// An instruction that reaches exactly one array.
struct Site {
  uint32_t array = 0;
  uint32_t block = 0;                        // Of the graph.
  uint32_t statement = 0;                    // In the block's code.
  uint32_t bytes = 0;                        // For one lane.
  bool writes = false;                       // A store or an atomic.
  bool movable = false;                      // A plain load, which takes the route of its array.
  spec::Route route = spec::Route::kGlobal;  // As it is written.
  AccessPattern pattern = AccessPattern::kUniform;
  /// Round trips that its block makes before it can start, for its address or behind a store that
  /// it cannot be proved to pass. Loads of one depth overlap.
  uint32_t depth = 0;
  uint32_t free_depth = 0;  // For its address alone: by a route that passes every store.
  Place place;
};

/// Estimates of the machine operations in one pass through a block, its sites included.
struct BlockWork {
  uint32_t operations = 0;
  // Of those.
  uint32_t fp64 = 0;
  uint32_t special = 0;  // For the special function unit.
  uint32_t shared = 0;   // Accesses to shared and local memory, and shuffles.
};

/// Some bytes of a parameter.
struct Scalar {
  uint32_t parameter = 0;
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

/// A kernel that is ready to be placed: all its calls are inlined, and its roundings pinned.
struct KernelArrays {
  /// The kernel, alone but for the variables and external functions that it names.
  ptx::Module module;
  FlowGraph graph;              // Its body.
  std::vector<BlockWork> work;  // For each block of the graph.
  std::vector<Array> arrays;    // Every global or constant variable that it names is one.
  std::vector<Site> sites;      // In the order of blocks, then of statements.
  uint32_t static_shared_bytes = 0;
  std::vector<uint32_t> parameter_bytes;  // Of each.
  std::vector<Scalar> steering_scalars;   // They reach an address or a branch. Pointers do, too.

  const ptx::Function& kernel() const;
};

/// Throws a Refusal if no array can be proved safe to move: as when the kernel writes through a
/// pointer of unknown origin, or may synchronise with a writer outside it.
KernelArrays find_arrays(const ptx::Module& module, const ptx::Function& kernel);

}  // namespace warpwise::passes
