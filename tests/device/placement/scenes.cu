// Programs whose results placement must not change. The first argument names one.

#include <map>
#include <string>

#include "mirror.cuh"

#define BODY __host__ __device__ static void run

constexpr int kThreads = 256;
constexpr int kRow = 8;
constexpr int kOdd = kThreads + 1;  // Arrays of this size need no gap, so placement moves none.

struct Triple {
  float x;
  short y;
  unsigned char z;
  int w;
};

// Every value is a small whole number, so that the host's sums are the same.
template <typename T>
__host__ __device__ double sum_of(T value) {
  return value;
}
__host__ __device__ double sum_of(float4 v) { return v.x + 2 * v.y + 3 * v.z + 4 * v.w; }
__host__ __device__ double sum_of(char2 v) { return v.x - 2 * v.y; }
__host__ __device__ double sum_of(Triple v) { return v.x + 2 * v.y + 3 * v.z + 4 * v.w; }

int small() { return static_cast<int>(next_random() % 250) - 125; }
template <typename T>
T make(size_t) {
  return static_cast<T>(small());
}
template <>
float4 make(size_t) {
  return {1.f * small(), 1.f * small(), 1.f * small(), 1.f * small()};
}
template <>
char2 make(size_t) {
  return {make<signed char>(0), make<signed char>(0)};
}
template <>
Triple make(size_t) {
  return {1.f * small(), make<short>(0), make<unsigned char>(0), small()};
}

struct Gather {
  template <typename A, typename B>
  BODY(int i, const A* a, const B* b, const int* index, double* out) {
    out[i] = sum_of(a[index[i]]) * sum_of(b[i]) + sum_of(b[index[i / 32]]);
  }
};

/// Each thread has a row of its own. If `in` reaches it too, it reads what it has just written.
struct Chain {
  BODY(int i, const int* in, int* out, int shift) {
    for (int k = 0; k < kRow - 2; ++k) out[i * kRow + k + shift] = in[i * kRow + k] * 3 + 1;
  }
};

struct Window {
  BODY(int i, const int* in, int* out, int first) { out[i] += in[first + (i * 7) % kThreads]; }
};

struct Add {
  BODY(int i, int* values, int step) { values[i] += step; }
};

struct Fetch {
  BODY(int i, const int* in, const int* index, int* out) { out[i] += in[index[i]]; }
};

/// If `to` reaches `in`, each thread reads what it has just written.
struct Overwrite {
  BODY(int i, const int* in, int* to, const int* index, int* out) {
    to[index[i]] = out[i] + 1;
    out[i] = in[i] + out[i];
  }
};

struct Batch {
  BODY(int i, const int* base, const long* offsets, int* out) { out[i] = base[offsets[i] + i]; }
};

struct Chase {
  BODY(int i, const int* next, int* out) { out[i] = next[next[next[next[i]]]]; }
};

struct Repeat {
  BODY(int i, const int* values, const int* factors, const int* index, int* out) {
    for (int k = 0; k < 4; ++k) out[i] += values[index[i]] * factors[k];
  }
};

struct Bias {
  BODY(int i, const int* bias, const int* in, int* out) { out[i] += in[i] + (bias ? bias[i] : 1); }
};

struct Lookup {
  BODY(int i, const int* table, const int* index, int* out, int threads, int turns) {
    int sum = 0;
    for (int k = 0; k < turns; ++k) sum += table[index[k % 8 * threads + i] + k];
    out[i] = sum;
  }
};

/// Most of its lanes idle in the inner loop, unless the loops are merged.
struct Uneven {
  BODY(int i, const int* trips, int* out) {
    unsigned x = i;
#pragma unroll 1
    for (int task = 0; task < 16; ++task) {
      const int draw = trips[task * kThreads + i];
#pragma unroll 1
      for (int k = draw % 16 == 0 ? 64 : 2; k > 0; --k) {
#pragma unroll
        for (int step = 0; step < 16; ++step) x = x * x + (x >> 3) + draw;
      }
    }
    out[i] = x;
  }
};

