__device__ int calls = 0;

__device__ int area(int side) {
  ++calls;
  return side * side;
}
