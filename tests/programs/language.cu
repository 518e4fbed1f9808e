// CUDA C++ as a language. Most cases run the same function on the device and on the host.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <new>

#include "cases.h"

#define BOTH __host__ __device__

// The last warp of each block is partly empty.
constexpr unsigned kBlocks = 3;
constexpr unsigned kBlockSize = 80;
constexpr unsigned kThreads = kBlocks * kBlockSize;

using Rule = uint64_t (*)(uint32_t);

template <Rule kRule>
__global__ void apply(uint64_t* results) {
  results[thread_in_grid()] = kRule(scramble(thread_in_grid()));
}

template <Rule kRule>
void compare_with_host() {
  auto* results = managed<uint64_t>(kThreads);
  apply<kRule><<<kBlocks, kBlockSize>>>(results);
  expect(results, kThreads, [](unsigned thread) { return kRule(scramble(thread)); });
}

struct Record {
  int8_t tiny;
  double real;
  int16_t shorts[3];
  bool flag;
  uint32_t low : 5, high : 19;
  float4 vector;

  BOTH uint64_t digest() const {
    return tiny + static_cast<int64_t>(real * 4) + shorts[0] * 3 + shorts[1] * 5 + shorts[2] * 7 +
           flag + low * 11 + high + static_cast<int64_t>(vector.x + 2 * vector.w);
  }
};

BOTH __noinline__ Record make_record(uint32_t seed, int8_t tiny, int16_t offset) {
  const auto part = static_cast<int16_t>(seed);
  return {tiny,
          seed / 4.0,
          {part, offset, -9},
          seed % 3 == 0,
          seed & 31,
          seed >> 13,
          {1.0f * part, 0, 0, 1.0f * tiny}};
}

BOTH __noinline__ Record blend(Record first, bool swap, Record second, unsigned index) {
  Record& chosen = swap ? second : first;
  chosen.shorts[index] = static_cast<int16_t>(first.tiny * second.tiny);
  return chosen;
}

BOTH uint64_t structs(uint32_t seed) {
  const Record first = make_record(seed, static_cast<int8_t>(seed >> 8), -300);
  const Record second = make_record(~seed, -5, static_cast<int16_t>(seed >> 3));
  return blend(first, (seed & 4) != 0, second, seed % 3).digest() * 31 + first.digest();
}

