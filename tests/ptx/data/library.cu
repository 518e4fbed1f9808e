// The other half of features.cu under -rdc. Its private and weak names clash with that file's.
extern "C" __device__ int printf(const char*, ...);

extern __device__ int table[4];
__device__ int* library_pointer = &table[2];

static __device__ __noinline__ int fibonacci(int n) { return n + 1; }

template <typename T>
__device__ __noinline__ T larger(T a, T b) {
  return a > b ? a : b;
}

__device__ int library_function(int n) {
  printf("library %d\n", __popc(n));
  return larger(fibonacci(n), 3);
}
