// What several suites of programs share: arguments, random data, and how results are judged.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "support.cuh"

struct Size {
  const char* name;
  int value;  // The default.
  int most;
};

// Reads `[KIND] [SIZE...]`. The first kind is the default. A program without kinds takes no KIND.
class Arguments {
 public:
  Arguments(int argc, char** argv, std::vector<std::string> kinds, std::vector<Size> sizes,
            const char* other_usage = "")
      : kinds_(std::move(kinds)), sizes_(std::move(sizes)) {
    if (read(argv + 1, argv + argc)) return;
    std::fprintf(stderr, "usage: %s%s%s\n", argv[0], usage().c_str(), other_usage);
    for (const Size& size : sizes_)
      std::fprintf(stderr, "%s is from 1 to %d\n", size.name, size.most);
    std::exit(2);
  }

  const std::string& kind() const { return kinds_[kind_]; }
  int size(size_t index) const { return sizes_[index].value; }

 private:
  bool read(char** word, char** end) {
    if (word != end && !kinds_.empty()) {
      kind_ = std::find(kinds_.begin(), kinds_.end(), *word++) - kinds_.begin();
      if (kind_ == kinds_.size()) return false;
    }
    for (Size& size : sizes_) {
      if (word == end) break;
      char* rest = nullptr;
      const long number = std::strtol(*word++, &rest, 10);
      if (*rest != '\0' || number < 1 || number > size.most) return false;
      size.value = static_cast<int>(number);
    }
    return word == end;
  }

  std::string usage() const {
    std::string text;
    for (const std::string& kind : kinds_) text += (text.empty() ? " [" : "|") + kind;
    for (const Size& size : sizes_) text += std::string(" [") + size.name;
    return text + std::string(sizes_.size() + !kinds_.empty(), ']');
  }

  std::vector<std::string> kinds_;
  std::vector<Size> sizes_;
  size_t kind_ = 0;
};

inline int blocks_for(int threads, int block) { return (threads + block - 1) / block; }

// Between 0 and 1.
inline std::vector<float> random_floats(size_t count, uint32_t seed) {
  Random random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = random.uniform();
  return values;
}

// An index below `count`. The chance of the k-th falls as k to the power -2/3, so the number of
// times that each is drawn follows a power law with exponent 2.5, as links on the web roughly do.
inline int popular_index(Random& random, int count) {
  const double share = random.uniform();
  return static_cast<int>(share * share * share * count);
}

// `scale` is the size of the terms that made the value, which may have cancelled.
inline bool within(double value, double expected, double tolerance, double scale) {
  return std::fabs(value - expected) <= tolerance * scale;
}
