#include "embedded/description.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/bits.h"
#include "base/error.h"
#include "calibrate/device_limits.h"
#include "embedded/calls.h"
#include "embedded/settings.h"
#include "spec/load.h"

namespace warpwise::embedded {
namespace {

struct Limit {
  const char* key;
  cudaDeviceAttr attribute;
  int divisor = 1;
};

constexpr auto kLimits = std::to_array<Limit>({
    {"compute.major", cudaDevAttrComputeCapabilityMajor},
    {"compute.minor", cudaDevAttrComputeCapabilityMinor},
    {"sm.count", cudaDevAttrMultiProcessorCount},
    {"sm.max_warps", cudaDevAttrMaxThreadsPerMultiProcessor, kWarpSize},
    {"sm.max_blocks", cudaDevAttrMaxBlocksPerMultiprocessor},
    {"sm.registers", cudaDevAttrMaxRegistersPerMultiprocessor},
    {"sm.max_threads_per_block", cudaDevAttrMaxThreadsPerBlock},
    {"shared.bytes_per_sm", cudaDevAttrMaxSharedMemoryPerMultiprocessor},
    {"shared.default_bytes_per_block", cudaDevAttrMaxSharedMemoryPerBlock},
    {"shared.max_bytes_per_block", cudaDevAttrMaxSharedMemoryPerBlockOptin},
    {"shared.reserved_bytes_per_block", cudaDevAttrReservedSharedMemoryPerBlock},
    {"constant.bytes", cudaDevAttrTotalConstantMemory},
    {"l2.bytes", cudaDevAttrL2CacheSize},
    {"dram.bus_bits", cudaDevAttrGlobalMemoryBusWidth},
    {"dram.clock_mhz", cudaDevAttrMemoryClockRate, 1000},
    {"nominal_clock", cudaDevAttrClockRate, 1000},
});

/// As `warpwise calibrate` has them, but with the stated clock for the measured one.
calibrate::Results limits_of(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "asking for the device's name");
  calibrate::Results limits{properties.name};
  for (const Limit& limit : kLimits) {
    limits.values[limit.key] =
        static_cast<double>(device_attribute(limit.attribute, device)) / limit.divisor;
  }
  limits.values["dram.bytes"] = static_cast<double>(properties.totalGlobalMem);
  limits.values["clock"] = limits.at("nominal_clock");
  return limits;
}

Description nearest_description(const calibrate::Results& limits) try {
  const spec::Gpu base = calibrate::nearest_builtin(limits);
  const auto home_bytes =
      base.l2.partitions > 1 ? std::optional<double>(base.l2.home_bytes) : std::nullopt;
  const spec::Gpu gpu = calibrate::describe_limits(base, limits, home_bytes).gpu;
  // Reading it again works out the memories' expressions with the new limits.
  return {spec::parse_gpu(spec::to_toml(gpu), gpu.name),
          text("the description {}, with the limits of {}", base.name, limits.gpu)};
} catch (const Error&) {
  fail("no built-in description fits {}. Set WARPWISE_GPU to one, or to a file", limits.gpu);
}

Description chosen_description(const std::string& name) try {
  return {spec::load_gpu(name), text("the description {}, from WARPWISE_GPU", name)};
} catch (const Error& error) {
  fail("WARPWISE_GPU: {}", error.what());
}

Description find_description(int device) {
  if (!settings().gpu.empty()) return chosen_description(settings().gpu);
  const calibrate::Results limits = limits_of(device);
  for (const std::string& name : spec::builtin_gpus()) {
    spec::Gpu gpu = spec::load_gpu(name);
    // A part of a GPU may have the name of the whole.
    if (gpu.product == limits.gpu && gpu.sm.count == limits.at("sm.count")) {
      return {std::move(gpu), text("the description {}", name)};
    }
  }
  return nearest_description(limits);
}

void check_orders(const spec::Gpu& gpu) {
  const std::vector<spec::Memory>& memories = gpu.memory.memories;
  for (const placer::Order& order : settings().options.orders) {
    if (std::ranges::count(memories, order.memory, &spec::Memory::name) != 0) continue;
    std::string names;
    for (const spec::Memory& memory : memories) names += text("{}, ", memory.name);
    fail("WARPWISE_PLACE: a memory of the {} is one of {}not '{}'", gpu.name, names, order.memory);
  }
}

}  // namespace

Description describe_device(int device) {
  Description description = find_description(device);
  check_orders(description.gpu);
  return description;
}

}  // namespace warpwise::embedded
