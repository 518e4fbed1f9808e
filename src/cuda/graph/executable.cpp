#include "cuda/graph/executable.h"

#include <algorithm>
#include <utility>

#include "cuda/graph/operations.h"
#include "cuda/graph/structure.h"
#include "cuda/graph/update.h"

namespace warpwise::cuda::graph {
namespace {

std::map<uint64_t, std::unique_ptr<Executable>>& executables() {
  static auto* const all = new std::map<uint64_t, std::unique_ptr<Executable>>;
  return *all;
}

/// Each node after its dependencies, and otherwise as they were added. It leaves out those that are
/// on a cycle or behind one.
std::vector<const Node*> in_order(const Graph& graph) {
  std::unordered_map<const Node*, std::vector<const Node*>> followers;
  std::unordered_map<const Node*, size_t> waits;
  std::map<uint64_t, const Node*> ready;
  for (const auto& node : graph.nodes()) {
    for (const Edge& edge : node->dependencies) followers[edge.from].push_back(node.get());
    waits[node.get()] = node->dependencies.size();
    if (node->dependencies.empty()) ready[node->handle] = node.get();
  }
  std::vector<const Node*> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).mapped());
    for (const Node* follower : followers[order.back()]) {
      if (--waits[follower] == 0) ready[follower->handle] = follower;
    }
  }
  return order;
}

/// Null if the graph has no cycle.
const Node* node_on_cycle(const Graph& graph) {
  const std::vector<const Node*> order = in_order(graph);
  const std::unordered_set<const Node*> ordered(order.begin(), order.end());
  const Node* node = nullptr;
  for (const auto& other : graph.nodes()) {
    if (!ordered.contains(other.get())) node = other.get();
  }
  // Each that is left out depends on another, so going back comes round.
  for (std::unordered_set<const Node*> seen; node != nullptr && seen.insert(node).second;) {
    node = std::ranges::find_if(node->dependencies, [&](const Edge& edge) {
             return !ordered.contains(edge.from);
           })->from;
  }
  return node;
}

std::shared_ptr<const device::Plan> plan_for(const Graph& graph, const device::Device& device) {
  auto plan = std::make_shared<device::Plan>();
  std::unordered_map<const Node*, uint32_t> indices;
  for (const Node* node : in_order(graph)) {
    if (is_about_memory(node->operation.type()) && node->operation.device != &device) {
      refuse(Status::kNotSupported, "a graph with {} nodes on another device than its stream's",
             name_of(node->operation.type()));
    }
    indices[node] = static_cast<uint32_t>(plan->steps.size());
    device::Plan::Step& step = plan->steps.emplace_back();
    if (node->enabled) step.action = node->operation.action;
    for (const Edge& edge : node->dependencies) step.after.push_back(indices.at(edge.from));
    for (const auto& body : node->bodies) {
      if (auto* branch = std::get_if<device::Branch>(&step.action)) {
        branch->bodies.push_back(plan_for(*body, device));
      } else {
        step.action = device::Nested{plan_for(*body, device)};
      }
    }
  }
  return plan;
}

bool is_device_work(cudaGraphNodeType type) {
  return type == cudaGraphNodeTypeKernel || type == cudaGraphNodeTypeMemcpy ||
         type == cudaGraphNodeTypeMemset;
}

void check_instantiation(const Graph& source, cudaGraphInstantiateParams& parameters) {
  const auto reject = [&](cudaGraphInstantiateResult result, const Node* node,
                          std::string_view why) {
    parameters.result_out = result;
    parameters.errNode_out = handle_of(node);
    refuse(Status::kInvalidValue, "{}", why);
  };
  source.for_each_graph([&](const Graph& part) {
    if (const Node* node = node_on_cycle(part)) {
      reject(cudaGraphInstantiateInvalidStructure, node, "the graph's edges form a cycle");
    }
    for (const ConditionalHandle& handle : part.conditions) {
      if (uses(part, *handle.condition)) continue;
      reject(cudaGraphInstantiateConditionalHandleUnused, nullptr,
             "one of the graph's conditional handles has no node");
    }
  });
  if ((parameters.flags & cudaGraphInstantiateFlagDeviceLaunch) != 0) {
    if ((parameters.flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0) {
      reject(cudaGraphInstantiateError, nullptr, "a graph for device launch cannot free on launch");
    }
    if (const Node* node = source.find([](auto type) { return !fits_conditional(type); })) {
      reject(
          cudaGraphInstantiateNodeOperationNotSupported, node,
          text("a graph for device launch cannot have {} nodes", name_of(node->operation.type())));
    }
    if (source.find(is_device_work) == nullptr) {
      reject(cudaGraphInstantiateInvalidStructure, nullptr,
             "a graph for device launch needs a kernel, memcpy or memset node");
    }
  }
  if (const Node* node = source.find(is_unique); node != nullptr && !source.instance.expired()) {
    throw Declined(text("a graph with {} nodes can have only one executable graph at a time",
                        name_of(node->operation.type())));
  }
}

bool is_one_row(const Operation& operation) {
  const auto* copy = std::get_if<device::Copy>(&operation.action);
  return copy == nullptr || (copy->extent.height == 1 && copy->extent.depth == 1);
}

}  // namespace

