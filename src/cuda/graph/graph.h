#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_set>
#include <variant>
#include <vector>

#include "cuda/front/arguments.h"
#include "device/plan.h"

// Graphs as programs build and edit them.

namespace warpwise::cuda::graph {

/// Guards everything in this folder. It is taken before a device's lock, and never held while work
/// runs.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock();

/// No number is given out twice, so a stale handle is always refused.
uint64_t new_handle();

/// What CUDA itself answers with cudaErrorNotSupported. That is no shortcoming of warpwise's, and
/// so does not end the run as one does.
class Declined : public device::Refusal {
 public:
  explicit Declined(const std::string& message) : Refusal(Status::kInvalidValue, message) {}
};

class Graph;

struct AllocationRequest {
  cudaMemAllocNodeParams parameters;
  std::vector<cudaMemAccessDesc> access;
};

/// What a node does, apart from the graphs that it holds.
struct Operation {
  /// The plans of a Nested or a Branch are made at instantiation.
  device::Action action;
  /// That it must run on. Null if any will do.
  device::Device* device = nullptr;
  /// What the program said, where the action cannot tell.
  std::variant<std::monostate, cudaMemcpy3DParms, AllocationRequest> given;

  cudaGraphNodeType type() const;
};

struct Node;

struct Edge {
  Node* from = nullptr;
  cudaGraphEdgeData data{};
  uint64_t serial = 0;  // Edges are listed in the order in which they were added.
};

struct Node {
  Node(Graph& owner, Operation what);
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  const uint64_t handle = new_handle();
  Graph& graph;
  Operation operation;
  std::vector<Edge> dependencies;
  std::vector<std::unique_ptr<Graph>> bodies;  // A child graph, or those of a conditional.
  uint64_t original = 0;                       // The handle of what it is a copy of.
  bool enabled = true;

  // Arrays that the program has been given pointers to.
  std::vector<void*> argument_pointers;
  std::vector<cudaGraph_t> body_handles;
};

struct ConditionalHandle {
  std::shared_ptr<const device::Condition> condition;
  std::optional<uint32_t> default_value;
};

struct References {
  std::shared_ptr<void> object;
  uint64_t count = 0;
};

class Graph {
 public:
  Graph();
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // These leave the graph as it was if they throw a Refusal.

  Node& add(Operation operation, std::span<const Edge> dependencies);
  void remove(Node& node);
  void connect(std::span<const std::pair<Node*, Edge>> edges);
  void disconnect(std::span<const std::pair<Node*, Edge>> edges);
  /// Throws what `add` would.
  void check_addition(cudaGraphNodeType type, std::span<const Edge> dependencies) const;

  /// With no regard to what cudaGraphClone forbids.
  std::unique_ptr<Graph> copy() const;

  const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }
  /// Each with the node that it leads to.
  std::vector<std::pair<Node*, Edge>> edges() const;
  /// Nodes that nothing depends on.
  std::vector<Node*> exits() const;

  /// Calls `visit` with this graph and with all that it holds.
  template <typename Visit>
  void for_each_graph(const Visit& visit) const {
    visit(*this);
    for (const auto& node : nodes_) {
      for (const auto& body : node->bodies) body->for_each_graph(visit);
    }
  }

  /// The first node, at any depth, whose type passes the test. Null if there is none.
  const Node* find(bool (*test)(cudaGraphNodeType)) const;
  bool in_conditional() const;

  const uint64_t handle = new_handle();
  Node* holder = nullptr;  // Null unless it is a child graph or a body.
  std::vector<ConditionalHandle> conditions;
  std::map<uint64_t, References> user_objects;
  std::weak_ptr<const void> instance;  // Of its latest executable graph.

 private:
  void check_own(const Node& node) const;
  void check_removable() const;

  std::vector<std::unique_ptr<Node>> nodes_;
};

bool is_about_memory(cudaGraphNodeType type);
/// Such graphs cannot be cloned, and have one executable graph at most.
bool is_unique(cudaGraphNodeType type);
bool fits_conditional(cudaGraphNodeType type);
const char* name_of(cudaGraphNodeType type);

bool operator==(const cudaGraphEdgeData& a, const cudaGraphEdgeData& b);
inline bool is_plain(const cudaGraphEdgeData& data) { return data == cudaGraphEdgeData{}; }

/// The nodes, and all that they depend on.
std::unordered_set<const Node*> ancestry(std::span<const Edge> edges);

// These throw a Refusal for a handle that is stale or was never given.
Graph& graph_of(cudaGraph_t handle);
Node& node_of(cudaGraphNode_t handle);
/// `data` may be null.
std::vector<Edge> edges_from(const cudaGraphNode_t* nodes, const cudaGraphEdgeData* data,
                             size_t count);
bool exists(cudaGraphNode_t handle);

inline cudaGraph_t handle_of(const Graph& graph) { return as_pointer<cudaGraph_t>(graph.handle); }
inline cudaGraphNode_t handle_of(const Node* node) {
  return node != nullptr ? as_pointer<cudaGraphNode_t>(node->handle) : nullptr;
}

/// The program owns what is given here, until that is taken again.
Graph& give_to_program(std::unique_ptr<Graph> graph);
std::unique_ptr<Graph> take_from_program(Graph& graph);

}  // namespace warpwise::cuda::graph
