// Loop merge: the cross-section lookup of Monte Carlo neutron transport. A lookup sums over the 4
// to 321 nuclides of a material, so nearly every warp waits for a few lanes that are in fuel.
//
// The materials and their shares of lookups are those of the large Hoogenboom-Martin reactor, as
// in RSBench. The nuclear data are random, and an energy window holds one resonance, not several.
#include "workload.cuh"

#ifndef THRESHOLD
#define THRESHOLD 24
#endif

constexpr int kNuclides = 355;
constexpr int kWindows = 100;  // Of equal width, over energies from 0 to 1.
constexpr int kMaterials = 12;
constexpr int kNuclidesIn[kMaterials] = {321, 5, 4, 4, 27, 21, 21, 21, 21, 21, 9, 9};
constexpr double kShareOf[kMaterials] = {0.140, 0.052, 0.275, 0.134, 0.154, 0.064,
                                         0.066, 0.055, 0.008, 0.015, 0.025, 0.013};

// Thermal motion is averaged by four-point Gauss-Hermite quadrature, at plus and minus each node.
constexpr double kInnerNode = 0.5246476232752903, kInnerWeight = 0.4541241452319315;
constexpr double kOuterNode = 1.6506801238857846, kOuterWeight = 0.0458758547680685;

struct alignas(16) Nuclide {
  double sharpness;  // The root of the energy over the Doppler width.
  double radius;     // The hard-sphere phase shift over the root of the energy.
  double thermal;    // Absorption away from resonances, times the root of the energy.
  double fissile;    // The share of absorptions that are fissions.
};
struct alignas(16) Resonance {
  double energy, half_width, elastic_peak, absorption_peak;
};
struct alignas(16) Ingredient {
  double density;
  int nuclide;
};
struct Lookup {
  double energy;
  int material;
};
struct alignas(16) CrossSections {
  double total, elastic, absorption, fission;
};

struct Library {
  const Nuclide* nuclides;
  const Resonance* resonances;  // By nuclide, then window.
  const Ingredient* ingredients;
  const int* first_ingredient;  // Of each material, and the end of the last.
};

// The Doppler-broadened line shapes psi and chi, from a rational form of Faddeeva's w(x + iy).
__device__ double2 line_shapes(double x, double y) {
  const double square_re = x * x - y * y, square_im = 2 * x * y;
  const double inner_re = square_re - kInnerNode * kInnerNode;
  const double outer_re = square_re - kOuterNode * kOuterNode;
  const double inner = kInnerWeight / (inner_re * inner_re + square_im * square_im);
  const double outer = kOuterWeight / (outer_re * outer_re + square_im * square_im);
  const double sum_re = inner * inner_re + outer * outer_re, sum_im = -(inner + outer) * square_im;
  return {-2 * y * (x * sum_im + y * sum_re), 2 * y * (x * sum_re - y * sum_im)};
}

// Single-level Breit-Wigner cross sections, summed over the material.
__device__ __forceinline__ CrossSections look_up(const Library& library, Lookup lookup) {
  const double inverse_root = rsqrt(lookup.energy), root = lookup.energy * inverse_root;
  const int window = static_cast<int>(lookup.energy * kWindows);
  const int end = library.first_ingredient[lookup.material + 1];
  CrossSections sum{};
  for (int i = library.first_ingredient[lookup.material]; i < end; ++i) {
    WARPWISE_RECONVERGE(next_nuclide);
    const Ingredient ingredient = library.ingredients[i];
    const Nuclide nuclide = library.nuclides[ingredient.nuclide];
    const Resonance resonance = library.resonances[ingredient.nuclide * kWindows + window];
    const double scale = nuclide.sharpness * inverse_root;
    const auto [psi, chi] =
        line_shapes((lookup.energy - resonance.energy) * scale, resonance.half_width * scale);
    double sine, cosine;
    sincos(2 * nuclide.radius * root, &sine, &cosine);
    const double elastic = (1 - cosine) * inverse_root * inverse_root +
                           resonance.elastic_peak * (psi * cosine + chi * sine);
    const double absorption = nuclide.thermal * inverse_root + resonance.absorption_peak * psi;
    sum.elastic += ingredient.density * elastic;
    sum.absorption += ingredient.density * absorption;
    sum.fission += ingredient.density * absorption * nuclide.fissile;
  }
  sum.total = sum.elastic + sum.absorption;
  return sum;
}

__global__ void look_up_one(Library library, const Lookup* lookups, int count, CrossSections* out) {
  const int task = blockIdx.x * blockDim.x + threadIdx.x;
  if (task < count) out[task] = look_up(library, lookups[task]);
}

