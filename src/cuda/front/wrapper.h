#pragma once

#include <dlfcn.h>

#include "base/error.h"
#include "device/module_code.h"

namespace warpwise::cuda {

/// What nvcc's code registers for each translation unit, or for each device link.
struct FatBinaryWrapper {
  static constexpr int kMagic = 0x466243B1;
  static constexpr int kLinkedVersion = 2;

  int magic;
  int version;
  const void* fat_binary;
  const void* const* objects;  // In the linked version. A null pointer ends them.
};

/// Throws an Error if it is not one. Inline, for the embedded placer, which links no front.
inline device::ModuleSource source_of(const FatBinaryWrapper& wrapper) {
  Dl_info place{};
  const bool in_a_file = dladdr(&wrapper, &place) != 0 && place.dli_fname != nullptr;
  device::ModuleSource source{in_a_file ? place.dli_fname : "the program"};
  if (wrapper.magic != FatBinaryWrapper::kMagic) {
    fail("{} registers device code in a form that nvcc does not write", source.origin);
  }
  source.fat_binary = wrapper.fat_binary;
  if (wrapper.version == FatBinaryWrapper::kLinkedVersion && wrapper.objects != nullptr) {
    for (const void* const* object = wrapper.objects; *object != nullptr; ++object) {
      source.objects.push_back(*object);
    }
  }
  return source;
}

}  // namespace warpwise::cuda
