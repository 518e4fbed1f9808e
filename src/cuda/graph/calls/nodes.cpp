// Adding nodes to graphs, and their parameters.

#include <bit>
#include <utility>

#include "cuda/graph/call.h"
#include "cuda/graph/capture.h"
#include "cuda/graph/operations.h"
#include "cuda/graph/structure.h"
#include "cuda/runtime/transfers.h"

namespace warpwise::cuda::graph {
namespace {

/// The arguments that all the calls that add a node have.
struct Site {
  cudaGraphNode_t* node;
  cudaGraph_t graph;
  const cudaGraphNode_t* after;
  size_t count;
  const cudaGraphEdgeData* data = nullptr;
};

/// `add` takes the graph and the dependencies, and gives the node.
template <typename Add>
cudaError_t add_with(const char* name, Site site, Add add) {
  return graph_call(name, [&] {
    cudaGraphNode_t& result = at(site.node);
    result = handle_of(&add(graph_of(site.graph), edges_from(site.after, site.data, site.count)));
  });
}

/// `describe` gives the operation, here and in the next.
template <typename Describe>
cudaError_t add_node(const char* name, Site site, Describe describe) {
  return add_with(name, site, [&](Graph& graph, std::span<const Edge> edges) -> Node& {
    return graph.add(describe(), edges);
  });
}

template <typename Describe>
cudaError_t set_node(const char* name, cudaGraphNode_t handle, Describe describe) {
  return graph_call(name, [&] {
    Node& node = node_of(handle);
    Operation operation = describe();
    check_type(node, operation.type());
    node.operation = std::move(operation);
  });
}

Node& add_any(Graph& graph, std::span<const Edge> edges, cudaGraphNodeParams& parameters) {
  switch (parameters.type) {
    case cudaGraphNodeTypeGraph: return add_child(graph, edges, parameters.graph);
    case cudaGraphNodeTypeConditional: return add_conditional(graph, edges, parameters.conditional);
    case cudaGraphNodeTypeMemFree: return add_free(graph, edges, parameters.free.dptr);
    case cudaGraphNodeTypeMemAlloc: {
      auto request = std::bit_cast<cudaMemAllocNodeParams>(parameters.alloc);
      Node& node = add_allocation(graph, edges, request);
      parameters.alloc.dptr = request.dptr;
      return node;
    }
    default: return graph.add(operation_for(parameters), edges);
  }
}

}  // namespace
}  // namespace warpwise::cuda::graph

using namespace warpwise::cuda;
using namespace warpwise::cuda::graph;

cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                             const cudaGraphEdgeData* data, size_t count,
                             cudaGraphNodeParams* parameters) {
  return add_with(__func__, {node, graph, after, count, data},
                  [&](Graph& target, std::span<const Edge> edges) -> Node& {
                    return add_any(target, edges, at(parameters));
                  });
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* parameters) {
  return graph_call(__func__, [&] {
    Node& target = node_of(node);
    if (at(parameters).type != cudaGraphNodeTypeGraph) {
      target.operation = operation_for(*parameters, &target);
      return;
    }
    for (const auto& body : target.bodies) check_not_captured_into(*body);
    replace_child(target, parameters->graph);
  });
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                  const cudaGraphNode_t* after, size_t count) {
  return add_node(__func__, {node, graph, after, count}, [] { return Operation{}; });
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaKernelNodeParams* parameters) {
  return add_node(__func__, {node, graph, after, count},
                  [&] { return kernel_operation(at(parameters)); });
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                         const cudaKernelNodeParams* parameters) {
  return set_node(__func__, node, [&] { return kernel_operation(at(parameters), &node_of(node)); });
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* parameters) {
  return graph_call(__func__, [&] { at(parameters) = kernel_parameters(node_of(node)); });
}

cudaError_t cudaGraphKernelNodeGetAttribute(cudaGraphNode_t node, cudaLaunchAttributeID id,
                                            cudaLaunchAttributeValue* value) {
  return graph_call(__func__, [&] { at(value) = kernel_attribute(node_of(node), id); });
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaLaunchAttributeID id,
                                            const cudaLaunchAttributeValue* value) {
  return graph_call(__func__, [&] { set_kernel_attribute(node_of(node), id, at(value)); });
}

