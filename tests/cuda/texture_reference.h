#pragma once

// Texture fetching on the CPU, as the appendix of the CUDA programming guide describes it.

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

struct Reference {
  int dimensions = 1;
  std::array<int, 3> size{1, 1, 1};
  std::vector<float> texels;
  cudaTextureDesc mode{};

  /// The coordinate in texels, after the addressing mode has folded it.
  double folded(int axis, double x) const {
    if (!mode.normalizedCoords) return x;
    const double whole = std::floor(x);
    if (mode.addressMode[axis] == cudaAddressModeWrap) x -= whole;
    if (mode.addressMode[axis] == cudaAddressModeMirror) {
      x = std::fmod(whole, 2) == 0 ? x - whole : 1 - (x - whole);
    }
    return x * size[axis];
  }

  double texel(std::array<int, 3> at) const {
    for (int axis = 0; axis < dimensions; ++axis) {
      if (at[axis] >= 0 && at[axis] < size[axis]) continue;
      if (mode.addressMode[axis] == cudaAddressModeBorder) return mode.borderColor[0];
      const bool wraps = mode.normalizedCoords && mode.addressMode[axis] == cudaAddressModeWrap;
      at[axis] = (at[axis] < 0) == wraps ? size[axis] - 1 : 0;
    }
    return texels[(at[2] * size[1] + at[1]) * size[0] + at[0]];
  }

  double fetch(std::array<double, 3> x, int layer = 0) const { return along(0, x, {0, 0, layer}); }

  double along(int axis, const std::array<double, 3>& x, std::array<int, 3> at) const {
    if (axis == dimensions) return texel(at);
    const bool linear = mode.filterMode == cudaFilterModeLinear;
    const double position = folded(axis, x[axis]) - (linear ? 0.5 : 0);
    at[axis] = static_cast<int>(std::floor(position));
    const double alpha = linear ? std::round((position - at[axis]) * 256) / 256 : 0;
    const double near = along(axis + 1, x, at);
    ++at[axis];
    return (1 - alpha) * near + alpha * along(axis + 1, x, at);
  }
};

/// The face of a cubemap, and the coordinates on it.
inline std::array<double, 3> on_cube(double x, double y, double z) {
  const auto point = [](double face, double m, double s, double t) {
    return std::array{face, (s / m + 1) / 2, (t / m + 1) / 2};
  };
  if (std::abs(x) > std::abs(y) && std::abs(x) > std::abs(z)) {
    return x >= 0 ? point(0, x, -z, -y) : point(1, -x, z, -y);
  }
  if (std::abs(y) > std::abs(z)) return y >= 0 ? point(2, y, x, z) : point(3, -y, x, -z);
  return z >= 0 ? point(4, z, x, -y) : point(5, -z, -x, -y);
}