template <typename A, typename B>
void gather() {
  // Odd sizes, so that no array ends on a word.
  Mirror<A> a(301);
  Mirror<B> b(301);
  a.fill(make<A>);
  b.fill(make<B>);
  Ints index(kThreads);
  index.fill([](size_t i) { return i == 0 ? 300 : next_random() % 301; });
  Mirror<double> out(kThreads);
  run<Gather>(kThreads, a.at(), b.at(), index.at(), out.at());
  out.check();
}

void types() {
  gather<signed char, double>();
  gather<float4, unsigned short>();
  gather<Triple, char2>();
}

void aliases() {
  Ints in(kThreads * kRow + 4), out(kThreads * kRow + 4);
  run<Chain>(kThreads, in.at(), out.at(), 1);
  run<Chain>(kThreads, in.at(), in.at(), 1);
  run<Chain>(kThreads, out.at(3), out.at(4), 0);
  run<Chain>(kThreads, in.at(), out.at(), 2);
  in.check();
  out.check();
}

void interior() {
  Ints in(3 * kThreads), out(kThreads);
  for (const int centre : {0, kThreads + 1, 2 * kThreads + 3, 3 * kThreads - 1}) {
    run<Window>(kThreads, in.at(centre), out.at(), centre == 0 ? 0 : 1 - kThreads);
  }
  out.check();
}

/// The pointer lies outside the allocation that it is used on.
void edges() {
  Ints low(kThreads * kRow), high(kThreads * kRow), out(kThreads);
  run<Window>(kThreads, high.at(), out.at(), 0);
  run<Window>(kThreads, low.at(kThreads * kRow), out.at(), -kThreads);
  run<Window>(kThreads, high.at(-1), out.at(), 1);
  run<Chain>(kThreads, high.at(), high.at(-1), 2);
  run<Chain>(kThreads, low.at(), low.at(kThreads * kRow), 1 - kThreads * kRow);
  run<Window>(kThreads, low.at(), out.at(), 0);
  for (const Ints* array : {&low, &high, &out}) array->check();
}

// By the last launch, the placer no longer looks at each change of the arguments.
void late_edge() {
  Ints low(kThreads * kRow), high(kThreads * kRow), out(kThreads);
  for (int first = 0; first < 40; ++first) run<Window>(kThreads, high.at(), out.at(), first);
  run<Window>(kThreads, low.at(kThreads * kRow), out.at(), -kThreads);
  out.check();
}

/// Data turn a pointer from the start of `high` into the end of `low`, where the two may meet.
void change_sides(Twins<int> low, Twins<int> high) {
  Ints index(kThreads), out(kThreads), sum(kThreads);
  index.fill([](size_t i) { return i; });
  for (int turn = 0; turn < 5; ++turn) {
    if (turn == 4) run<Add>(kThreads, index.at(), -kThreads);
    const Twins<int> pointer = turn == 4 ? low + kThreads : high;
    run<Fetch>(kThreads, pointer, index.at(), sum.at());
    run<Overwrite>(kThreads, low, pointer, index.at(), out.at());
  }
  sum.check();
  out.check();
}

void steered_edge() {
  Ints low(kThreads), high(kThreads);
  change_sides(low.at(), high.at());
}

/// Nothing can keep these two allocations apart.
void border() {
  alignas(4096) static int both[8 * kThreads], twin[8 * kThreads];
  for (int i = 0; i < 8 * kThreads; ++i) both[i] = twin[i] = small();
  for (int* half : {both, both + 4 * kThreads}) CUDA(cudaHostRegister(half, sizeof both / 2, 0));
  const Twins<int> high = Twins<int>{twin, both} + 4 * kThreads;
  change_sides(high + -kThreads, high);
}

/// One thread's offset leads to another allocation.
void batches() {
  Ints first(kThreads), second(kThreads), out(kThreads);
  Mirror<long> offsets(kThreads);
  offsets.fill([&](size_t i) { return i == 77 ? second.device - first.device : 0; });
  each<Batch><<<kThreads / kBlock, kBlock>>>(first.device, offsets.device, out.device);
  out.host = first.host;
  out.host[77] = second.host[77];
  out.check();
}

