#pragma once

#include <cuda.h>

#include <bit>
#include <type_traits>

#include "cuda/runtime/call.h"
#include "cuda/runtime/on_behalf.h"

// How the driver's functions run. Most pass their work to the runtime, whose handles are theirs:
//
//   CUresult cuEventSynchronize(CUevent event) {
//     return relay(__func__, cudaEventSynchronize, event);
//   }
//
//   CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
//     return context_call(__func__, [&] {
//       check_not_empty(bytes);
//       runtime(cudaMalloc, address, bytes);
//     });
//   }
//
// Per-thread twins are generated. Superseded signatures go in a file named superseded*.cpp, where
// cuda.h declares each function under its exported name.

namespace warpwise::cuda {

/// What must have happened before a call.
enum class Needs : uint8_t { kNothing, kInitialisation, kContext };

/// For `refuse`, with the codes that only the driver has.
constexpr Status status_of(CUresult result) { return static_cast<Status>(result); }

/// The driver's code for the runtime's. Most have the same number.
CUresult result_of(cudaError_t error);

/// Null for a number that is not a code.
const char* name_of(CUresult result);

/// A call to the runtime failed, and has told the user why.
struct RuntimeFailure {
  cudaError_t error;
};

void check_needs(Needs needs);

/// Call it in a handler. Tells the user what went wrong, and gives the code to return.
CUresult result_of_exception();

/// Runs the body of the driver's function `name`. It returns nothing or the runtime's code.
template <Needs needs = Needs::kNothing, typename Body>
CUresult driver_call(const char* name, Body body) {
  const OnBehalfOfDriver scope(name);
  try {
    check_needs(needs);
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return CUDA_SUCCESS;
    } else {
      return result_of(body());
    }
  } catch (...) {
    return result_of_exception();
  }
}

template <typename Body>
CUresult initialised_call(const char* name, Body body) {
  return driver_call<Needs::kInitialisation>(name, body);
}

template <typename Body>
CUresult context_call(const char* name, Body body) {
  return driver_call<Needs::kContext>(name, body);
}

/// Handles point to types that have none.
template <typename T>
concept PointsToSized =
    std::is_pointer_v<T> && std::is_object_v<std::remove_pointer_t<T>> && requires {
  sizeof(std::remove_pointer_t<T>);
};

/// One API's address, handle, enumeration or structure as the other's, which has the same layout.
template <typename To, typename From>
To same_as(From value) {
  if constexpr (std::is_convertible_v<From, To>) {
    return value;
  } else {
    if constexpr (PointsToSized<To> && PointsToSized<From>) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): some point to handles.
      static_assert(sizeof(std::remove_pointer_t<To>) == sizeof(std::remove_pointer_t<From>));
    }
    return std::bit_cast<To>(value);  // NOLINT(bugprone-bitwise-pointer-cast): some are pointers.
  }
}

/// Calls the runtime from the body of a driver's function. If that fails, so does the function.
template <typename... Parameters, typename... Arguments>
void runtime(cudaError_t (*function)(Parameters...), Arguments... arguments) {
  const cudaError_t error = function(same_as<Parameters>(arguments)...);
  if (error != cudaSuccess) throw RuntimeFailure{error};
}

/// The whole of a driver's function that is the runtime's under another name.
template <Needs needs = Needs::kContext, typename... Parameters, typename... Arguments>
CUresult relay(const char* name, cudaError_t (*function)(Parameters...), Arguments... arguments) {
  return driver_call<needs>(name, [&] { return function(same_as<Parameters>(arguments)...); });
}

/// The same for a function that needs no context, since its arguments say what it is about.
template <typename Function, typename... Arguments>
CUresult relay_anywhere(const char* name, Function function, Arguments... arguments) {
  return relay<Needs::kInitialisation>(name, function, arguments...);
}

/// The same for a function of `stream`. Only a default stream is that of the current context.
template <typename Function, typename... Arguments>
CUresult relay_in(CUstream stream, const char* name, Function function, Arguments... arguments) {
  return number(stream) <= number(CU_STREAM_PER_THREAD)
             ? relay(name, function, arguments...)
             : relay_anywhere(name, function, arguments...);
}

}  // namespace warpwise::cuda
