// Spins for as many cycles as each argument says, one launch each, and prints the last launch's
// time. "fail" exits with status 3, and "wait" never ends. Each start is noted in the file
// $PROBE_LOG.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

__global__ void spin(long long cycles, long long* spent) {
  const long long start = clock64();
  long long now = start;
  while (now - start < cycles) now = clock64();
  *spent = now - start;
}

int main(int argc, char** argv) {
  FILE* log = std::fopen(std::getenv("PROBE_LOG"), "a");
  std::fprintf(log, "%s\n", argv[argc - 1]);
  std::fclose(log);

  long long* spent = nullptr;
  cudaMallocManaged(&spent, sizeof *spent);
  for (int i = 1; i < argc; ++i) {
    if (!std::strcmp(argv[i], "wait")) pause();
    if (!std::strcmp(argv[i], "fail")) {
      std::fputs("error: told to fail\n", stderr);
      return 3;
    }
    spin<<<1, 1>>>(std::atoll(argv[i]), spent);
    cudaDeviceSynchronize();
  }
  std::printf("spent %lld cycles\n", *spent);
}