__global__ void look_up_many(Library library, const Lookup* lookups, int count, CrossSections* out,
                             unsigned* counter) {
  WARPWISE_PREDICT(next_nuclide, THRESHOLD);
  for (auto task : warpwise::tasks(count, counter)) out[task] = look_up(library, lookups[task]);
}

struct Reactor {
  std::vector<Nuclide> nuclides;
  std::vector<Resonance> resonances;
  std::vector<Ingredient> ingredients;
  std::vector<int> first_ingredient{0};
};

Reactor make_reactor(Random& random) {
  Reactor reactor;
  for (int nuclide = 0; nuclide < kNuclides; ++nuclide) {
    reactor.nuclides.push_back({random.between(500, 2000), random.between(0.1, 1),
                                random.between(0, 1), random.between(0, 0.8)});
    for (int window = 0; window < kWindows; ++window) {
      reactor.resonances.push_back({random.between(window, window + 1) / kWindows,
                                    random.between(5e-4, 2e-3), random.between(1, 100),
                                    random.between(1, 100)});
    }
  }
  for (const int count : kNuclidesIn) {
    const int first = random.below(kNuclides - count);
    for (int i = 0; i < count; ++i) reactor.ingredients.push_back({random.uniform(), first + i});
    reactor.first_ingredient.push_back(static_cast<int>(reactor.ingredients.size()));
  }
  return reactor;
}

Lookup make_lookup(Random& random) {
  int material = 0;
  for (double roll = random.uniform(); material < kMaterials - 1; ++material) {
    roll -= kShareOf[material];
    if (roll < 0) break;
  }
  return {random.uniform(), material};
}

// The reference averages the unbroadened formula over the four thermal shifts.
bool is_right(const Reactor& reactor, Lookup lookup, const CrossSections& result) {
  const double root = std::sqrt(lookup.energy);
  double elastic = 0, absorption = 0, fission = 0;
  for (int i = 0; i < kNuclidesIn[lookup.material]; ++i) {
    const auto [density, id] = reactor.ingredients[reactor.first_ingredient[lookup.material] + i];
    const Nuclide& nuclide = reactor.nuclides[id];
    const Resonance& line = reactor.resonances[id * kWindows + int(lookup.energy * kWindows)];
    const double sine = std::sin(nuclide.radius * root), cosine = std::cos(nuclide.radius * root);
    for (const double node : {-kOuterNode, -kInnerNode, kInnerNode, kOuterNode}) {
      const double weight = density * (std::fabs(node) < 1 ? kInnerWeight : kOuterWeight);
      const double x =
          (lookup.energy - line.energy - node * root / nuclide.sharpness) / line.half_width;
      const double interference = 1 - 2 * sine * sine + 2 * x * sine * cosine;
      const double absorbed = nuclide.thermal / root + line.absorption_peak / (1 + x * x);
      elastic += weight *
                 (2 * sine * sine / lookup.energy + line.elastic_peak * interference / (1 + x * x));
      absorption += weight * absorbed;
      fission += weight * absorbed * nuclide.fissile;
    }
  }
  constexpr double kTolerance = 1e-8;
  return close_to(result.total, elastic + absorption, kTolerance) &&
         close_to(result.elastic, elastic, kTolerance) &&
         close_to(result.absorption, absorption, kTolerance) &&
         close_to(result.fission, fission, kTolerance);
}

int main(int argc, char** argv) {
  const Options options = parse_options(argc, argv, {12288, 64});
  Random random(1);
  const Reactor reactor = make_reactor(random);
  std::vector<Lookup> lookups(options.size);
  for (Lookup& lookup : lookups) lookup = make_lookup(random);

  const DeviceArray nuclides(reactor.nuclides);
  const DeviceArray resonances(reactor.resonances);
  const DeviceArray ingredients(reactor.ingredients);
  const DeviceArray first_ingredient(reactor.first_ingredient);
  const Library library{nuclides.get(), resonances.get(), ingredients.get(),
                        first_ingredient.get()};
  const DeviceArray in(lookups);
  const DeviceArray<CrossSections> out(options.size);
  const DeviceArray<unsigned> counter(1);
  if (options.original) {
    look_up_one<<<options.blocks_for_one_task_each(), options.block>>>(library, in.get(),
                                                                       options.size, out.get());
  } else {
    look_up_many<<<warpwise::blocks_for(look_up_many, options.block, options.size),
                   options.block>>>(library, in.get(), options.size, out.get(), counter.get());
  }

  const std::vector<CrossSections> results = out.download();
  int wrong = 0;
  for (int i = 0; i < options.size; ++i) wrong += !is_right(reactor, lookups[i], results[i]);
  return finish(results, wrong);
}