BOTH __noinline__ uint32_t fibonacci(uint32_t n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

BOTH __noinline__ uint32_t climb(uint32_t depth, uint32_t* above);

BOTH __noinline__ uint32_t descend(uint32_t depth, uint32_t* above) {
  uint32_t here[3] = {depth, above[depth % 3], 7};
  if (depth == 0) return here[1];
  const uint32_t below = climb(depth - 1, here);
  above[0] += here[2];
  return below * 3 + here[0];
}

BOTH __noinline__ uint32_t climb(uint32_t depth, uint32_t* above) {
  above[2] += depth;
  return depth % 2 ? descend(depth - 1, above) ^ depth : descend(depth, above) + 1;
}

BOTH uint64_t recursion(uint32_t seed) {
  uint32_t top[3] = {seed, seed >> 8, seed >> 16};
  const uint64_t deep = descend(seed % 6, top);
  return deep << 32 | (fibonacci(seed % 9) + top[0]);
}

struct Shape {
  BOTH virtual ~Shape() {}
  BOTH virtual uint32_t area(uint32_t scale) const = 0;
};

struct Counted {
  BOTH virtual ~Counted() {}
  BOTH virtual uint32_t corners() const { return 0; }
};

struct Square : Shape {
  BOTH explicit Square(uint32_t length) : side(length) {}
  BOTH uint32_t area(uint32_t scale) const override { return side * side * scale; }
  uint32_t side;
};

// Shape is its second base, so calls go through a thunk.
struct Triangle : Counted, Square {
  BOTH explicit Triangle(uint32_t length) : Square(length) {}
  BOTH uint32_t corners() const override { return 3; }
  BOTH uint32_t area(uint32_t scale) const override { return Square::area(scale) / 2 + corners(); }
};

BOTH __noinline__ Shape* make_shape(uint32_t seed) {
  if (seed % 3 == 0) return new Square(seed >> 24);
  return new Triangle(seed >> 25);
}

BOTH uint64_t virtual_calls(uint32_t seed) {
  const Shape* shape = make_shape(seed);
  const uint32_t area = shape->area(seed & 7);
  delete shape;
  return area;
}

BOTH uint32_t twice(uint32_t value) { return 2 * value; }
BOTH uint32_t inverse(uint32_t value) { return ~value; }

BOTH uint64_t function_pointers(uint32_t seed) {
  uint32_t (*const steps[])(uint32_t) = {twice, inverse, scramble};
  uint32_t value = seed;
  for (uint32_t choices = seed >> 20; choices != 0; choices /= 3) value = steps[choices % 3](value);
  return value;
}

BOTH uint64_t switches(uint32_t seed) {
  uint32_t value = seed;
  for (int step = 0; step < 12; ++step) {
    switch ((seed >> step) % 14) {
      case 0: value += 17; break;
      case 1: value *= 5; [[fallthrough]];
      case 2: value ^= seed; break;
      case 3: continue;
      case 4: value = scramble(value); break;
      case 5: value >>= 1; break;
      case 6: value = value / (step + 1) + 3; break;
      case 7: step += value & 1; break;
      case 8: value = value << 7 | value >> 25; break;
      case 9: value -= step; break;
      case 10: value %= 1000003; break;
      case 12: return value;
      default: value = ~value;
    }
    value += step;
  }
  return uint64_t{value} << 1;
}

// The loop of gotos has two entries.
BOTH uint64_t jumps(uint32_t seed) {
  uint32_t value = seed;
  uint32_t rounds = seed % 7;
  if (seed & 8) goto second;
first:
  value = value * 3 + 1;
  if (value % 5 == 0) goto nested;
second:
  value ^= value >> 3;
  if (rounds-- > 0) goto first;
nested:
  for (uint32_t outer = 0; outer < seed % 5; ++outer) {
    for (uint32_t inner = outer; inner < 6; ++inner) {
      value = scramble(value);
      if (value % 11 == 0) return value;
      if (value % 4 == 0) break;
    }
  }
  return uint64_t{value} + rounds;
}

BOTH uint64_t local_arrays(uint32_t seed) {
  int16_t sorted[19];
  uint8_t counts[8] = {};
  double sums[4] = {};
  for (int size = 0; size < 19; ++size) {
    seed = scramble(seed);
    const auto item = static_cast<int16_t>(seed);
    int place = size;
    for (; place > 0 && sorted[place - 1] > item; --place) sorted[place] = sorted[place - 1];
    sorted[place] = item;
    ++counts[seed >> 29];
    sums[seed >> 20 & 3] += item;
  }
  uint64_t packed = 0;
  memcpy(&packed, counts, sizeof packed);
  return packed + sorted[seed % 19] + static_cast<int64_t>(sums[seed & 3]);
}

BOTH uint64_t wide_integers(uint32_t seed) {
  const uint64_t wide = uint64_t{seed} << 32 | scramble(seed);
  const auto product = static_cast<unsigned __int128>(wide) * (wide ^ 0x5555);
  const int64_t quotient = static_cast<int64_t>(wide) / (static_cast<int16_t>(seed) | 3);
  return static_cast<uint64_t>(product >> (seed % 100)) + quotient + wide % (seed | 1) +
         static_cast<uint64_t>(product / (wide >> (seed % 50) | 1));
}

// No product feeds a sum, so that fusion cannot change a result.
template <typename Real, typename Pair>
BOTH uint64_t short_floats(uint32_t seed) {
  const Real first(static_cast<int16_t>(seed) / 512.0f);
  const Real second((seed >> 20) / 300.0f + 0.5f);
  const Pair pair = Pair(first + second, first - second) * Pair(second, first);
  const Real larger = pair.x > pair.y ? pair.x : __habs(pair.y);
  return static_cast<int64_t>(static_cast<float>(larger) * 65536.0f) * 3 +
         static_cast<int>(first * second);
}

struct Table {
  uint8_t bytes[13];
  uint64_t words[40];
};

__constant__ Table constant_table;
__constant__ int16_t primes[] = {2, 3, 5, 7, -11};
__device__ uint64_t global_words[2] = {100, 200};
__device__ const uint64_t* initialised_pointer = &global_words[1];

BOTH __noinline__ uint64_t look_up(const Table& table, uint32_t seed) {
  return table.words[seed % 40] + table.bytes[seed % 13];
}

Table make_table() {
  Table table{};
  for (unsigned i = 0; i < 13; ++i) table.bytes[i] = static_cast<uint8_t>(250 - i);
  for (unsigned i = 0; i < 40; ++i) table.words[i] = uint64_t{scramble(i)} << 9;
  return table;
}

__global__ void read_constants(uint64_t* results) {
  const unsigned thread = thread_in_grid();
  results[thread] = look_up(constant_table, thread) + constant_table.words[blockIdx.x] +
                    primes[thread % 5] + *initialised_pointer;
}

void constant_memory() {
  const Table table = make_table();
  auto* results = managed<uint64_t>(kThreads);
  cudaMemcpyToSymbol(constant_table, &table, sizeof table);
  read_constants<<<kBlocks, kBlockSize>>>(results);
  expect(results, kThreads, [&](unsigned thread) {
    const int host_primes[] = {2, 3, 5, 7, -11};
    return look_up(table, thread) + table.words[thread / kBlockSize] + host_primes[thread % 5] +
           200;
  });
}

// Each thread may write to its own copy of `copied`.
__global__ void read_parameters(int8_t tiny, const __grid_constant__ Table in_place, Table copied,
                                Record record, uint64_t* results) {
  const unsigned thread = thread_in_grid();
  copied.words[thread % 40] += thread;
  results[thread] = tiny + look_up(in_place, thread) + look_up(copied, thread) + record.digest();
}

void parameters() {
  const Table table = make_table();
  const Record record = make_record(0xBEEF1234, -7, 99);
  auto* results = managed<uint64_t>(kThreads);
  read_parameters<<<kBlocks, kBlockSize>>>(-3, table, table, record, results);
  expect(results, kThreads, [&](unsigned thread) {
    return 2 * look_up(table, thread) + thread + record.digest() - 3;
  });
}

__global__ void reverse_blocks(uint64_t* results) {
  __shared__ uint8_t fixed[kBlockSize + 1];
  extern __shared__ uint64_t dynamic[];
  fixed[threadIdx.x] = threadIdx.x;
  dynamic[threadIdx.x] = scramble(thread_in_grid());
  __syncthreads();
  const unsigned other = blockDim.x - 1 - threadIdx.x;
  results[thread_in_grid()] = dynamic[other] + fixed[other];
}

void dynamic_shared() {
  auto* results = managed<uint64_t>(kThreads);
  reverse_blocks<<<kBlocks, kBlockSize, kBlockSize * sizeof(uint64_t)>>>(results);
  expect(results, kThreads, [](unsigned thread) {
    const unsigned other = kBlockSize - 1 - thread % kBlockSize;
    return uint64_t{scramble(thread / kBlockSize * kBlockSize + other)} + other;
  });
}

__device__ __noinline__ void add_to(uint64_t* word, uint64_t amount) { *word += amount; }

// The lanes of one access are in three state spaces.
__global__ void mix_spaces(uint64_t* results) {
  __shared__ uint64_t shared[kBlockSize];
  uint64_t local = 1000;
  uint64_t* global = &results[thread_in_grid()];
  shared[threadIdx.x] = 2000;
  *global = 3000;
  uint64_t* const choices[] = {&local, &shared[threadIdx.x], global};
  uint64_t* chosen = choices[thread_in_grid() % 3];
  add_to(chosen, thread_in_grid());
  *global = *chosen * 8 + __isLocal(chosen) + 2 * __isShared(chosen) + 4 * __isGlobal(chosen);
}

void generic_pointers() {
  auto* results = managed<uint64_t>(kThreads);
  mix_spaces<<<kBlocks, kBlockSize>>>(results);
  expect(results, kThreads, [](unsigned thread) {
    return ((thread % 3 + 1) * 1000 + thread) * 8 + (1 << thread % 3);
  });
}

BOTH uint64_t heap(uint32_t seed) {
  struct Node {
    Node* next;
    uint32_t value;
  };
  Node* list = nullptr;
  for (uint32_t i = 0; i < seed % 5; ++i) list = new (malloc(sizeof(Node))) Node{list, seed + i};
  uint64_t digest = 0;
  while (Node* node = list) {
    digest = digest * 33 + node->value;
    list = node->next;
    free(node);
  }
  return digest;
}

BOTH void print_formats(int value) {
  printf("%d|%5u|%-6x|%#o|%+lld|%c|%hd|%%\n", -value, value, value, value, 1LL << 40, 'a' + value,
         static_cast<short>(-value));
  printf("%f|%10.3e|%g|%08.2f|%s|%.3s|%8s|\n", value / 3.0f, value * 1e10, 1e-5, -2.5,
         value % 2 ? "odd" : "even", "truncated", "right");
  printf("no arguments\n");
}

__global__ void print_on_device(int value) { print_formats(value); }

int main(int argc, char** argv) {
  cudaDeviceSetLimit(cudaLimitStackSize, 4096);
  const Case cases[] = {
      {"structs", compare_with_host<structs>},
      {"recursion", compare_with_host<recursion>},
      {"virtual-calls", compare_with_host<virtual_calls>},
      {"function-pointers", compare_with_host<function_pointers>},
      {"switches", compare_with_host<switches>},
      {"jumps", compare_with_host<jumps>},
      {"local-arrays", compare_with_host<local_arrays>},
      {"wide-integers", compare_with_host<wide_integers>},
      {"half", compare_with_host<short_floats<__half, __half2>>},
      {"bfloat16", compare_with_host<short_floats<__nv_bfloat16, __nv_bfloat162>>},
      {"constant-memory", constant_memory},
      {"parameters", parameters},
      {"dynamic-shared", dynamic_shared},
      {"generic-pointers", generic_pointers},
      {"heap", compare_with_host<heap>},
      {"print-on-host", [] { print_formats(11); }},
      {"print-on-device", [] { print_on_device<<<1, 1>>>(11); }},
  };
  return run_cases(argc, argv, cases);
}
