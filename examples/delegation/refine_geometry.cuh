// Points lie on a grid of integers, so every predicate is exact and needs no FP64.
#pragma once

#include <cmath>
#include <cstdint>

// A vertex's coordinates are within kGrid of kGridStart, so none is zero. A point to insert may be
// 2 * kGrid further out, and differences still fit an int.
constexpr int kGrid = 1 << 29;
constexpr int kGridStart = 1 << 10;

struct Point {
  int x, y;
};

__host__ __device__ inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }

__host__ __device__ inline int64_t dot(Point a, Point b) {
  return int64_t{a.x} * b.x + int64_t{a.y} * b.y;
}

__host__ __device__ inline int64_t cross(Point a, Point b) {
  return int64_t{a.x} * b.y - int64_t{a.y} * b.x;
}

// Twice the area. It is positive if the points turn anticlockwise.
__host__ __device__ inline int64_t turn(Point a, Point b, Point c) { return cross(a - c, b - c); }

// Whether `p` is strictly inside the circle that has the diameter from `a` to `b`.
__host__ __device__ inline bool encroaches(Point p, Point a, Point b) {
  return dot(a - p, b - p) < 0;
}

__host__ __device__ inline float2 to_float(Point p) {
  return {static_cast<float>(p.x), static_cast<float>(p.y)};
}

__host__ __device__ inline float squared(float2 v) { return v.x * v.x + v.y * v.y; }

__host__ __device__ inline float squared_distance(Point a, Point b) {
  return squared(to_float(a - b));
}

// Whether `p` is strictly inside the circle through `a`, `b` and `c`, which turn anticlockwise.
__host__ __device__ inline bool in_circle(Point a, Point b, Point c, Point p) {
  const Point offsets[] = {a - p, b - p, c - p};
  float estimate = 0, size = 0;
  for (int index = 0; index < 3; ++index) {
    const float2 u = to_float(offsets[(index + 1) % 3]), v = to_float(offsets[(index + 2) % 3]);
    const float lift = squared(to_float(offsets[index]));
    estimate += lift * (u.x * v.y - u.y * v.x);
    size += lift * (fabsf(u.x * v.y) + fabsf(u.y * v.x));
  }
  // Shewchuk's bound on the error of this sum is just over 10 roundings.
  if (fabsf(estimate) > size * 0x1p-20f) return estimate > 0;
  __int128 exact = 0;
  for (int index = 0; index < 3; ++index) {
    exact += static_cast<__int128>(dot(offsets[index], offsets[index])) *
             cross(offsets[(index + 1) % 3], offsets[(index + 2) % 3]);
  }
  return exact > 0;
}

// `a` must have the largest angle, so that nothing cancels. A centre far outside the grid is drawn
// in towards `a`, and so stays inside both the circle and the range of an int.
__device__ inline Point circumcentre(Point a, Point b, Point c) {
  const float2 u = to_float(b - a), v = to_float(c - a);
  const float x = v.y * squared(u) - u.y * squared(v), y = u.x * squared(v) - v.x * squared(u);
  const float least_divisor = fmaxf(fabsf(x), fabsf(y)) / (2.0f * kGrid);
  const float scale = 1 / fmaxf(2 * static_cast<float>(turn(a, b, c)), least_divisor);
  return {a.x + __float2int_rn(x * scale), a.y + __float2int_rn(y * scale)};
}

__device__ inline Point midpoint(Point a, Point b) { return {(a.x + b.x) / 2, (a.y + b.y) / 2}; }

// The point towards `far`, a third to two thirds of the way, whose distance is a power of two.
// Segments that meet at a small angle are then split alike, and do not encroach on each other.
__device__ inline Point on_shell(Point corner, Point far) {
  const Point way = far - corner;
  const float length = sqrtf(squared(to_float(way)));
  const float radius = __uint_as_float(__float_as_uint(length * (2.0f / 3)) & 0x7f800000);
  const auto share = static_cast<int>(radius / length * 0x1p30f);
  const auto part = [&](int whole) {
    return static_cast<int>((int64_t{whole} * share + (1 << 29)) >> 30);
  };
  return {corner.x + part(way.x), corner.y + part(way.y)};
}
