#include "calibrate/device_limits.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "base/bits.h"
#include "base/error.h"
#include "spec/keys.h"
#include "spec/load.h"

namespace warpwise::calibrate {
namespace {

/// The capabilities that nvcc compiles for and whose PTX the simulator reads.
constexpr uint32_t kOldestTarget = 75;
constexpr uint32_t kNewestTarget = 90;

uint32_t capability(const spec::Gpu& gpu) { return gpu.compute.major * 10 + gpu.compute.minor; }

/// "NVIDIA L40S" becomes "nvidia-l40s".
std::string short_name(std::string_view product) {
  std::string name;
  for (const unsigned char c : product) {
    if (std::isalnum(c) != 0) {
      name += static_cast<char>(std::tolower(c));
    } else if (!name.empty() && !name.ends_with('-')) {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name.empty() ? "calibrated" : name;
}

void copy_limits(const Results& device, Description& description) {
  spec::Gpu& gpu = description.gpu;
  gpu.name = short_name(device.gpu);
  gpu.product = device.gpu;
  description.sources["name"] = "[derived]";
  description.sources["product"] = "[device]";
  for (const auto& [key, value] : device.values) {
    if (key.find('.') == std::string::npos || !value) continue;
    if (set_number(gpu, key, *value) != *value) {
      fail("{} reports {} = {}, which a description cannot have", device.gpu, key, *value);
    }
    description.sources[key] = "[device]";
  }

  // The measurement is good to a fraction of a percent, and the stated clock is exact if it holds.
  const double measured = device.at("clock");
  const double nominal = device.at("nominal_clock");
  const bool holds = std::abs(measured - nominal) < 0.005 * nominal;
  set_number(gpu, "compute.clock_mhz", holds ? nominal : std::round(measured));
  description.sources["compute.clock_mhz"] =
      text("[measured] clock: {:.1f}, where the GPU states {}", measured, nominal);
}

void derive_target(const spec::Gpu& base, Description& description) {
  spec::Gpu& gpu = description.gpu;
  const uint32_t own = capability(gpu);
  if (own == capability(base) || own < kOldestTarget) return;
  gpu.compute.target = text("sm_{}", std::min(own, kNewestTarget));
  gpu.compute.lacks.clear();
  description.sources["compute.target"] = description.sources["compute.lacks"] = "[derived]";
}

void derive_carveouts(const spec::Gpu& base, Description& description) {
  spec::Gpu::Shared& shared = description.gpu.shared;
  if (shared.bytes_per_sm == base.shared.bytes_per_sm || shared.carveouts_kib.empty()) return;
  const uint32_t most = divide_up(shared.bytes_per_sm, 1024U);
  std::erase_if(shared.carveouts_kib, [most](uint32_t kib) { return kib >= most; });
  shared.carveouts_kib.push_back(most);
  description.sources["shared.carveouts_kib"] = "[derived] The base's, up to bytes_per_sm";
}

void derive_l2(const spec::Gpu& base, std::optional<double> home_bytes, Description& description) {
  spec::Gpu& gpu = description.gpu;
  gpu.l2.partitions = home_bytes ? std::max(base.l2.partitions, 2U) : 1;
  description.sources["l2.partitions"] =
      text("[measured] Atomics have {}", home_bytes ? "near and far homes" : "one latency");
  if (home_bytes) {
    set_number(gpu, "l2.home_bytes", *home_bytes);
    description.sources["l2.home_bytes"] = "[measured] home_bytes";
  }

  const uint32_t slices = std::max(base.l2.slices * gpu.dram.bus_bits / base.dram.bus_bits, 1U);
  set_number(gpu, "l2.slices", static_cast<double>(round_up(slices, gpu.l2.partitions)));
  description.sources["l2.slices"] = "[derived] The base's, in proportion to dram.bus_bits";
}

}  // namespace

spec::Gpu nearest_builtin(const Results& device) {
  const auto distance = [&](const spec::Gpu& gpu) {
    const double majors = device.at("compute.major") - gpu.compute.major;
    const double minors = device.at("compute.minor") - gpu.compute.minor;
    return std::array{std::abs(majors), std::abs(10 * majors + minors),
                      std::abs(device.at("sm.count") - gpu.sm.count)};
  };
  std::vector<spec::Gpu> all;
  for (const std::string& name : spec::builtin_gpus()) all.push_back(spec::load_gpu(name));
  return *std::ranges::min_element(all, {}, distance);
}

Description describe_limits(const spec::Gpu& base, const Results& device,
                            std::optional<double> home_bytes) {
  Description description{.gpu = base, .base = base.name};
  copy_limits(device, description);
  derive_target(base, description);
  derive_carveouts(base, description);
  derive_l2(base, home_bytes, description);
  if (const auto conflicts = spec::conflicts_in(description.gpu); !conflicts.empty()) {
    fail("the limits of {} do not fit the description {}: {}. Choose another with --base",
         device.gpu, base.name, conflicts[0].message);
  }
  return description;
}

}  // namespace warpwise::calibrate
