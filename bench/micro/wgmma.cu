// Hopper's asynchronous multiplies, by warp groups. Compile with -arch=sm_90a, or the values are
// empty. The operands are zeros, since other values draw enough power to lower the clock.

#include "async.cuh"

using namespace micro;

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define ASM_ON_SM_90A(...) asm volatile(__VA_ARGS__)
__device__ bool has_wgmma = true;
#else
#define ASM_ON_SM_90A(...) __trap()
__device__ bool has_wgmma = false;
#endif

// The accumulators of a 64 x N tile are PTX registers, declared once in the kernel. That spares
// each instruction a list of up to 128 operands.
#define TILE_8(d) d "0, " d "1, " d "2, " d "3"
#define TILE_16(d) TILE_8(d) ", " TILE_8(d "a")
#define TILE_32(d) TILE_16(d) ", " TILE_16(d "b")
#define TILE_64(d) TILE_32(d) ", " TILE_32(d "c")
#define TILE_128(d) TILE_64(d) ", " TILE_64(d "d")
#define TILE_256(d) TILE_128(d) ", " TILE_128(d "e")

#define A_IN_SHARED "%0"
#define A_IN_REGISTERS "{%2, %2, %2, %2}"

#define DEFINE_FORM(Name, n, k, types, a, options)                                    \
  struct Name {                                                                       \
    static constexpr int kMultiplyAdds = 64 * n * k;                                  \
    template <bool kAdd>                                                              \
    __device__ static void step(unsigned long long first, unsigned long long second,  \
                                unsigned zero) {                                      \
      ASM_ON_SM_90A("wgmma.mma_async.sync.aligned.m64n" #n "k" #k "." types           \
                    " {" TILE_##n("sum") "}, " a ", %1, %3" options ";" ::"l"(first), \
                    "l"(second), "r"(zero), "n"(int{kAdd})                            \
                    : "memory");                                                      \
    }                                                                                 \
  }

#define DEFINE_F16(n)                                                        \
  DEFINE_FORM(Shared##n, n, 16, "f32.f16.f16", A_IN_SHARED, ", 1, 1, 0, 0"); \
  DEFINE_FORM(Registers##n, n, 16, "f32.f16.f16", A_IN_REGISTERS, ", 1, 1, 0")

DEFINE_F16(8);
DEFINE_F16(16);
DEFINE_F16(32);
DEFINE_F16(64);
DEFINE_F16(128);
DEFINE_F16(256);
DEFINE_FORM(Bf16, 256, 16, "f32.bf16.bf16", A_IN_SHARED, ", 1, 1, 0, 0");
DEFINE_FORM(Tf32, 256, 8, "f32.tf32.tf32", A_IN_SHARED, ", 1, 1");
DEFINE_FORM(Fp8, 256, 32, "f32.e4m3.e4m3", A_IN_SHARED, ", 1, 1");
DEFINE_FORM(S8, 256, 32, "s32.s8.s8", A_IN_SHARED, "");

constexpr int kGroup = 4 * kWarp;
constexpr int kSteps = 8;
constexpr int kRowWords = 8;  // Every type's K is 32 bytes.

/// Of a K-major tile with no swizzle: 128 bytes to the next core matrix in K, and 256 in M or N.
__device__ unsigned long long describe(const void* tile) {
  return shared_address(tile) / 16 | 128ULL / 16 << 16 | 256ULL / 16 << 32;
}

__device__ void fence() { ASM_ON_SM_90A("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ void commit() { ASM_ON_SM_90A("wgmma.commit_group.sync.aligned;" ::: "memory"); }
__device__ void wait() { ASM_ON_SM_90A("wgmma.wait_group.sync.aligned 0;" ::: "memory"); }

/// A trip is `kSteps` multiplies into one tile. They are waited for one by one, or only at the end.
template <class Form, bool kWaitForEach>
__global__ void __launch_bounds__(kGroup, 1) multiply(Timer timer) {
  __shared__ alignas(128) unsigned rows[64 + 256][kRowWords];
  for (int i = threadIdx.x; i < sizeof rows / 4; i += kGroup)
    rows[i / kRowWords][i % kRowWords] = 0;
  ASM_ON_SM_90A("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();

  const unsigned long long a = describe(rows[0]), b = describe(rows[64]);
  const unsigned zero = threadIdx.x & timer.zero;
  ASM_ON_SM_90A(".reg .b32 " TILE_256("sum") ";");
  fence();
  Form::template step<false>(a, b, zero);
  commit();
  wait();

  const long long start = now();
#pragma unroll 1
  for (int trip = 0; trip < timer.trips; ++trip) {
#pragma unroll
    for (int i = 0; i < kSteps; ++i) {
      if (kWaitForEach || i == 0) fence();
      Form::template step<true>(a, b, zero);
      if (kWaitForEach || i == kSteps - 1) commit();
      if (kWaitForEach) wait();
    }
  }
  wait();
  const long long stop = now();

  unsigned result = 0;
  ASM_ON_SM_90A("mov.b32 %0, sum0;" : "=r"(result));
  keep(result);
  if (threadIdx.x % kWarp == 0) timer.spans[threadIdx.x / kWarp] = {start, stop};
}

template <class Form, bool kWaitForEach = false>
double cycles() {
  bool available = false;
  check(cudaMemcpyFromSymbol(&available, has_wgmma, sizeof available));
  return available ? cycles_per_trip(multiply<Form, kWaitForEach>, kGroup) / kSteps : kUnavailable;
}

template <class Form>
double throughput(long) {
  return Form::kMultiplyAdds / cycles<Form>();
}

/// `Forms` are for N = 8, 16, and so on.
template <bool kWaitForEach, class... Forms>
double cycles_at(long n) {
  long width = 8;
  for (const auto measure : {cycles<Forms, kWaitForEach>...}) {
    if (width == n) return measure();
    width *= 2;
  }
  return kUnavailable;
}

#define EVERY_WIDTH(Name) Name##8, Name##16, Name##32, Name##64, Name##128, Name##256

double f16_throughput(long n) { return 64 * n * 16 / cycles_at<false, EVERY_WIDTH(Shared)>(n); }

int main(int argc, char** argv) {
  const char* rate = "FMA/cycle/SM";
  const Points widths = {8, 256, {8, 16, 32, 64, 128, 256}, {8, 64, 256}};
  return run(
      argc, argv,
      {{"wgmma_latency", "cycles", cycles_at<false, EVERY_WIDTH(Shared)>, widths},
       {"wgmma_register_latency", "cycles", cycles_at<false, EVERY_WIDTH(Registers)>, widths},
       {"wgmma_round_trip", "cycles", cycles_at<true, EVERY_WIDTH(Shared)>, widths},
       {"wgmma_f16_throughput", rate, f16_throughput, widths},
       {"wgmma_bf16_throughput", rate, throughput<Bf16>},
       {"wgmma_tf32_throughput", rate, throughput<Tf32>},
       {"wgmma_fp8_throughput", rate, throughput<Fp8>},
       {"wgmma_s8_throughput", rate, throughput<S8>}},
      wake_gpu);
}
