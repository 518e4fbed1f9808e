#include "cuda/front/properties.h"

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "cuda/runtime/call.h"

using namespace warpwise::cuda;

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  return call(__func__, [&] {
    check_device(ordinal);
    at(properties) = properties_of(the_device().gpu());
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
  return call(__func__, [&] {
    check_device(ordinal);
    at(value) = attribute_of(the_device().gpu(), attribute);
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int ordinal) {
  return call(__func__, [&] {
    check_device(ordinal);
    check_range("the buffer's length", length, 1, INT_MAX);
    std::snprintf(&at(id), length, "0000:%02X:00.0", kPciBus);
  });
}

cudaError_t cudaDeviceGetByPCIBusId(int* ordinal, const char* id) {
  return call(__func__, [&] {
    // [domain:]bus:device[.function], in hexadecimal, where all but the bus are 0.
    const std::string_view whole = &at(id);
    const size_t last_colon = whole.rfind(':');
    const size_t first_colon = whole.find(':');
    const size_t bus = first_colon == last_colon ? 0 : first_colon + 1;
    const auto zero = [](std::string_view part) {
      return part.find_first_not_of("0:.") == std::string_view::npos;
    };
    if (last_colon == std::string_view::npos || std::strtol(id + bus, nullptr, 16) != kPciBus ||
        !zero(whole.substr(0, bus)) || !zero(whole.substr(last_colon))) {
      refuse(Status::kInvalidDevice, "there is no device at '{}'", whole);
    }
    at(ordinal) = 0;
  });
}
