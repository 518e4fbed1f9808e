// The assignment step of k-means. Points are 16-bit integers, and the 8 centres are floats in a
// stationary queue. The results are each point's nearest centre, and its squared distance from it.
#include "workload.cuh"

constexpr int kCentres = 8;
constexpr int kWarps = 4;
constexpr int kGroup = 8;  // Threads, which share the dimensions of their points.
constexpr int kGroupPoints = 2;
constexpr int kJobPoints = kWarps * kWarp / kGroup * kGroupPoints;

using Coordinates = warpwise::Pack<int16_t, 4>;

// A thread's part of the distances from its group's points to every centre.
struct Distances {
  float sums[kGroupPoints][kCentres] = {};

  // Adds four dimensions, which the functions read from a point and from a centre.
  template <typename ReadPoint, typename ReadCentre>
  __device__ void add(ReadPoint read_point, ReadCentre read_centre) {
    Coordinates points[kGroupPoints];
#pragma unroll
    for (int point = 0; point < kGroupPoints; ++point) points[point] = read_point(point);
#pragma unroll
    for (int centre = 0; centre < kCentres; ++centre) {
      const float4 to = read_centre(centre);
#pragma unroll
      for (int point = 0; point < kGroupPoints; ++point) {
        const Coordinates& from = points[point];
        const float4 step = {from[0] - to.x, from[1] - to.y, from[2] - to.z, from[3] - to.w};
        sums[point][centre] = add_products(sums[point][centre], step, step);
      }
    }
  }

  // The whole warp calls it. A tie goes to the first centre.
  __device__ void store_nearest(const Array& out, int first_point) const {
#pragma unroll
    for (int point = 0; point < kGroupPoints; ++point) {
      float least = INFINITY;
      float nearest = 0;
#pragma unroll
      for (int centre = 0; centre < kCentres; ++centre) {
        float sum = sums[point][centre];
#pragma unroll
        for (int apart = 1; apart < kGroup; apart *= 2) sum += __shfl_xor_sync(~0u, sum, apart);
        if (sum < least) nearest = centre;
        least = fminf(least, sum);
      }
      if (threadIdx.x % kGroup != 0 || first_point + point >= out.columns) continue;
      out(0, first_point + point) = nearest;
      out(1, first_point + point) = least;
    }
  }
};

// The centres stay in L1.
__global__ void __launch_bounds__(kWarps* kWarp)
    nearest_plain(const int16_t* __restrict__ points, int pitch, Array centres, Array out) {
  const int first = blockIdx.x * kJobPoints + threadIdx.x / kGroup * kGroupPoints;
  Distances distances;
#pragma unroll 2
  for (int column = 4 * (threadIdx.x % kGroup); column < centres.columns; column += 4 * kGroup) {
    const auto read_point = [&](int point) {
      const int row = min(first + point, out.columns - 1);
      return *reinterpret_cast<const Coordinates*>(points + row * pitch + column);
    };
    distances.add(read_point, [&](int centre) { return centres.load(centre, column); });
  }
  distances.store_nearest(out, first);
}

using Queues = warpwise::JobQueues<kWarps, warpwise::Streaming<int16_t, kJobPoints>,
                                   warpwise::Stationary<float, kCentres>>;

__global__ void __launch_bounds__(Queues::kThreads)
    nearest_queued(const __grid_constant__ Queues queues, Array out) {
  auto consumer = queues.start();
  const int top = threadIdx.x / kGroup * kGroupPoints;
  for (auto job : consumer) {
    Distances distances;
    for (auto tile : job) {
      const auto points = tile.get<0>();
      const auto centres = tile.get<1>();
      for (auto column : warpwise::group_columns<kGroup, 4>(tile)) {
        distances.add([&](int point) { return points(top + point, column); },
                      [&](int centre) { return as_float4(centres(centre, column)); });
      }
    }
    distances.store_nearest(out, job.row() + top);
  }
}

// The CPU's results for one point: the centre, and then the distance.
std::pair<float, float> nearest_to(int point, const Data& points, const Data& centres) {
  std::pair<float, float> nearest = {0, INFINITY};
  for (int centre = 0; centre < kCentres; ++centre) {
    float sum = 0;
    for (int column = 0; column < points.array().columns; ++column) {
      const float step = points(point, column) - centres(centre, column);
      sum += step * step;
    }
    if (sum < nearest.second) nearest = {centre, sum};
  }
  return nearest;
}

int main(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv, "POINTSxDIMENSIONS", {2500, 400});
  const int count = arguments.size[0];
  const int dimensions = arguments.size[1];
  const Data values = Data::random(count, dimensions, 0);
  const Data centres = Data::random(kCentres, dimensions, 1);
  const Data out(2, count, [&](int row, int point) {
    const auto [centre, distance] = nearest_to(point, values, centres);
    return row == 0 ? centre : distance;
  });

  const int pitch = 8 * divide_up(dimensions, 8);  // Rows start on 16 bytes.
  std::vector<int16_t> narrow(count * pitch);
  for (int point = 0; point < count; ++point) {
    for (int column = 0; column < dimensions; ++column) {
      narrow[point * pitch + column] = static_cast<int16_t>(values(point, column));
    }
  }
  const DeviceArray<int16_t> points(narrow);

  const auto plain = [&] {
    nearest_plain<<<divide_up(count, kJobPoints), kWarps * kWarp>>>(points.get(), pitch,
                                                                    centres.array(), out.array());
  };
  const auto queued = [&](const warpwise::QueueOptions& options) {
    return warpwise::launch(options, nearest_queued,
                            {{points.get(), count, dimensions, pitch}, centres.array().queue()},
                            out.array());
  };
  return run(arguments, {{out, {64, 512, kJobPoints}, plain, queued}});
}
