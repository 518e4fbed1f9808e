// cuRAND's device API: each generator against published values, or the host's own sequence.

// cuRAND's switch for compiling its generators for the host too.
#define QUALIFIERS static __forceinline__ __host__ __device__

#include <curand_kernel.h>
#include <curand_mtgp32_host.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "cases.h"

constexpr unsigned kThreads = 64;
constexpr unsigned kDraws = 9;
constexpr unsigned long long kSeed = 0x123456789ABCull;

template <typename T, typename Draw>
__global__ void draw_each(T* results, Draw draw) {
  draw(threadIdx.x, results + threadIdx.x * kDraws);
}

/// Runs `draw(thread, results)`, which gives kDraws numbers, in each thread of a block.
template <typename T, typename Draw>
const T* drawn(Draw draw, unsigned threads = kThreads) {
  T* const results = managed<T>(threads * kDraws);
  draw_each<<<1, threads>>>(results, draw);
  cudaDeviceSynchronize();
  return results;
}

template <typename T, typename Draw>
std::vector<T> drawn_on_host(Draw draw) {
  std::vector<T> results(kThreads * kDraws);
  for (unsigned thread = 0; thread < kThreads; ++thread) draw(thread, &results[thread * kDraws]);
  return results;
}

void expect_near(const double* results, const std::vector<double>& wanted, double tolerance) {
  expect(results, wanted.size(), [&](unsigned index) {
    const double error = std::abs(results[index] - wanted[index]);
    return error <= tolerance * std::max(1.0, std::abs(wanted[index])) ? results[index]
                                                                       : wanted[index];
  });
}

/// Each thread skips to its own subsequence and offset, and once more on the way.
template <typename State>
struct Words {
  __host__ __device__ void operator()(unsigned thread, unsigned* results) const {
    State state;
    curand_init(kSeed, thread, 3 * thread, &state);
    for (unsigned draw = 0; draw < kDraws; ++draw) {
      if (draw == 5) skipahead(1000003ull, &state);
      results[draw] = curand(&state);
    }
  }
};

template <typename State>
struct Distributions {
  __host__ __device__ void operator()(unsigned thread, double* results) const {
    State state;
    curand_init(kSeed + thread, 0, 0, &state);
    results[0] = curand_uniform(&state);
    results[1] = curand_uniform_double(&state);
    results[2] = curand_normal(&state);
    results[3] = curand_normal(&state);
    results[4] = curand_normal_double(&state);
    results[5] = curand_normal2_double(&state).y;
    results[6] = curand_log_normal(&state, 0.5f, 0.25f);
    results[7] = curand_log_normal_double(&state, 0.5, 0.25);
    results[8] = curand_poisson(&state, 7.0);
  }
};

template <typename State>
void pseudorandom() {
  const auto words = drawn_on_host<unsigned>(Words<State>());
  expect(drawn<unsigned>(Words<State>()), words.size(), [&](unsigned at) { return words[at]; });
  // The device's single-precision normals use its fast sine and cosine.
  expect_near(drawn<double>(Distributions<State>()), drawn_on_host<double>(Distributions<State>()),
              1e-5);
}

struct PhiloxBlocks {
  __device__ void operator()(unsigned, unsigned* results) const {
    curandStatePhilox4_32_10 state;
    curand_init(0, 0, 0, &state);
    for (unsigned draw = 0; draw < 4; ++draw) results[draw] = curand(&state);
    // The key is the seed, and the counter is the subsequence over a quarter of the offset.
    curand_init(0x299F31D0A4093822, 0x0370734413198A2E, 0, &state);
    for (int quarter = 0; quarter < 4; ++quarter) skipahead(0x85A308D3243F6A88, &state);
    for (unsigned draw = 4; draw < 8; ++draw) results[draw] = curand(&state);
  }
};

/// Random123's known answers, for zeros and for the digits of pi.
void philox_known_answers() {
  const unsigned answers[] = {0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8,
                              0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1};
  expect(drawn<unsigned>(PhiloxBlocks(), 1), 8, [&](unsigned at) { return answers[at]; });
}

struct MrgFromDefaultSeed {
  __device__ void operator()(unsigned, double* results) const {
    curandStateMRG32k3a state;
    curand_init(0, 0, 0, &state);
    for (unsigned draw = 0; draw < 3; ++draw) results[draw] = curand_uniform_double(&state);
  }
};

