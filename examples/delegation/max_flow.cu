// Maximum flow by push-relabel, with a thread for each node. A push is a critical section on its
// two nodes, or in Hong's lock-free form four atomic additions. As in He and Hong's hybrid, the
// host relabels globally between sweeps. The result is a maximum preflow, with a minimum cut.
#include "max_flow_check.cuh"
#include "max_flow_generators.cuh"
#include "relaxed.cuh"
#include "runner.cuh"

constexpr int kSweepsPerRelabel = 4;  // Not a setting, as the host's time is not counted.

// Nodes are scanned without locks, so even a section's accesses are relaxed.
struct Flow {
  const uint32_t* first_link;
  const Link* links;
  uint64_t* residuals;
  uint64_t* excesses;  // The sink's is not kept, so that pushes do not all meet there.
  uint32_t* heights;   // Only a node's own thread writes its height.
  uint32_t nodes, sink;
};

struct Push {
  struct Request {
    uint32_t from, to, link, reverse;
  };
  Flow flow;

  __device__ warpwise::Keys<2> keys(const Request& push) const {
    return {{push.from, push.to == flow.sink ? push.from : push.to}};
  }

  __device__ void operator()(const Request& push) const {
    const bool is_kept = push.to != flow.sink;
    const uint64_t excess = load_relaxed(&flow.excesses[push.from]);
    const uint64_t residual = load_relaxed(&flow.residuals[push.link]);
    const uint64_t reverse = load_relaxed(&flow.residuals[push.reverse]);
    const uint64_t received = is_kept ? load_relaxed(&flow.excesses[push.to]) : 0;
    const uint64_t amount = min(excess, residual);
    store_relaxed(&flow.excesses[push.from], excess - amount);
    store_relaxed(&flow.residuals[push.link], residual - amount);
    store_relaxed(&flow.residuals[push.reverse], reverse + amount);
    if (is_kept) store_relaxed(&flow.excesses[push.to], received + amount);
  }
};

// Only a node's own thread lowers its excess and residuals, so the amount that it saw is there.
struct AtomicPusher {
  __device__ uint32_t rank() const { return blockIdx.x * blockDim.x + threadIdx.x; }
  __device__ uint32_t count() const { return gridDim.x * blockDim.x; }
};

struct Sweep {
  Flow flow;
  int sweeps;

  template <typename Client>
  __device__ void operator()(Client& client) const {
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      for (uint32_t node = client.rank(); node < flow.nodes; node += client.count())
        discharge(client, node);
    }
  }

  // Pushes to lower neighbours while there is excess. If some is left, the node rises.
  template <typename Client>
  __device__ void discharge(Client& client, uint32_t node) const {
    uint64_t excess = load_relaxed(&flow.excesses[node]);
    const uint32_t height = load_relaxed(&flow.heights[node]);
    const uint32_t begin = flow.first_link[node], end = flow.first_link[node + 1];
    if (excess == 0 || height >= flow.nodes || node == flow.sink) return;
    uint32_t lowest = flow.nodes;
    for (uint32_t first = begin; first < end && excess > 0; first += 32) {
      uint32_t downhill = scan(first, min(first + 32, end), height, lowest);
      for (; downhill != 0 && excess > 0; downhill &= downhill - 1) {
        const uint32_t index = first + __ffs(downhill) - 1;
        const Link link = flow.links[index];
        const uint64_t amount = min(excess, load_relaxed(&flow.residuals[index]));
        push(client, {node, link.to, index, link.reverse}, amount);
        excess -= amount;
      }
    }
    if (excess > 0) store_relaxed(&flow.heights[node], min(lowest + 1, flow.nodes));
  }

  // Returns a bit for each link with room that leads below `height`, and lowers `lowest` to the
  // least height that the others with room lead to. Several links' loads are in flight at once.
  __device__ uint32_t scan(uint32_t begin, uint32_t end, uint32_t height, uint32_t& lowest) const {
    constexpr uint32_t kAtOnce = 8;
    uint32_t downhill = 0;
    for (uint32_t first = begin; first < end; first += kAtOnce) {
      uint32_t targets[kAtOnce], heights[kAtOnce];
      uint64_t residuals[kAtOnce];
#pragma unroll
      for (uint32_t i = 0; i < kAtOnce; ++i) {
        targets[i] = __ldg(&flow.links[min(first + i, end - 1)].to);
        residuals[i] = first + i < end ? load_relaxed(&flow.residuals[first + i]) : 0;
      }
#pragma unroll
      for (uint32_t i = 0; i < kAtOnce; ++i)
        heights[i] = first + i < end ? load_relaxed(&flow.heights[targets[i]]) : 0;
#pragma unroll
      for (uint32_t i = 0; i < kAtOnce; ++i) {
        if (residuals[i] > 0 && heights[i] < height) downhill |= 1u << (first + i - begin);
        if (residuals[i] > 0 && heights[i] >= height) lowest = min(lowest, heights[i]);
      }
    }
    return downhill;
  }

  template <typename Client>
  __device__ void push(Client& client, const Push::Request& request, uint64_t) const {
    client.post(request);
  }

  __device__ void push(AtomicPusher&, const Push::Request& request, uint64_t amount) const {
    const auto add = [](uint64_t& total, uint64_t change) {
      atomicAdd(reinterpret_cast<unsigned long long*>(&total), change);
    };
    add(flow.residuals[request.link], -amount);
    add(flow.residuals[request.reverse], amount);
    add(flow.excesses[request.from], -amount);
    if (request.to != flow.sink) add(flow.excesses[request.to], amount);
  }
};

