// Instantiating graphs, changing them afterwards, and launching them.

#include "cuda/graph/call.h"
#include "cuda/graph/capture.h"
#include "cuda/graph/executable.h"
#include "cuda/graph/operations.h"
#include "cuda/runtime/transfers.h"

namespace warpwise::cuda::graph {
namespace {

void instantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                 cudaGraphInstantiateParams& parameters) {
  parameters.result_out = cudaGraphInstantiateError;
  parameters.errNode_out = nullptr;
  cudaGraphExec_t& result = at(executable);
  result = give_to_program(std::make_unique<Executable>(graph_of(graph), parameters));
}

cudaError_t instantiate_with_flags(const char* name, cudaGraphExec_t* executable, cudaGraph_t graph,
                                   unsigned long long flags) {
  return graph_call(name, [&] {
    if ((flags & cudaGraphInstantiateFlagUpload) != 0) {
      refuse(Status::kInvalidValue, "only cudaGraphInstantiateWithParams can upload");
    }
    cudaGraphInstantiateParams parameters{flags};
    instantiate(executable, graph, parameters);
  });
}

/// Without the graphs' lock, since submitting may run work.
cudaError_t submit_graph(const char* name, cudaGraphExec_t executable, cudaStream_t stream,
                         void (device::Device::*submit)(const device::GraphLaunch&,
                                                        device::StreamId)) {
  return call(name, [&] {
    const StreamOn target(stream);
    auto held = lock();
    const device::GraphLaunch launch = executable_of(executable).launch_on(target.device);
    held.unlock();
    (target.device.*submit)(launch, target.id);
  });
}

/// `describe` gives the operation.
template <typename Describe>
cudaError_t set_instance(const char* name, cudaGraphExec_t executable, cudaGraphNode_t node,
                         Describe describe) {
  return graph_call(name, [&] { executable_of(executable).set(node, describe()); });
}

}  // namespace
}  // namespace warpwise::cuda::graph

using namespace warpwise::cuda;
using namespace warpwise::cuda::graph;

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  return instantiate_with_flags(__func__, executable, graph, flags);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return instantiate_with_flags(__func__, executable, graph, flags);
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* executable, cudaGraph_t graph,
                                           cudaGraphInstantiateParams* parameters) {
  cudaError_t error = graph_call(__func__, [&] { instantiate(executable, graph, at(parameters)); });
  if (error != cudaSuccess || (parameters->flags & cudaGraphInstantiateFlagUpload) == 0)
    return error;
  error = submit_graph(__func__, *executable, parameters->uploadStream,
                       &warpwise::device::Device::upload_graph);
  if (error != cudaSuccess) {
    parameters->result_out = cudaGraphInstantiateError;
    cudaGraphExecDestroy(*executable);
  }
  return error;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return graph_call(__func__, [&] { destroy(executable); });
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t executable, unsigned long long* flags) {
  return graph_call(__func__, [&] { at(flags) = executable_of(executable).flags(); });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
  return submit_graph(__func__, executable, stream, &warpwise::device::Device::upload_graph);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return submit_graph(__func__, executable, stream, &warpwise::device::Device::launch_graph);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* outcome) {
  return graph_call(__func__, [&] {
    at(outcome) = {cudaGraphExecUpdateError};
    executable_of(executable).update(graph_of(graph), *outcome);
  });
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node,
                                    unsigned enabled) {
  return graph_call(__func__, [&] { executable_of(executable).enable(node, enabled != 0); });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node,
                                    unsigned* enabled) {
  return graph_call(__func__,
                    [&] { at(enabled) = executable_of(executable).enabled(node) ? 1 : 0; });
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                       cudaGraphNodeParams* parameters) {
  return graph_call(__func__, [&] {
    Executable& target = executable_of(executable);
    if (at(parameters).type == cudaGraphNodeTypeGraph) {
      target.set_child(node, graph_of(parameters->graph.graph));
    } else {
      target.set(node, operation_for(*parameters, &target.node(node)));
    }
  });
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                 cudaGraph_t child) {
  return graph_call(__func__, [&] { executable_of(executable).set_child(node, graph_of(child)); });
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* parameters) {
  return set_instance(__func__, executable, node, [&] {
    return kernel_operation(at(parameters), &executable_of(executable).node(node));
  });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* parameters) {
  return set_instance(__func__, executable, node, [&] { return copy_operation(at(parameters)); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node,
                                               void* to, const void* from, size_t bytes,
                                               cudaMemcpyKind kind) {
  return set_instance(__func__, executable, node,
                      [&] { return copy_operation(the_device(), linear(to, from, bytes, kind)); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t executable,
                                                     cudaGraphNode_t node, const void* symbol,
                                                     const void* from, size_t bytes, size_t offset,
                                                     cudaMemcpyKind kind) {
  return set_instance(__func__, executable, node, [&] {
    return copy_operation(the_device(), to_symbol(symbol, from, bytes, offset, kind));
  });
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t executable,
                                                       cudaGraphNode_t node, void* to,
                                                       const void* symbol, size_t bytes,
                                                       size_t offset, cudaMemcpyKind kind) {
  return set_instance(__func__, executable, node, [&] {
    return copy_operation(the_device(), from_symbol(to, symbol, bytes, offset, kind));
  });
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemsetParams* parameters) {
  return set_instance(__func__, executable, node, [&] { return fill_operation(at(parameters)); });
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                           const cudaHostNodeParams* parameters) {
  return set_instance(__func__, executable, node, [&] { return host_operation(at(parameters)); });
}

cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                 cudaEvent_t event) {
  return set_instance(__func__, executable, node,
                      [&] { return event_operation(cudaGraphNodeTypeEventRecord, event); });
}

cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t executable, cudaGraphNode_t node,
                                               cudaEvent_t event) {
  return set_instance(__func__, executable, node,
                      [&] { return event_operation(cudaGraphNodeTypeWaitEvent, event); });
}