void optional() {
  Ints bias(kThreads), in(kThreads), out(kThreads);
  for (const Twins<int> each : {bias.at(), Twins<int>(), bias.at()}) {
    run<Bias>(kThreads, each, in.at(), out.at());
  }
  out.check();
}

void changes() {
  Ints in(kOdd), other(kOdd), out(kOdd), managed(kOdd, true);
  const auto use = [&](Ints& array) { run<Window>(kThreads, array.at(), out.at(), 0); };
  use(in);
  in.shuffle();
  use(in);
  CUDA(cudaMemsetAsync(in.device + 8, 1, 64));
  std::memset(&in.host[8], 1, 64);
  use(in);
  run<Bias>(kThreads, other.at(), other.at(), in.at());
  use(in);
  use(managed);
  CUDA(cudaDeviceSynchronize());
  for (int i = 0; i < kThreads; ++i) managed.device[i] = managed.host[i] = small();
  use(managed);
  out.check();
}

void reallocation() {
  Ints out(kThreads);
  for (const int count : {kThreads, 4 * kThreads, 4 * kThreads, 2 * kThreads}) {
    Ints in(count);
    run<Window>(kThreads, in.at(), out.at(), count - kThreads);
  }
  Ints source(kThreads);
  int* brief = nullptr;
  CUDA(cudaMallocAsync(&brief, source.bytes(), nullptr));
  CUDA(cudaMemcpyAsync(brief, source.device, source.bytes(), cudaMemcpyDefault));
  run<Window>(kThreads, Twins<int>{source.host.data(), brief}, out.at(), 0);
  CUDA(cudaFreeAsync(brief, nullptr));
  out.check();
  CUDA(cudaDeviceSynchronize());
}

void streams() {
  constexpr int kTurns = 400;  // So that the launches overlap.
  Ints one(1024), other(1024), index(8 * kBlock), out(4 * kBlock);
  index.shuffle(1024 - kTurns);
  cudaStream_t stream[2];
  for (cudaStream_t& each : stream) CUDA(cudaStreamCreate(&each));
  for (int n = 0; n < 4; ++n) {
    run_in<Lookup>(stream[n % 2], kBlock, (n % 3 == 0 ? one : other).at(), index.at(),
                   out.at(n * kBlock), kBlock, kTurns);
  }
  out.check();
}

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int offsets[kThreads];
__device__ int calls;

__global__ void weigh(const int* in, int* out) {
  const int i = threadIdx.x;
  out[i] = in[i] * weights[i % 4] + weights[1] + offsets[kThreads - 1 - i];
  if (i == 0) ++calls;
}

__global__ void set_offsets(int step) { offsets[threadIdx.x] = threadIdx.x * step; }

void variables() {
  Ints in(kThreads), out(kThreads);
  int own[4] = {1, 2, 3, 4};
  for (int step = 0; step < 3; ++step) {
    weigh<<<1, kThreads>>>(in.device, out.device);
    for (int i = 0; i < kThreads; ++i) {
      out.host[i] = in.host[i] * own[i % 4] + own[1] + (kThreads - 1 - i) * step;
    }
    out.check();
    for (int& weight : own) weight = small();
    CUDA(cudaMemcpyToSymbol(weights, own, sizeof own));
    set_offsets<<<1, kThreads>>>(step + 1);
  }
  int count = 0;
  CUDA(cudaMemcpyFromSymbol(&count, calls, sizeof count));
  REQUIRE(count == 3);
}

__global__ void say(const int* in) {
  if (threadIdx.x == 5) printf("%s %d\n", "read", in[in[threadIdx.x] % kThreads]);
}

void prints() {
  Ints in(kThreads);
  say<<<1, kBlock>>>(in.device);
  CUDA(cudaDeviceSynchronize());
  std::printf("read %d\n", in.host[in.host[5] % kThreads]);
}

