// The bandwidth of L2 and DRAM, for the whole GPU and for one SM.

#include "stream.cuh"

using namespace micro;

template <int kReads, int kWrites>
double gb_per_s(int sms, double footprint) {
  Stream<kReads, kWrites> stream(sms, footprint);
  // A few SMs need more trips, to pass through as many of DRAM's refreshes.
  const int trips = effort(256, std::max(kReads + kWrites > 4 ? 2 : 3, 32 / sms));
  return stream.bytes_per_trip() / ns_per_trip(trips, [&](int count) { stream.launch(count); });
}

/// Fits even if each of two partitions holds a copy.
double l2_footprint() { return gpu().l2CacheSize / 4; }

template <int kReads, int kWrites, double (*kFootprint)()>
double whole_gpu(long) {
  return gb_per_s<kReads, kWrites>(gpu().multiProcessorCount, kFootprint());
}

template <int kReads, int kWrites, double (*kFootprint)()>
double one_sm(long) {
  return gb_per_s<kReads, kWrites>(1, kFootprint()) / clock_ghz();
}

double read_bandwidth(long kib) {
  if (kib * kKiB > dram_footprint()) return kUnavailable;
  return gb_per_s<4, 0>(gpu().multiProcessorCount, kib * kKiB);
}

double dram_read_by_sms(long sms) {
  return sms > gpu().multiProcessorCount ? kUnavailable : gb_per_s<4, 0>(sms, dram_footprint());
}

int main(int argc, char** argv) {
  Points sets{1, 2048 * kKiB, {}, {8192}};
  for (double kib = 4096; kib < 600 * kKiB; kib *= 1.25) sets.usual.push_back(kib);
  return run(
      argc, argv,
      {{"l2_read_bandwidth", "GB/s", whole_gpu<4, 0, l2_footprint>},
       {"l2_write_bandwidth", "GB/s", whole_gpu<0, 4, l2_footprint>},
       {"l2_mixed_bandwidth", "GB/s", whole_gpu<4, 4, l2_footprint>},
       {"l2_read_one_sm", "B/cycle", one_sm<4, 0, l2_footprint>},
       {"l2_write_one_sm", "B/cycle", one_sm<0, 4, l2_footprint>},
       {"dram_read_bandwidth", "GB/s", whole_gpu<4, 0, dram_footprint>},
       {"dram_write_bandwidth", "GB/s", whole_gpu<0, 4, dram_footprint>},
       {"dram_copy_bandwidth", "GB/s", whole_gpu<4, 4, dram_footprint>},
       {"dram_5r1w_bandwidth", "GB/s", whole_gpu<5, 1, dram_footprint>},
       {"dram_read_one_sm", "B/cycle", one_sm<4, 0, dram_footprint>},
       {"dram_write_one_sm", "B/cycle", one_sm<0, 4, dram_footprint>},
       {"read_bandwidth", "GB/s", read_bandwidth, sets},
       {"dram_read_by_sms", "GB/s", dram_read_by_sms, {1, 1024, {2, 4, 8, 16, 32, 64}, {4}}}},
      wake_gpu);
}
