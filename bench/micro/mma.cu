// The tensor cores as one warp uses them: mma, wmma and ldmatrix. The operands are zeros, since
// other values draw enough power to lower the clock.

#include <mma.h>

#include "async.cuh"

using namespace micro;

// An operation with four registers of A and two of B.
#define MMA(form, accumulators)                                     \
  ASM_SINCE_SM_80("mma.sync.aligned." form " " accumulators         \
                  ", {%4, %4, %4, %4}, {%4, %4}, " accumulators ";" \
                  : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])  \
                  : "r"(zero))

template <int kK>
struct Mma {
  static constexpr int kMultiplyAdds = 16 * 8 * kK;
  unsigned d[4];
  __device__ void fill(unsigned value) { d[0] = d[1] = d[2] = d[3] = value; }
  __device__ unsigned result() const { return d[0] ^ d[1] ^ d[2] ^ d[3]; }
};

struct F16 : Mma<16> {
  __device__ void step(unsigned zero) { MMA("m16n8k16.row.col.f16.f16.f16.f16", "{%0, %1}"); }
};

struct F16ToF32 : Mma<16> {
  __device__ void step(unsigned zero) {
    MMA("m16n8k16.row.col.f32.f16.f16.f32", "{%0, %1, %2, %3}");
  }
};

struct Bf16 : Mma<16> {
  __device__ void step(unsigned zero) {
    MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "{%0, %1, %2, %3}");
  }
};

struct Tf32 : Mma<8> {
  __device__ void step(unsigned zero) {
    MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "{%0, %1, %2, %3}");
  }
};

struct S8 : Mma<32> {
  __device__ void step(unsigned zero) { MMA("m16n8k32.row.col.s32.s8.s8.s32", "{%0, %1, %2, %3}"); }
};

/// The only shape of these that Turing has.
struct F16K8 : Mma<8> {
  __device__ void step(unsigned zero) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %2}, {%2}, {%0, %1};"
        : "+r"(d[0]), "+r"(d[1])
        : "r"(zero));
  }
};

struct Wmma {
  static constexpr int kMultiplyAdds = 16 * 16 * 16;
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> d;

  __device__ void fill(unsigned value) { fill_fragment(d, __uint_as_float(value)); }

  __device__ unsigned result() const {
    unsigned bits = 0;
    for (const float element : d.x) bits ^= __float_as_uint(element);
    return bits;
  }

  __device__ void step(unsigned zero) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    for (int i = 0; i < a.num_elements / 2; ++i) {
      reinterpret_cast<unsigned*>(a.x)[i] = reinterpret_cast<unsigned*>(b.x)[i] = zero;
    }
    mma_sync(d, a, b, d);
  }
};

constexpr int kThreads = 16 * kWarp;
constexpr int kChains = 4;

template <class Op, int kCount, int kSteps>
__global__ void __launch_bounds__(kThreads, 1) multiply(Timer timer) {
  const unsigned zero = threadIdx.x & timer.zero;
  Op chains[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) chains[i].fill(zero << i);
  timer.unrolled<kSteps>([&](int i) { chains[i % kCount].step(zero); });
#pragma unroll
  for (int i = 0; i < kCount; ++i) keep(chains[i].result());
}

template <class Op, int kSteps = 8>
double latency(long) {
  return cycles_per_step(multiply<Op, 1, kSteps>, multiply<Op, 1, 2 * kSteps>, kSteps);
}

template <class Op, int kSteps = 32>
double throughput(long) {
  return kSteps * (kThreads / kWarp) * Op::kMultiplyAdds /
         cycles_per_trip(multiply<Op, kChains, kSteps>, kThreads);
}

constexpr int kLoads = 32;
constexpr int kRowBytes = 16;

/// Loads four matrices at a time. Every word holds the address of the row that its lane names, so
/// a load's result can be the next one's address.
template <int kCount>
__global__ void __launch_bounds__(kThreads, 1) load_matrices(Timer timer) {
  __shared__ alignas(128) unsigned words[4][kWarp];
  const unsigned first = shared_address(words) + threadIdx.x % kWarp * kRowBytes;
  if (threadIdx.x < kWarp) {
    for (auto& matrix : words) matrix[threadIdx.x] = first;
  }
  __syncthreads();
  unsigned rows[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) rows[i] = first + (timer.zero << i);
  timer.unrolled<kLoads>([&](int i) {
    asm volatile(
        "{ .reg .b32 b, c, d; ldmatrix.sync.aligned.m8n8.x4.shared.b16 {b, c, d, %0}, [%0]; }"
        : "+r"(rows[i % kCount])::"memory");
  });
#pragma unroll
  for (int i = 0; i < kCount; ++i) keep(rows[i]);
}

double ldmatrix_latency(long) { return cycles_per_trip(load_matrices<1>, kWarp) / kLoads; }

double ldmatrix_bandwidth(long) {
  return kLoads * kThreads * kRowBytes / cycles_per_trip(load_matrices<kChains>, kThreads);
}

int main(int argc, char** argv) {
  const char* rate = "FMA/cycle/SM";
  return run(argc, argv,
             {{"mma_f16_latency", "cycles", since_sm<80, latency<F16>>},
              {"mma_f16_throughput", rate, since_sm<80, throughput<F16>>},
              {"mma_f16_k8_latency", "cycles", latency<F16K8>},
              {"mma_f16_k8_throughput", rate, throughput<F16K8>},
              {"mma_f16_f32_latency", "cycles", since_sm<80, latency<F16ToF32>>},
              {"mma_f16_f32_throughput", rate, since_sm<80, throughput<F16ToF32>>},
              {"mma_bf16_latency", "cycles", since_sm<80, latency<Bf16>>},
              {"mma_bf16_throughput", rate, since_sm<80, throughput<Bf16>>},
              {"mma_tf32_latency", "cycles", since_sm<80, latency<Tf32>>},
              {"mma_tf32_throughput", rate, since_sm<80, throughput<Tf32>>},
              {"mma_s8_latency", "cycles", since_sm<80, latency<S8>>},
              {"mma_s8_throughput", rate, since_sm<80, throughput<S8>>},
              {"wmma_latency", "cycles", latency<Wmma>},
              {"wmma_throughput", rate, throughput<Wmma>},
              {"ldmatrix_latency", "cycles", ldmatrix_latency},
              {"ldmatrix_bandwidth", "B/cycle", ldmatrix_bandwidth}},
             wake_gpu);
}
