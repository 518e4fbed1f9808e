#pragma once

#include <functional>
#include <span>
#include <vector>

#include "cuda/graph/graph.h"
#include "cuda/runtime/call.h"

// Stream capture. Once one has begun, the devices ask here about all that their streams are given.

namespace warpwise::cuda::graph {

/// A stream, and the device that it is on.
struct StreamOn {
  StreamOn(device::Device& caller, device::StreamId stream)
      : device(caller.device_of(stream)), id(stream) {}
  explicit StreamOn(cudaStream_t stream) : StreamOn(the_device(), stream_of(stream)) {}

  device::Device& device;
  device::StreamId id;
};

/// The nodes that a stream's next will depend on, as arrays that a program can be shown.
struct Tips {
  std::vector<cudaGraphNode_t> nodes;
  std::vector<cudaGraphEdgeData> data;

  void add(std::span<const Edge> edges);
  /// Without the nodes that have been destroyed.
  std::vector<Edge> edges() const;
};

struct CaptureState {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  // The rest only if it is active.
  uint64_t id = 0;
  cudaGraph_t graph = nullptr;
  const Tips* tips = nullptr;
};

/// With no `graph`, it makes one.
void begin_capture(StreamOn stream, cudaStreamCaptureMode mode, Graph* graph = nullptr,
                   std::span<const Edge> dependencies = {});
Graph& end_capture(StreamOn stream);
bool any_capture();
CaptureState capture_state(StreamOn stream);
void update_dependencies(StreamOn stream, std::span<const Edge> dependencies, bool replace);

/// If the stream is being captured, has `add` make its next node, and returns true.
bool capture_node(StreamOn stream, const std::function<Node&(Graph&, std::span<const Edge>)>& add);

/// Throws a Refusal while a capture adds to the graph, or to one that it holds.
void check_not_captured_into(const Graph& graph);

/// It says which captures forbid this thread's unsafe calls.
cudaStreamCaptureMode& thread_capture_mode();

}  // namespace warpwise::cuda::graph
