// Barrier-heavy: the cost of the cheapest seam down an image to each pixel of its last row, as in
// seam carving. A block takes a strip and a halo that shrinks, with a barrier for each row.
#include <climits>

#include "../inputs.cuh"

constexpr int kBlock = 256, kRows = 20, kHalo = kRows - 1, kStrip = kBlock - 2 * kHalo;
constexpr int kOutside = INT_MAX / 2;

__global__ void seam(const int* energy, int width, int* out) {
  __shared__ int costs[2][kBlock];
  const int own = threadIdx.x, x = blockIdx.x * kStrip + own - kHalo;
  const int left = max(own - 1, 0), right = min(own + 1, kBlock - 1);
  const bool inside = x >= 0 && x < width;
  int cost = inside ? energy[x] : kOutside;
  for (int row = 1; row < kRows; ++row) {
    int* above = costs[row % 2];
    above[own] = cost;
    __syncthreads();
    if (inside) cost = energy[row * width + x] + min(cost, min(above[left], above[right]));
  }
  if (inside && own >= kHalo && own < kHalo + kStrip) out[x] = cost;
}

int main(int argc, char** argv) {
  const int width = Arguments(argc, argv, {}, {{"WIDTH", 100000, 1 << 22}}).size(0);
  std::vector<int> energy(kRows * width);
  Random random(1);
  for (int& value : energy) value = random.below(256);

  const DeviceArray device_energy(energy);
  const DeviceArray<int> out(width);
  seam<<<blocks_for(width, kStrip), kBlock>>>(device_energy.get(), width, out.get());

  for (int row = 1; row < kRows; ++row) {
    const int* above = &energy[(row - 1) * width];
    for (int x = 0; x < width; ++x) {
      energy[row * width + x] +=
          *std::min_element(above + std::max(x - 1, 0), above + std::min(x + 2, width));
    }
  }
  return finish_exact(out.download(), std::vector<int>(energy.end() - width, energy.end()));
}
