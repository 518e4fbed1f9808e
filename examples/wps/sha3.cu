// Large code: the SHA3-256 digests of many keys of 32 bytes. Keccak's 24 rounds are unrolled, so
// that the compiler can drop what the padding makes constant and what the digest does not need.
#include <utility>

#include "../inputs.cuh"

constexpr int kBlock = 128, kRounds = 24, kLanes = 25, kRateLanes = 17;

struct alignas(16) Bytes32 {
  uint64_t words[4];
};

// The standard's shift register gives seven bits for each round.
__host__ __device__ constexpr uint64_t round_constant(int round) {
  uint64_t constant = 0;
  for (int step = 0, bits = 1; step < 7 * round + 7; ++step) {
    if (step >= 7 * round && bits % 2) constant |= uint64_t{1} << ((1 << step % 7) - 1);
    bits = bits & 0x80 ? (bits << 1) ^ 0x171 : bits << 1;
  }
  return constant;
}

__host__ __device__ inline uint64_t turn(uint64_t x, int by) {
  return by == 0 ? x : x << by | x >> (64 - by);
}

template <uint64_t kConstant>
__host__ __device__ __forceinline__ void keccak_round(uint64_t (&state)[kLanes]) {
  constexpr int kTurns[kLanes] = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                                  25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};
  uint64_t parity[5] = {}, moved[kLanes];
  for (int i = 0; i < kLanes; ++i) parity[i % 5] ^= state[i];
  for (int i = 0; i < kLanes; ++i) {
    const int x = i % 5, y = i / 5;
    const uint64_t mixed = state[i] ^ parity[(x + 4) % 5] ^ turn(parity[(x + 1) % 5], 1);
    moved[(2 * x + 3 * y) % 5 * 5 + y] = turn(mixed, kTurns[i]);
  }
  for (int i = 0; i < kLanes; ++i) {
    const int row = i / 5 * 5;
    state[i] = moved[i] ^ (~moved[row + (i + 1) % 5] & moved[row + (i + 2) % 5]);
  }
  state[0] ^= kConstant;
}

template <int... kRound>
__host__ __device__ __forceinline__ Bytes32 digest(Bytes32 key,
                                                   std::integer_sequence<int, kRound...>) {
  uint64_t state[kLanes] = {key.words[0], key.words[1], key.words[2], key.words[3], 0x06};
  state[kRateLanes - 1] = uint64_t{1} << 63;
  (keccak_round<round_constant(kRound)>(state), ...);
  return {{state[0], state[1], state[2], state[3]}};
}

using Rounds = std::make_integer_sequence<int, kRounds>;

__global__ void sha3(const Bytes32* keys, int count, Bytes32* digests) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) digests[i] = digest(keys[i], Rounds{});
}

bool is_digest_of(const Bytes32& key, const Bytes32& result) {
  return std::equal(result.words, result.words + 4, digest(key, Rounds{}).words);
}

int main(int argc, char** argv) {
  const int count = Arguments(argc, argv, {}, {{"KEYS", 24576, 1 << 22}}).size(0);
  std::vector<Bytes32> keys(count);
  Random random(1);
  for (Bytes32& key : keys) {
    for (uint64_t& word : key.words) {
      word = random.bits();
      word = word << 32 | random.bits();
    }
  }

  const DeviceArray device_keys(keys);
  const DeviceArray<Bytes32> out(count);
  sha3<<<blocks_for(count, kBlock), kBlock>>>(device_keys.get(), count, out.get());

  const std::vector<Bytes32> digests = out.download();
  // The digest of 32 zeros, from Python's hashlib, checks the reference.
  int wrong = !is_digest_of(
      {}, {{0xd94db40c9791629e, 0x6fd8f9ca9bc70840, 0x47a0b2a59bb4b418, 0x4e9e3bed9971db81}});
  for (int i = 0; i < count; ++i) wrong += !is_digest_of(keys[i], digests[i]);
  return finish(digests, wrong);
}
