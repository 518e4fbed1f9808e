#include "exec/texture/cubemap.h"

#include <cmath>

#include "exec/texture/texture.h"

namespace warpwise::exec {
namespace {

/// The axes of a direction that run along a face. Faces 2n and 2n + 1 are the two ends of axis n.
struct FaceAxes {
  unsigned s;
  float s_sign;
  unsigned t;
  float t_sign;
};

constexpr std::array<FaceAxes, kCubeFaces> kFaceAxes = {
    {{2, -1, 1, -1}, {2, 1, 1, -1}, {0, 1, 2, 1}, {0, 1, 2, -1}, {0, 1, 1, -1}, {0, -1, 1, -1}}};

}  // namespace

CubePoint project_on_cube(const std::array<float, 3>& direction) {
  unsigned major = 0;
  for (unsigned axis = 1; axis < 3; ++axis) {
    if (std::abs(direction[axis]) >= std::abs(direction[major])) major = axis;
  }
  const uint32_t face = 2 * major + (direction[major] < 0 ? 1 : 0);
  const FaceAxes& axes = kFaceAxes[face];
  const float length = std::abs(direction[major]);
  return {face, (axes.s_sign * direction[axes.s] / length + 1) / 2,
          (axes.t_sign * direction[axes.t] / length + 1) / 2};
}

std::array<float, 3> gradient_on_cube(const std::array<float, 3>& direction,
                                      const std::array<float, 3>& step) {
  const uint32_t face = project_on_cube(direction).face;
  const double major = direction[face / 2];
  const auto along = [&](unsigned axis, float sign) {
    const double change = step[axis] * major - double{direction[axis]} * step[face / 2];
    return static_cast<float>(sign * change / (2 * major * std::abs(major)));
  };
  const FaceAxes& axes = kFaceAxes[face];
  return {along(axes.s, axes.s_sign), along(axes.t, axes.t_sign), 0};
}

std::array<float, 3> direction_of(const CubePoint& point) {
  const FaceAxes& axes = kFaceAxes[point.face];
  std::array<float, 3> direction{};
  direction[point.face / 2] = point.face % 2 == 0 ? 1 : -1;
  direction[axes.s] = axes.s_sign * (2 * point.s - 1);
  direction[axes.t] = axes.t_sign * (2 * point.t - 1);
  return direction;
}

}  // namespace warpwise::exec
