// Reductions, scans, sorts and graphs, for bench/machine_code.py. They are compiled and never run.

__global__ void reduce_tree(const float* in, float* out) {
  extern __shared__ float partial[];
  partial[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  for (unsigned step = blockDim.x / 2; step > 0; step /= 2) {
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

__global__ void reduce_warp(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = i < n ? in[i] : 0;
  for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(~0U, value, step);
  if (threadIdx.x % 32 == 0) atomicAdd(out, value);
}

__global__ void scan_block(int* data, int n) {
  extern __shared__ int sums[];
  const int t = threadIdx.x;
  sums[t] = data[blockIdx.x * n + t];
  for (int step = 1; step < n; step *= 2) {
    __syncthreads();
    const int before = t >= step ? sums[t - step] : 0;
    __syncthreads();
    sums[t] += before;
  }
  data[blockIdx.x * n + t] = sums[t];
}

__global__ void sort_bitonic(unsigned* keys, unsigned n) {
  extern __shared__ unsigned held[];
  const unsigned t = threadIdx.x;
  held[t] = keys[blockIdx.x * n + t];
  for (unsigned size = 2; size <= n; size *= 2) {
    for (unsigned step = size / 2; step > 0; step /= 2) {
      __syncthreads();
      const unsigned other = t ^ step;
      if (other > t && (held[t] > held[other]) == ((t & size) == 0)) {
        const unsigned mine = held[t];
        held[t] = held[other];
        held[other] = mine;
      }
    }
  }
  __syncthreads();
  keys[blockIdx.x * n + t] = held[t];
}

__global__ void histogram(const unsigned* words, unsigned* bins, int n) {
  __shared__ unsigned counts[256];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) {
    const unsigned word = words[i];
    for (int byte = 0; byte < 4; ++byte) atomicAdd(&counts[word >> 8 * byte & 255], 1);
  }
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

__global__ void spmv(const int* starts, const int* columns, const float* values, const float* x,
                     float* y, int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int i = starts[row]; i < starts[row + 1]; ++i) sum += values[i] * x[columns[i]];
  y[row] = sum;
}

__global__ void bfs_level(const int* starts, const int* edges, int* depths, bool* changed, int n,
                          int level) {
  const int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= n || depths[node] != level) return;
  for (int i = starts[node]; i < starts[node + 1]; ++i) {
    if (depths[edges[i]] >= 0) continue;
    depths[edges[i]] = level + 1;
    *changed = true;
  }
}

__global__ void binary_search(const long long* sorted, const long long* keys, int* found, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const long long key = keys[i];
  int low = 0, high = n;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (sorted[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  found[i] = low;
}

__global__ void edit_distance(const char* a, const char* b, int* out, int n) {
  int row[64];
  for (int j = 0; j < 64; ++j) row[j] = j;
  for (int i = 0; i < n; ++i) {
    int diagonal = row[0]++;
    for (int j = 1; j < n; ++j) {
      const int changed = diagonal + (a[threadIdx.x * n + i] != b[j]);
      diagonal = row[j];
      row[j] = min(changed, min(row[j], row[j - 1]) + 1);
    }
  }
  out[threadIdx.x] = row[n - 1];
}

__global__ void nearest_centre(const float2* points, const float2* centres, int* nearest, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float2 point = points[i];
  float least = 1e30f;
  int best = 0;
  for (int c = 0; c < k; ++c) {
    const float dx = point.x - centres[c].x, dy = point.y - centres[c].y;
    if (dx * dx + dy * dy >= least) continue;
    least = dx * dx + dy * dy;
    best = c;
  }
  nearest[i] = best;
}
