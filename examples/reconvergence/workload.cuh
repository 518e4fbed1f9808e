// What the programs of this folder share: their arguments, and how close results must be.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <warpwise/reconverge.cuh>

#include "../support.cuh"

struct Options {
  int size;               // Of the problem, in tasks.
  int block;              // Threads.
  bool original = false;  // One task a thread, where the program can also regroup them.

  int blocks_for_one_task_each() const { return (size + block - 1) / block; }
};

// Reads `[SIZE [BLOCK [original]]]`.
inline Options parse_options(int argc, char** argv, Options options, int least_size = 1) {
  constexpr int kMostSize = 1 << 23;
  const auto read = [&](int index, int least, int most, int& value) {
    if (index >= argc) return true;
    char* end = nullptr;
    const long number = std::strtol(argv[index], &end, 10);
    value = static_cast<int>(number);
    return *end == '\0' && number >= least && number <= most;
  };
  options.original = argc == 4 && std::strcmp(argv[3], "original") == 0;
  if (!read(1, least_size, kMostSize, options.size) || !read(2, 1, 1024, options.block) ||
      (argc > 3 && !options.original)) {
    std::fprintf(stderr, "usage: %s [SIZE [BLOCK [original]]]\n", argv[0]);
    std::fprintf(stderr, "SIZE is from %d to %d, and BLOCK from 1 to 1024\n", least_size,
                 kMostSize);
    std::exit(2);
  }
  return options;
}

// The tolerance is absolute for values under 1, and relative above.
inline bool close_to(double value, double expected, double tolerance) {
  return std::fabs(value - expected) <= tolerance * std::fmax(1.0, std::fabs(expected));
}