cudaError_t cudaGraphKernelNodeCopyAttributes(cudaGraphNode_t to, cudaGraphNode_t from) {
  return graph_call(__func__, [&] { copy_kernel_attributes(node_of(to), node_of(from)); });
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaMemcpy3DParms* parameters) {
  return add_node(__func__, {node, graph, after, count},
                  [&] { return copy_operation(at(parameters)); });
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node,
                                         const cudaMemcpy3DParms* parameters) {
  return set_node(__func__, node, [&] { return copy_operation(at(parameters)); });
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* parameters) {
  return graph_call(__func__, [&] { at(parameters) = copy_parameters(node_of(node)); });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* after, size_t count, void* to,
                                     const void* from, size_t bytes, cudaMemcpyKind kind) {
  return add_node(__func__, {node, graph, after, count},
                  [&] { return copy_operation(the_device(), linear(to, from, bytes, kind)); });
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from,
                                           size_t bytes, cudaMemcpyKind kind) {
  return set_node(__func__, node,
                  [&] { return copy_operation(the_device(), linear(to, from, bytes, kind)); });
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                           const cudaGraphNode_t* after, size_t count,
                                           const void* symbol, const void* from, size_t bytes,
                                           size_t offset, cudaMemcpyKind kind) {
  return add_node(__func__, {node, graph, after, count}, [&] {
    return copy_operation(the_device(), to_symbol(symbol, from, bytes, offset, kind));
  });
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void* symbol,
                                                 const void* from, size_t bytes, size_t offset,
                                                 cudaMemcpyKind kind) {
  return set_node(__func__, node, [&] {
    return copy_operation(the_device(), to_symbol(symbol, from, bytes, offset, kind));
  });
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                             const cudaGraphNode_t* after, size_t count, void* to,
                                             const void* symbol, size_t bytes, size_t offset,
                                             cudaMemcpyKind kind) {
  return add_node(__func__, {node, graph, after, count}, [&] {
    return copy_operation(the_device(), from_symbol(to, symbol, bytes, offset, kind));
  });
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* to,
                                                   const void* symbol, size_t bytes, size_t offset,
                                                   cudaMemcpyKind kind) {
  return set_node(__func__, node, [&] {
    return copy_operation(the_device(), from_symbol(to, symbol, bytes, offset, kind));
  });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaMemsetParams* parameters) {
  return add_node(__func__, {node, graph, after, count},
                  [&] { return fill_operation(at(parameters)); });
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* parameters) {
  return set_node(__func__, node, [&] { return fill_operation(at(parameters)); });
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams* parameters) {
  return graph_call(__func__, [&] { at(parameters) = fill_parameters(node_of(node)); });
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                 const cudaGraphNode_t* after, size_t count,
                                 const cudaHostNodeParams* parameters) {
  return add_node(__func__, {node, graph, after, count},
                  [&] { return host_operation(at(parameters)); });
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* parameters) {
  return set_node(__func__, node, [&] { return host_operation(at(parameters)); });
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* parameters) {
  return graph_call(__func__, [&] { at(parameters) = host_parameters(node_of(node)); });
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                        const cudaGraphNode_t* after, size_t count,
                                        cudaEvent_t event) {
  return add_node(__func__, {node, graph, after, count},
                  [&] { return event_operation(cudaGraphNodeTypeEventRecord, event); });
}

cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return set_node(__func__, node,
                  [&] { return event_operation(cudaGraphNodeTypeEventRecord, event); });
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  return graph_call(
      __func__, [&] { at(event) = event_parameter(node_of(node), cudaGraphNodeTypeEventRecord); });
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                      const cudaGraphNode_t* after, size_t count,
                                      cudaEvent_t event) {
  return add_node(__func__, {node, graph, after, count},
                  [&] { return event_operation(cudaGraphNodeTypeWaitEvent, event); });
}

cudaError_t cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return set_node(__func__, node,
                  [&] { return event_operation(cudaGraphNodeTypeWaitEvent, event); });
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  return graph_call(
      __func__, [&] { at(event) = event_parameter(node_of(node), cudaGraphNodeTypeWaitEvent); });
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                       const cudaGraphNode_t* after, size_t count,
                                       cudaGraph_t child) {
  return add_with(__func__, {node, graph, after, count},
                  [&](Graph& target, std::span<const Edge> edges) -> Node& {
                    return add_child(target, edges, {child, cudaGraphChildGraphOwnershipClone});
                  });
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* child) {
  return graph_call(__func__, [&] {
    check_type(node_of(node), cudaGraphNodeTypeGraph);
    at(child) = handle_of(*node_of(node).bodies.front());
  });
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* after, size_t count,
                                     cudaMemAllocNodeParams* parameters) {
  return add_with(__func__, {node, graph, after, count},
                  [&](Graph& target, std::span<const Edge> edges) -> Node& {
                    return add_allocation(target, edges, at(parameters));
                  });
}

cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node,
                                           cudaMemAllocNodeParams* parameters) {
  return graph_call(__func__, [&] { at(parameters) = allocation_parameters(node_of(node)); });
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                    const cudaGraphNode_t* after, size_t count, void* pointer) {
  return add_with(__func__, {node, graph, after, count},
                  [&](Graph& target, std::span<const Edge> edges) -> Node& {
                    return add_free(target, edges, pointer);
                  });
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void* pointer) {
  return graph_call(__func__,
                    [&] { at(static_cast<void**>(pointer)) = freed_pointer(node_of(node)); });
}
