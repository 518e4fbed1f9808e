// The second half of process.cu.

__device__ int factor = 1;
__device__ int scaled(int value) { return value * factor; }

void set_factor(int value) { cudaMemcpyToSymbol(factor, &value, sizeof value); }
