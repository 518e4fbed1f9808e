#include "cuda/graph/graph.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <unordered_map>
#include <utility>

namespace warpwise::cuda::graph {
namespace {

struct TypeRow {
  cudaGraphNodeType type;
  const char* name;
};

/// In the order of device::Action's alternatives.
constexpr std::array<TypeRow, std::variant_size_v<device::Action>> kTypes = {{
    {cudaGraphNodeTypeEmpty, "empty"},
    {cudaGraphNodeTypeKernel, "kernel"},
    {cudaGraphNodeTypeMemcpy, "memcpy"},
    {cudaGraphNodeTypeMemset, "memset"},
    {cudaGraphNodeTypeHost, "host"},
    {cudaGraphNodeTypeEventRecord, "event record"},
    {cudaGraphNodeTypeWaitEvent, "event wait"},
    {cudaGraphNodeTypeMemAlloc, "allocation"},
    {cudaGraphNodeTypeMemFree, "free"},
    {cudaGraphNodeTypeGraph, "child graph"},
    {cudaGraphNodeTypeConditional, "conditional"},
}};

void check_edge_data(const Edge& edge, cudaGraphNodeType to) {
  const cudaGraphEdgeData& data = edge.data;
  if (is_plain(data)) return;
  const bool programmatic = data.type == cudaGraphDependencyTypeProgrammatic;
  if (data != cudaGraphEdgeData{data.from_port, 0, data.type} ||
      data.from_port > cudaGraphKernelNodePortLaunchCompletion ||
      data.type > cudaGraphDependencyTypeProgrammatic ||
      (data.from_port == cudaGraphKernelNodePortProgrammatic && !programmatic)) {
    refuse(Status::kInvalidValue, "no edge has the type {} and the ports {} and {}", data.type,
           data.from_port, data.to_port);
  }
  if (edge.from->operation.type() != cudaGraphNodeTypeKernel ||
      (programmatic && to != cudaGraphNodeTypeKernel)) {
    refuse(Status::kInvalidValue, "only edges between kernel nodes can have ports and a type");
  }
}

auto find_edge(Node& to, const Node* from) {
  return std::ranges::find(to.dependencies, from, &Edge::from);
}

}  // namespace

cudaGraphNodeType Operation::type() const { return kTypes.at(action.index()).type; }

const char* name_of(cudaGraphNodeType type) {
  const auto* const row = std::ranges::find(kTypes, type, &TypeRow::type);
  return row != kTypes.end() ? row->name : "unknown";
}

bool is_about_memory(cudaGraphNodeType type) {
  return type == cudaGraphNodeTypeMemAlloc || type == cudaGraphNodeTypeMemFree;
}

bool is_unique(cudaGraphNodeType type) {
  return is_about_memory(type) || type == cudaGraphNodeTypeConditional;
}

bool fits_conditional(cudaGraphNodeType type) {
  return !is_about_memory(type) && type != cudaGraphNodeTypeHost &&
         type != cudaGraphNodeTypeEventRecord && type != cudaGraphNodeTypeWaitEvent;
}

bool operator==(const cudaGraphEdgeData& a, const cudaGraphEdgeData& b) {
  return std::memcmp(&a, &b, sizeof a) == 0;
}

std::unordered_set<const Node*> ancestry(std::span<const Edge> edges) {
  std::unordered_set<const Node*> found;
  for (std::vector<std::span<const Edge>> open{edges}; !open.empty();) {
    const std::span<const Edge> next = open.back();
    open.pop_back();
    for (const Edge& edge : next) {
      if (found.insert(edge.from).second) open.emplace_back(edge.from->dependencies);
    }
  }
  return found;
}

void Graph::check_addition(cudaGraphNodeType type, std::span<const Edge> dependencies) const {
  std::unordered_set<const Node*> seen;
  for (const Edge& edge : dependencies) {
    check_own(*edge.from);
    check_edge_data(edge, type);
    if (!seen.insert(edge.from).second) refuse(Status::kInvalidValue, "a dependency is repeated");
  }
  if (!fits_conditional(type) && in_conditional()) {
    throw Declined(text("the body of a conditional node cannot have {} nodes", name_of(type)));
  }
  if (is_about_memory(type) && holder != nullptr) {
    throw Declined(text("{} nodes cannot be added to a child graph", name_of(type)));
  }
}

Node& Graph::add(Operation operation, std::span<const Edge> dependencies) {
  check_addition(operation.type(), dependencies);
  Node& node = *nodes_.emplace_back(std::make_unique<Node>(*this, std::move(operation)));
  for (const Edge& edge : dependencies) {
    node.dependencies.push_back({edge.from, edge.data, new_handle()});
  }
  return node;
}

void Graph::remove(Node& node) {
  check_removable();
  for (const auto& other : nodes_) {
    std::erase_if(other->dependencies, [&](const Edge& edge) { return edge.from == &node; });
  }
  nodes_.erase(std::ranges::find(nodes_, &node, &std::unique_ptr<Node>::get));
}

void Graph::connect(std::span<const std::pair<Node*, Edge>> edges) {
  std::set<std::pair<uint64_t, uint64_t>> seen;
  for (const auto& [to, edge] : edges) {
    check_own(*to);
    check_own(*edge.from);
    check_edge_data(edge, to->operation.type());
    if (to == edge.from) refuse(Status::kInvalidValue, "a node cannot depend on itself");
    if (find_edge(*to, edge.from) != to->dependencies.end() ||
        !seen.emplace(edge.from->handle, to->handle).second) {
      refuse(Status::kInvalidValue, "the graph already has one of the edges");
    }
  }
  for (const auto& [to, edge] : edges) {
    to->dependencies.push_back({edge.from, edge.data, new_handle()});
  }
}

void Graph::disconnect(std::span<const std::pair<Node*, Edge>> edges) {
  if (!edges.empty()) check_removable();
  for (const auto& [to, edge] : edges) {
    check_own(*to);
    const auto found = find_edge(*to, edge.from);
    if (found == to->dependencies.end() || found->data != edge.data) {
      refuse(Status::kInvalidValue, "the graph does not have one of the edges");
    }
  }
  for (const auto& [to, edge] : edges) {
    if (const auto found = find_edge(*to, edge.from); found != to->dependencies.end()) {
      to->dependencies.erase(found);
    }
  }
}

std::unique_ptr<Graph> Graph::copy() const {
  auto twin = std::make_unique<Graph>();
  twin->conditions = conditions;
  twin->user_objects = user_objects;
  std::unordered_map<const Node*, Node*> twins;
  for (const auto& node : nodes_) {
    Node& made = twin->add(node->operation, {});
    made.original = node->handle;
    for (const auto& body : node->bodies) made.bodies.emplace_back(body->copy())->holder = &made;
    twins[node.get()] = &made;
  }
  for (const auto& [to, edge] : edges()) {
    twins.at(to)->dependencies.push_back({twins.at(edge.from), edge.data, new_handle()});
  }
  return twin;
}

std::vector<std::pair<Node*, Edge>> Graph::edges() const {
  std::vector<std::pair<Node*, Edge>> all;
  for (const auto& node : nodes_) {
    for (const Edge& edge : node->dependencies) all.emplace_back(node.get(), edge);
  }
  std::ranges::sort(all, {}, [](const auto& item) { return item.second.serial; });
  return all;
}

std::vector<Node*> Graph::exits() const {
  std::unordered_set<const Node*> followed;
  for (const auto& [to, edge] : edges()) followed.insert(edge.from);
  std::vector<Node*> found;
  for (const auto& node : nodes_) {
    if (!followed.contains(node.get())) found.push_back(node.get());
  }
  return found;
}

const Node* Graph::find(bool (*test)(cudaGraphNodeType)) const {
  const Node* first = nullptr;
  for_each_graph([&](const Graph& graph) {
    for (const auto& node : graph.nodes_) {
      if (first == nullptr && test(node->operation.type())) first = node.get();
    }
  });
  return first;
}

bool Graph::in_conditional() const {
  return holder != nullptr && (holder->operation.type() == cudaGraphNodeTypeConditional ||
                               holder->graph.in_conditional());
}

void Graph::check_own(const Node& node) const {
  if (&node.graph != this) refuse(Status::kInvalidValue, "a node is in another graph");
}

void Graph::check_removable() const {
  if (find(is_about_memory) != nullptr) {
    throw Declined("nothing can be removed from a graph that allocates or frees memory");
  }
}

}  // namespace warpwise::cuda::graph
