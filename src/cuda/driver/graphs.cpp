// Graphs and stream capture: the calls that take what the runtime's do.

#include "cuda/driver/context.h"

using namespace warpwise::cuda;

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return relay_in(stream, __func__, cudaStreamBeginCapture, stream, mode);
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode* after,
                                     const CUgraphEdgeData* data, size_t count,
                                     CUstreamCaptureMode mode) {
  return relay_in(stream, __func__, cudaStreamBeginCaptureToGraph, stream, graph, after, data,
                  count, mode);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return relay_in(stream, __func__, cudaStreamEndCapture, stream, graph);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return relay_in(stream, __func__, cudaStreamIsCapturing, stream, status);
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode** after,
                                const CUgraphEdgeData** data, size_t* count) {
  return relay_in(stream, __func__, cudaStreamGetCaptureInfo, stream, status, id, graph, after,
                  data, count);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* after,
                                           const CUgraphEdgeData* data, size_t count,
                                           unsigned flags) {
  return relay_in(stream, __func__, cudaStreamUpdateCaptureDependencies, stream, after, data, count,
                  flags);
}

CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) {
  return relay_in(stream, __func__, cudaGraphUpload, executable, stream);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return relay_in(stream, __func__, cudaGraphLaunch, executable, stream);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return relay_anywhere(__func__, cudaThreadExchangeStreamCaptureMode, mode);
}

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return relay_anywhere(__func__, cudaGraphCreate, graph, flags);
}

CUresult cuGraphDestroy(CUgraph graph) { return relay_anywhere(__func__, cudaGraphDestroy, graph); }

CUresult cuGraphClone(CUgraph* twin, CUgraph graph) {
  return relay_anywhere(__func__, cudaGraphClone, twin, graph);
}

CUresult cuGraphNodeFindInClone(CUgraphNode* node, CUgraphNode original, CUgraph twin) {
  return relay_anywhere(__func__, cudaGraphNodeFindInClone, node, original, twin);
}

CUresult cuGraphDebugDotPrint(CUgraph graph, const char* path, unsigned flags) {
  return relay_anywhere(__func__, cudaGraphDebugDotPrint, graph, path, flags);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return relay_anywhere(__func__, cudaGraphGetNodes, graph, nodes, count);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return relay_anywhere(__func__, cudaGraphGetRootNodes, graph, nodes, count);
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
                         size_t* count) {
  return relay_anywhere(__func__, cudaGraphGetEdges, graph, from, to, data, count);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* others, CUgraphEdgeData* data,
                                    size_t* count) {
  return relay_anywhere(__func__, cudaGraphNodeGetDependencies, node, others, data, count);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* others, CUgraphEdgeData* data,
                                      size_t* count) {
  return relay_anywhere(__func__, cudaGraphNodeGetDependentNodes, node, others, data, count);
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                const CUgraphEdgeData* data, size_t count) {
  return relay_anywhere(__func__, cudaGraphAddDependencies, graph, from, to, data, count);
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* data, size_t count) {
  return relay_anywhere(__func__, cudaGraphRemoveDependencies, graph, from, to, data, count);
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return relay_anywhere(__func__, cudaGraphNodeGetType, node, type);
}

CUresult cuGraphDestroyNode(CUgraphNode node) {
  return relay_anywhere(__func__, cudaGraphDestroyNode, node);
}

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                             size_t count) {
  return relay_anywhere(__func__, cudaGraphAddEmptyNode, node, graph, after, count);
}

CUresult cuGraphAddHostNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                            size_t count, const CUDA_HOST_NODE_PARAMS* parameters) {
  return relay_anywhere(__func__, cudaGraphAddHostNode, node, graph, after, count, parameters);
}

CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* parameters) {
  return relay_anywhere(__func__, cudaGraphHostNodeGetParams, node, parameters);
}

CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS* parameters) {
  return relay_anywhere(__func__, cudaGraphHostNodeSetParams, node, parameters);
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                      const CUDA_HOST_NODE_PARAMS* parameters) {
  return relay_anywhere(__func__, cudaGraphExecHostNodeSetParams, executable, node, parameters);
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                  size_t count, CUgraph child) {
  return relay_anywhere(__func__, cudaGraphAddChildGraphNode, node, graph, after, count, child);
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  return relay_anywhere(__func__, cudaGraphChildGraphNodeGetGraph, node, child);
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                            CUgraph child) {
  return relay_anywhere(__func__, cudaGraphExecChildGraphNodeSetParams, executable, node, child);
}

