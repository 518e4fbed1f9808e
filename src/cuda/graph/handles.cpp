// The numbers by which programs know graphs and nodes.

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "cuda/graph/graph.h"

namespace warpwise::cuda::graph {
namespace {

/// Never destroyed, since programs call CUDA from exit handlers.
struct Directory {
  std::recursive_mutex mutex;
  uint64_t last_handle = 0x10000;
  std::unordered_map<uint64_t, Graph*> graphs;
  std::unordered_map<uint64_t, Node*> nodes;
  std::unordered_map<uint64_t, std::unique_ptr<Graph>> owned;
};

Directory& directory() {
  static auto* const instance = new Directory;
  return *instance;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(directory().mutex); }

uint64_t new_handle() { return ++directory().last_handle; }

Node::Node(Graph& owner, Operation what) : graph(owner), operation(std::move(what)) {
  directory().nodes[handle] = this;
}

Node::~Node() { directory().nodes.erase(handle); }

Graph::Graph() { directory().graphs[handle] = this; }

Graph::~Graph() { directory().graphs.erase(handle); }

Graph& graph_of(cudaGraph_t handle) {
  const auto found = directory().graphs.find(number(handle));
  if (found == directory().graphs.end()) {
    refuse(Status::kInvalidValue, "the graph was destroyed or never created");
  }
  return *found->second;
}

bool exists(cudaGraphNode_t handle) { return directory().nodes.contains(number(handle)); }

Node& node_of(cudaGraphNode_t handle) {
  if (!exists(handle)) refuse(Status::kInvalidValue, "a node was destroyed or never created");
  return *directory().nodes.at(number(handle));
}

std::vector<Edge> edges_from(const cudaGraphNode_t* nodes, const cudaGraphEdgeData* data,
                             size_t count) {
  std::vector<Edge> edges;
  edges.reserve(std::min(count, directory().nodes.size()));
  for (size_t index = 0; index < count; ++index) {
    edges.push_back(
        {&node_of((&at(nodes))[index]), data != nullptr ? data[index] : cudaGraphEdgeData{}});
  }
  return edges;
}

Graph& give_to_program(std::unique_ptr<Graph> graph) {
  const uint64_t handle = graph->handle;
  return *(directory().owned[handle] = std::move(graph));
}

std::unique_ptr<Graph> take_from_program(Graph& graph) {
  auto entry = directory().owned.extract(graph.handle);
  if (!entry) refuse(Status::kInvalidValue, "the graph belongs to a node of another graph");
  return std::move(entry.mapped());
}

}  // namespace warpwise::cuda::graph
