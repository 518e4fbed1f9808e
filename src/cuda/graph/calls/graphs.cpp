// Graphs as wholes, their edges, and user objects.

#include <algorithm>
#include <utility>

#include "cuda/graph/call.h"
#include "cuda/graph/capture.h"
#include "cuda/graph/dot.h"
#include "cuda/graph/structure.h"
#include "cuda/graph/user_objects.h"

namespace warpwise::cuda::graph {
namespace {

/// With no array, `count` becomes the number of items. Otherwise it is the array's size, and
/// becomes the number written. The rest is cleared.
template <typename Item>
void list_into(Item* array, size_t& count, const std::vector<Item>& items) {
  if (array == nullptr) {
    count = items.size();
    return;
  }
  std::fill_n(array, count, Item{});
  count = std::min(count, items.size());
  std::copy_n(items.begin(), count, array);
}

/// Lists one end of each edge, which is in its `from`.
void list_edges(cudaGraphNode_t* nodes, cudaGraphEdgeData* data, size_t& count,
                const std::vector<Edge>& edges) {
  std::vector<cudaGraphNode_t> handles;
  std::vector<cudaGraphEdgeData> all_data;
  for (const Edge& edge : edges) {
    handles.push_back(handle_of(edge.from));
    all_data.push_back(edge.data);
  }
  if (nodes == nullptr && data != nullptr) {
    refuse(Status::kInvalidValue, "the edges' data is asked for without their nodes");
  }
  if (nodes != nullptr && data == nullptr && !std::ranges::all_of(all_data, is_plain)) {
    refuse(Status::kLossyQuery, "some of the edges have data, and it is not asked for");
  }
  size_t room = count;
  list_into(data, room, all_data);
  list_into(nodes, count, handles);
}

void list_nodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t& count, bool only_roots) {
  std::vector<cudaGraphNode_t> handles;
  for (const auto& node : graph_of(graph).nodes()) {
    if (!only_roots || node->dependencies.empty()) handles.push_back(handle_of(node.get()));
  }
  list_into(nodes, count, handles);
}

std::vector<std::pair<Node*, Edge>> edges_between(const cudaGraphNode_t* from,
                                                  const cudaGraphNode_t* to,
                                                  const cudaGraphEdgeData* data, size_t count) {
  std::vector<std::pair<Node*, Edge>> edges;
  for (const Edge& edge : edges_from(from, data, count)) {
    edges.emplace_back(&node_of((&at(to))[edges.size()]), edge);
  }
  return edges;
}

}  // namespace
}  // namespace warpwise::cuda::graph

using namespace warpwise::cuda;
using namespace warpwise::cuda::graph;

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags) {
  return graph_call(__func__, [&] {
    check_flags(flags, 0);
    cudaGraph_t& result = at(graph);
    result = handle_of(give_to_program(std::make_unique<Graph>()));
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return graph_call(__func__, [&] {
    check_not_captured_into(graph_of(graph));
    take_from_program(graph_of(graph));
  });
}

cudaError_t cudaGraphClone(cudaGraph_t* twin, cudaGraph_t graph) {
  return graph_call(__func__, [&] {
    cudaGraph_t& result = at(twin);
    result = handle_of(give_to_program(clone(graph_of(graph))));
  });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* node, cudaGraphNode_t original,
                                     cudaGraph_t twin) {
  return graph_call(__func__, [&] {
    const uint64_t wanted = node_of(original).handle;
    const auto& nodes = graph_of(twin).nodes();
    const auto found = std::ranges::find(nodes, wanted, &Node::original);
    if (found == nodes.end()) refuse(Status::kInvalidValue, "the graph has no clone of the node");
    at(node) = handle_of(found->get());
  });
}

cudaError_t cudaGraphDebugDotPrint(cudaGraph_t graph, const char* path, unsigned flags) {
  return graph_call(__func__, [&] { write_dot(graph_of(graph), &at(path), flags); });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return graph_call(__func__, [&] { list_nodes(graph, nodes, at(count), false); });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return graph_call(__func__, [&] { list_nodes(graph, nodes, at(count), true); });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                              cudaGraphEdgeData* data, size_t* count) {
  return graph_call(__func__, [&] {
    if ((from == nullptr) != (to == nullptr)) {
      refuse(Status::kInvalidValue, "only one end of the edges is asked for");
    }
    std::vector<Edge> edges;
    std::vector<cudaGraphNode_t> ends;
    for (const auto& [end, edge] : graph_of(graph).edges()) {
      edges.push_back(edge);
      ends.push_back(handle_of(end));
    }
    size_t room = at(count);
    list_edges(from, data, *count, edges);
    list_into(to, room, ends);
  });
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t* others,
                                         cudaGraphEdgeData* data, size_t* count) {
  return graph_call(__func__,
                    [&] { list_edges(others, data, at(count), node_of(node).dependencies); });
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t* others,
                                           cudaGraphEdgeData* data, size_t* count) {
  return graph_call(__func__, [&] {
    const Node& start = node_of(node);
    std::vector<Edge> reversed;
    for (const auto& [end, edge] : start.graph.edges()) {
      if (edge.from == &start) reversed.push_back({end, edge.data});
    }
    list_edges(others, data, at(count), reversed);
  });
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, const cudaGraphEdgeData* data,
                                     size_t count) {
  return graph_call(__func__,
                    [&] { graph_of(graph).connect(edges_between(from, to, data, count)); });
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                        const cudaGraphNode_t* to, const cudaGraphEdgeData* data,
                                        size_t count) {
  return graph_call(__func__,
                    [&] { graph_of(graph).disconnect(edges_between(from, to, data, count)); });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return graph_call(__func__, [&] { at(type) = node_of(node).operation.type(); });
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
  return graph_call(__func__, [&] {
    Node& doomed = node_of(node);
    for (const auto& body : doomed.bodies) check_not_captured_into(*body);
    doomed.graph.remove(doomed);
  });
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph,
                                             unsigned value, unsigned flags) {
  return graph_call(__func__, [&] {
    check_flags(flags, cudaGraphCondAssignDefault);
    cudaGraphConditionalHandle& result = at(handle);
    result = add_condition(graph_of(graph), flags != 0 ? std::optional(value) : std::nullopt);
  });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* data, cudaHostFn_t destructor,
                                 unsigned count, unsigned flags) {
  return graph_call(__func__, [&] {
    if (flags != cudaUserObjectNoDestructorSync) {
      refuse(Status::kInvalidValue, "the flags must be cudaUserObjectNoDestructorSync");
    }
    cudaUserObject_t& result = at(object);
    result = create_user_object(data, destructor, count);
  });
}

cudaError_t cudaUserObjectRetain(cudaUserObject_t object, unsigned count) {
  return graph_call(__func__, [&] { retain(object, count); });
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count) {
  return graph_call(__func__, [&] { release(object, count); });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count,
                                      unsigned flags) {
  return graph_call(__func__, [&] {
    check_flags(flags, cudaGraphUserObjectMove);
    retain(graph_of(graph), object, count, flags != 0);
  });
}

cudaError_t cudaGraphReleaseUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count) {
  return graph_call(__func__, [&] { release(graph_of(graph), object, count); });
}
