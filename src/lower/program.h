#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "alu/alu.h"
#include "lower/matrix/product.h"
#include "lower/op.h"
#include "lower/register_layout.h"

namespace warpwise::lower {

struct Parameter {
  uint32_t offset = 0;
  uint32_t size = 0;
};

/// One entry of the launch's constants: the same value in every lane. A few depend on the block's
/// rank in its cluster.
struct Constant {
  enum class Source : uint8_t {
    kLiteral,         // `value`
    kParameter,       // `size` bytes at offset `value` of the parameters
    kBlockSize,       // Dimension `value` of the block
    kGridSize,        // Dimension `value` of the grid
    kClusterSize,     // Dimension `value` of the cluster, in blocks. 3 is all of them.
    kClusterCount,    // Dimension `value` of the grid, in clusters
    kPlaceInCluster,  // The block's coordinate `value` there. 3 is its rank.
    kHasClusters,
    kSharedAddress,  // `value` plus where the block's shared memory lies in its cluster's
    kDynamicShared,
    kAllocatedShared,  // What a block is given, with the reserved bytes, less `value`
    kGridId,
    kSmCount,
    kWarpsPerSm,
    kWorkspace,       // A cooperative launch's, shifted right by `value`
    kConstantSpace,   // The generic address at which .const variables begin
    kConstantMemory,  // `size` bytes at offset `value` from there, as the launch begins
  };

  Source source = Source::kLiteral;
  alu::RegisterClass register_class = alu::RegisterClass::kWord;
  uint8_t size = 0;
  bool sign_extend = false;
  uint64_t value = 0;

  auto operator<=>(const Constant&) const = default;
};

struct PlacedConstant {
  Constant constant;
  uint32_t offset = 0;
};

/// Where an operation came from.
struct Origin {
  uint32_t file = 0;  // Into Program::files.
  uint32_t line = 0;  // 0 without line information.
  uint32_t ptx_line = 0;
  bool in_library = false;  // The line is the toolkit's or the system's, not the user's.
  bool steering = false;    // A pass added it, only to steer the warp.
};

/// An entry of a switch table, or of the table of functions that can be called by address.
struct Target {
  uint64_t key = 0;
  uint32_t op = 0;
};

struct SharedVariable {
  std::string name;  // Mangled.
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

struct OperandList {
  std::vector<alu::Operand> results;
  std::vector<alu::Operand> sources;
};

/// A kernel and everything it calls, ready to run. It starts at the first operation.
struct Program {
  std::string name;  // Mangled.
  std::vector<Parameter> parameters;
  uint32_t parameter_bytes = 0;

  uint32_t static_shared_bytes = 0;
  uint32_t dynamic_shared_offset = 0;  // Counts the reserved bytes too.
  uint32_t local_bytes = 0;            // For each thread, along the deepest chain of calls.
  bool recursive = false;              // Or uses alloca: `local_bytes` is then only a start.
  bool maps_ranks = false;  // It has mapa or getctarank, so shared addresses say whose they are.
  bool has_cluster_barrier = false;
  uint32_t registers = 0;  // For each thread, by our own allocation.

  // Only with Options::for_checking.
  std::vector<SharedVariable> shared_variables;
  bool has_dynamic_shared = false;
  std::optional<uint32_t> exact_local_bytes;  // Before rounding, if there is just one frame.

  std::vector<Op> ops;
  std::vector<Origin> origins;  // One for each operation.
  std::vector<std::string> files;
  std::vector<PlacedConstant> constants;
  std::vector<std::vector<Target>> target_tables;  // Each sorted by key.
  std::vector<std::string> messages;               // Of unsupported operations.
  std::vector<Product> products;
  std::vector<OperandList> operand_lists;

  uint32_t constant_bytes = 0;
  RegisterLayout register_layout;
  alu::SimdTarget target{};
};

}  // namespace warpwise::lower