/// The start of L'Ecuyer's first stream, whose six seeds are 12345.
void mrg_known_answers() {
  expect_near(drawn<double>(MrgFromDefaultSeed(), 1), {0.1270111220, 0.3185275654, 0.3091860156},
              1e-9);
}

template <typename State, typename Word, bool kScrambled>
struct SobolPoints {
  static constexpr Word kScramble = kScrambled ? static_cast<Word>(0x9E3779B97F4A7C15) : 0;
  Word* directions;

  __device__ void operator()(unsigned thread, Word* results) const {
    State state;
    if constexpr (kScrambled) {
      curand_init(directions, kScramble, thread * kDraws, &state);
    } else {
      curand_init(directions, thread * kDraws, &state);
    }
    for (unsigned draw = 0; draw < kDraws; ++draw) results[draw] = curand(&state);
  }
};

/// A point is the sum, without carries, of the directions that its index's Gray code selects.
template <typename State, typename Word, bool kScrambled>
void sobol() {
  constexpr unsigned kBits = 8 * sizeof(Word);
  const SobolPoints<State, Word, kScrambled> points{managed<Word>(kBits)};
  Word* const directions = points.directions;
  directions[0] = Word{1} << (kBits - 1);
  for (unsigned bit = 1; bit < kBits; ++bit) {
    directions[bit] = directions[bit - 1] ^ directions[bit - 1] >> 1;
  }
  expect(drawn<Word>(points), kThreads * kDraws, [&](unsigned index) {
    Word point = points.kScramble;
    for (unsigned code = index ^ index >> 1, bit = 0; code != 0; code >>= 1, ++bit) {
      if (code % 2 != 0) point ^= directions[bit];
    }
    return point;
  });
}

struct TwisterWords {
  curandStateMtgp32* state;

  __device__ void operator()(unsigned, unsigned* results) const {
    for (unsigned draw = 0; draw < kDraws; ++draw) results[draw] = curand(state);
  }
};

/// Saito and Matsumoto's recursion and tempering, one word at a time.
std::vector<unsigned> twister_sequence(const mtgp32_params_fast& set, std::vector<unsigned> words) {
  std::vector<unsigned> sequence;
  for (unsigned at = 0; at < kThreads * kDraws; ++at) {
    const unsigned joined = (words[at] & set.mask) ^ words[at + 1];
    const unsigned mixed = joined ^ joined << set.sh1 ^ words[at + set.pos] >> set.sh2;
    words.push_back(mixed ^ set.tbl[mixed % 16]);
    unsigned temper = words[at + set.pos - 1];
    temper ^= temper >> 16;
    sequence.push_back(words.back() ^ set.tmp_tbl[(temper ^ temper >> 8) % 16]);
  }
  return sequence;
}

void twister() {
  auto* const state = managed<curandStateMtgp32>();
  auto* const constants = managed<mtgp32_kernel_params>();
  curandMakeMTGP32Constants(mtgp32dc_params_fast_11213, constants);
  curandMakeMTGP32KernelState(state, mtgp32dc_params_fast_11213, constants, 1, kSeed);
  const auto sequence =
      twister_sequence(mtgp32dc_params_fast_11213[0], {state->s, state->s + MTGPDC_N});
  expect(drawn<unsigned>(TwisterWords{state}), kThreads * kDraws,
         [&](unsigned at) { return sequence[at % kDraws * kThreads + at / kDraws]; });
}

int main(int argc, char** argv) {
  const Case cases[] = {
      {"xorwow", pseudorandom<curandStateXORWOW>},
      {"mrg32k3a", pseudorandom<curandStateMRG32k3a>},
      {"mrg32k3a-known-answers", mrg_known_answers},
      {"philox", pseudorandom<curandStatePhilox4_32_10>},
      {"philox-known-answers", philox_known_answers},
      {"mtgp32", twister},
      {"sobol32", sobol<curandStateSobol32, unsigned, false>},
      {"sobol64", sobol<curandStateSobol64, unsigned long long, false>},
      {"scrambled-sobol32", sobol<curandStateScrambledSobol32, unsigned, true>},
      {"scrambled-sobol64", sobol<curandStateScrambledSobol64, unsigned long long, true>},
  };
  return run_cases(argc, argv, cases);
}
