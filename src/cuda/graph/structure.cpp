#include "cuda/graph/structure.h"

#include <algorithm>
#include <utility>

#include "cuda/graph/capture.h"
#include "cuda/graph/operations.h"

namespace warpwise::cuda::graph {
namespace {

using Buffer = std::shared_ptr<const device::GraphBuffer>;

/// A switch has a graph for each case, so a wild count is refused before it takes all memory.
constexpr unsigned kMaxCases = 1 << 16;

/// Which graphs have nodes for a buffer.
struct BufferUse {
  uint64_t owner = 0;
  const Node* own_free = nullptr;  // Since its latest allocation. Valid while the owner exists.
  std::vector<uint64_t> other_freers;
};

std::map<uint64_t, BufferUse>& buffer_uses() {
  static auto* const uses = new std::map<uint64_t, BufferUse>;
  return *uses;
}

/// The smallest buffer that fits, of those that the graph has freed by then. Null if there is none.
Buffer reusable(const Graph& graph, std::span<const Edge> dependencies, uint64_t bytes,
                const device::Device& device) {
  std::optional<std::unordered_set<const Node*>> earlier;
  Buffer best;
  for (const auto& [address, use] : buffer_uses()) {
    if (use.owner != graph.handle || use.own_free == nullptr) continue;
    const Operation& free = use.own_free->operation;
    const Buffer& buffer = std::get<device::FreeBuffer>(free.action).buffer;
    const uint64_t size = buffer->allocation.bytes;
    if (free.device != &device || size < bytes || (best && best->allocation.bytes <= size))
      continue;
    if (!earlier) earlier = ancestry(dependencies);
    if (earlier->contains(use.own_free)) best = buffer;
  }
  return best;
}

void check_allocation(const cudaMemAllocNodeParams& parameters) {
  const cudaMemPoolProps& properties = parameters.poolProps;
  if (parameters.bytesize == 0) refuse(Status::kInvalidValue, "a node cannot allocate 0 bytes");
  if (properties.allocType != cudaMemAllocationTypePinned ||
      properties.location.type != cudaMemLocationTypeDevice) {
    refuse(Status::kInvalidValue, "a graph allocates only pinned memory on a device");
  }
  if (properties.handleTypes != cudaMemHandleTypeNone) {
    throw Declined("a graph's allocations cannot be shared with other processes");
  }
  for (size_t index = 0; index < parameters.accessDescCount; ++index) {
    const cudaMemAccessDesc& access = (&at(parameters.accessDescs))[index];
    if (access.location.type != cudaMemLocationTypeDevice ||
        access.flags != cudaMemAccessFlagsProtReadWrite) {
      refuse(Status::kInvalidValue, "access is given to a device, for reading and writing");
    }
  }
}

const Graph* outermost(const Graph* graph) {
  return graph->holder != nullptr ? outermost(&graph->holder->graph) : graph;
}

std::unique_ptr<Graph> child_for(const Graph& parent, const cudaChildGraphNodeParams& parameters) {
  Graph& child = graph_of(parameters.graph);
  check_range("the ownership", parameters.ownership, cudaGraphChildGraphOwnershipClone,
              cudaGraphChildGraphOwnershipMove);
  if (&child == outermost(&parent)) refuse(Status::kInvalidValue, "a graph cannot hold itself");
  const Node* misfit = child.find([](cudaGraphNodeType type) { return !fits_conditional(type); });
  if (misfit != nullptr && parent.in_conditional()) {
    throw Declined(text("the body of a conditional node cannot have {} nodes",
                        name_of(misfit->operation.type())));
  }
  if (parameters.ownership == cudaGraphChildGraphOwnershipClone) return clone(child);
  check_not_captured_into(child);
  return take_from_program(child);
}

std::shared_ptr<const device::Condition> find_condition(const Graph& graph, uint64_t address) {
  for (const ConditionalHandle& handle : graph.conditions) {
    if (handle.condition->address == address) return handle.condition;
  }
  if (graph.holder != nullptr) return find_condition(graph.holder->graph, address);
  refuse(Status::kInvalidValue,
         "the conditional handle was not created for this graph, or for one that holds it");
}

}  // namespace

Node& add_allocation(Graph& graph, std::span<const Edge> dependencies,
                     cudaMemAllocNodeParams& parameters) {
  graph.check_addition(cudaGraphNodeTypeMemAlloc, dependencies);
  check_allocation(parameters);
  device::Device& device = device_at(parameters.poolProps.location.id);
  for (const cudaMemAccessDesc& access :
       std::span(parameters.accessDescs, parameters.accessDescCount)) {
    device_at(access.location.id).reach_pools_of(device);
  }
  Buffer buffer = reusable(graph, dependencies, parameters.bytesize, device);
  if (!buffer) buffer = device.create_graph_buffer(parameters.bytesize);
  buffer_uses()[buffer->allocation.address] = {graph.handle};
  parameters.dptr = as_pointer(buffer->allocation.address);
  const std::span access(parameters.accessDescs, parameters.accessDescCount);
  return graph.add({device::AllocateBuffer{buffer}, &device,
                    AllocationRequest{parameters, {access.begin(), access.end()}}},
                   dependencies);
}

Node& add_free(Graph& graph, std::span<const Edge> dependencies, const void* pointer) {
  Buffer buffer;
  for (uint32_t ordinal = 0; !buffer && ordinal < the_device().device_count(); ++ordinal) {
    buffer = device_at(static_cast<int>(ordinal)).graph_buffer_at(number(pointer));
  }
  if (!buffer) refuse(Status::kInvalidValue, "a graph can free only what a graph has allocated");
  BufferUse& use = buffer_uses()[number(pointer)];
  const bool own = use.owner == graph.handle;
  if (use.own_free != nullptr || std::ranges::count(use.other_freers, graph.handle) != 0 ||
      (own && !use.other_freers.empty())) {
    refuse(Status::kInvalidValue, "the allocation already has a node that frees it");
  }
  device::Device& device = device_at(static_cast<int>(buffer->allocation.device));
  Node& node = graph.add({device::FreeBuffer{buffer}, &device}, dependencies);
  if (own) {
    use.own_free = &node;
  } else {
    use.other_freers.push_back(graph.handle);
  }
  return node;
}

cudaMemAllocNodeParams allocation_parameters(const Node& node) {
  check_type(node, cudaGraphNodeTypeMemAlloc);
  const auto& request = std::get<AllocationRequest>(node.operation.given);
  cudaMemAllocNodeParams parameters = request.parameters;
  parameters.accessDescs = request.access.data();
  return parameters;
}

void* freed_pointer(const Node& node) {
  check_type(node, cudaGraphNodeTypeMemFree);
  return as_pointer(std::get<device::FreeBuffer>(node.operation.action).buffer->allocation.address);
}

std::unique_ptr<Graph> clone(const Graph& graph) {
  if (const Node* node = graph.find(is_unique)) {
    throw Declined(text("a graph with {} nodes cannot be cloned", name_of(node->operation.type())));
  }
  return graph.copy();
}

Node& add_child(Graph& graph, std::span<const Edge> dependencies,
                const cudaChildGraphNodeParams& parameters) {
  graph.check_addition(cudaGraphNodeTypeGraph, dependencies);
  std::unique_ptr<Graph> child = child_for(graph, parameters);
  Node& node = graph.add({device::Nested{}}, dependencies);
  node.bodies.emplace_back(std::move(child))->holder = &node;
  return node;
}

void replace_child(Node& node, const cudaChildGraphNodeParams& parameters) {
  check_type(node, cudaGraphNodeTypeGraph);
  node.bodies.front() = child_for(node.graph, parameters);
  node.bodies.front()->holder = &node;
}

cudaGraphConditionalHandle add_condition(Graph& graph, std::optional<uint32_t> default_value) {
  graph.conditions.push_back({the_device().create_condition(), default_value});
  return graph.conditions.back().condition->address;
}

Node& add_conditional(Graph& graph, std::span<const Edge> dependencies,
                      cudaConditionalNodeParams& parameters) {
  check_range("the conditional's type", parameters.type, cudaGraphCondTypeIf,
              cudaGraphCondTypeSwitch);
  const auto kind = static_cast<device::Branch::Kind>(parameters.type);
  const unsigned most = kind == device::Branch::Kind::kIf      ? 2
                        : kind == device::Branch::Kind::kWhile ? 1
                                                               : kMaxCases;
  check_range("the number of bodies", parameters.size, 1, most);
  const auto condition = find_condition(graph, parameters.handle);
  if (uses(*outermost(&graph), *condition)) {
    refuse(Status::kInvalidValue, "the conditional handle already has a node");
  }
  Node& node = graph.add({device::Branch{kind, condition}, &the_device()}, dependencies);
  for (unsigned index = 0; index < parameters.size; ++index) {
    Graph& body = *node.bodies.emplace_back(std::make_unique<Graph>());
    body.holder = &node;
    node.body_handles.push_back(handle_of(body));
  }
  parameters.phGraph_out = node.body_handles.data();
  return node;
}

bool uses(const Graph& graph, const device::Condition& condition) {
  bool found = false;
  graph.for_each_graph([&](const Graph& part) {
    for (const auto& node : part.nodes()) {
      const auto* branch = std::get_if<device::Branch>(&node->operation.action);
      found |= branch != nullptr && branch->condition.get() == &condition;
    }
  });
  return found;
}

}  // namespace warpwise::cuda::graph
