// cases KERNEL COUNT   checks that kernel in so many seeded trials, and prints the first failure.
// cases NAME           runs one of the other cases, which print what they find.

#include <map>
#include <random>

#include "harness.h"
#include "kernels.cuh"

namespace {

template <class Term>
long long sum_of(int count, Term term) {
  long long sum = 0;
  for (int index = 0; index < count; ++index) sum += term(index);
  return sum;
}

void check_add(const Trial& trial) {
  const int length = trial.length * trial.rows;
  const Input<float> x(1, length, trial.placing, 1), y(1, length, Placing::kAligned, 2);
  const Output<float> sums(length, trial);
  sums.check(launch(trial.options, add, {x, y}, sums.data()),
             [&](int at) { return x(0, at) + y(0, at); });
}

void check_dot(const Trial& trial) {
  const int length = trial.length * trial.rows;
  const Input<float> x(1, length, Placing::kLast, 1), y(1, length, trial.placing, 2);
  const bool odd_leave = trial.rows % 2 == 0;
  const Output<float> total(1, trial);
  const auto launched = launch(trial.options, dot_product, {x, y}, total.data(), odd_leave);
  const auto is_seen = [&](int at) {
    return !odd_leave || at % launched.configuration.tile % 256 < 128;
  };
  total.check(launched, [&](int) {
    return 4 * sum_of(length, [&](int at) { return is_seen(at) ? x(0, at) * y(0, at) : 0; });
  });
}

void check_mix(const Trial& trial) {
  const int length = trial.length;
  const Input<uint8_t> a(trial.rows, length, trial.placing, 1);
  const Input<int16_t> b(trial.rows, length, trial.placing, 2);
  const Input<double> c(1, length, trial.placing, 3);
  const Output<int> out(trial.rows * length, trial);
  out.check(launch(trial.options, mix, {a, b, c}, out.data(), length), [&](int at) {
    return a(at / length, at % length) + b(at / length, at % length) * c(0, at % length);
  });
}

QueueLaunch run_matvec(const Trial& trial, bool leaves) {
  const Input<float> a(trial.rows, trial.length, trial.placing, 1);
  const Input<float> x(1, trial.length, trial.placing, 2);
  const Output<float> y(trial.rows, trial);
  const auto launched = launch(trial.options, matvec, {a, x}, y.data(), trial.rows, leaves);
  y.check(launched, [&](int row) {
    if (leaves && row % 8 >= 1 && row % 8 <= 5) return 0LL;
    return sum_of(trial.length, [&](int at) { return a(row, at) * x(0, at); });
  });
  return launched;
}

template <bool kLeaves>
void check_matvec(const Trial& trial) {
  static_cast<void>(run_matvec(trial, kLeaves));
}

template <bool kSplit>
void check_multiply(const Trial& trial) {
  const int rows = trial.rows;
  const int columns = (rows * 7 + trial.length) % 70;
  const Input<float> a(rows, trial.length, trial.placing, 1);
  const Input<float> b(kSplit ? columns : trial.length, kSplit ? trial.length : columns,
                       trial.placing, 2);
  const Output<float> c(rows * columns, trial);
  c.check(kSplit ? launch(trial.options, multiply_split, {a, b}, c.data(), rows, columns)
                 : launch(trial.options, multiply, {a, b}, c.data(), rows, columns),
          [&](int at) {
            const int n = at % columns;
            return sum_of(trial.length,
                          [&](int k) { return a(at / columns, k) * (kSplit ? b(n, k) : b(k, n)); });
          });
}

template <class T, int kRows, int kReach, int kRowReach>
void check_blur(const Trial& trial) {
  const int columns = trial.length;
  const Input<T> in(trial.rows, columns, trial.placing, 1);
  const Output<int> out(trial.rows * columns, trial);
  const auto kernel = blur<T, kRows, kReach, kRowReach>;
  out.check(launch(trial.options, kernel, {in}, out.data(), trial.rows, columns), [&](int at) {
    constexpr int kWidth = 2 * kReach + 1;
    return sum_of((2 * kRowReach + 1) * kWidth, [&](int neighbour) {
      const int down = neighbour / kWidth - kRowReach;
      const int across = neighbour % kWidth - kReach;
      return weight(down, across) * in(at / columns + down, at % columns + across);
    });
  });
}

struct Checked {
  void (*check)(const Trial&);
  int most_rows;
  int most_length;
  int tiles;  // From 16 columns up.
};

const std::map<std::string, Checked> kChecked = {
    {"add", {check_add, 20, 2100, 8}},
    {"dot", {check_dot, 20, 1100, 8}},
    {"mix", {check_mix, 9, 1100, 7}},
    {"matvec", {check_matvec<false>, 150, 1600, 7}},
    {"leave", {check_matvec<true>, 150, 600, 5}},
    {"multiply", {check_multiply<false>, 100, 300, 5}},
    {"split", {check_multiply<true>, 40, 300, 5}},
    {"stencil", {check_blur<float, 8, 1, 1>, 36, 800, 5}},
    {"far_stencil", {check_blur<int16_t, 1, 9, 1>, 5, 1100, 6}},
};

/// Sizes are tiny, or at or beside a multiple of a power of two, or anything.
void run_trials(const Checked& kernel, int count) {
  std::mt19937 random(5);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const auto size = [&](int most) {
    const int any = below(most + 1);
    const int round = any & -(4 << below(8));
    const int sizes[] = {below(4), round + 1, round > 0 ? round - 1 : any, round + 4, any, any};
    return below(4) == 0 && round > 0 ? round : sizes[below(6)];
  };
  for (int index = 0; index < count; ++index) {
    Trial trial{size(kernel.most_rows), size(kernel.most_length), Placing(index % 4), {}};
    const int doublings = below(kernel.tiles);
    const int most_slots = doublings + 1 == kernel.tiles ? 1 : doublings + 3 < kernel.tiles ? 8 : 2;
    const int choice = below(8);
    if (choice == 0) trial.options.policy = quco::Policy::kPaper;
    if (choice > 1) trial.options = QueueOptions::fixed(16 << doublings, 1 + below(most_slots));
    trial.options.stationary_slots = below(3);
    kernel.check(trial);
  }
}

void print(const QueueLaunch& launched) {
  const quco::Request& request = launched.request;
  const quco::Configuration& chosen = launched.configuration;
  if (!launched) {
    std::printf("%s: %s\n", cudaGetErrorName(launched.error), launched.message.c_str());
    return;
  }
  std::printf("policy=%u transport=%u producers=%u intensity=%g tile=%u slots=%u shared=%u\n",
              static_cast<unsigned>(request.policy), static_cast<unsigned>(request.transport),
              request.producer_warps, request.intensity, chosen.tile, chosen.queues[0].slots,
              chosen.shared_bytes);
}

void one_launch() {
  Trial trial{45, 3000, Placing::kAligned, {}};
  trial.options.intensity = 0.5F;
  print(run_matvec(trial, false));
}

using Huge = JobQueues<1, Streaming<uint4, 256>, Streaming<uint4, 256>, Streaming<uint4, 256>,
                       Streaming<uint4, 256>>;
__global__ void cannot_fit(const __grid_constant__ Huge) {}
__global__ void __launch_bounds__(256) forgets_producers(const __grid_constant__ Vectors) {}

void refusals() {
  auto* data = static_cast<float*>(allocate(4096));
  const Matrix<float> vector(data, 64);
  const Matrix<uint4> wide(reinterpret_cast<uint4*>(data), 1, 16);
  const auto* odd = reinterpret_cast<float*>(reinterpret_cast<char*>(data) + 2);
  print(launch(cannot_fit, {wide, wide, wide, wide}));
  print(launch(forgets_producers, {vector, vector}));
  print(launch(add, {vector, {data, 63}}, data));
  print(launch(add, {{data, -1}, {data, -1}}, data));
  print(launch(add, {vector, {data, 2, 64, 60}}, data));
  print(launch(add, {vector, {nullptr, 64}}, data));
  print(launch(add, {{odd, 64}, vector}, data));
  print(launch(matvec, {vector, {data, 2, 64}}, data, 1, false));
  print(launch(multiply, {{data, 1 << 30, 4}, {data, 4, 1 << 30}}, data, 0, 0));
  print(launch(QueueOptions::fixed(100, 2), add, {vector, vector}, data));
  print(launch(QueueOptions::fixed(512, 2), multiply, {{data, 4, 4}, {data, 4, 4}}, data, 4, 4));
  print(launch(QueueOptions::fixed(64, 9), add, {vector, vector}, data));
}

void check_far_rows(size_t pitch) {
  const Trial trial{9, 700, Placing::kAligned, QueueOptions::fixed(128, 2)};
  auto* a = static_cast<float*>(allocate(trial.rows * pitch * sizeof(float)));
  const Input<float> x(1, trial.length, trial.placing, 1);
  for (int row = 0; row < trial.rows; ++row) std::fill_n(a + row * pitch, trial.length, row + 1.0F);
  const Output<float> y(trial.rows, trial);
  y.check(
      launch(trial.options, matvec, {{a, trial.rows, trial.length, pitch}, x}, y.data(), trial.rows,
             false),
      [&](int row) { return (row + 1) * sum_of(trial.length, [&](int at) { return x(0, at); }); });
}

/// Rows that lie over 1 GiB apart, and over 4.
void far_rows() {
  check_far_rows((size_t{1} << 28) + 4);
  check_far_rows((size_t{1} << 30) + 4);
}

/// Over 4 GiB, nearly all of it untouched zeros.
void long_vector() {
  const Trial trial{1, (1 << 30) + 4099, Placing::kAligned, QueueOptions::fixed(4096, 1)};
  auto* x = static_cast<float*>(allocate(trial.length * sizeof(float)));
  x[5] = 1;
  x[(1 << 29) + 1] = 2;
  x[1 << 30] = 4;
  x[trial.length - 1] = 8;
  const Output<float> total(1, trial);
  total.check(launch(trial.options, sum_first_columns, {{x, trial.length}}, total.data()),
              [](int) { return 15; });
}

const std::map<std::string, void (*)()> kOthers = {{"one_launch", one_launch},
                                                   {"refusals", refusals},
                                                   {"far_rows", far_rows},
                                                   {"long_vector", long_vector}};

}  // namespace

int main(int argc, char** argv) {
  if (argc == 3) {
    run_trials(kChecked.at(argv[1]), std::atoi(argv[2]));
  } else {
    kOthers.at(argv[1])();
  }
  return EXIT_SUCCESS;
}
