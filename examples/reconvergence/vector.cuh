// Three-dimensional vectors: of floats for the device, and of doubles for the references.
#pragma once

template <typename T>
struct Vector {
  T x, y, z;

  __host__ __device__ Vector operator+(Vector b) const { return {x + b.x, y + b.y, z + b.z}; }
  __host__ __device__ Vector operator-(Vector b) const { return {x - b.x, y - b.y, z - b.z}; }
  __host__ __device__ Vector operator*(Vector b) const { return {x * b.x, y * b.y, z * b.z}; }
  __host__ __device__ Vector operator*(T scale) const { return {x * scale, y * scale, z * scale}; }
  __host__ __device__ T dot(Vector b) const { return x * b.x + y * b.y + z * b.z; }
  __host__ __device__ Vector cross(Vector b) const {
    return {y * b.z - z * b.y, z * b.x - x * b.z, x * b.y - y * b.x};
  }
  __host__ __device__ T largest() const { return fmax(x, fmax(y, z)); }
  __host__ __device__ Vector unit() const { return *this * rsqrt(dot(*this)); }
};
using Float3 = Vector<float>;
using Double3 = Vector<double>;

inline Double3 widen(Float3 v) { return {v.x, v.y, v.z}; }

inline bool close_to(Float3 value, Double3 expected, double tolerance) {
  const Double3 error = widen(value) - expected;
  return error.dot(error) <= tolerance * tolerance * fmax(1.0, expected.dot(expected));
}