__global__ void __launch_bounds__(kBlock) sweep_with_atomics(Sweep sweep) {
  AtomicPusher pusher;
  sweep(pusher);
}

// Returns the last heights. They are exact, and no node with excess can reach the sink.
std::vector<uint32_t> push_and_relabel(const Command& command, Network& network) {
  std::vector<uint32_t> heights = network.exact_heights();
  if (!network.has_active_node(heights)) return heights;
  const DeviceArray first_link(network.first_link), device_heights(heights);
  const DeviceArray links(network.links);
  const DeviceArray residuals(network.residuals), excesses(network.excesses);
  const Flow flow = {first_link.get(),     links.get(),   residuals.get(), excesses.get(),
                     device_heights.get(), network.nodes, network.sink};
  Runner runner(command, network.nodes);
  // Posted pushes run later and in any order. Those of a second sweep could overtake the first's,
  // and take the excess away from the sink each time.
  const bool posts = command.variant() == "delegated" || command.variant() == "cluster";
  const int sweeps = posts ? 1 : command["sweeps"];
  int relabels = 0;
  for (; network.has_active_node(heights); ++relabels) {
    check(cudaMemcpy(flow.heights, heights.data(), heights.size() * sizeof(uint32_t),
                     cudaMemcpyHostToDevice));
    for (int left = kSweepsPerRelabel; left > 0; left -= sweeps) {
      const Sweep sweep = {flow, std::min(left, sweeps)};
      if (command.variant() == "lock-free") {
        const Grid grid = grid_for(sweep_with_atomics, command["threads"]);
        sweep_with_atomics<<<grid.blocks, grid.threads>>>(sweep);
      } else {
        runner.launch(Push{flow}, sweep);
      }
    }
    network.residuals = residuals.download();
    network.excesses = excesses.download();
    heights = network.exact_heights();
  }
  std::printf("%d global relabels\n", relabels);
  return heights;
}

Graph make_graph(const Command& command) {
  if (!command.is_generated()) return read_flow_network(command.input());
  NetworkMaker maker(command["nodes"], command["seed"]);
  return command.input() == "image" ? maker.image() : maker.supply(command["customers"]);
}

int max_flow(const Command& command) {
  const Graph graph = make_graph(command);
  Network network(graph);
  const std::vector<uint32_t> heights = push_and_relabel(command, network);
  Faults faults;
  const int64_t value = check_preflow(graph, network, heights, faults);
  // The nodes that can still reach the sink are the same for every maximum preflow.
  std::vector<int64_t> result = {value};
  for (uint32_t node = 0; node < network.nodes; ++node) {
    if (heights[node] < network.nodes) result.push_back(node);
  }
  std::printf("maximum flow %lld; the sink's side of the cut has %zu of %d nodes\n",
              static_cast<long long>(value), result.size() - 1, graph.nodes);
  return finish(result, faults.count());
}

int main(int argc, char** argv) {
  return run_program(argc, argv,
                     {{"lock-free"},
                      {"image", "supply"},
                      "FILE.max",
                      {{"nodes", 1024, 2, 1 << 20, "about how many to generate"},
                       {"customers", 4, 1, 1 << 20, "supply: how many to a depot"},
                       {"sweeps", 1, 1, kSweepsPerRelabel, "not delegated: sweeps in a launch"}}},
                     max_flow);
}
