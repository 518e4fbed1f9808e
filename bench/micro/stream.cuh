// Streams of 16-byte accesses that skip L1, from one full block on each of some SMs.
#pragma once

#include "timer.cuh"

namespace micro {

/// Rows of one element for each thread of the grid, taken in turn and then again. It costs few
/// instructions, or they would be what limits an SM.
struct Ring {
  uint4* data;
  unsigned row_length;
  unsigned length;
  unsigned next = 0;

  __device__ uint4* take() {
    uint4* element = data + next;
    next += row_length;
    next = min(next, next - length);
    return element;
  }

  void skip(long rows) { next = (next + rows * row_length) % length; }
};

template <int kReads, int kWrites>
__global__ void __launch_bounds__(kFullBlock, 1) stream(Ring in, Ring out, int trips) {
  const unsigned thread = blockIdx.x * kFullBlock + threadIdx.x;
  in.next += thread;
  out.next += thread;
  unsigned sum = thread;
#pragma unroll 1
  for (int trip = 0; trip < trips; ++trip) {
    uint4 values[kReads + 1];
#pragma unroll
    for (int i = 0; i < kReads; ++i) values[i] = __ldcg(in.take());
      // Every word is used, or ptxas would narrow the loads.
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
        in_data_(length_for(kReads, footprint)),
        out_data_(length_for(kWrites, footprint)),
        in_{in_data_.get(), row_length(), length_for(kReads, footprint)},
        out_{out_data_.get(), row_length(), length_for(kWrites, footprint)} {
    launch(1 + std::min(footprint, 1.25 * gpu().l2CacheSize) / bytes_per_trip());
    finish_kernels();
  }

  double bytes_per_trip() const { return (kReads + kWrites) * row_length() * sizeof(uint4); }

  void launch(int trips) {
    stream<kReads, kWrites><<<sms_, kFullBlock>>>(in_, out_, trips);
    in_.skip(trips * kReads);
    out_.skip(trips * kWrites);
  }

 private:
  unsigned row_length() const { return sms_ * kFullBlock; }

  unsigned length_for(int accesses, double footprint) const {
    return row_length() * std::max(1.0, std::round(accesses * footprint / bytes_per_trip()));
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
