#include "cuda/graph/dot.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "cuda/graph/operations.h"
#include "cuda/graph/structure.h"

namespace warpwise::cuda::graph {
namespace {

/// The lines of a node's label after its type.
class Details {
 public:
  explicit Details(unsigned flags)
      : flags_((flags & cudaGraphDebugDotFlagsVerbose) != 0 ? ~0U : flags) {}

  bool wants(unsigned flag) const { return (flags_ & flag) != 0; }

  std::string operator()(const device::Launch& launch) const {
    std::string lines = "\n" + launch.kernel->name;
    const exec::Launch& grid = launch.grid;
    if (wants(cudaGraphDebugDotFlagsKernelNodeParams)) {
      lines += text("\n<<<({}, {}, {}), ({}, {}, {}), {}>>>", grid.grid.x, grid.grid.y, grid.grid.z,
                    grid.block.x, grid.block.y, grid.block.z, grid.dynamic_shared_bytes);
    }
    if (wants(cudaGraphDebugDotFlagsKernelNodeAttributes)) {
      lines += text("\ncooperative {}, priority {}", grid.cooperative, launch.priority.value_or(0));
    }
    return lines;
  }

  std::string operator()(const device::Copy& copy) const {
    constexpr std::array kDirections = {"HtoH", "HtoD", "DtoH", "DtoD", "inferred"};
    const device::Extent& extent = copy.extent;
    return text("\n{}", kDirections.at(static_cast<size_t>(copy.direction))) +
           line(cudaGraphDebugDotFlagsMemcpyNodeParams,
                text("{} by {} by {} bytes from {:#x} to {:#x}", extent.width, extent.height,
                     extent.depth, copy.from.address, copy.to.address));
  }

  std::string operator()(const device::Fill& fill) const {
    return line(cudaGraphDebugDotFlagsMemsetNodeParams,
                text("{} by {} bytes at {:#x} to {:#x}", fill.extent.width, fill.extent.height,
                     fill.to.address, fill.value));
  }

  std::string operator()(const device::HostCall& call) const {
    return line(cudaGraphDebugDotFlagsHostNodeParams,
                text("function {:#x}, data {:#x}", reinterpret_cast<uint64_t>(call.given_function),
                     number(call.given_data)));
  }

  std::string operator()(const device::RecordEvent& record) const { return event(record.event); }
  std::string operator()(const device::AwaitEvent& wait) const { return event(wait.event); }
  std::string operator()(const device::AllocateBuffer& step) const { return buffer(*step.buffer); }
  std::string operator()(const device::FreeBuffer& step) const { return buffer(*step.buffer); }

  std::string operator()(const device::Branch& branch) const {
    constexpr std::array kKinds = {"if", "while", "switch"};
    return text("\n{}", kKinds.at(static_cast<size_t>(branch.kind))) +
           line(cudaGraphDebugDotFlagsConditionalNodeParams,
                text("handle {:#x}", branch.condition->address));
  }

  std::string operator()(const device::Nested&) const { return ""; }
  std::string operator()(std::monostate) const { return ""; }

  std::string line(unsigned flag, const std::string& words) const {
    return wants(flag) ? "\n" + words : "";
  }

 private:
  std::string event(device::EventId id) const {
    return line(cudaGraphDebugDotFlagsEventNodeParams, text("{:#x}", static_cast<uint64_t>(id)));
  }

  std::string buffer(const device::GraphBuffer& of) const {
    return line(cudaGraphDebugDotFlagsVerbose,
                text("{} bytes at {:#x}", of.allocation.bytes, of.allocation.address));
  }

  unsigned flags_;
};

std::string quoted(std::string_view words) {
  std::string result = "\"";
  for (const char letter : words) {
    if (letter == '"' || letter == '\\' || letter == '\n') result += '\\';
    result += letter == '\n' ? 'n' : letter;
  }
  return result + '"';
}

std::string dot_of(const Graph& graph, const Details& details) {
  std::string dot = "digraph dot {\n";
  std::string links;  // From a node to the graphs that it holds.
  graph.for_each_graph([&](const Graph& part) {
    dot += text("  subgraph cluster_{} {{\n    label=\"graph_{}\";\n", part.handle, part.handle);
    for (size_t index = 0; index < part.nodes().size(); ++index) {
      const Node& node = *part.nodes()[index];
      const std::string label =
          text("{}: {}", index, name_of(node.operation.type())) +
          std::visit(details, node.operation.action) +
          details.line(cudaGraphDebugDotFlagsHandles, text("node {:#x}", node.handle));
      dot += text("    node_{} [shape=box, label={}];\n", node.handle, graph::quoted(label));
      if (&part != &graph && node.dependencies.empty()) {
        links += text("  node_{} -> node_{} [style=dashed];\n", part.holder->handle, node.handle);
      }
    }
    for (const auto& [to, edge] : part.edges()) {
      dot += text("    node_{} -> node_{};\n", edge.from->handle, to->handle);
    }
    dot += "  }\n";
  });
  return dot + links + "}\n";
}

}  // namespace

void write_dot(const Graph& graph, const std::string& path, unsigned flags) {
  // A rename would replace a link or a device, such as /dev/stdout, instead of writing to it.
  std::error_code error;
  const auto status = std::filesystem::symlink_status(path, error);
  const bool in_place = exists(status) && !is_regular_file(status);
  const std::string written = in_place ? path : text("{}.{}.tmp", path, getpid());
  std::ofstream file(written);
  file << dot_of(graph, Details(flags));
  file.close();
  if (file && (in_place || std::rename(written.c_str(), path.c_str()) == 0)) return;
  const std::string reason = std::generic_category().message(errno);
  if (!in_place) std::filesystem::remove(written, error);
  refuse(Status::kOperatingSystem, "cannot write {}: {}", path, reason);
}

}  // namespace warpwise::cuda::graph
