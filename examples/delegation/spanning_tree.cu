// Boruvka's minimum spanning forest, with a thread for each edge. In a round, every component
// finds its lightest edge, under its lock, and merges along it.
#include <cstring>
#include <numeric>

#include "graph.cuh"
#include "runner.cuh"

// An edge's weight and then its index, so that no two are equal and the forest is unique.
using Rank = unsigned long long;
constexpr Rank kNoEdge = ~Rank{0};

struct alignas(16) Edge {
  uint32_t ends[2];  // Two different components.
  Rank rank;
};

// The components that still have edges are numbered anew in each round.
struct Sizes {
  uint32_t components, edges;
};

struct Forest {
  Rank* lightest;    // Of each component.
  Rank* bound;       // A copy that anyone may read without the lock.
  uint32_t* parent;  // The component that it merges into.
  uint32_t* number;  // A root's in the next round.
  uint8_t* chosen;   // For each of the graph's arcs.
};

template <typename T>
__device__ volatile T& relaxed(T& value) {
  return value;
}

struct Offer {
  struct Request {
    uint32_t component, weight, index;
    __device__ Rank rank() const { return Rank{weight} << 32 | index; }
  };
  warpwise::Guarded<Rank> guarded;
  Rank* bound;

  __device__ warpwise::Keys<1> keys(const Request& request) const { return {{request.component}}; }

  __device__ bool is_moot(const Request& request) const {
    return request.rank() >= relaxed(bound[request.component]);
  }

  __device__ void operator()(const Request& request) const {
    const Rank rank = request.rank();
    if (rank >= guarded[request.component]) return;
    guarded[request.component] = rank;
    relaxed(bound[request.component]) = rank;
  }
};

// Most edges are heavier than one that is known already, and need no lock.
struct OfferAll {
  const Edge* edges;
  uint32_t count;
  Rank* bound;

  template <typename Client>
  __device__ void operator()(Client& client) const {
    for (uint32_t i = client.rank(); i < 2 * count; i += client.count()) {
      const uint32_t component = edges[i / 2].ends[i % 2];
      const Rank rank = edges[i / 2].rank;
      if (rank < relaxed(bound[component]))
        client.post({component, static_cast<uint32_t>(rank >> 32), static_cast<uint32_t>(rank)});
    }
  }
};

__global__ void __launch_bounds__(kBlock)
    offer_lock_free(const Edge* edges, uint32_t count, Rank* lightest) {
  for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < 2 * count;
       i += gridDim.x * blockDim.x) {
    Rank& least = lightest[edges[i / 2].ends[i % 2]];
    if (edges[i / 2].rank < relaxed(least)) atomicMin(&least, edges[i / 2].rank);
  }
}

// A place in a list for each lane that wants one, by one atomic. The whole warp calls it.
__device__ uint32_t append(uint32_t* size, bool wants) {
  const uint32_t lanes = __ballot_sync(~0u, wants), lane = threadIdx.x % 32;
  const uint32_t first = lane == 0 && lanes != 0 ? atomicAdd(size, __popc(lanes)) : 0;
  return __shfl_sync(~0u, first, 0) + __popc(lanes & ((1u << lane) - 1));
}

// Each tree of merges has one edge that both its ends chose. The first of them is the root.
__global__ void merge(const Edge* edges, uint32_t count, Forest forest, Sizes* next) {
  const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  const Edge edge = edges[min(i, count - 1)];
  const auto [a, b] = edge.ends;
  const bool by_a = i < count && forest.lightest[a] == edge.rank;
  const bool by_b = i < count && forest.lightest[b] == edge.rank;
  if (by_a) forest.parent[a] = by_b ? a : b;
  if (by_b) forest.parent[b] = a;
  if (by_a || by_b) forest.chosen[static_cast<uint32_t>(edge.rank)] = 1;
  const uint32_t number = append(&next->components, by_a && by_b);
  if (by_a && by_b) forest.number[a] = number;
}

// Threads race to shorten the paths, but each writes an ancestor.
__device__ uint32_t root_of(uint32_t* parent, uint32_t component) {
  for (uint32_t above = relaxed(parent[component]);;) {
    const uint32_t further = relaxed(parent[above]);
    if (further == above) return above;
    relaxed(parent[component]) = further;
    component = above;
    above = further;
  }
}

// Keeps the edges between the merged components, which are no more than the edges were.
__global__ void contract(const Edge* edges, uint32_t count, Forest forest, Edge* kept,
                         Sizes* next) {
  const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  Edge edge{};
  if (i < count) {
    edge = edges[i];
    for (uint32_t& end : edge.ends) end = forest.number[root_of(forest.parent, end)];
  }
  const uint32_t place = append(&next->edges, edge.ends[0] != edge.ends[1]);
  if (edge.ends[0] != edge.ends[1]) kept[place] = edge;
  if (i < next->components) forest.lightest[i] = forest.bound[i] = kNoEdge;
}

