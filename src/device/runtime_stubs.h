#pragma once

#include <cstdint>

#include "ptx/ast.h"

namespace warpwise::device {

/// The calls of CUDA's device runtime, as an exec::RuntimeCall numbers them.
enum class RuntimeFunction : uint8_t {
  kGetLastError,
  kPeekAtLastError,
  kGetErrorString,
  kGetErrorName,
  kGetDevice,
  kGetDeviceCount,
  kGetLimit,
  kMalloc,
  kFree,
  kCreateStream,
  kDestroyStream,
  kCreateEvent,
  kDestroyEvent,
  kRecordEvent,
  kAwaitEvent,
  kCopy,
  kCopy2D,
  kFill,
  kFill2D,
  kGetPlainBuffer,  // For parameters alone.
  kLaunchPlain,
  kGetBuffer,  // For a launch whose kernel and shape it is given too.
  kLaunch,
  kOccupancy,
};

/// Gives a body to each of them that the module declares. It passes the arguments to the device,
/// and returns or stores the answer.
void define_runtime_stubs(ptx::Module& module);

}  // namespace warpwise::device
