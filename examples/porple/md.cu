// Molecular dynamics: the Lennard-Jones force on each atom, from a list of its neighbours. The
// atoms lie near the sites of a lattice, and are numbered by position or at random.
#include "../inputs.cuh"
#include "lattice.cuh"

constexpr int kBlock = 256;
constexpr int kNeighbours = 18;  // Across the faces and the edges of a site's cell.
constexpr float kCutOffSquared = 2.25f;

// Over the distance, so that it scales the vector between the two.
template <typename Real>
__host__ __device__ Real pair_force(Real distance_squared) {
  const Real inverse2 = 1 / distance_squared, inverse6 = inverse2 * inverse2 * inverse2;
  return inverse2 * inverse6 * (48 * inverse6 - 24);
}

__global__ void lennard_jones(const float4* positions, const int* neighbours, int listed, int atoms,
                              float4* forces) {
  const int atom = blockIdx.x * blockDim.x + threadIdx.x;
  if (atom >= atoms) return;
  const float4 own = positions[atom];
  float4 force{};
  for (int n = 0; n < listed; ++n) {
    const float4 other = positions[neighbours[n * atoms + atom]];
    const float x = own.x - other.x, y = own.y - other.y, z = own.z - other.z;
    const float squared = x * x + y * y + z * z;
    if (squared > 0 && squared < kCutOffSquared) {
      const float scale = pair_force(squared);
      force.x += x * scale;
      force.y += y * scale;
      force.z += z * scale;
    }
  }
  forces[atom] = force;
}

bool is_right(float4 force, int atom, const std::vector<float4>& positions,
              const std::vector<int>& neighbours) {
  double sum[3] = {}, scale = 1;
  for (int n = 0; n < kNeighbours; ++n) {
    const float4 own = positions[atom], other = positions[neighbours[n * positions.size() + atom]];
    const double x = own.x - other.x, y = own.y - other.y, z = own.z - other.z;
    const double squared = x * x + y * y + z * z;
    if (squared == 0 || squared >= kCutOffSquared) continue;
    const double factor = pair_force(squared);
    sum[0] += x * factor, sum[1] += y * factor, sum[2] += z * factor;
    scale += std::fabs(factor);
  }
  return within(force.x, sum[0], 1e-4, scale) && within(force.y, sum[1], 1e-4, scale) &&
         within(force.z, sum[2], 1e-4, scale);
}

int main(int argc, char** argv) {
  const Arguments arguments(argc, argv, {"sorted", "shuffled"}, {{"SIDE", 32, kMostSide}});
  const Lattice lattice(arguments.size(0), arguments.kind() == "shuffled");
  const int atoms = lattice.count();
  std::vector<float4> positions(atoms);
  std::vector<int> neighbours(kNeighbours * atoms);
  Random random(1);
  // Multiples of 1/256 square exactly, so that both sides agree on who is within the cut-off.
  const auto near = [&](int site) { return site + (random.below(65) - 32) / 256.0f; };
  lattice.for_each([&](int atom, int x, int y, int z) {
    positions[atom] = {near(x), near(y), near(z), 0};
    for (int around = 0, n = 0; around < 27; ++around) {
      const int i = around % 3 - 1, j = around / 3 % 3 - 1, k = around / 9 - 1;
      const int steps = i * i + j * j + k * k;
      if (steps == 1 || steps == 2)
        neighbours[n++ * atoms + atom] = lattice.wrapped(x + i, y + j, z + k);
    }
  });

  const DeviceArray device_positions(positions);
  const DeviceArray device_neighbours(neighbours);
  const DeviceArray<float4> out(atoms);
  lennard_jones<<<blocks_for(atoms, kBlock), kBlock>>>(
      device_positions.get(), device_neighbours.get(), kNeighbours, atoms, out.get());

  const std::vector<float4> forces = out.download();
  int wrong = 0;
  for (int atom = 0; atom < atoms; ++atom)
    wrong += !is_right(forces[atom], atom, positions, neighbours);
  return finish(forces, wrong);
}
