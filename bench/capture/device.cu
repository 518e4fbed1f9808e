// Prints what the runtime says of device 0, one key and value a line.
#include <cstdio>
#include <utility>

#include "check.h"

int main() {
  cudaDeviceProp properties{};
  int driver = 0, runtime = 0;
  CHECK(cudaGetDeviceProperties(&properties, 0));
  CHECK(cudaDriverGetVersion(&driver));
  CHECK(cudaRuntimeGetVersion(&runtime));
  std::printf("name\t%s\n", properties.name);
  std::printf("architecture\tsm_%d%d\n", properties.major, properties.minor);
  std::printf("driverVersion\t%d\nruntimeVersion\t%d\n", driver, runtime);
  std::printf("totalGlobalMem\t%zu\n", properties.totalGlobalMem);

#define ATTRIBUTE(name) \
  std::pair { #name, cudaDevAttr##name }
  for (const auto& [name, attribute] : {
           ATTRIBUTE(MultiProcessorCount),
           ATTRIBUTE(ClockRate),
           ATTRIBUTE(MemoryClockRate),
           ATTRIBUTE(GlobalMemoryBusWidth),
           ATTRIBUTE(L2CacheSize),
           ATTRIBUTE(MaxPersistingL2CacheSize),
           ATTRIBUTE(EccEnabled),
           ATTRIBUTE(AsyncEngineCount),
           ATTRIBUTE(MaxThreadsPerMultiProcessor),
           ATTRIBUTE(MaxBlocksPerMultiprocessor),
           ATTRIBUTE(MaxRegistersPerMultiprocessor),
           ATTRIBUTE(MaxSharedMemoryPerMultiprocessor),
           ATTRIBUTE(MaxSharedMemoryPerBlockOptin),
           ATTRIBUTE(ReservedSharedMemoryPerBlock),
           ATTRIBUTE(SingleToDoublePrecisionPerfRatio),
       }) {
    int value = 0;
    if (cudaDeviceGetAttribute(&value, attribute, 0) == cudaSuccess) {
      std::printf("%s\t%d\n", name, value);
    }
  }
}
