#include "cuda/graph/operations.h"

#include <bit>

#include "cuda/runtime/host_call.h"
#include "cuda/runtime/transfers.h"

namespace warpwise::cuda::graph {
namespace {

cudaPitchedPtr pitched(const device::Place& place, const device::Extent& extent) {
  const uint64_t rows = place.row_pitch != 0 ? place.slice_pitch / place.row_pitch : 0;
  return {as_pointer(place.address), place.row_pitch, extent.width, std::max(rows, extent.height)};
}

}  // namespace

void check_type(const Node& node, cudaGraphNodeType type) {
  if (node.operation.type() != type) {
    refuse(Status::kInvalidValue, "the node's type is '{}', not '{}'",
           name_of(node.operation.type()), name_of(type));
  }
}

Operation copy_operation(device::Device& device, const device::Copy& copy) {
  if (copy.extent.empty()) refuse(Status::kInvalidValue, "a memcpy node cannot copy 0 bytes");
  return {device.check_for_graph(copy)};
}

Operation copy_operation(const cudaMemcpy3DParms& parameters) {
  Operation operation = copy_operation(the_device(), solid(parameters));
  operation.given = parameters;
  return operation;
}

cudaMemcpy3DParms copy_parameters(const Node& node) {
  check_type(node, cudaGraphNodeTypeMemcpy);
  if (const auto* given = std::get_if<cudaMemcpy3DParms>(&node.operation.given)) return *given;
  const auto& copy = std::get<device::Copy>(node.operation.action);
  return {.srcPtr = pitched(copy.from, copy.extent),
          .dstPtr = pitched(copy.to, copy.extent),
          .extent = {copy.extent.width, copy.extent.height, copy.extent.depth},
          .kind = static_cast<cudaMemcpyKind>(copy.direction)};
}

Operation fill_operation(device::Device& device, const device::Fill& fill) {
  if (fill.extent.empty()) refuse(Status::kInvalidValue, "a memset node cannot set 0 bytes");
  device.check_for_graph(fill);
  return {fill};
}

Operation fill_operation(const cudaMemsetParams& parameters) {
  const unsigned size = parameters.elementSize;
  if (size > 4 || !std::has_single_bit(size)) {
    refuse(Status::kInvalidValue, "the elements have {} bytes, and must have 1, 2 or 4", size);
  }
  uint64_t width = 0;
  if (__builtin_mul_overflow(parameters.width, size, &width)) {
    refuse(Status::kInvalidValue, "{} elements do not fit in the address space", parameters.width);
  }
  return fill_operation(the_device(), {{number(parameters.dst), parameters.pitch},
                                       {width, parameters.height},
                                       parameters.value,
                                       static_cast<uint8_t>(size)});
}

cudaMemsetParams fill_parameters(const Node& node) {
  check_type(node, cudaGraphNodeTypeMemset);
  const auto& fill = std::get<device::Fill>(node.operation.action);
  return {as_pointer(fill.to.address),
          fill.to.row_pitch,
          fill.value,
          fill.element_bytes,
          fill.extent.width / fill.element_bytes,
          fill.extent.height * fill.extent.depth};
}

Operation host_operation(const cudaHostNodeParams& parameters) {
  return {host_call_of(parameters.fn, parameters.userData)};
}

cudaHostNodeParams host_parameters(const Node& node) {
  check_type(node, cudaGraphNodeTypeHost);
  const auto& call = std::get<device::HostCall>(node.operation.action);
  return {call.given_function, call.given_data};
}

Operation event_operation(cudaGraphNodeType type, cudaEvent_t event) {
  if (event == nullptr) refuse(Status::kInvalidValue, "the event is null");
  const device::EventId id{number(event)};
  the_device().check_for_graph(id);
  if (type == cudaGraphNodeTypeEventRecord) return {device::RecordEvent{id, true}};
  return {device::AwaitEvent{id, true}};
}

cudaEvent_t event_parameter(const Node& node, cudaGraphNodeType type) {
  check_type(node, type);
  const device::Action& action = node.operation.action;
  const auto* record = std::get_if<device::RecordEvent>(&action);
  return as_pointer<cudaEvent_t>(record != nullptr ? record->event
                                                   : std::get<device::AwaitEvent>(action).event);
}

Operation operation_for(const cudaGraphNodeParams& parameters, const Node* before) {
  if (before != nullptr) check_type(*before, parameters.type);
  switch (parameters.type) {
    case cudaGraphNodeTypeEmpty: return {};
    case cudaGraphNodeTypeKernel:
      return kernel_operation(std::bit_cast<cudaKernelNodeParams>(parameters.kernel), before);
    case cudaGraphNodeTypeMemcpy:
      check_flags(parameters.memcpy.flags, 0);
      return copy_operation(parameters.memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
      return fill_operation(std::bit_cast<cudaMemsetParams>(parameters.memset));
    case cudaGraphNodeTypeHost:
      return host_operation(std::bit_cast<cudaHostNodeParams>(parameters.host));
    case cudaGraphNodeTypeEventRecord:
      return event_operation(parameters.type, parameters.eventRecord.event);
    case cudaGraphNodeTypeWaitEvent:
      return event_operation(parameters.type, parameters.eventWait.event);
    case cudaGraphNodeTypeMemAlloc:
    case cudaGraphNodeTypeMemFree:
    case cudaGraphNodeTypeConditional:
      throw Declined(text("the parameters of {} nodes cannot change", name_of(parameters.type)));
    case cudaGraphNodeTypeExtSemaphoreSignal:
    case cudaGraphNodeTypeExtSemaphoreWait:
      refuse(Status::kNotSupported, "a node for external semaphores");
    default:
      refuse(Status::kInvalidValue, "{} is not a type of node", static_cast<int>(parameters.type));
  }
}

}  // namespace warpwise::cuda::graph
