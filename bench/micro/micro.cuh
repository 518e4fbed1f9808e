// The command line and the output of every microbenchmark. README.md describes both.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace micro {

constexpr long kKiB = 1024;
constexpr long kMiB = 1024 * kKiB;
constexpr int kWarp = 32;
constexpr int kLineBytes = 128;
constexpr int kLineWords = kLineBytes / 4;
constexpr int kFullBlock = 1024;

/// What a measurement returns where this GPU cannot make it.
constexpr double kUnavailable = NAN;

inline bool quick = false;

/// How much to do: enough to drown a GPU's noise, or the least that reaches a steady state.
inline int effort(long on_hardware, long if_quick) { return quick ? if_quick : on_hardware; }

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

inline void finish_kernels() {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

inline const cudaDeviceProp& gpu() {
  static const cudaDeviceProp properties = [] {
    cudaDeviceProp result;
    check(cudaGetDeviceProperties(&result, 0));
    return result;
  }();
  return properties;
}

/// Device memory, not initialised.
template <class T>
class Buffer {
 public:
  explicit Buffer(size_t count) : count_(count) { check(cudaMalloc(&data_, count * sizeof(T))); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { cudaFree(data_); }

  T* get() const { return data_; }
  void clear() const { check(cudaMemset(data_, 0, count_ * sizeof(T))); }

  std::vector<T> read() const {
    finish_kernels();
    std::vector<T> values(count_);
    check(cudaMemcpy(values.data(), data_, count_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  size_t count_;
};

inline double quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  return values[static_cast<size_t>(share * (values.size() - 1) + 0.5)];
}

/// The median of several runs, after one that loads the kernel. The simulator needs only one.
template <class Run>
double typical(Run run) {
  if (quick) return run();
  run();
  std::vector<double> values(5);
  for (double& value : values) value = run();
  return quantile(values, 0.5);
}

/// The largest size at which `cost` has made less than `share` of its rise from `low` to `high`.
template <class Cost>
double knee(long low, long high, Cost cost, double share = 0.1) {
  const double floor = cost(low);
  const double rise = cost(high) - floor;
  if (rise < 0.1 * floor) return kUnavailable;
  while (high - low > 1) {
    const long middle = (low + high) / 2;
    (cost(middle) < floor + share * rise ? low : high) = middle;
  }
  return low;
}

/// The values that a measurement's parameter may take, and those that it takes by default.
struct Points {
  long least = 0;
  long most = 0;  // 0 if there is no parameter.
  std::vector<long> usual;
  std::vector<long> if_quick;
};

struct Measurement {
  const char* name;
  const char* unit;
  double (*measure)(long parameter);
  Points points = {};
};

struct Request {
  const Measurement* measurement;
  std::vector<long> points;  // Empty for the defaults.
};

[[noreturn]] inline void refuse(const char* word, const char* reason) {
  std::fprintf(stderr, "%s: %s\nArguments: [--quick] [--list] [NAME[=POINT,...]]...\n", word,
               reason);
  std::exit(2);
}

inline Request parse_request(const char* word, const std::vector<Measurement>& all) {
  const size_t length = std::strcspn(word, "=");
  const auto found = std::find_if(all.begin(), all.end(), [&](const Measurement& measurement) {
    return std::strlen(measurement.name) == length && !std::strncmp(measurement.name, word, length);
  });
  if (found == all.end()) refuse(word, "no such measurement; --list names them");

  Request request{&*found, {}};
  const Points& allowed = found->points;
  for (const char* next = word + length; *next != '\0';) {
    if (allowed.most == 0) refuse(word, "this measurement has no parameter");
    char* end = nullptr;
    const long point = std::strtol(next + 1, &end, 10);
    if (end == next + 1 || (*end != ',' && *end != '\0') || point < allowed.least ||
        point > allowed.most) {
      char reason[80];
      std::snprintf(reason, sizeof reason, "points are whole numbers from %ld to %ld",
                    allowed.least, allowed.most);
      refuse(word, reason);
    }
    request.points.push_back(point);
    next = end;
  }
  return request;
}

inline void print_rows(const Request& request) {
  const Measurement& measurement = *request.measurement;
  const bool has_parameter = measurement.points.most != 0;
  std::vector<long> points = request.points;
  if (points.empty()) points = quick ? measurement.points.if_quick : measurement.points.usual;
  if (!has_parameter) points = {0};

  for (const long point : points) {
    const double value = measurement.measure(point);
    std::printf("%s,", measurement.name);
    if (has_parameter) std::printf("%ld", point);
    std::printf(",");
    if (std::isfinite(value)) std::printf(value == std::floor(value) ? "%.0f" : "%.6g", value);
    std::printf(",%s\n", measurement.unit);
    std::fflush(stdout);
  }
}

/// The whole of a program's main(). `prepare` runs before the first measurement.
inline int run(int argc, char** argv, const std::vector<Measurement>& all, void (*prepare)()) {
  std::vector<Request> requests;
  for (int i = 1; i < argc; ++i) {
    if (!std::strcmp(argv[i], "--quick")) {
      quick = true;
    } else if (!std::strcmp(argv[i], "--list")) {
      for (const Measurement& measurement : all) std::puts(measurement.name);
      return 0;
    } else {
      requests.push_back(parse_request(argv[i], all));
    }
  }
  if (requests.empty()) {
    for (const Measurement& measurement : all) requests.push_back({&measurement, {}});
  }

  std::printf("# warpwise-micro 1 %s\nbenchmark,parameter,value,unit\n", gpu().name);
  std::fflush(stdout);
  prepare();
  for (const Request& request : requests) print_rows(request);
  return 0;
}

}  // namespace micro
