// Earlier signatures of the calls for graphs and capture, from before edges had data.

#include <cuda.h>

#include <cstring>

namespace {

/// The first version of the structure is the start of the second.
template <typename Use>
CUresult with_newer(const CUDA_KERNEL_NODE_PARAMS_v1* older, Use use) {
  CUDA_KERNEL_NODE_PARAMS newer{};
  if (older != nullptr) std::memcpy(&newer, older, sizeof *older);
  return use(older != nullptr ? &newer : nullptr);
}

}  // namespace

CUresult cuStreamBeginCapture(CUstream stream) {
  return cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph* graph, const CUgraphNode** after, size_t* count) {
  return cuStreamGetCaptureInfo_v3(stream, status, id, graph, after, nullptr, count);
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id) {
  return cuStreamGetCaptureInfo_v2(stream, status, id, nullptr, nullptr, nullptr);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* after, size_t count,
                                           unsigned flags) {
  return cuStreamUpdateCaptureDependencies_v2(stream, after, nullptr, count, flags);
}

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                        CUgraphNodeParams* parameters) {
  return cuGraphAddNode_v2(node, graph, after, nullptr, count, parameters);
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  return with_newer(parameters, [&](auto* newer) {
    return cuGraphAddKernelNode_v2(node, graph, after, count, newer);
  });
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node,
                                    const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  return with_newer(parameters,
                    [&](auto* newer) { return cuGraphKernelNodeSetParams_v2(node, newer); });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  return with_newer(parameters, [&](auto* newer) {
    return cuGraphExecKernelNodeSetParams_v2(executable, node, newer);
  });
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  CUDA_KERNEL_NODE_PARAMS newer{};
  const CUresult result =
      cuGraphKernelNodeGetParams_v2(node, parameters != nullptr ? &newer : nullptr);
  if (result == CUDA_SUCCESS && parameters != nullptr)
    std::memcpy(parameters, &newer, sizeof *parameters);
  return result;
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  return cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* others, size_t* count) {
  return cuGraphNodeGetDependencies_v2(node, others, nullptr, count);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* others, size_t* count) {
  return cuGraphNodeGetDependentNodes_v2(node, others, nullptr, count);
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                size_t count) {
  return cuGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   size_t count) {
  return cuGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphInstantiate_v2(CUgraphExec* executable, CUgraph graph, CUgraphNode* culprit,
                               char* log, size_t log_bytes) {
  CUDA_GRAPH_INSTANTIATE_PARAMS parameters{};
  const CUresult result = cuGraphInstantiateWithParams(executable, graph, &parameters);
  if (culprit != nullptr) *culprit = parameters.hErrNode_out;
  if (log != nullptr && log_bytes != 0) *log = '\0';  // The reason is in a warning.
  return result;
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, CUgraphNode* culprit, char* log,
                            size_t log_bytes) {
  return cuGraphInstantiate_v2(executable, graph, culprit, log, log_bytes);
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode* culprit,
                           CUgraphExecUpdateResult* why) {
  CUgraphExecUpdateResultInfo outcome{};
  const CUresult result = cuGraphExecUpdate_v2(executable, graph, &outcome);
  if (culprit != nullptr) *culprit = outcome.errorNode;
  if (why != nullptr) *why = outcome.result;
  return result;
}
