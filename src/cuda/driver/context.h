#pragma once

#include <cstdint>
#include <optional>

#include "cuda/driver/call.h"

// A context is a device, and what was made while the context was current. Contexts on one device
// share its memory, its default streams, its limits and its faults.

namespace warpwise::cuda {

void initialise();
/// Throws a Refusal unless the program has called cuInit, or the runtime.
void check_initialised();

// This thread's stack. The runtime's current device follows its top, and the other way round.

/// Null if the stack is empty.
CUcontext top_context();
/// Throws a Refusal if there is none, or it was destroyed.
CUcontext current_context();
void push_context(CUcontext context);
void pop_context();

// These throw a Refusal for a context that does not exist.

CUdevice device_of(CUcontext context);
bool is_primary(CUcontext context);
/// No two contexts have the same, and a primary one's changes when its device is reset.
uint64_t id_of(CUcontext context);
unsigned flags_of(CUcontext context);
void set_flags(CUcontext context, unsigned flags);

/// It has one holder.
CUcontext create_context(CUdevice device, unsigned flags);
/// It may not be active.
CUcontext primary_context(CUdevice device);
/// Whether it has a holder. The runtime holds each primary context once the program has called it.
bool is_active(CUcontext context);
void hold(CUcontext context);
/// Ends the context if that was its last holder.
void let_go(CUcontext context);
/// Frees what it owns, and resets its device unless another context is active there. Only a primary
/// context can be used again.
void end_context(CUcontext context);

/// In the order in which a context frees them.
enum class Resource : uint8_t {
  kTexture,
  kSurface,
  kEvent,
  kStream,
  kModule,
  kArray,
  kMipmappedArray,
  kMemory,
};

/// Gives it to the current context.
void own(Resource kind, uint64_t handle);
void disown(Resource kind, uint64_t handle);
/// Nothing for what the runtime made.
std::optional<CUcontext> owner_of(Resource kind, uint64_t handle);
/// A default stream is in the current context.
CUcontext context_of(CUstream stream);
/// Throws a Refusal if another context made the event.
void check_event_in(CUcontext context, CUevent event);

/// While it lives, this is the runtime's current device.
class UsingDevice {
 public:
  explicit UsingDevice(CUdevice device);
  ~UsingDevice();
  UsingDevice(const UsingDevice&) = delete;
  UsingDevice& operator=(const UsingDevice&) = delete;

 private:
  int outer_ = 0;
};

}  // namespace warpwise::cuda
