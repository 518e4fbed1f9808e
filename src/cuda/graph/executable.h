#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "cuda/graph/graph.h"

namespace warpwise::cuda::graph {

/// An instantiated graph: a copy of its source, which later changes to that leave alone.
class Executable {
 public:
  /// Sets the outputs in `parameters`, even if it throws a Refusal.
  Executable(Graph& source, cudaGraphInstantiateParams& parameters);

  uint64_t flags() const { return flags_; }
  /// Later changes leave it alone. Throws a Refusal if it allocates or frees on another device.
  device::GraphLaunch launch_on(const device::Device& device);

  // These name nodes by their handles in the source. A Refusal leaves all as it was.

  const Node& node(cudaGraphNode_t source) const { return copy_of(source); }
  void set(cudaGraphNode_t source, Operation operation);
  void set_child(cudaGraphNode_t source, const Graph& child);
  bool enabled(cudaGraphNode_t source) const { return switchable(source).enabled; }
  void enable(cudaGraphNode_t source, bool enabled);
  /// Sets `outcome`, even if it throws.
  void update(const Graph& graph, cudaGraphExecUpdateResultInfo& outcome);

 private:
  Node& copy_of(cudaGraphNode_t source) const;
  Node& switchable(cudaGraphNode_t source) const;

  uint64_t flags_;
  std::unique_ptr<Graph> graph_;
  std::unordered_map<uint64_t, Node*> copies_;
  std::shared_ptr<device::GraphHistory> history_ = std::make_shared<device::GraphHistory>();
  std::optional<device::GraphLaunch> launch_;  // Until something changes.
  const device::Device* launch_device_ = nullptr;
};

cudaGraphExec_t give_to_program(std::unique_ptr<Executable> executable);
/// Both throw a Refusal for a handle that is stale or was never given.
Executable& executable_of(cudaGraphExec_t handle);
void destroy(cudaGraphExec_t handle);

}  // namespace warpwise::cuda::graph
