// Loop merge: matches DNA reads against the suffix tree of a genome, as MUMmer does. For each
// position of its read, a thread finds the longest match. After a sequencing error that takes many
// comparisons, and elsewhere the suffix link leaves almost none.
//
// The genome is random. Reads have 100 bases, of which 2% are wrong. Half come from the other
// strand, and so match only by chance.
#include "workload.cuh"

#ifndef THRESHOLD
#define THRESHOLD 16
#endif

constexpr int kGenomeLength = 100000;
constexpr int kReadLength = 100;
constexpr int kReadWords = kReadLength / 4;
constexpr float kErrorRate = 0.02f;
constexpr uint8_t kEnd = 4;  // Follows the genome, whose bases are 0 to 3.
constexpr int kRoot = 0;     // No node's child, so it also stands for none.

// The path from the root to a node spells `depth` bases of the genome, from `position`.
struct alignas(16) Node {
  int position, depth;
  int link;  // The node whose path lacks the first base.
  int child[kEnd + 1];
};

// `lengths` is by position and then read, so that a warp writes neighbouring bytes.
__global__ void match(const Node* __restrict__ tree, const uint8_t* __restrict__ genome,
                      const uint32_t* __restrict__ reads, int count,
                      uint8_t* __restrict__ lengths) {
  extern __shared__ uint32_t staged[];  // The block's reads.
  const int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= count) return;
  uint32_t* words = staged + threadIdx.x * kReadWords;
  for (int i = 0; i < kReadWords; ++i) words[i] = reads[id * kReadWords + i];

  const auto* read = reinterpret_cast<const uint8_t*>(words);
  int node = kRoot, depth = 0, length = 0;
  WARPWISE_PREDICT(next_edge, THRESHOLD);
  for (int left = kReadLength; left > 0; --left, ++read) {
    while (depth < left) {
      WARPWISE_RECONVERGE(next_edge);
      const int child = tree[node].child[read[depth]];
      if (child == kRoot) break;
      const uint8_t* label = genome + tree[child].position;
      const int child_depth = tree[child].depth, limit = min(child_depth, left);
      // Bases that the previous position matched need no comparing, nor does the edge's first.
      for (length = max(length, depth + 1); length < limit; ++length) {
        if (label[length] != read[length]) break;
      }
      if (length < child_depth) break;
      node = child;
      depth = child_depth;
    }
    lengths[(kReadLength - left) * count + id] = length;
    node = tree[node].link;
    depth = max(depth - 1, 0);
    length = max(length - 1, 0);
  }
}

// McCreight's construction: adds the suffixes from the longest, following links between them.
std::vector<Node> build_tree(const std::vector<uint8_t>& text) {
  const int size = static_cast<int>(text.size());
  std::vector<Node> tree(1);
  const auto add = [&](int parent, int position, int depth) {
    tree.push_back({position, depth, kRoot, {}});
    return tree[parent].child[text[position + tree[parent].depth]] = int(tree.size()) - 1;
  };
  int head = kRoot, above = kRoot;  // Where the last leaf was hung, and a node at or above that.
  for (int start = 0; start < size; ++start) {
    const int previous = head, known = tree[previous].depth - 1;
    head = above = tree[above].link;
    for (int length = tree[head].depth;;) {
      if (tree[head].depth == known) tree[previous].link = head;
      const int child = tree[head].child[text[start + tree[head].depth]];
      if (child == kRoot) break;
      const int position = tree[child].position, depth = tree[child].depth;
      if (length < known) length = known;
      while (length < depth && text[position + length] == text[start + length]) ++length;
      above = head;
      if (length < depth) {
        head = add(above, position, length);
        tree[head].child[text[position + length]] = child;
      } else {
        head = child;
      }
    }
    add(head, start, size - start);
  }
  return tree;
}

std::vector<uint8_t> make_reads(const std::vector<uint8_t>& genome, int count, Random& random) {
  std::vector<uint8_t> reads;
  for (int read = 0; read < count; ++read) {
    const uint8_t* source = &genome[random.below(kGenomeLength - kReadLength)];
    const bool other_strand = random.below(2) == 1;
    for (int i = 0; i < kReadLength; ++i) {
      const int base = other_strand ? 3 - source[kReadLength - 1 - i] : source[i];
      reads.push_back(random.uniform() < kErrorRate ? base ^ (1 + random.below(3)) : base);
    }
  }
  return reads;
}

// The reference bisects a sorted list of the suffixes. The best match is beside the query's place.
class SuffixArray {
 public:
  explicit SuffixArray(const std::vector<uint8_t>& text) {
    for (const uint8_t& base : text) suffixes_.push_back(&base);
    std::qsort(suffixes_.data(), suffixes_.size(), sizeof(suffixes_[0]), compare);
  }

  int longest_match(const uint8_t* query, int size) const {
    int best = 0;
    for (size_t low = 0, high = suffixes_.size(); low < high;) {
      const size_t middle = (low + high) / 2;
      int length = 0;
      while (length < size && suffixes_[middle][length] == query[length]) ++length;
      if (length > best) best = length;
      if (length < size && suffixes_[middle][length] < query[length]) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return best;
  }

 private:
  static int compare(const void* left, const void* right) {
    const uint8_t* a = *static_cast<const uint8_t* const*>(left);
    const uint8_t* b = *static_cast<const uint8_t* const*>(right);
    while (*a == *b && *a != kEnd) ++a, ++b;
    return *a - *b;
  }

  std::vector<const uint8_t*> suffixes_;
};

int main(int argc, char** argv) {
  const Options options = parse_options(argc, argv, {4096, 128});
  Random random(1);
  std::vector<uint8_t> genome(kGenomeLength + 1, kEnd);
  for (int i = 0; i < kGenomeLength; ++i) genome[i] = random.below(4);
  const std::vector<uint8_t> reads = make_reads(genome, options.size, random);

  const DeviceArray tree(build_tree(genome));
  const DeviceArray device_genome(genome), device_reads(reads);
  const DeviceArray<uint8_t> out(reads.size());
  match<<<options.blocks_for_one_task_each(), options.block, options.block * kReadLength>>>(
      tree.get(), device_genome.get(), reinterpret_cast<const uint32_t*>(device_reads.get()),
      options.size, out.get());

  const std::vector<uint8_t> lengths = out.download();
  const SuffixArray reference(genome);
  int wrong = 0;
  for (int read = 0; read < options.size; ++read) {
    for (int i = 0; i < kReadLength; ++i) {
      wrong += lengths[i * options.size + read] !=
               reference.longest_match(&reads[read * kReadLength + i], kReadLength - i);
    }
  }
  return finish(lengths, wrong);
}
