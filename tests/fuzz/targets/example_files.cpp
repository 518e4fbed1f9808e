#include <sys/mman.h>
#include <unistd.h>
#include <vector_types.h>

#include <cstdint>

#include "delegation/graph.cuh"
#include "delegation/triangle_files.cuh"
#include "fuzz/targets.h"

namespace warpwise::fuzz {
namespace {

/// The readers take paths.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents) {
    require(write(file_, contents.data(), contents.size()) == std::ssize(contents),
            "the input is written");
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(file_); }

  const std::string& path() const { return path_; }

 private:
  int file_ = memfd_create("input", MFD_CLOEXEC);
  std::string path_ = "/proc/self/fd/" + std::to_string(file_);
};

template <typename Read>
bool reads(std::string_view contents, Read read) {
  const MemoryFile file(contents);
  return accepts<std::runtime_error>(file.path() + ':', [&] { read(file.path()); });
}

void require_sound(const SparseMatrix& matrix) {
  require(std::ssize(matrix.first_in_row) == matrix.rows + 1 &&
              matrix.first_in_row.back() == std::ssize(matrix.values),
          "the rows cover the entries");
  for (int row = 0; row < matrix.rows; ++row) {
    int last = -1;
    for (int entry = matrix.first_in_row[row]; entry < matrix.first_in_row[row + 1]; ++entry) {
      require(matrix.column_of[entry] > last, "columns rise");
      last = matrix.column_of[entry];
      require(last < matrix.columns && std::isfinite(matrix.values[entry]), "entries are in range");
    }
  }
}

void require_sound(const Graph& graph, bool is_flow) {
  const auto is_node = [&](int node) { return node >= 0 && node < graph.nodes; };
  for (const Arc& arc : graph.arcs) {
    require(is_node(arc.from) && is_node(arc.to) && std::isfinite(arc.weight), "arcs join nodes");
    require(!is_flow || arc.weight >= 0, "no capacity is negative");
  }
  require(!is_flow || (is_node(graph.source) && is_node(graph.sink) && graph.source != graph.sink),
          "a flow has two ends");
}

}  // namespace

bool matrix_target(std::string_view input) {
  return reads(input, [](const std::string& path) {
    require_sound(MatrixMarketReader(path.c_str()).read());
  });
}

bool graph_target(std::string_view input) {
  return reads(input,
               [](const std::string& path) { require_sound(read_flow_network(path), true); }) ||
         reads(input,
               [](const std::string& path) { require_sound(read_weighted_graph(path), false); });
}

bool mesh_target(std::string_view input) {
  const std::string_view nodes = input.substr(0, input.find('\f'));
  const std::string_view elements = input.substr(std::min(nodes.size() + 1, input.size()));
  MeshFiles mesh;
  if (!reads(nodes, [&](const std::string& path) { read_nodes(path, mesh); }) ||
      !reads(elements, [&](const std::string& path) { read_elements(path, mesh); })) {
    return false;
  }
  for (const double2 point : mesh.points) {
    require(std::isfinite(point.x) && std::isfinite(point.y), "points are finite");
  }
  for (const Corners& corners : mesh.triangles) {
    require(std::ranges::max(corners) < mesh.points.size(), "corners are points");
  }
  return true;
}

}  // namespace warpwise::fuzz
