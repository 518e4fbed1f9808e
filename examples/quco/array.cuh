// What the kernels of this folder share: their view of an array, and arithmetic on vectors.
#pragma once

#include <warpwise/tile_queue.cuh>

constexpr int kWarp = 32;

__host__ __device__ constexpr int divide_up(int value, int divisor) {
  return (value + divisor - 1) / divisor;
}

// Rows start on 16 bytes, so the last four columns of a row can be loaded at once. In an input,
// what follows the last column is 0. A vector has one row.
struct Array {
  float* data;
  int rows;
  int columns;
  int pitch;

  __host__ __device__ int index(int row, int column) const { return row * pitch + column; }
  __device__ float& operator()(int row, int column) const { return data[index(row, column)]; }

  __device__ float4 load(int row, int column) const {
    return __ldg(reinterpret_cast<const float4*>(&(*this)(row, column)));
  }

  // Leaves out what is past the last column.
  __device__ void store(int row, int column, float4 value) const {
    float* to = &(*this)(row, column);
    if (column + 4 <= columns) {
      *reinterpret_cast<float4*>(to) = value;
    } else if (column < columns) {
      to[0] = value.x;
      if (column + 1 < columns) to[1] = value.y;
      if (column + 2 < columns) to[2] = value.z;
    }
  }

  warpwise::Matrix<float> queue() const { return {data, rows, columns, pitch}; }
};

__device__ inline float4 as_float4(const warpwise::Pack<float, 4>& pack) {
  return {pack[0], pack[1], pack[2], pack[3]};
}

__device__ inline float add_products(float sum, float4 a, float4 b) {
  return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}
