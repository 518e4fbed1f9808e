// A stream's attributes. Only the priority has an effect; the rest are hints that can be read back.

#include <cstring>

#include "cuda/front/properties.h"
#include "cuda/runtime/call.h"

namespace warpwise::cuda {
namespace {

int sync_domains() { return attribute_of(the_device().gpu(), cudaDevAttrMemSyncDomainCount); }

[[noreturn]] void refuse_stream_attribute(cudaStreamAttrID attribute) {
  refuse(Status::kInvalidValue, "a stream has no attribute {}", static_cast<int>(attribute));
}

void check_window(const cudaAccessPolicyWindow& window) {
  check_range("the property of hits", window.hitProp, 0, cudaAccessPropertyPersisting);
  check_range("the property of misses", window.missProp, 0, cudaAccessPropertyStreaming);
  if (window.hitRatio < 0 || window.hitRatio > 1) {
    refuse(Status::kInvalidValue, "the hit ratio is {}, and must be from 0 to 1", window.hitRatio);
  }
}

void check_hint(cudaStreamAttrID attribute, const cudaStreamAttrValue& value) {
  switch (attribute) {
    case cudaStreamAttributeAccessPolicyWindow: return check_window(value.accessPolicyWindow);
    case cudaStreamAttributeSynchronizationPolicy:
      return check_range("the policy", value.syncPolicy, cudaSyncPolicyAuto,
                         cudaSyncPolicyBlockingSync);
    case cudaStreamAttributeMemSyncDomain:
      return check_range("the domain", value.memSyncDomain, 0, cudaLaunchMemSyncDomainRemote);
    case cudaStreamAttributeMemSyncDomainMap:
      check_range("the default domain", value.memSyncDomainMap.default_, 0, sync_domains() - 1);
      return check_range("the remote domain", value.memSyncDomainMap.remote, 0, sync_domains() - 1);
    case cudaLaunchAttributeNvlinkUtilCentricScheduling:
      return check_range("the value", value.nvlinkUtilCentricScheduling, 0, 1);
    default: refuse_stream_attribute(attribute);
  }
}

cudaStreamAttrValue default_hint(cudaStreamAttrID attribute) {
  cudaStreamAttrValue value{};
  if (attribute == cudaStreamAttributeSynchronizationPolicy) value.syncPolicy = cudaSyncPolicyAuto;
  if (attribute == cudaStreamAttributeMemSyncDomainMap) {
    value.memSyncDomainMap.remote = sync_domains() > 1 ? 1 : 0;
  }
  check_hint(attribute, value);
  return value;
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID attribute,
                                   const cudaStreamAttrValue* value) {
  return call(__func__, [&] {
    auto options = the_device().stream_options(stream_of(stream));
    if (attribute == cudaStreamAttributePriority) {
      options.priority = clamp_priority(at(value).priority);
    } else {
      check_hint(attribute, at(value));
      options.hints[attribute].assign(value->pad, sizeof value->pad);
    }
    the_device().set_stream_options(stream_of(stream), options);
  });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaStreamAttrID attribute,
                                   cudaStreamAttrValue* value) {
  return call(__func__, [&] {
    const auto options = the_device().stream_options(stream_of(stream));
    if (attribute == cudaStreamAttributePriority) {
      at(value).priority = options.priority;
    } else if (const auto hint = options.hints.find(attribute); hint != options.hints.end()) {
      std::memcpy(&at(value), hint->second.data(), sizeof *value);
    } else {
      at(value) = default_hint(attribute);
    }
  });
}

cudaError_t cudaStreamCopyAttributes(cudaStream_t to, cudaStream_t from) {
  return call(__func__, [&] {
    warpwise::device::Device& device = the_device();
    if (&device.device_of(stream_of(to)) != &device.device_of(stream_of(from))) {
      refuse(Status::kInvalidValue, "the streams belong to different devices");
    }
    device.set_stream_options(stream_of(to), device.stream_options(stream_of(from)));
  });
}

// No line of L2 ever persists, so there is none to reset.
cudaError_t cudaCtxResetPersistingL2Cache() {
  return call(__func__, [] { the_device().free_bytes(); });
}
