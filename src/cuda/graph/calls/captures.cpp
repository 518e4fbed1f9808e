#include <algorithm>
#include <utility>

#include "cuda/graph/call.h"
#include "cuda/graph/capture.h"

using namespace warpwise::cuda;
using namespace warpwise::cuda::graph;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return graph_call(__func__, [&] { begin_capture(StreamOn(stream), mode); });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t* after,
                                          const cudaGraphEdgeData* data, size_t count,
                                          cudaStreamCaptureMode mode) {
  return graph_call(__func__, [&] {
    begin_capture(StreamOn(stream), mode, &graph_of(graph), edges_from(after, data, count));
  });
}

// A program that captured into a graph of its own need not ask for it.
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return graph_call(__func__, [&] {
    if (graph != nullptr) *graph = nullptr;
    const Graph& captured = end_capture(StreamOn(stream));
    if (graph != nullptr) *graph = handle_of(captured);
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return graph_call(__func__, [&] { at(status) = capture_state(StreamOn(stream)).status; });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** after, const cudaGraphEdgeData** data,
                                     size_t* count) {
  return graph_call(__func__, [&] {
    if (data != nullptr && after == nullptr) {
      refuse(Status::kInvalidValue, "the edges' data is asked for without their nodes");
    }
    const CaptureState state = capture_state(StreamOn(stream));
    const Tips none;
    const Tips& tips = state.tips != nullptr ? *state.tips : none;
    if (after != nullptr && data == nullptr && !std::ranges::all_of(tips.data, is_plain)) {
      refuse(Status::kLossyQuery, "some of the edges have data, and it is not asked for");
    }
    at(status) = state.status;
    if (id != nullptr) *id = state.id;
    if (graph != nullptr) *graph = state.graph;
    if (after != nullptr) *after = tips.nodes.data();
    if (data != nullptr) *data = tips.data.data();
    if (count != nullptr) *count = tips.nodes.size();
  });
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* after,
                                                const cudaGraphEdgeData* data, size_t count,
                                                unsigned flags) {
  return graph_call(__func__, [&] {
    check_flags(flags, cudaStreamSetCaptureDependencies);
    update_dependencies(StreamOn(stream), edges_from(after, data, count), flags != 0);
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return call(__func__, [&] {
    check_range("the mode", at(mode), cudaStreamCaptureModeGlobal, cudaStreamCaptureModeRelaxed);
    std::swap(*mode, thread_capture_mode());
  });
}
