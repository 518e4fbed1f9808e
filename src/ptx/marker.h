#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ptx/ast.h"

namespace warpwise::ptx {

/// A note to warpwise inside a function: `{ .reg .pred warpwise_KIND_THRESHOLD_NAME; }`.
///
/// It is a declaration because a fat binary drops comments, and ptxas warns of unknown pragmas.
struct Marker {
  enum class Kind : uint8_t {
    // Hints, which <warpwise/reconverge.cuh> writes.
    kPredict,     // Threads that pass here are likely to reach the point or function `name`.
    kReconverge,  // That point.
    // <warpwise/tile_queue.cuh>: when each of `name` warps has passed here, their block is
    // `threshold` columns further into its tile.
    kColumns,
    // Operations on the convergence barrier `name` of this function. Only the simulator has them.
    kJoin,
    kWait,
    kCancel,
    // The instructions from here to the closing brace only steer the warp.
    kSteering,
  };

  Kind kind = Kind::kSteering;
  uint32_t threshold = 0;  // Lanes that are enough to go on. 0 if none is given.
  std::string name;

  bool operator==(const Marker&) const = default;
};

std::optional<Marker> marker_in(const Variable& variable);
std::optional<Marker> marker_in(const Statement& statement);

/// Without its braces.
Variable declaration_of(const Marker& marker);

}  // namespace warpwise::ptx
