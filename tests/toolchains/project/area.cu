__device__ int calls = 0;

__device__ int area(int side) {
  ++calls;
  return __reduce_add_sync(1U, side * side);  // Needs sm_80.
}
