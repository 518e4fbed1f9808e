// What one device can do with another's memory. Each is a peer of all the others.

#include <span>

#include "cuda/runtime/call.h"

namespace warpwise::cuda {
namespace {

void check_peers(int ordinal, int peer) {
  check_device(ordinal);
  check_device(peer);
  if (ordinal == peer) refuse(Status::kInvalidDevice, "device {} is not its own peer", peer);
}

/// What PTX has for the operation.
unsigned atomic_capabilities_of(cudaAtomicOperation operation) {
  constexpr unsigned kWords = cudaAtomicCapabilityScalar32 | cudaAtomicCapabilityScalar64;
  constexpr unsigned kSigns = cudaAtomicCapabilitySigned | cudaAtomicCapabilityUnsigned;
  switch (operation) {
    case cudaAtomicOperationIntegerIncrement:
    case cudaAtomicOperationIntegerDecrement:
      return cudaAtomicCapabilityUnsigned | cudaAtomicCapabilityReduction |
             cudaAtomicCapabilityScalar32;
    case cudaAtomicOperationExchange:
    case cudaAtomicOperationCAS: return kSigns | kWords;
    case cudaAtomicOperationFloatMin:
    case cudaAtomicOperationFloatMax: return 0;
    default: return kSigns | kWords | cudaAtomicCapabilityReduction;
  }
}

void describe_atomics(unsigned* capabilities, const cudaAtomicOperation* operations, unsigned count,
                      bool native) {
  check_range("the number of operations", count, 1, UINT32_MAX);
  unsigned* next = &at(capabilities);
  for (const cudaAtomicOperation operation : std::span(&at(operations), count)) {
    check_range("an operation", operation, 0, cudaAtomicOperationFloatMax);
    *next++ = native ? atomic_capabilities_of(operation) : 0;
  }
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int ordinal, int peer) {
  return call(__func__, [&] {
    check_device(ordinal);
    check_device(peer);
    at(can_access) = ordinal != peer;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return call(__func__, [&] {
    check_flags(flags, 0);
    the_device().set_peer_access(peer, true);
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return call(__func__, [&] { the_device().set_peer_access(peer, false); });
}

cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attribute, int source,
                                      int destination) {
  return call(__func__, [&] {
    check_peers(source, destination);
    check_range("the attribute", attribute, cudaDevP2PAttrPerformanceRank,
                cudaDevP2PAttrOnlyPartialNativeAtomicSupported);
    at(value) = attribute == cudaDevP2PAttrAccessSupported ||
                attribute == cudaDevP2PAttrNativeAtomicSupported;
  });
}

cudaError_t cudaDeviceGetP2PAtomicCapabilities(unsigned* capabilities,
                                               const cudaAtomicOperation* operations,
                                               unsigned count, int source, int destination) {
  return call(__func__, [&] {
    check_peers(source, destination);
    describe_atomics(capabilities, operations, count, true);
  });
}

// A kernel's atomics are not atomic against the host's.
cudaError_t cudaDeviceGetHostAtomicCapabilities(unsigned* capabilities,
                                                const cudaAtomicOperation* operations,
                                                unsigned count, int ordinal) {
  return call(__func__, [&] {
    check_device(ordinal);
    describe_atomics(capabilities, operations, count, false);
  });
}
