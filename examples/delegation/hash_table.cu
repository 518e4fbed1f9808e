// Counts how often each key occurs, in a chained hash table. An insertion walks its bucket's chain,
// and either counts a duplicate or links a new node.
#include <climits>
#include <map>

#include "runner.cuh"

constexpr int kMostInsertions = 1 << 24;
constexpr uint32_t kEnd = UINT32_MAX;

struct alignas(8) Link {
  uint32_t key;
  uint32_t next;
};

// Insertion i owns node i, which stays unused if the key is a duplicate.
struct alignas(16) Node {
  Link link;
  uint32_t count;
};

__host__ __device__ inline uint32_t bucket_of(uint32_t key, uint32_t buckets) {
  return static_cast<uint32_t>(uint64_t{scramble(key)} * buckets >> 32);
}

struct Insert {
  struct Request {
    uint32_t key, node;
  };
  warpwise::Guarded<uint32_t> guarded;  // Each bucket's first node.
  Node* nodes;

  __device__ warpwise::Keys<1> keys(const Request& request) const {
    return {{bucket_of(request.key, guarded.count)}};
  }

  __device__ void operator()(const Request& request) const {
    uint32_t& head = guarded[bucket_of(request.key, guarded.count)];
    const uint32_t first = head;
    for (uint32_t at = first; at != kEnd;) {
      const Node node = nodes[at];
      if (node.link.key == request.key) {
        nodes[at].count = node.count + 1;
        return;
      }
      at = node.link.next;
    }
    nodes[request.node] = {{request.key, first}, 1};
    head = request.node;
  }
};

struct InsertAll {
  const uint32_t* keys;
  uint32_t count;

  template <typename Client>
  __device__ void operator()(Client& client) const {
    for (uint32_t i = client.rank(); i < count; i += client.count()) client.post({keys[i], i});
  }
};

// Chains grow only at the head, so after a failed swap only the new nodes need a look.
__device__ void insert_lock_free(uint32_t* head, Node* nodes, uint32_t key, uint32_t own) {
  uint32_t first, searched = kEnd;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(first) : "l"(head) : "memory");
  do {
    for (uint32_t at = first; at != searched;) {
      const Link link = nodes[at].link;
      if (link.key == key) {
        atomicAdd(&nodes[at].count, 1);
        return;
      }
      at = link.next;
    }
    searched = first;
    nodes[own] = {{key, first}, 1};
    asm volatile("atom.acq_rel.gpu.global.cas.b32 %0, [%1], %2, %3;"
                 : "=r"(first)
                 : "l"(head), "r"(searched), "r"(own)
                 : "memory");
  } while (first != searched);
}

__global__ void __launch_bounds__(kBlock)
    insert_all_lock_free(uint32_t* heads, uint32_t buckets, Node* nodes, InsertAll all) {
  for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < all.count;
       i += gridDim.x * blockDim.x)
    insert_lock_free(&heads[bucket_of(all.keys[i], buckets)], nodes, all.keys[i], i);
}

std::vector<uint32_t> generate(const Command& command) {
  Random random(command["seed"]);
  const int pool = command["keys"];
  const bool is_uniform = command.input() == "uniform";
  std::vector<uint32_t> keys(command["insertions"]);
  for (uint32_t& key : keys) key = is_uniform ? random.below(pool) : popular_index(random, pool);
  return keys;
}

std::vector<uint32_t> read_keys(const std::string& path) {
  WordReader file(path, '#');
  std::vector<uint32_t> keys;
  for (Words words; !(words = file.next_data()).empty();) {
    for (const std::string& word : words) keys.push_back(file.integer(word, "a key", 0, INT_MAX));
    if (keys.size() > kMostInsertions)
      file.fail("a file may have at most " + std::to_string(kMostInsertions) + " keys");
  }
  return keys;
}

int check_table(const std::vector<uint32_t>& keys, const std::vector<uint32_t>& heads,
                const std::vector<Node>& nodes) {
  std::map<uint32_t, uint32_t> expected, found;
  for (uint32_t key : keys) ++expected[key];
  Faults faults;
  for (uint32_t bucket = 0; bucket < heads.size(); ++bucket) {
    for (uint32_t at = heads[bucket]; at != kEnd; at = nodes[at].link.next) {
      if (!faults.require(at < nodes.size(), "a chain leaves the table")) break;
      const uint32_t key = nodes[at].link.key;
      faults.require(bucket_of(key, heads.size()) == bucket, "a key is in the wrong bucket");
      if (!faults.require(found.emplace(key, nodes[at].count).second, "a key has two nodes")) break;
    }
  }
  faults.require(found == expected, "a key is missing, or its count is wrong");
  std::printf("%zu insertions of %zu distinct keys\n", keys.size(), found.size());
  std::vector<uint32_t> counts;
  for (const auto& [key, count] : found) counts.insert(counts.end(), {key, count});
  return finish(counts, faults.count());
}

int count_keys(const Command& command) {
  const bool is_generated = command.is_generated();
  const std::vector<uint32_t> keys = is_generated ? generate(command) : read_keys(command.input());
  uint32_t buckets = command["buckets"];
  if (buckets == 0) buckets = is_generated ? command["keys"] : std::max<size_t>(keys.size(), 1);

  const DeviceArray device_keys(keys), heads(std::vector<uint32_t>(buckets, kEnd));
  const DeviceArray<Node> nodes(keys.size());
  const InsertAll all{device_keys.get(), static_cast<uint32_t>(keys.size())};
  Runner runner(command, buckets);
  if (command.variant() == "lock-free") {
    const Grid grid = grid_for(insert_all_lock_free, command["threads"]);
    insert_all_lock_free<<<grid.blocks, grid.threads>>>(heads.get(), buckets, nodes.get(), all);
  } else {
    runner.launch(Insert{{heads.get(), buckets}, nodes.get()}, all);
  }
  return check_table(keys, heads.download(), nodes.download());
}

int main(int argc, char** argv) {
  const std::vector<Setting> settings = {
      {"insertions", 16384, 0, kMostInsertions, "to generate"},
      {"keys", 1024, 1, kMostInsertions, "that they are drawn from"},
      {"buckets", 0, 0, kMostInsertions, "0 gives one for each key"}};
  return run_program(argc, argv, {{"lock-free"}, {"uniform", "power-law"}, "FILE", settings},
                     count_keys);
}
