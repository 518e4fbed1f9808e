// Loop merge: the MD5 digests of many values of uneven length. A warp takes as long as its longest.
//
// Lengths follow the generalised Pareto fit to the values in Facebook's memcached (Atikoglu and
// others, 2012): scale 214 bytes and shape 0.348, so a mean of 330. They are cut off at 8 KiB.
#include "workload.cuh"

#ifndef THRESHOLD
#define THRESHOLD 28
#endif

constexpr double kScale = 214.476, kShape = 0.348238;
constexpr int kLongest = 8192;
constexpr int kBlockBytes = 64;

struct alignas(8) Value {
  unsigned first;  // In units of 16 bytes. Zeros fill its last unit.
  int bytes;
};

__constant__ uint32_t sines[64];

__device__ void compress(uint4& state, const uint32_t (&words)[16]) {
  constexpr int kShifts[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
  constexpr int kFirstWord[4] = {0, 1, 5, 0}, kWordStep[4] = {1, 5, 3, 7};
  uint32_t a = state.x, b = state.y, c = state.z, d = state.w;
#pragma unroll
  for (int i = 0; i < 64; ++i) {
    const int round = i / 16;
    const uint32_t mixes[4] = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
    const uint32_t sum =
        a + mixes[round] + sines[i] + words[(kFirstWord[round] + kWordStep[round] * i) % 16];
    a = d;
    d = c;
    c = b;
    b += __funnelshift_l(sum, sum, kShifts[round][i % 4]);
  }
  state = {state.x + a, state.y + b, state.z + c, state.w + d};
}

__device__ __forceinline__ uint4 digest(const uint4* __restrict__ store, Value value) {
  uint4 state{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
  const uint4* next = store + value.first;
  // The padding is a byte 0x80, zeros, and eight bytes of length.
  for (int left = value.bytes; left >= -8; left -= kBlockBytes, next += 4) {
    WARPWISE_RECONVERGE(next_block);
    uint32_t words[16];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const uint4 unit = 16 * i < left ? next[i] : uint4{};
      memcpy(&words[4 * i], &unit, sizeof(unit));
    }
    if (left < kBlockBytes) {
#pragma unroll
      for (int i = 0; i < 16; ++i) words[i] |= i == left >> 2 ? 0x80u << 8 * (left & 3) : 0;
      if (left < kBlockBytes - 8) words[14] = 8 * value.bytes;
    }
    compress(state, words);
  }
  return state;
}

__global__ void hash_one(const uint4* store, const Value* values, int count, uint4* digests) {
  const int task = blockIdx.x * blockDim.x + threadIdx.x;
  if (task < count) digests[task] = digest(store, values[task]);
}

__global__ void hash_many(const uint4* store, const Value* values, int count, uint4* digests,
                          unsigned* counter) {
  WARPWISE_PREDICT(next_block, THRESHOLD);
  for (auto task : warpwise::tasks(count, counter)) digests[task] = digest(store, values[task]);
}

std::vector<uint32_t> make_sines() {
  std::vector<uint32_t> table;
  for (int i = 1; i <= 64; ++i) table.push_back(uint32_t(std::fabs(std::sin(i)) * 0x1p32));
  return table;
}

// The reference pads a copy of the message, and updates the four words in turn as RFC 1321 does.
bool is_digest_of(const void* message, size_t bytes, uint4 result) {
  static const std::vector<uint32_t> table = make_sines();
  constexpr int kShifts[] = {7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21};
  std::vector<uint32_t> padded(((bytes + 8) / kBlockBytes + 1) * 16);
  std::memcpy(padded.data(), message, bytes);
  reinterpret_cast<uint8_t*>(padded.data())[bytes] = 0x80;
  padded[padded.size() - 2] = 8 * bytes;
  uint32_t state[4] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
  for (size_t first = 0; first < padded.size(); first += 16) {
    const uint32_t* block = &padded[first];
    uint32_t r[4] = {state[0], state[1], state[2], state[3]};
    for (int i = 0; i < 64; ++i) {
      const uint32_t x = r[(65 - i) % 4], y = r[(66 - i) % 4], z = r[(67 - i) % 4];
      uint32_t& target = r[(64 - i) % 4];
      target += table[i] + (i < 16   ? (z ^ (x & (y ^ z))) + block[i]
                            : i < 32 ? (y ^ (z & (x ^ y))) + block[(5 * i + 1) % 16]
                            : i < 48 ? (x ^ y ^ z) + block[(3 * i + 5) % 16]
                                     : (y ^ (x | ~z)) + block[7 * i % 16]);
      const int shift = kShifts[i / 16 * 4 + i % 4];
      target = x + (target << shift | target >> (32 - shift));
    }
    for (int i = 0; i < 4; ++i) state[i] += r[i];
  }
  return std::memcmp(state, &result, sizeof(state)) == 0;
}

int main(int argc, char** argv) {
  const Options options = parse_options(argc, argv, {16384, 64});
  Random random(1);
  std::vector<Value> values;
  std::vector<uint4> store;
  for (int i = 0; i < options.size; ++i) {
    const double length = kScale / kShape * (std::pow(random.uniform(), -kShape) - 1);
    const Value value{unsigned(store.size()), int(std::fmin(std::ceil(length), kLongest))};
    values.push_back(value);
    store.resize(store.size() + (value.bytes + 15) / 16);
    auto* bytes = reinterpret_cast<uint8_t*>(store.data() + value.first);
    for (int byte = 0; byte < value.bytes; ++byte) bytes[byte] = random.bits();
  }

  check(cudaMemcpyToSymbol(sines, make_sines().data(), sizeof(sines)));
  const DeviceArray device_store(store);
  const DeviceArray device_values(values);
  const DeviceArray<uint4> out(options.size);
  const DeviceArray<unsigned> counter(1);
  if (options.original) {
    hash_one<<<options.blocks_for_one_task_each(), options.block>>>(
        device_store.get(), device_values.get(), options.size, out.get());
  } else {
    hash_many<<<warpwise::blocks_for(hash_many, options.block, options.size), options.block>>>(
        device_store.get(), device_values.get(), options.size, out.get(), counter.get());
  }

  const std::vector<uint4> digests = out.download();
  // The RFC's own example checks the reference.
  int wrong = !is_digest_of("abc", 3, {0x98500190, 0xb04fd23c, 0x7d3f96d6, 0x727fe128});
  for (int i = 0; i < options.size; ++i) {
    wrong += !is_digest_of(&store[values[i].first], values[i].bytes, digests[i]);
  }
  return finish(digests, wrong);
}
