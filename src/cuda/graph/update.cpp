#include "cuda/graph/update.h"

#include <unordered_map>
#include <utility>

namespace warpwise::cuda::graph {
namespace {

Obstacle topology(std::string_view why, const Node* node = nullptr,
                  const Node* dependency = nullptr) {
  return {cudaGraphExecUpdateErrorTopologyChanged, why, node, dependency};
}

Obstacle parameters(std::string_view why) {
  return {cudaGraphExecUpdateErrorParametersChanged, why};
}

std::optional<Obstacle> between(const device::Launch& before, const device::Launch& after,
                                uint64_t flags) {
  if (before.grid.cooperative != after.grid.cooperative) {
    return Obstacle{cudaGraphExecUpdateErrorAttributesChanged,
                    "a kernel node cannot start or stop being cooperative"};
  }
  if ((flags & cudaGraphInstantiateFlagUseNodePriority) != 0 &&
      before.priority.value_or(0) != after.priority.value_or(0)) {
    return Obstacle{cudaGraphExecUpdateErrorAttributesChanged,
                    "a kernel node's priority cannot change"};
  }
  return std::nullopt;
}

std::optional<Obstacle> between(const device::Copy& before, const device::Copy& after, uint64_t) {
  if (before.direction == after.direction) return std::nullopt;
  return parameters("the ends of a copy cannot move between the host and the device");
}

std::optional<Obstacle> between(const device::Fill& before, const device::Fill& after, uint64_t) {
  const bool same_rows = before.extent.width == after.extent.width &&
                         before.to.row_pitch == after.to.row_pitch &&
                         before.element_bytes == after.element_bytes;
  if (before.extent.height == after.extent.height && (same_rows || after.extent.height == 1)) {
    return std::nullopt;
  }
  return parameters("a memset of several rows cannot change its shape");
}

std::optional<Obstacle> between(const device::Branch& before, const device::Branch& after,
                                uint64_t) {
  if (before.kind == after.kind) return std::nullopt;
  return parameters("a conditional node cannot change its type");
}

template <typename Other>
std::optional<Obstacle> between(const Other&, const Other&, uint64_t) {
  return std::nullopt;
}

/// Pairs the nodes of two graphs: their exits in order, and then dependencies in order.
class Pairing {
 public:
  explicit Pairing(uint64_t flags) : flags_(flags) {}

  std::optional<Obstacle> add(Graph& target, const Graph& source) {
    if (target.nodes().size() != source.nodes().size()) {
      return topology("the number of nodes has changed");
    }
    const std::vector<Node*> old_exits = target.exits();
    const std::vector<Node*> new_exits = source.exits();
    if (old_exits.size() != new_exits.size()) {
      return topology("the number of nodes that nothing depends on has changed",
                      new_exits.empty() ? nullptr : new_exits.back());
    }
    graphs_.emplace_back(&target, &source);
    for (size_t index = 0; index < old_exits.size(); ++index) {
      pair(*old_exits[index], *new_exits[index]);
    }
    return std::nullopt;
  }

  std::optional<Obstacle> complete() {
    // The list grows as it is read.
    for (size_t next = 0; next < nodes_.size(); ++next) {  // NOLINT(modernize-loop-convert)
      const auto [target, source] = nodes_[next];
      if (auto obstacle = follow(*target, *source)) return obstacle;
    }
    return std::nullopt;
  }

  void apply() const {
    for (const auto& [target, source] : nodes_) target->operation = source->operation;
    for (const auto& [target, source] : graphs_) {
      target->conditions = source->conditions;
      target->user_objects = source->user_objects;
    }
  }

 private:
  /// False if either has another partner.
  bool pair(Node& target, const Node& source) {
    const auto known = partners_.find(&target);
    if (known != partners_.end()) return known->second == &source;
    if (!taken_.insert(&source).second) return false;
    partners_[&target] = &source;
    nodes_.emplace_back(&target, &source);
    return true;
  }

  std::optional<Obstacle> follow(Node& target, const Node& source) {
    if (target.dependencies.size() != source.dependencies.size()) {
      return topology("a node's number of dependencies has changed", &source);
    }
    for (size_t index = 0; index < target.dependencies.size(); ++index) {
      const Edge& before = target.dependencies[index];
      const Edge& after = source.dependencies[index];
      if (before.data != after.data || !pair(*before.from, *after.from)) {
        return topology("a node's dependencies have changed", &source, after.from);
      }
    }
    std::optional<Obstacle> obstacle = obstacle_to(target.operation, source.operation, flags_);
    if (!obstacle && target.bodies.size() != source.bodies.size()) {
      obstacle = parameters("a conditional node cannot change its number of bodies");
    }
    for (size_t index = 0; !obstacle && index < target.bodies.size(); ++index) {
      obstacle = add(*target.bodies[index], *source.bodies[index]);
    }
    if (obstacle && obstacle->node == nullptr) obstacle->node = &source;
    return obstacle;
  }

  uint64_t flags_;
  std::vector<std::pair<Graph*, const Graph*>> graphs_;
  std::vector<std::pair<Node*, const Node*>> nodes_;
  std::unordered_map<const Node*, const Node*> partners_;
  std::unordered_set<const Node*> taken_;
};

}  // namespace

std::optional<Obstacle> obstacle_to(const Operation& before, const Operation& after,
                                    uint64_t flags) {
  if (before.type() != after.type()) {
    return Obstacle{cudaGraphExecUpdateErrorNodeTypeChanged, "a node's type has changed"};
  }
  if (before.device != after.device) {
    return Obstacle{cudaGraphExecUpdateErrorUnsupportedFunctionChange,
                    "a node cannot move to another device"};
  }
  return std::visit(
      [&]<typename Kind>(const Kind& old) {
        return between(old, std::get<Kind>(after.action), flags);
      },
      before.action);
}

std::optional<Obstacle> try_update(Graph& target, const Graph& source, uint64_t flags) {
  Pairing pairing(flags);
  std::optional<Obstacle> obstacle = pairing.add(target, source);
  if (!obstacle) obstacle = pairing.complete();
  if (!obstacle) pairing.apply();
  return obstacle;
}

}  // namespace warpwise::cuda::graph
