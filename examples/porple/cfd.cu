// Fluid dynamics: the flux of the Euler equations out of each cell of an unstructured mesh, by
// Rusanov's scheme. A cell has four faces, as a tetrahedron does. Cells are numbered by position or
// at random, and every array holds one quantity after another.
#include "../inputs.cuh"
#include "lattice.cuh"

constexpr int kBlock = 192;
constexpr int kFaces = 4;
constexpr int kQuantities = 5;  // Density, three of momentum, and energy.

template <typename Real>
struct Gas {
  Real conserved[kQuantities];
  Real velocity[3];
  Real pressure;
  Real sound_speed;

  __host__ __device__ Gas(const float* state, int cells, int cell) {
    constexpr Real kGamma = 1.4;
    for (int q = 0; q < kQuantities; ++q) conserved[q] = state[q * cells + cell];
    const Real volume = 1 / conserved[0];
    Real kinetic = 0;
    for (int axis = 0; axis < 3; ++axis) {
      velocity[axis] = conserved[1 + axis] * volume;
      kinetic += velocity[axis] * conserved[1 + axis] / 2;
    }
    pressure = (kGamma - 1) * (conserved[4] - kinetic);
    sound_speed = sqrt(kGamma * pressure * volume);
  }

  // Adds half of what it carries through a face of unit area, and returns its fastest wave.
  __host__ __device__ Real add_half_flux(const Real* normal, Real* flux) const {
    const Real speed = velocity[0] * normal[0] + velocity[1] * normal[1] + velocity[2] * normal[2];
    for (int q = 0; q < kQuantities; ++q) flux[q] += conserved[q] * speed / 2;
    for (int axis = 0; axis < 3; ++axis) flux[1 + axis] += pressure * normal[axis] / 2;
    flux[4] += pressure * speed / 2;
    return fabs(speed) + sound_speed;
  }
};

template <typename Real>
__host__ __device__ void add_flux(const int* neighbours, const float* normals, const float* state,
                                  int cells, int cell, Real* flux) {
  const Gas<Real> own(state, cells, cell);
  for (int face = 0; face < kFaces; ++face) {
    Real normal[3];
    for (int axis = 0; axis < 3; ++axis) normal[axis] = normals[(face * 3 + axis) * cells + cell];
    const int neighbour = neighbours[face * cells + cell];
    if (neighbour == Lattice::kOutside) {  // A wall.
      for (int axis = 0; axis < 3; ++axis) flux[1 + axis] += own.pressure * normal[axis];
      continue;
    }
    const Gas<Real> other(state, cells, neighbour);
    const Real own_wave = own.add_half_flux(normal, flux);
    const Real wave = fmax(own_wave, other.add_half_flux(normal, flux));
    for (int q = 0; q < kQuantities; ++q)
      flux[q] += wave * (own.conserved[q] - other.conserved[q]) / 2;
  }
}

__global__ void euler_flux(const int* neighbours, const float* normals, const float* state,
                           int cells, float* fluxes) {
  const int cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= cells) return;
  float flux[kQuantities] = {};
  add_flux(neighbours, normals, state, cells, cell, flux);
  for (int q = 0; q < kQuantities; ++q) fluxes[q * cells + cell] = flux[q];
}

int main(int argc, char** argv) {
  const Arguments arguments(argc, argv, {"sorted", "shuffled"}, {{"SIDE", 32, kMostSide}});
  const Lattice lattice(arguments.size(0), arguments.kind() == "shuffled");
  const int cells = lattice.count();
  std::vector<int> neighbours(kFaces * cells);
  std::vector<float> normals(kFaces * 3 * cells), state(kQuantities * cells);
  Random random(1);
  lattice.for_each([&](int cell, int x, int y, int z) {
    // Cells point up and down by turns, so that each is its neighbours' neighbour.
    const int up = (x + y + z) % 2 ? 1 : -1;
    const int steps[kFaces][3] = {{-1, 0, 0}, {1, 0, 0}, {0, up, 0}, {0, 0, up}};
    for (int face = 0; face < kFaces; ++face) {
      const int* step = steps[face];
      neighbours[face * cells + cell] = lattice.at(x + step[0], y + step[1], z + step[2]);
      for (int axis = 0; axis < 3; ++axis) normals[(face * 3 + axis) * cells + cell] = step[axis];
    }
    const double means[kQuantities] = {1.4, 0.8, 0, 0, 3};
    for (int q = 0; q < kQuantities; ++q)
      state[q * cells + cell] = static_cast<float>(means[q] + random.between(-0.2, 0.2));
  });

  const DeviceArray device_neighbours(neighbours);
  const DeviceArray device_normals(normals), device_state(state);
  const DeviceArray<float> out(state.size());
  euler_flux<<<blocks_for(cells, kBlock), kBlock>>>(device_neighbours.get(), device_normals.get(),
                                                    device_state.get(), cells, out.get());

  const std::vector<float> fluxes = out.download();
  int wrong = 0;
  for (int cell = 0; cell < cells; ++cell) {
    double flux[kQuantities] = {};
    add_flux(neighbours.data(), normals.data(), state.data(), cells, cell, flux);
    for (int q = 0; q < kQuantities; ++q)
      wrong += !within(fluxes[q * cells + cell], flux[q], 1e-5, 1);
  }
  return finish(fluxes, wrong);
}
