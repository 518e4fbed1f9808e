// Streams of 16-byte accesses that skip L1, from one full block on each of some SMs.
#pragma once

#include "timer.cuh"

namespace micro {

/// Rows of one element for each thread of the grid, taken in turn and then again.
struct Ring {
  uint4* data;
  int rows;
  int row = 0;

  __device__ uint4* take() {
    uint4* element = data + (row * gridDim.x + blockIdx.x) * kFullBlock + threadIdx.x;
    row = row + 1 == rows ? 0 : row + 1;
    return element;
  }

  void skip(long count) { row = (row + count) % rows; }
};

template <int kReads, int kWrites>
__global__ void __launch_bounds__(kFullBlock, 1) stream(Ring in, Ring out, int trips) {
  unsigned sum = threadIdx.x;
#pragma unroll 1
  for (int trip = 0; trip < trips; ++trip) {
    uint4 values[kReads + 1];
#pragma unroll
    for (int i = 0; i < kReads; ++i) values[i] = __ldcg(in.take());
#pragma unroll
    for (int i = 0; i < kReads; ++i) sum ^= values[i].x ^ values[i].y ^ values[i].z ^ values[i].w;
#pragma unroll
    for (int i = 0; i < kWrites; ++i) __stcg(out.take(), make_uint4(sum, sum, sum, sum));
  }
  keep(sum);
}

/// Each launch goes on where the last one stopped.
template <int kReads, int kWrites>
class Stream {
 public:
  /// It begins by filling L2, with the share of dirty lines that it will keep there.
  Stream(int sms, double footprint)
      : sms_(sms),
        in_data_(rows_for(kReads, footprint) * sms * kFullBlock),
        out_data_(rows_for(kWrites, footprint) * sms * kFullBlock),
        in_{in_data_.get(), rows_for(kReads, footprint)},
        out_{out_data_.get(), rows_for(kWrites, footprint)} {
    launch(1 + std::min(footprint, 1.25 * gpu().l2CacheSize) / bytes_per_trip());
    finish_kernels();
  }

  double bytes_per_trip() const { return (kReads + kWrites) * sms_ * kFullBlock * sizeof(uint4); }

  void launch(int trips) {
    stream<kReads, kWrites><<<sms_, kFullBlock>>>(in_, out_, trips);
    in_.skip(trips * kReads);
    out_.skip(trips * kWrites);
  }

 private:
  int rows_for(int accesses, double footprint) const {
    return std::max(1.0, std::round(accesses * footprint / bytes_per_trip()));
  }

  int sms_;
  Buffer<uint4> in_data_;
  Buffer<uint4> out_data_;
  Ring in_;
  Ring out_;
};

/// Far more than L2 holds.
inline double dram_footprint() { return std::min<double>(gpu().totalGlobalMem / 4, 2048 * kMiB); }

}  // namespace micro
