#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace warpwise::link {

/// The libraries that warpwise stands in for, and the newest CUDA release that they belong to.
constexpr std::string_view kRuntimeLibrary = "libcudart.so.13";
constexpr std::string_view kRuntime12Library = "libcudart.so.12";
constexpr const char* kDriverLibrary = "libcuda.so.1";
constexpr std::string_view kCudaMajor = "13";

/// These tell the loader hook the paths of warpwise's libraries.
constexpr const char* kRuntimeVariable = "WARPWISE_RUNTIME";
constexpr const char* kRuntime12Variable = "WARPWISE_RUNTIME_12";
constexpr const char* kDriverVariable = "WARPWISE_DRIVER";

enum class Library : uint8_t {
  kUnrelated,
  kRuntime,
  kRuntime12,
  kOtherRuntime,  // Of another CUDA release.
  kDriver,
  kClosed,  // NVIDIA's, with its own copy of the runtime inside.
};

/// What a shared library is, going by its name or path.
constexpr Library classify_library(std::string_view name) {
  constexpr std::array<std::string_view, 11> kClosedFamilies = {
      "libcublas",   "libcudnn", "libcufft", "libcurand",  "libcusolver", "libcusparse",
      "libcutensor", "libnccl",  "libnpp",   "libnvinfer", "libnvjpeg"};

  name.remove_prefix(name.rfind('/') + 1);
  if (name.starts_with(kRuntimeLibrary) || name == "libcudart.so") return Library::kRuntime;
  if (name.starts_with(kRuntime12Library)) return Library::kRuntime12;
  if (name.starts_with("libcudart.so.")) return Library::kOtherRuntime;
  if (name.starts_with("libcuda.so")) return Library::kDriver;
  for (const std::string_view family : kClosedFamilies) {
    if (name.starts_with(family)) return Library::kClosed;
  }
  return Library::kUnrelated;
}

}  // namespace warpwise::link