// Weights are all ints or all floats. Either kind maps to 32 bits that sort as it does.
std::vector<Edge> edges_of(const Graph& graph) {
  const bool are_ints = std::all_of(graph.arcs.begin(), graph.arcs.end(), [](const Arc& arc) {
    return arc.weight == std::floor(arc.weight) && std::fabs(arc.weight) <= INT_MAX;
  });
  std::vector<Edge> edges;
  for (uint32_t index = 0; index < graph.arcs.size(); ++index) {
    const Arc& arc = graph.arcs[index];
    const auto size = static_cast<float>(std::fabs(arc.weight));
    uint32_t bits = 0;
    std::memcpy(&bits, &size, sizeof bits);
    if (are_ints) bits = static_cast<uint32_t>(std::fabs(arc.weight));
    const Rank weight = arc.weight < 0 ? (1u << 31) - bits : (1u << 31) + bits;
    const uint32_t from = arc.from, to = arc.to;
    if (from != to) edges.push_back({{from, to}, weight << 32 | index});
  }
  return edges;
}

std::vector<uint8_t> boruvka(const Command& command, const Graph& graph) {
  const std::vector<Edge> all = edges_of(graph);
  const std::vector<Rank> none(graph.nodes, kNoEdge);
  const DeviceArray<Edge> first(all), second(all.size());
  const DeviceArray lightest(none), bound(none);
  const DeviceArray<uint32_t> parent(graph.nodes), number(graph.nodes);
  const DeviceArray<uint8_t> chosen(graph.arcs.size());
  const Forest forest{lightest.get(), bound.get(), parent.get(), number.get(), chosen.get()};
  Runner runner(command, graph.nodes);

  Edge *edges = first.get(), *kept = second.get();
  Sizes now{static_cast<uint32_t>(graph.nodes), static_cast<uint32_t>(all.size())};
  for (; now.edges != 0; std::swap(edges, kept)) {
    if (command.variant() == "lock-free") {
      const Grid grid = grid_for(offer_lock_free, command["threads"]);
      offer_lock_free<<<grid.blocks, grid.threads>>>(edges, now.edges, forest.lightest);
    } else {
      runner.launch(Offer{{forest.lightest, now.components}, forest.bound},
                    OfferAll{edges, now.edges, forest.bound}, now.components);
    }
    const DeviceArray<Sizes> next(1);
    const int blocks = blocks_for(now.edges, kBlock);
    merge<<<blocks, kBlock>>>(edges, now.edges, forest, next.get());
    contract<<<blocks, kBlock>>>(edges, now.edges, forest, kept, next.get());
    now = next.download()[0];
  }
  return chosen.download();
}

std::vector<uint8_t> kruskal(const Graph& graph) {
  std::vector<int> order(graph.arcs.size()), parent(graph.nodes);
  std::iota(order.begin(), order.end(), 0);
  std::iota(parent.begin(), parent.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return graph.arcs[a].weight < graph.arcs[b].weight; });
  const auto find = [&](int node) {
    while (parent[node] != node) node = parent[node] = parent[parent[node]];
    return node;
  };
  std::vector<uint8_t> chosen(graph.arcs.size());
  for (int index : order) {
    const int a = find(graph.arcs[index].from), b = find(graph.arcs[index].to);
    chosen[index] = a != b;
    parent[a] = b;
  }
  return chosen;
}

// grid: neighbours in a square, like roads. random: any two nodes. power-law: a few are hubs.
Graph generate(const Command& command) {
  Random random(command["seed"]);
  Graph graph;
  const int nodes = graph.nodes = command["nodes"];
  const auto join = [&](int a, int b) {
    graph.arcs.push_back({a, b, 1.0 + random.below(1 << 20)});
  };
  const int side = static_cast<int>(std::ceil(std::sqrt(nodes)));
  for (int node = 0; node < nodes; ++node) {
    if (command.input() == "grid") {
      if ((node + 1) % side != 0 && node + 1 < nodes) join(node, node + 1);
      if (node + side < nodes) join(node, node + side);
      continue;
    }
    for (int edge = 0; edge < command["degree"]; ++edge)
      join(node, command.input() == "random" ? random.below(nodes) : popular_index(random, nodes));
  }
  return graph;
}

int span(const Command& command) {
  const Graph graph =
      command.is_generated() ? generate(command) : read_weighted_graph(command.input());
  const std::vector<uint8_t> chosen = boruvka(command, graph);
  double weight = 0;
  int trees = graph.nodes;
  for (size_t index = 0; index < chosen.size(); ++index) {
    weight += chosen[index] * graph.arcs[index].weight;
    trees -= chosen[index];
  }
  std::printf("trees: %d, weight: %.15g\n", trees, weight);
  return finish_exact(chosen, kruskal(graph));
}

int main(int argc, char** argv) {
  const std::vector<Setting> settings = {
      {"nodes", 4096, 1, 1 << 21, "to generate"},
      {"degree", 4, 0, 32, "edges for each node, but in a grid"}};
  return run_program(argc, argv,
                     {{"lock-free"}, {"grid", "random", "power-law"}, "FILE.gr|FILE.mtx", settings},
                     span);
}
