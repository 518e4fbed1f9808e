#pragma once

#include <array>
#include <cstdint>

namespace warpwise::exec {

/// Where a direction from the centre of a cube meets it.
struct CubePoint {
  uint32_t face = 0;
  float s = 0;  // From 0 to 1 across the face, like the next.
  float t = 0;
};

CubePoint project_on_cube(const std::array<float, 3>& direction);

/// How fast that point moves along s and t, as the direction changes by `step`.
std::array<float, 3> gradient_on_cube(const std::array<float, 3>& direction,
                                      const std::array<float, 3>& step);

/// The reverse of the projection. The point may lie beyond the edges of its face.
std::array<float, 3> direction_of(const CubePoint& point);

}  // namespace warpwise::exec
