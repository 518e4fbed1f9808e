// The latency and the throughput of each pipeline.

#include "timer.cuh"

using namespace micro;

// The compiler cannot merge one step with the next, nor move it to another pipeline.

struct Alu {
  using T = unsigned;
  __device__ static void step(T& x, T y) {
    asm volatile("shf.l.wrap.b32 %0, %0, %1, 7;" : "+r"(x) : "r"(y));
  }
};

struct Imad {
  using T = unsigned;
  __device__ static void step(T& x, T y) {
    asm volatile("mad.lo.u32 %0, %0, %0, %1;" : "+r"(x) : "r"(y));
  }
};

struct Fp32 {
  using T = float;
  __device__ static void step(T& x, T y) {
    asm volatile("fma.rn.f32 %0, %0, %1, %0;" : "+f"(x) : "f"(y));
  }
};

struct Fp16 {
  using T = unsigned;
  __device__ static void step(T& x, T y) {
    asm volatile("fma.rn.f16x2 %0, %0, %1, %0;" : "+r"(x) : "r"(y));
  }
};

struct Fp64 {
  using T = double;
  __device__ static void step(T& x, T y) {
    asm volatile("fma.rn.f64 %0, %0, %1, %0;" : "+d"(x) : "d"(y));
  }
};

struct Sfu {
  using T = float;
  __device__ static void step(T& x, T) { asm volatile("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x)); }
};

/// A comparison, and an instruction that it guards.
struct Guard {
  using T = unsigned;
  __device__ static void step(T& x, T y) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, %1; @p shf.l.wrap.b32 %0, %0, %0, 7; }"
                 : "+r"(x)
                 : "r"(y));
  }
};

struct Shuffle {
  using T = unsigned;
  __device__ static void step(T& x, T y) { x = __shfl_xor_sync(~0U, x, y + 1); }
};

struct Divide {
  using T = double;
  __device__ static void step(T& x, T) { x = 0.3 / (x + 0.7); }
};

struct Root {
  using T = double;
  __device__ static void step(T& x, T) { x = sqrt(x + 0.7); }
};

template <class Op, int kChains, int kSteps>
__global__ void __launch_bounds__(kFullBlock, 1) run_chains(Timer timer) {
  using T = typename Op::T;
  const T y = threadIdx.x & timer.zero;
  T x[kChains];
#pragma unroll
  for (int i = 0; i < kChains; ++i) x[i] = threadIdx.x + i + 1;
  timer.unrolled<kSteps>([&](int i) { Op::step(x[i % kChains], y); });
#pragma unroll
  for (int i = 0; i < kChains; ++i) keep(x[i]);
}

template <class Op, int kSteps = 64>
double latency(long) {
  return cycles_per_step(run_chains<Op, 1, kSteps>, run_chains<Op, 1, 2 * kSteps>, kSteps);
}

template <class Op, int kSteps = 256>
double throughput(long) {
  return kSteps * kFullBlock / cycles_per_trip(run_chains<Op, 4, kSteps>, kFullBlock);
}

int main(int argc, char** argv) {
  const char* rate = "ops/cycle/SM";
  return run(argc, argv,
             {{"alu_latency", "cycles", latency<Alu>},
              {"alu_throughput", rate, throughput<Alu>},
              {"imad_latency", "cycles", latency<Imad>},
              {"imad_throughput", rate, throughput<Imad>},
              {"fp32_latency", "cycles", latency<Fp32>},
              {"fp32_throughput", rate, throughput<Fp32>},
              {"fp16_latency", "cycles", latency<Fp16>},
              {"fp16_throughput", rate, throughput<Fp16>},
              {"fp64_latency", "cycles", latency<Fp64>},
              {"fp64_throughput", rate, throughput<Fp64>},
              {"sfu_latency", "cycles", latency<Sfu>},
              {"sfu_throughput", rate, throughput<Sfu, 64>},
              {"guard_latency", "cycles", latency<Guard, 32>},
              {"shuffle_latency", "cycles", latency<Shuffle, 16>},
              {"shuffle_throughput", rate, throughput<Shuffle, 64>},
              {"ddiv_latency", "cycles", latency<Divide, 4>},
              {"ddiv_throughput", rate, throughput<Divide, 8>},
              {"dsqrt_latency", "cycles", latency<Root, 4>},
              {"dsqrt_throughput", rate, throughput<Root, 8>}},
             wake_gpu);
}
