// Breadth-first search, with a launch for each level and a thread for each node. It finds the
// distance to the nearest of a few sources. The kernel writes the array that it gathers from.
#include "../inputs.cuh"
#include "../sparse.cuh"
#include "lattice.cuh"

constexpr int kBlock = 256;
constexpr int kUnreached = -1;
constexpr int kNodesPerSource = 256;

// Threads race, but all write the same value.
__global__ void expand(const int* first_edge, const int* targets, int* levels, int level, int nodes,
                       int* grew) {
  const int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= nodes || levels[node] != level) return;
  const int end = first_edge[node + 1];
  for (int edge = first_edge[node]; edge < end; ++edge) {
    const int target = targets[edge];
    if (levels[target] == kUnreached) {
      levels[target] = level + 1;
      *grew = 1;
    }
  }
}

// Both kinds have about six edges a node. In the second, a few scattered ones have thousands.
SparseMatrix make_graph(bool grid, int side) {
  const Lattice lattice(side, false);
  const int nodes = lattice.count();
  Random random(1);
  std::vector<Entry> edges;
  lattice.for_each([&](int node, int x, int y, int z) {
    for (int other : {lattice.at(x + 1, y, z), lattice.at(x, y + 1, z), lattice.at(x, y, z + 1)}) {
      if (!grid) other = static_cast<int>(scramble(popular_index(random, nodes)) % nodes);
      if (other == Lattice::kOutside) continue;
      edges.push_back({node, other, 1});
      edges.push_back({other, node, 1});
    }
  });
  return compress(nodes, nodes, edges);
}

std::vector<int> search_on_host(const SparseMatrix& graph, std::vector<int> levels) {
  std::vector<int> queue;
  for (int node = 0; node < graph.rows; ++node) {
    if (levels[node] == 0) queue.push_back(node);
  }
  for (size_t next = 0; next < queue.size(); ++next) {
    const int node = queue[next];
    for (int edge = graph.first_in_row[node]; edge < graph.first_in_row[node + 1]; ++edge) {
      const int target = graph.column_of[edge];
      if (levels[target] != kUnreached) continue;
      levels[target] = levels[node] + 1;
      queue.push_back(target);
    }
  }
  return levels;
}

int main(int argc, char** argv) {
  const Arguments arguments(argc, argv, {"grid", "power-law"}, {{"SIDE", 28, kMostSide}});
  const SparseMatrix graph = make_graph(arguments.kind() == "grid", arguments.size(0));
  const int nodes = graph.rows;
  std::vector<int> start(nodes, kUnreached);
  Random random(2);
  for (int source = 0; source <= nodes / kNodesPerSource; ++source) start[random.below(nodes)] = 0;

  const DeviceArray first_edge(graph.first_in_row), targets(graph.column_of), device_levels(start);
  const DeviceArray<int> grew(1);
  int level = 0;
  do {
    check(cudaMemset(grew.get(), 0, sizeof(int)));
    expand<<<blocks_for(nodes, kBlock), kBlock>>>(first_edge.get(), targets.get(),
                                                  device_levels.get(), level++, nodes, grew.get());
  } while (grew.download()[0]);

  const std::vector<int> levels = device_levels.download(), expected = search_on_host(graph, start);
  int wrong = 0;
  for (int node = 0; node < nodes; ++node) wrong += levels[node] != expected[node];
  return finish(levels, wrong);
}
