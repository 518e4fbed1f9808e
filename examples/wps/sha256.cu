// Large code: a level of a Merkle tree, in which each node is the SHA-256 digest of its children's
// 64 bytes. That takes two compressions, unrolled so that the message schedule stays in registers.
#include "../inputs.cuh"

constexpr int kBlock = 128, kRounds = 64;

struct alignas(16) Digest {
  uint32_t words[8];
};

struct Constants {
  Digest first;
  uint32_t rounds[kRounds];
};

__constant__ Constants device_constants;

__host__ __device__ inline uint32_t turn(uint32_t x, int by) { return x >> by | x << (32 - by); }

__host__ __device__ __forceinline__ void compress(const Constants& constants, Digest& state,
                                                  uint32_t (&w)[16]) {
  auto [a, b, c, d, e, f, g, h] = state.words;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (int i = 0; i < kRounds; ++i) {
    if (i >= 16) {
      const uint32_t far = w[(i - 15) % 16], near = w[(i - 2) % 16];
      w[i % 16] += (turn(far, 7) ^ turn(far, 18) ^ far >> 3) + w[(i - 7) % 16] +
                   (turn(near, 17) ^ turn(near, 19) ^ near >> 10);
    }
    const uint32_t first = h + (turn(e, 6) ^ turn(e, 11) ^ turn(e, 25)) + ((e & f) ^ (~e & g)) +
                           constants.rounds[i] + w[i % 16];
    const uint32_t second = (turn(a, 2) ^ turn(a, 13) ^ turn(a, 22)) + ((a & b) | (c & (a | b)));
    h = g, g = f, f = e, e = d + first;
    d = c, c = b, b = a, a = first + second;
  }
  const uint32_t sums[8] = {a, b, c, d, e, f, g, h};
  for (int i = 0; i < 8; ++i) state.words[i] += sums[i];
}

__host__ __device__ __forceinline__ Digest parent(const Constants& constants, Digest left,
                                                  Digest right) {
  uint32_t message[16], padding[16] = {0x80000000};
  for (int i = 0; i < 8; ++i) message[i] = left.words[i], message[8 + i] = right.words[i];
  padding[15] = 8 * sizeof(message);
  Digest state = constants.first;
  compress(constants, state, message);
  compress(constants, state, padding);
  return state;
}

__global__ void merkle_level(const Digest* children, int count, Digest* parents) {
  const int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node < count)
    parents[node] = parent(device_constants, children[2 * node], children[2 * node + 1]);
}

// The fractions of the square roots and the cube roots of the first primes.
Constants make_constants() {
  const auto fraction = [](double root) { return uint32_t(std::fmod(root, 1) * 0x1p32); };
  Constants made;
  for (int number = 2, found = 0; found < kRounds; ++number) {
    int divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor < number) continue;
    if (found < 8) made.first.words[found] = fraction(std::sqrt(number));
    made.rounds[found++] = fraction(std::cbrt(number));
  }
  return made;
}

bool differ(const Digest& one, const Digest& other) {
  return !std::equal(one.words, one.words + 8, other.words);
}

int main(int argc, char** argv) {
  const int count = Arguments(argc, argv, {}, {{"NODES", 40960, 1 << 22}}).size(0);
  std::vector<Digest> children(2 * count);
  Random random(1);
  for (Digest& child : children)
    for (uint32_t& word : child.words) word = random.bits();

  const Constants constants = make_constants();
  check(cudaMemcpyToSymbol(device_constants, &constants, sizeof(constants)));
  const DeviceArray device_children(children);
  const DeviceArray<Digest> out(count);
  merkle_level<<<blocks_for(count, kBlock), kBlock>>>(device_children.get(), count, out.get());

  const std::vector<Digest> parents = out.download();
  // The digest of 64 zeros, from sha256sum, checks the reference.
  constexpr Digest kOfZeros{{0xf5a5fd42, 0xd16a2030, 0x2798ef6e, 0xd309979b, 0x43003d23, 0x20d9f0e8,
                             0xea9831a9, 0x2759fb4b}};
  int wrong = differ(parent(constants, {}, {}), kOfZeros);
  for (int i = 0; i < count; ++i)
    wrong += differ(parents[i], parent(constants, children[2 * i], children[2 * i + 1]));
  return finish(parents, wrong);
}
