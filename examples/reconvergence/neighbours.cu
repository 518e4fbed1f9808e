// Iteration delay: the short-range forces of molecular dynamics, from cell lists. About one ion in
// seven of the 27 cells around lies within the cut-off, so the costly branch runs with few lanes.
//
// The system is salt at the density of its melt, 32 ions a cubic nanometre, in a periodic box. The
// potential is Born-Mayer repulsion, dispersion, and the real-space part of Ewald's sum.
#include "vector.cuh"
#include "workload.cuh"

#ifndef THRESHOLD
#define THRESHOLD 32
#endif

// In nm, kJ/mol and elementary charges.
constexpr float kDensity = 32;
constexpr float kCutOff = 0.8f;
constexpr float kCoulomb = 138.935f;
constexpr float kScreening = 3.9f;  // Makes erfc 1e-5 at the cut-off.
constexpr float kRepulsion = 20.3f, kContact = 0.2755f, kSoftness = 0.0317f;
constexpr float kDispersion = 6.7e-4f;
constexpr int kFewestIons = 512;  // The box must be three cells wide.

struct alignas(16) Ion {
  Float3 at;
  float charge;
};

struct Box {
  float width;
  int cells;  // Along an edge.

  __host__ __device__ int3 cell_of(Float3 at) const {
    const Float3 scaled = at * (cells / width);
    return {int(scaled.x), int(scaled.y), int(scaled.z)};
  }
  __host__ __device__ int index_of(int3 cell) const {
    return (cell.z * cells + cell.y) * cells + cell.x;
  }
  // Brings a cell's coordinate into the box, and returns how far that moved it.
  __device__ float wrap(int& cell) const {
    const int turns = (cell < 0) - (cell >= cells);
    cell += turns * cells;
    return turns * width;
  }
};

// The force between two ions, over their distance.
__device__ float pair_force(float distance_squared, float charges) {
  const float inverse = rsqrtf(distance_squared), distance = distance_squared * inverse;
  const float inverse_2 = inverse * inverse, inverse_6 = inverse_2 * inverse_2 * inverse_2;
  const float x = kScreening * distance;
  const float screened = erfcf(x) + static_cast<float>(M_2_SQRTPI) * x * expf(-x * x);
  const float repulsion = kRepulsion / kSoftness * expf((kContact - distance) * (1 / kSoftness));
  return (kCoulomb * charges * screened * inverse + repulsion * distance -
          6 * kDispersion * inverse_6) *
         inverse_2;
}

// The ions are sorted by cell. `first_in` has each cell's first, and the end of the last.
__global__ void sum_forces(const Ion* __restrict__ ions, const int* __restrict__ first_in, Box box,
                           int count, Float3* __restrict__ forces) {
  const int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= count) return;
  const Ion self = ions[id];
  const int3 home = box.cell_of(self.at);
  Float3 force{0, 0, 0};
  for (int around = 0; around < 27; ++around) {
    int3 cell{home.x + around % 3 - 1, home.y + around / 3 % 3 - 1, home.z + around / 9 - 1};
    const Float3 image = self.at + Float3{box.wrap(cell.x), box.wrap(cell.y), box.wrap(cell.z)};
    const int index = box.index_of(cell), end = first_in[index + 1];
    WARPWISE_PREDICT(in_range, THRESHOLD);
    for (int i = first_in[index]; i < end; ++i) {
      const Ion other = ions[i];
      const Float3 apart = image - other.at;
      const float distance_squared = apart.dot(apart);
      if (distance_squared < kCutOff * kCutOff && i != id) {
        WARPWISE_RECONVERGE(in_range);
        force = force + apart * pair_force(distance_squared, self.charge * other.charge);
      }
    }
  }
  forces[id] = force;
}

// A rock-salt lattice, with each ion moved by up to a fifth of the spacing along each axis.
std::vector<std::vector<Ion>> fill_cells(Box box, int count) {
  int side = 1;
  while (side * side * side < count) ++side;
  Random random(1);
  const auto place = [&](int site) {
    return static_cast<float>((site + random.between(0.3, 0.7)) * box.width / side);
  };
  std::vector<std::vector<Ion>> cells(box.cells * box.cells * box.cells);
  for (int i = 0; i < count; ++i) {
    const int x = i % side, y = i / side % side, z = i / side / side;
    const Ion ion{{place(x), place(y), place(z)}, (x + y + z) % 2 == 0 ? 1.0f : -1.0f};
    cells[box.index_of(box.cell_of(ion.at))].push_back(ion);
  }
  return cells;
}

// The reference tries every pair, and differentiates the energy numerically.
Double3 reference_force(const std::vector<Ion>& ions, const Ion& self, double width) {
  const auto nearest = [&](double d) {
    return d > width / 2 ? d - width : d < -width / 2 ? d + width : d;
  };
  Double3 force{0, 0, 0};
  for (const Ion& other : ions) {
    const Double3 direct = widen(self.at) - widen(other.at);
    const Double3 apart{nearest(direct.x), nearest(direct.y), nearest(direct.z)};
    if (&other == &self || apart.dot(apart) >= kCutOff * kCutOff) continue;
    const auto energy = [&](double r) {
      return kCoulomb * self.charge * other.charge * std::erfc(kScreening * r) / r +
             kRepulsion * std::exp((kContact - r) / kSoftness) - kDispersion / std::pow(r, 6);
    };
    const double r = std::sqrt(apart.dot(apart)), step = 1e-6;
    force = force + apart * ((energy(r - step) - energy(r + step)) / (2 * step * r));
  }
  return force;
}

int main(int argc, char** argv) {
  const Options options = parse_options(argc, argv, {4096, 256}, kFewestIons);
  const float width = std::cbrt(options.size / kDensity);
  const Box box{width, static_cast<int>(width / kCutOff)};
  std::vector<Ion> ions;
  std::vector<int> first_in{0};
  for (const std::vector<Ion>& cell : fill_cells(box, options.size)) {
    ions.insert(ions.end(), cell.begin(), cell.end());
    first_in.push_back(static_cast<int>(ions.size()));
  }

  const DeviceArray device_ions(ions);
  const DeviceArray device_first_in(first_in);
  const DeviceArray<Float3> out(options.size);
  sum_forces<<<options.blocks_for_one_task_each(), options.block>>>(
      device_ions.get(), device_first_in.get(), box, options.size, out.get());

  const std::vector<Float3> forces = out.download();
  int wrong = 0;
  for (int i = 0; i < options.size; ++i) {
    wrong += !close_to(forces[i], reference_force(ions, ions[i], width), 2e-3);
  }
  return finish(forces, wrong);
}
