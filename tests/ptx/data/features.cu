// Makes nvcc emit as much of PTX's grammar as a small program can. With -rdc, it needs library.cu.
extern "C" __device__ int printf(const char*, ...);

struct Shape {
  __device__ virtual float area() const { return 0; }
};
struct Square : Shape {
  float side = 2;
  __device__ float area() const override { return side * side + 1; }
};
struct __attribute__((packed)) Tagged {
  char tag;
  int* pointer;
};

__constant__ double coefficients[2][2] = {{1.5, -2}, {1e300}};
__managed__ int total = 5;
__device__ int table[4] = {1, 2, 3};
__device__ Tagged tagged = {'t', &table[1]};
__device__ const char* greeting = "hello";

static __device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__device__ int (*callback)(int) = fibonacci;

template <typename T>
__device__ __noinline__ T larger(T a, T b) {
  return a > b ? a : b;
}

__device__ __forceinline__ unsigned count_down(unsigned n) {
  asm volatile(
      "{ .reg .pred p; /* local */ again: sub.u32 %0, %0, 1 << 1;"
      " setp.gt.s32 p, %0, 0; @p bra again; }"
      : "+r"(n));
  return n;
}

#ifdef __CUDACC_RDC__
extern __device__ int* library_pointer;
extern __device__ int library_function(int);
#endif

__global__ void __launch_bounds__(256, 2)
    features(float4* out, cudaTextureObject_t image, Shape* shape, int n) {
  extern __shared__ float staged[];
  Square square;
  staged[threadIdx.x] = (n > 0 ? shape : &square)->area();
  __syncthreads();
#pragma unroll 1
  for (int i = 0; i < n; ++i) total += callback(i) + count_down(i) + count_down(n);
  switch (larger(n, *tagged.pointer)) {
    case 0: printf("%s %f\n", greeting, coefficients[n & 1][0]); break;
    case 1: out[1] = tex2D<float4>(image, staged[1], 0.5F); break;
    case 2: out->x = __shfl_xor_sync(~0U, staged[2], 1); break;
    default: atomicAdd(&out->y, staged[n] / 3);
  }
#ifdef __CUDACC_RDC__
  *library_pointer = library_function(n);
#endif
}
