// What the GPU says of itself, each figure under its key in a description, and its real clock.

#include "timer.cuh"

using namespace micro;

template <cudaDeviceAttr kAttribute, int kDivisor = 1>
double attribute(long) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, kAttribute, 0));
  return static_cast<double>(value) / kDivisor;
}

int main(int argc, char** argv) {
  return run(
      argc, argv,
      {{"compute.major", "", attribute<cudaDevAttrComputeCapabilityMajor>},
       {"compute.minor", "", attribute<cudaDevAttrComputeCapabilityMinor>},
       {"sm.count", "", attribute<cudaDevAttrMultiProcessorCount>},
       {"sm.max_warps", "", attribute<cudaDevAttrMaxThreadsPerMultiProcessor, kWarp>},
       {"sm.max_blocks", "", attribute<cudaDevAttrMaxBlocksPerMultiprocessor>},
       {"sm.registers", "", attribute<cudaDevAttrMaxRegistersPerMultiprocessor>},
       {"sm.max_threads_per_block", "", attribute<cudaDevAttrMaxThreadsPerBlock>},
       {"shared.bytes_per_sm", "B", attribute<cudaDevAttrMaxSharedMemoryPerMultiprocessor>},
       {"shared.default_bytes_per_block", "B", attribute<cudaDevAttrMaxSharedMemoryPerBlock>},
       {"shared.max_bytes_per_block", "B", attribute<cudaDevAttrMaxSharedMemoryPerBlockOptin>},
       {"shared.reserved_bytes_per_block", "B", attribute<cudaDevAttrReservedSharedMemoryPerBlock>},
       {"constant.bytes", "B", attribute<cudaDevAttrTotalConstantMemory>},
       {"l2.bytes", "B", attribute<cudaDevAttrL2CacheSize>},
       {"dram.bytes", "B", [](long) -> double { return gpu().totalGlobalMem; }},
       {"dram.bus_bits", "", attribute<cudaDevAttrGlobalMemoryBusWidth>},
       {"dram.clock_mhz", "MHz", attribute<cudaDevAttrMemoryClockRate, 1000>},
       {"nominal_clock", "MHz", attribute<cudaDevAttrClockRate, 1000>},
       {"clock", "MHz", [](long) { return 1e3 * clock_ghz(); }}},
      wake_gpu);
}
