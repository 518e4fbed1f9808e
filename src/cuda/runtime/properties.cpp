#include "cuda/front/properties.h"

#include <climits>
#include <cstdio>

#include "cuda/runtime/call.h"

namespace warpwise::cuda {
namespace {

struct PciAddress {
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned device = 0;
  unsigned function = 0;
};

PciAddress read_pci_address(const char* id) {
  PciAddress read;
  int end = -1;
  const auto whole = [&] { return end >= 0 && id[end] == '\0'; };
  // NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): `end` tells of success.
  std::sscanf(id, "%8x:%8x:%8x%n.%8x%n", &read.domain, &read.bus, &read.device, &end,
              &read.function, &end);
  if (whole()) return read;
  read = {};
  std::sscanf(id, "%8x:%8x.%8x%n", &read.bus, &read.device, &read.function, &end);
  // NOLINTEND(bugprone-unchecked-string-to-number-conversion)
  if (whole()) return read;
  refuse(Status::kInvalidValue, "'{}' is not a PCI bus id, such as 0000:01:00.0", id);
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  return call(__func__, [&] {
    const auto& device = device_at(ordinal);
    at(properties) = properties_of(device.gpu(), device.number());
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
  return call(__func__, [&] {
    const auto& device = device_at(ordinal);
    at(value) = attribute_of(device.gpu(), attribute, device.number());
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int ordinal) {
  return call(__func__, [&] {
    const int bus = pci_bus_of(device_at(ordinal).number());
    check_range("the buffer's length", length, 1, INT_MAX);
    std::snprintf(&at(id), length, "0000:%02X:00.0", bus);
  });
}

cudaError_t cudaDeviceGetByPCIBusId(int* ordinal, const char* id) {
  return call(__func__, [&] {
    const auto [domain, bus, slot, function] = read_pci_address(&at(id));
    for (int each = 0; each < static_cast<int>(the_device().device_count()); ++each) {
      const bool on_bus = static_cast<int>(bus) == pci_bus_of(device_at(each).number());
      if (!on_bus || (domain | slot | function) != 0) continue;
      at(ordinal) = each;
      return;
    }
    refuse(Status::kInvalidDevice, "there is no device at '{}'", id);
  });
}