CUresult cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                   size_t count, CUevent event) {
  return relay_anywhere(__func__, cudaGraphAddEventRecordNode, node, graph, after, count, event);
}

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* event) {
  return relay_anywhere(__func__, cudaGraphEventRecordNodeGetEvent, node, event);
}

CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
  return relay_anywhere(__func__, cudaGraphEventRecordNodeSetEvent, node, event);
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode node,
                                            CUevent event) {
  return relay_anywhere(__func__, cudaGraphExecEventRecordNodeSetEvent, executable, node, event);
}

CUresult cuGraphAddEventWaitNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                 size_t count, CUevent event) {
  return relay_anywhere(__func__, cudaGraphAddEventWaitNode, node, graph, after, count, event);
}

CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* event) {
  return relay_anywhere(__func__, cudaGraphEventWaitNodeGetEvent, node, event);
}

CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) {
  return relay_anywhere(__func__, cudaGraphEventWaitNodeSetEvent, node, event);
}

CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  return relay_anywhere(__func__, cudaGraphExecEventWaitNodeSetEvent, executable, node, event);
}

CUresult cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS* parameters) {
  return relay_anywhere(__func__, cudaGraphAddMemAllocNode, node, graph, after, count, parameters);
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* parameters) {
  return relay_anywhere(__func__, cudaGraphMemAllocNodeGetParams, node, parameters);
}

CUresult cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                               size_t count, CUdeviceptr address) {
  return relay_anywhere(__func__, cudaGraphAddMemFreeNode, node, graph, after, count, address);
}

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* address) {
  return relay_anywhere(__func__, cudaGraphMemFreeNodeGetParams, node, address);
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* parameters) {
  return relay_anywhere(__func__, cudaGraphMemsetNodeGetParams, node, parameters);
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* parameters) {
  return relay_anywhere(__func__, cudaGraphMemsetNodeSetParams, node, parameters);
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue* value) {
  return relay_anywhere(__func__, cudaGraphKernelNodeGetAttribute, node, id, value);
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue* value) {
  return relay_anywhere(__func__, cudaGraphKernelNodeSetAttribute, node, id, value);
}

CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from) {
  return relay_anywhere(__func__, cudaGraphKernelNodeCopyAttributes, to, from);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long flags) {
  return relay_anywhere(__func__, cudaGraphInstantiateWithFlags, executable, graph, flags);
}

CUresult cuGraphInstantiateWithParams(CUgraphExec* executable, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  return relay_anywhere(__func__, cudaGraphInstantiateWithParams, executable, graph, parameters);
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return relay_anywhere(__func__, cudaGraphExecDestroy, executable);
}

CUresult cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t* flags) {
  return relay_anywhere(__func__, cudaGraphExecGetFlags, executable, flags);
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph,
                           CUgraphExecUpdateResultInfo* outcome) {
  return relay_anywhere(__func__, cudaGraphExecUpdate, executable, graph, outcome);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned enabled) {
  return relay_anywhere(__func__, cudaGraphNodeSetEnabled, executable, node, enabled);
}

CUresult cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode node, unsigned* enabled) {
  return relay_anywhere(__func__, cudaGraphNodeGetEnabled, executable, node, enabled);
}

CUresult cuUserObjectCreate(CUuserObject* object, void* data, CUhostFn destructor, unsigned count,
                            unsigned flags) {
  return relay_anywhere(__func__, cudaUserObjectCreate, object, data, destructor, count, flags);
}

CUresult cuUserObjectRetain(CUuserObject object, unsigned count) {
  return relay_anywhere(__func__, cudaUserObjectRetain, object, count);
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
  return relay_anywhere(__func__, cudaUserObjectRelease, object, count);
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                 unsigned flags) {
  return relay_anywhere(__func__, cudaGraphRetainUserObject, graph, object, count, flags);
}

CUresult cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count) {
  return relay_anywhere(__func__, cudaGraphReleaseUserObject, graph, object, count);
}
