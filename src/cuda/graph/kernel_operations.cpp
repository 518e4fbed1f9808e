// Kernel nodes. Each change prepares the launch afresh, so it is checked as any launch is.

#include <algorithm>
#include <cstring>
#include <utility>

#include "cuda/graph/operations.h"
#include "cuda/runtime/launches.h"
#include "cuda/runtime/registry.h"
#include "lower/program.h"

namespace warpwise::cuda::graph {
namespace {

using Attributes = std::vector<cudaLaunchAttribute>;

const device::Launch& launch_of(const Node& node) {
  check_type(node, cudaGraphNodeTypeKernel);
  return std::get<device::Launch>(node.operation.action);
}

Attributes attributes_of(const device::Launch& launch) {
  Attributes attributes(launch.attributes.size() / sizeof(cudaLaunchAttribute));
  std::ranges::copy(launch.attributes, reinterpret_cast<std::byte*>(attributes.data()));
  // A captured launch has its stream's.
  const auto id = cudaLaunchAttributePriority;
  if (launch.priority && std::ranges::count(attributes, id, &cudaLaunchAttribute::id) == 0) {
    attributes.emplace_back(cudaLaunchAttribute{id}).val.priority = *launch.priority;
  }
  return attributes;
}

std::vector<void*> pointers_into(const std::byte* packed, const lower::Program& program) {
  std::vector<void*> pointers;
  pointers.reserve(program.parameters.size());
  for (const lower::Parameter& parameter : program.parameters) {
    pointers.push_back(const_cast<std::byte*>(packed) + parameter.offset);
  }
  return pointers;
}

/// `extra` lists keys and values, which give all the arguments in one buffer.
std::vector<void*> unpack(void* const* extra, const void* function) {
  constexpr uint64_t kBufferPointer = 1;
  constexpr uint64_t kBufferSize = 2;
  const std::byte* packed = nullptr;
  size_t bytes = 0;
  for (; *extra != nullptr; extra += 2) {
    check_range("a key in `extra`", static_cast<int64_t>(number(*extra)), kBufferPointer,
                kBufferSize);
    if (number(*extra) == kBufferPointer) packed = static_cast<const std::byte*>(extra[1]);
    if (number(*extra) == kBufferSize) bytes = at(static_cast<const size_t*>(extra[1]));
  }
  const device::Kernel kernel = the_device().kernel(kernel_at(function));
  const auto& parameters = kernel.program->parameters;
  const size_t needed = parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
  if (needed > (packed != nullptr ? bytes : 0)) {
    refuse(Status::kInvalidValue, "{} takes {} bytes of arguments, and `extra` has {}", kernel.name,
           needed, packed != nullptr ? bytes : 0);
  }
  return pointers_into(packed, *kernel.program);
}

Operation prepared(device::Device& device, const cudaKernelNodeParams& parameters,
                   Attributes attributes) {
  std::vector<void*> unpacked;
  if (parameters.extra != nullptr) {
    if (parameters.kernelParams != nullptr) {
      refuse(Status::kInvalidValue,
             "the arguments are given both in `kernelParams` and in `extra`");
    }
    unpacked = unpack(parameters.extra, parameters.func);
  }
  const cudaLaunchConfig_t config{
      parameters.gridDim,        parameters.blockDim,
      parameters.sharedMemBytes, nullptr,
      attributes.data(),         static_cast<unsigned>(attributes.size())};
  void** arguments = parameters.extra != nullptr ? unpacked.data() : parameters.kernelParams;
  return {prepare_launch(device, config, parameters.func, arguments), &device};
}

void check_node_attribute(cudaLaunchAttributeID id) {
  switch (id) {
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeCooperative:
    case cudaLaunchAttributeClusterDimension:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributePreferredClusterDimension:
    case cudaLaunchAttributeDeviceUpdatableKernelNode:
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
    case cudaLaunchAttributeNvlinkUtilCentricScheduling: return;
    default:
      refuse(Status::kInvalidValue, "kernel nodes have no attribute {}", static_cast<int>(id));
  }
}

}  // namespace

Operation kernel_operation(const cudaKernelNodeParams& parameters, const Node* before) {
  if (before == nullptr) return prepared(the_device(), parameters, {});
  Attributes attributes = attributes_of(launch_of(*before));
  return prepared(*before->operation.device, parameters, std::move(attributes));
}

cudaKernelNodeParams kernel_parameters(Node& node) {
  const device::Launch& launch = launch_of(node);
  const exec::Launch& grid = launch.grid;
  // Pointers that the program already has stay valid.
  const std::vector<void*> pointers = pointers_into(grid.parameters.data(), *grid.program);
  if (node.argument_pointers != pointers) node.argument_pointers = pointers;
  return {as_pointer(launch.function),
          {grid.grid.x, grid.grid.y, grid.grid.z},
          {grid.block.x, grid.block.y, grid.block.z},
          grid.dynamic_shared_bytes,
          node.argument_pointers.data(),
          nullptr};
}

cudaLaunchAttributeValue kernel_attribute(const Node& node, cudaLaunchAttributeID id) {
  const Attributes attributes = attributes_of(launch_of(node));
  check_node_attribute(id);
  cudaLaunchAttributeValue value{};
  if (id == cudaLaunchAttributeMemSyncDomainMap) value.memSyncDomainMap.remote = 1;
  if (id == cudaLaunchAttributePreferredSharedMemoryCarveout) {
    value.sharedMemCarveout = static_cast<unsigned>(cudaSharedmemCarveoutDefault);
  }
  for (const cudaLaunchAttribute& attribute : attributes) {
    if (attribute.id == id) value = attribute.val;
  }
  return value;
}

void set_kernel_attribute(Node& node, cudaLaunchAttributeID id,
                          const cudaLaunchAttributeValue& value) {
  Attributes attributes = attributes_of(launch_of(node));
  check_node_attribute(id);
  std::erase_if(attributes, [&](const cudaLaunchAttribute& other) { return other.id == id; });
  attributes.emplace_back(cudaLaunchAttribute{id}).val = value;
  node.operation = prepared(*node.operation.device, kernel_parameters(node), std::move(attributes));
}

void copy_kernel_attributes(Node& to, const Node& from) {
  const cudaKernelNodeParams parameters = kernel_parameters(to);
  to.operation = prepared(*to.operation.device, parameters, attributes_of(launch_of(from)));
}

}  // namespace warpwise::cuda::graph