/// All that the program can ask about, once a launch has been placed.
void view() {
  Ints in(kOdd), out(kOdd);
  run<Window>(kThreads, in.at(), out.at(), 0);
  out.check();

  const auto kernel = each<Window, int*, int*, int>;
  cudaFuncAttributes has;
  CUDA(cudaFuncGetAttributes(&has, kernel));
  int blocks = 0;
  CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, kBlock, 20000));
  size_t free = 0, total = 0;
  CUDA(cudaMemGetInfo(&free, &total));
  std::printf("%d %zu %zu %d %d %zu\n", has.numRegs, has.sharedSizeBytes, has.constSizeBytes,
              has.maxDynamicSharedSizeBytes, blocks, free);

  Ints later(kOdd), large((1 << 19) + 1);
  cudaStream_t stream;
  CUDA(cudaStreamCreate(&stream));
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {later.device, cudaCreateChannelDesc<int>(), later.bytes()};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  CUDA(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  std::printf("%p %p %p %llu\n", later.device, large.device, stream, texture);

  // It leaves no room for a copy in shared memory.
  kernel<<<1, kBlock, has.maxDynamicSharedSizeBytes>>>(in.device, out.device, 0);
  CUDA(cudaDeviceSynchronize());
}

void reset() {
  for (int round = 0; round < 2; ++round) {
    optional();
    CUDA(cudaDeviceReset());
  }
}

void events() {
  Ints in(kThreads), out(kThreads);
  cudaEvent_t start, end;
  CUDA(cudaEventCreate(&start));
  CUDA(cudaEventCreate(&end));
  CUDA(cudaEventRecord(start));
  run<Window>(kThreads, in.at(), out.at(), 0);
  CUDA(cudaEventRecord(end));
  CUDA(cudaEventSynchronize(end));
  float ms = 0;
  CUDA(cudaEventElapsedTime(&ms, start, end));
  std::fprintf(stderr, "elapsed %.1f ns\n", ms * 1e6);
}

/// The same buffers, first with one index for all lanes and then with scattered ones.
void character() {
  constexpr int kMany = 8192, kTable = 4096, kTurns = 64;
  Ints table(kTable), index(8 * kMany), out(kMany);
  for (const bool scattered : {false, true}) {
    index.fill([&](size_t i) { return scattered ? next_random() % (kTable - kTurns) : i / kMany; });
    for (int n = 0; n < 2; ++n) run<Lookup>(kMany, table.at(), index.at(), out.at(), kMany, kTurns);
    out.check();
  }
}

/// Few threads, whose loads wait for each other: in a chain, and behind stores.
void small_launches() {
  Ints next(1024), out(1024);
  next.shuffle(1024);
  each<Chase><<<2, 32>>>(next.device, out.device);
  for (int i = 0; i < 64; ++i) Chase::run(i, next.host.data(), out.host.data());
  out.check();

  Ints values(kThreads), factors(kThreads), index(kThreads);
  index.shuffle(kThreads);
  each<Repeat><<<1, kThreads>>>(values.device, factors.device, index.device, out.device);
  for (int i = 0; i < kThreads; ++i) {
    Repeat::run(i, values.host.data(), factors.host.data(), index.host.data(), out.host.data());
  }
  out.check();
}

void uneven() {
  Ints trips(16 * kThreads), out(kThreads);
  for (int n = 0; n < 2; ++n) {
    run<Uneven>(kThreads, trips.at(), out.at());
    out.check();
    trips.shuffle();
  }
}

int main(int argc, char** argv) {
#define SCENE(name) \
  { #name, name }
  const std::map<std::string, void (*)()> scenes = {
      SCENE(types),        SCENE(aliases),   SCENE(interior),  SCENE(edges),
      SCENE(late_edge),    SCENE(optional),  SCENE(changes),   SCENE(reallocation),
      SCENE(streams),      SCENE(variables), SCENE(prints),    SCENE(view),
      SCENE(reset),        SCENE(events),    SCENE(character), SCENE(uneven),
      SCENE(steered_edge), SCENE(border),    SCENE(batches),   SCENE(small_launches)};
  REQUIRE(argc == 2);
  scenes.at(argv[1])();
  std::puts("PASS");
}
