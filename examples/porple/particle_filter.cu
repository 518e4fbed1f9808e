// The resampling step of a particle filter. Each thread walks the cumulative weights up to its own
// threshold, so all lanes read one address at a time. As in the paper's, the particles are too few
// to fill a GPU: the work grows with their square.
#include "../inputs.cuh"

constexpr int kBlock = 128;

__global__ void resample(const double* cumulative, const double* thresholds,
                         const double2* particles, int count, double2* survivors) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const double threshold = thresholds[i];
  int chosen = 0;
  while (chosen < count - 1 && cumulative[chosen] < threshold) ++chosen;
  survivors[i] = particles[chosen];
}

int main(int argc, char** argv) {
  const Arguments arguments(argc, argv, {"even", "peaked"}, {{"PARTICLES", 1000, 1 << 20}});
  const int count = arguments.size(0);
  // Of the measurement. A precise one leaves nearly all the weight to a few particles.
  const double variance = arguments.kind() == "even" ? 1 : 0.002;
  Random random(1);
  std::vector<double2> particles(count);
  std::vector<double> cumulative(count), thresholds(count);
  double total = 0;
  for (int i = 0; i < count; ++i) {
    const double2 at = particles[i] = {random.between(-1, 1), random.between(-1, 1)};
    const double root = 1 / (1 + (at.x * at.x + at.y * at.y) / variance);  // Student's t.
    cumulative[i] = total += root * root;
  }
  const double first = random.uniform();
  for (int i = 0; i < count; ++i) thresholds[i] = (first + i) * total / count;

  const DeviceArray device_cumulative(cumulative), device_thresholds(thresholds);
  const DeviceArray device_particles(particles);
  const DeviceArray<double2> out(count);
  resample<<<blocks_for(count, kBlock), kBlock>>>(device_cumulative.get(), device_thresholds.get(),
                                                  device_particles.get(), count, out.get());

  const std::vector<double2> survivors = out.download();
  int wrong = 0;
  for (int i = 0; i < count; ++i) {
    const auto found = std::lower_bound(cumulative.begin(), cumulative.end() - 1, thresholds[i]);
    const double2 expected = particles[found - cumulative.begin()];
    wrong += survivors[i].x != expected.x || survivors[i].y != expected.y;
  }
  return finish(survivors, wrong);
}