Executable::Executable(Graph& source, cudaGraphInstantiateParams& parameters)
    : flags_(parameters.flags & ~uint64_t{cudaGraphInstantiateFlagUpload}) {
  check_flags(flags_, cudaGraphInstantiateFlagAutoFreeOnLaunch |
                          cudaGraphInstantiateFlagDeviceLaunch |
                          cudaGraphInstantiateFlagUseNodePriority);
  check_instantiation(source, parameters);
  graph_ = source.copy();
  graph_->for_each_graph([&](const Graph& part) {
    for (const auto& node : part.nodes()) copies_[node->original] = node.get();
  });
  source.instance = history_;
  parameters.result_out = cudaGraphInstantiateSuccess;
}

device::GraphLaunch Executable::launch_on(const device::Device& device) {
  if (launch_ && launch_device_ == &device) return *launch_;
  device::GraphLaunch launch{plan_for(*graph_, device), history_};
  launch.frees_leftovers = (flags_ & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0;
  launch.node_priorities = (flags_ & cudaGraphInstantiateFlagUseNodePriority) != 0;
  graph_->for_each_graph([&](const Graph& part) {
    for (const auto& [condition, value] : part.conditions) {
      if (value) launch.defaults.emplace_back(condition, *value);
    }
    for (const auto& [handle, references] : part.user_objects) {
      launch.kept.push_back(references.object);
    }
  });
  launch_device_ = &device;
  launch_ = launch;
  return launch;
}

void Executable::set(cudaGraphNode_t source, Operation operation) {
  Node& node = copy_of(source);
  check_type(node, operation.type());
  if (!is_one_row(node.operation) || !is_one_row(operation)) {
    refuse(Status::kInvalidValue, "only a copy in one dimension can change after instantiation");
  }
  if (const std::optional<Obstacle> obstacle = obstacle_to(node.operation, operation, flags_)) {
    refuse(Status::kInvalidValue, "{}", obstacle->why);
  }
  node.operation = std::move(operation);
  launch_.reset();
}

void Executable::set_child(cudaGraphNode_t source, const Graph& child) {
  const Node& node = copy_of(source);
  check_type(node, cudaGraphNodeTypeGraph);
  if (const std::optional<Obstacle> obstacle = try_update(*node.bodies.front(), child, flags_)) {
    refuse(Status::kInvalidValue, "{}", obstacle->why);
  }
  launch_.reset();
}

void Executable::enable(cudaGraphNode_t source, bool enabled) {
  switchable(source).enabled = enabled;
  launch_.reset();
}

void Executable::update(const Graph& graph, cudaGraphExecUpdateResultInfo& outcome) {
  if (const std::optional<Obstacle> obstacle = try_update(*graph_, graph, flags_)) {
    outcome = {obstacle->result, handle_of(obstacle->node), handle_of(obstacle->dependency)};
    // With no warning: programs try an update, and instantiate again if it fails.
    throw device::Refusal(Status::kGraphUpdateFailure, "");
  }
  outcome = {cudaGraphExecUpdateSuccess};
  launch_.reset();
}

Node& Executable::copy_of(cudaGraphNode_t source) const {
  const auto found = copies_.find(node_of(source).handle);
  if (found == copies_.end()) {
    refuse(Status::kInvalidValue, "the node was not in the graph that was instantiated");
  }
  return *found->second;
}

Node& Executable::switchable(cudaGraphNode_t source) const {
  Node& node = copy_of(source);
  if (!is_device_work(node.operation.type())) {
    refuse(Status::kInvalidValue, "only kernel, memcpy and memset nodes can be disabled");
  }
  return node;
}

cudaGraphExec_t give_to_program(std::unique_ptr<Executable> executable) {
  const uint64_t handle = new_handle();
  executables()[handle] = std::move(executable);
  return as_pointer<cudaGraphExec_t>(handle);
}

Executable& executable_of(cudaGraphExec_t handle) {
  const auto found = executables().find(number(handle));
  if (found == executables().end()) {
    refuse(Status::kInvalidValue, "the executable graph was destroyed or never created");
  }
  return *found->second;
}

void destroy(cudaGraphExec_t handle) {
  executable_of(handle);
  executables().erase(number(handle));
}

}  // namespace warpwise::cuda::graph
