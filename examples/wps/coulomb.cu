// Compute-bound: the electrostatic potential on a plane, summed directly over atoms that are in
// constant memory. A thread takes one point of the plane.
#include "../inputs.cuh"

constexpr int kBlock = 128, kMostAtoms = 4096;

struct alignas(16) Atom {
  float x, y, height_squared, charge;
};

__constant__ Atom device_atoms[kMostAtoms];

__global__ void coulomb(int atoms, int side, float* potentials) {
  const int point = blockIdx.x * blockDim.x + threadIdx.x;
  if (point >= side * side) return;
  const float x = static_cast<float>(point % side) / side;
  const float y = static_cast<float>(point / side) / side;
  float sum = 0;
  for (int i = 0; i < atoms; ++i) {
    const Atom atom = device_atoms[i];
    const float dx = x - atom.x, dy = y - atom.y;
    sum += atom.charge * rsqrtf(dx * dx + dy * dy + atom.height_squared);
  }
  potentials[point] = sum;
}

int main(int argc, char** argv) {
  const Arguments arguments(argc, argv, {}, {{"SIDE", 256, 4096}, {"ATOMS", 64, kMostAtoms}});
  const int side = arguments.size(0), count = arguments.size(1);
  std::vector<Atom> atoms(count);
  Random random(1);
  for (Atom& atom : atoms)
    atom = {random.uniform(), random.uniform(), 0.01f + random.uniform(), random.uniform() - 0.5f};

  check(cudaMemcpyToSymbol(device_atoms, atoms.data(), count * sizeof(Atom)));
  const DeviceArray<float> out(side * side);
  coulomb<<<blocks_for(side * side, kBlock), kBlock>>>(count, side, out.get());

  const std::vector<float> potentials = out.download();
  int wrong = 0;
  for (int point = 0; point < side * side; ++point) {
    const double x = 1.0 * (point % side) / side, y = 1.0 * (point / side) / side;
    double expected = 0;
    for (const Atom& atom : atoms) {
      const double dx = x - atom.x, dy = y - atom.y;
      expected += atom.charge / std::sqrt(dx * dx + dy * dy + atom.height_squared);
    }
    wrong += !within(potentials[point], expected, 1e-5, count);
  }
  return finish(potentials, wrong);
}
