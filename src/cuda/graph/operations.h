#pragma once

#include <optional>
#include <span>

#include "cuda/graph/graph.h"

// From the parameters of a node to what it does, and back.

namespace warpwise::cuda::graph {

/// Throws a Refusal if the node is of another type.
void check_type(const Node& node, cudaGraphNodeType type);

/// It keeps the attributes of `before`, unless that is null.
Operation kernel_operation(const cudaKernelNodeParams& parameters, const Node* before = nullptr);
/// The pointers last until the node changes.
cudaKernelNodeParams kernel_parameters(Node& node);
cudaLaunchAttributeValue kernel_attribute(const Node& node, cudaLaunchAttributeID id);
void set_kernel_attribute(Node& node, cudaLaunchAttributeID id,
                          const cudaLaunchAttributeValue& value);
void copy_kernel_attributes(Node& to, const Node& from);

Operation copy_operation(device::Device& device, const device::Copy& copy);
Operation copy_operation(const cudaMemcpy3DParms& parameters);
cudaMemcpy3DParms copy_parameters(const Node& node);

Operation fill_operation(device::Device& device, const device::Fill& fill);
Operation fill_operation(const cudaMemsetParams& parameters);
cudaMemsetParams fill_parameters(const Node& node);

Operation host_operation(const cudaHostNodeParams& parameters);
cudaHostNodeParams host_parameters(const Node& node);

/// `type` says whether it records the event or waits for it.
Operation event_operation(cudaGraphNodeType type, cudaEvent_t event);
cudaEvent_t event_parameter(const Node& node, cudaGraphNodeType type);

/// For the types that have a function above.
Operation operation_for(const cudaGraphNodeParams& parameters, const Node* before = nullptr);

}  // namespace warpwise::cuda::graph
