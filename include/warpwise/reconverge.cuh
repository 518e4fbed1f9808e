// Hints for speculative reconvergence, and loops that give each thread many tasks.
//
//   WARPWISE_PREDICT(step, 24);  // Threads that pass here are likely to reach `step`, many times.
//   for (auto task : warpwise::tasks(count)) {
//     while (!done(task)) {
//       WARPWISE_RECONVERGE(step);  // They wait here until 24 lanes of the warp have come.
//       expensive(task);
//     }
//   }
//
// This file needs only nvcc and C++17. The hints are nothing unless warpwise runs the compiler,
// which defines __WARPWISE__. Defining WARPWISE_NO_HINTS turns them off there too.

#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <type_traits>

/// WARPWISE_PREDICT(name) or WARPWISE_PREDICT(name, threshold): a prediction starts here. `name` is
/// that of a WARPWISE_RECONVERGE, or else of a __noinline__ function, whose entry is then the
/// point. `threshold` is a constant from 1 to 32: so many waiting lanes are enough to go on.
#define WARPWISE_PREDICT(...) \
  WARPWISE_THIRD_(__VA_ARGS__, WARPWISE_PREDICT_SOME_, WARPWISE_PREDICT_ALL_, )(__VA_ARGS__)

/// The point at which the threads of the prediction `name` wait for each other.
#define WARPWISE_RECONVERGE(name) WARPWISE_HINT_("reconverge", name, 0, true)

#define WARPWISE_THIRD_(first, second, third, ...) third
#define WARPWISE_PREDICT_ALL_(name) WARPWISE_HINT_("predict", name, 0, true)
#define WARPWISE_PREDICT_SOME_(name, threshold) \
  WARPWISE_HINT_("predict", name, threshold, ::warpwise::detail::is_threshold(threshold))

#define WARPWISE_IS_HINT_(name, threshold_is_valid)                                               \
  (sizeof(                                                                                        \
       ::warpwise::detail::Hint<::warpwise::detail::is_plain_name(#name), threshold_is_valid>) != \
   0)

#if defined(__WARPWISE__) && defined(__CUDA_ARCH__) && !defined(WARPWISE_NO_HINTS)
// A declaration, because a fat binary drops comments. It costs no instruction. It is one statement,
// since -G would keep a `do` around it as a loop.
#define WARPWISE_HINT_(kind, name, threshold, threshold_is_valid) \
  asm volatile("{ .reg .pred warpwise_" kind "_%0_" #name "; } "  \
               :                                                  \
               : "n"(int(threshold) * WARPWISE_IS_HINT_(name, threshold_is_valid)))
#else
#define WARPWISE_HINT_(kind, name, threshold, threshold_is_valid) \
  static_assert(WARPWISE_IS_HINT_(name, threshold_is_valid))
#endif

namespace warpwise {
namespace detail {

template <class Number>
__host__ __device__ constexpr bool is_threshold(Number lanes) {
  return !std::is_floating_point_v<Number> && lanes >= 1 && lanes <= 32;
}

__host__ __device__ constexpr bool is_plain_name(const char* name) {
  const char* end = name;
  while ((*end >= 'a' && *end <= 'z') || (*end >= 'A' && *end <= 'Z') ||
         (*end >= '0' && *end <= '9') || *end == '_') {
    ++end;
  }
  return end != name && *end == '\0';
}

template <bool kNameIsValid, bool kThresholdIsValid>
struct Hint {
  static_assert(kNameIsValid,
                "the name in a warpwise hint must be a plain identifier, with no quotes, namespace "
                "or template arguments");
  static_assert(kThresholdIsValid,
                "the threshold of WARPWISE_PREDICT must be an integer constant from 1 to 32");
};

using Wide = unsigned long long;

/// An unsigned type that holds every value of `Integer` from 0 up, and that atomicAdd takes.
template <class Integer>
using Word = std::conditional_t<sizeof(Integer) <= sizeof(unsigned), unsigned, Wide>;

/// On the host, the caller is the only thread.
struct PlaceInGrid {
  Wide thread = 0;
  Wide threads = 1;
};

__host__ __device__ __forceinline__ PlaceInGrid place_in_grid() {
#ifdef __CUDA_ARCH__
  const unsigned block_size = blockDim.x * blockDim.y * blockDim.z;
  const unsigned in_block = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const Wide block = Wide{blockIdx.z * gridDim.y + blockIdx.y} * gridDim.x + blockIdx.x;
  return {block * block_size + in_block, Wide{gridDim.z * gridDim.y} * gridDim.x * block_size};
#else
  return {};
#endif
}

struct ByStride {
  template <class Index>
  __host__ __device__ __forceinline__ Index operator()(Index finished) const {
    return finished;
  }
};

template <class Counter>
struct OnDemand {
  Counter* counter;

  template <class Index>
  __host__ __device__ __forceinline__ Index operator()(Index /*finished*/) const {
#ifdef __CUDA_ARCH__
    return static_cast<Index>(atomicAdd(reinterpret_cast<Word<Counter>*>(counter), 1));
#else
    return static_cast<Index>((*counter)++);
#endif
  }
};

struct EndOfTasks {};

/// A range, and its own iterator. Each thread begins with the task of its own number. After each
/// task it draws a ticket, which counts from the end of that first round. There are as many tickets
/// as tasks, so nothing overflows.
template <class Count, class DrawTicket>
class Tasks {
  static_assert(std::is_integral_v<Count> && sizeof(Count) <= sizeof(Wide),
                "the number of tasks must be an integer of at most 64 bits");
  using Index = Word<Count>;

 public:
  __host__ __device__ __forceinline__ Tasks(Count count, DrawTicket draw_ticket)
      : draw_ticket_(draw_ticket) {
    const PlaceInGrid place = place_in_grid();
    const Index all = count > 0 ? static_cast<Index>(count) : 0;
    task_ = static_cast<Index>(place.thread);
    first_round_ = place.threads < all ? static_cast<Index>(place.threads) : all;
    later_tasks_ = all - first_round_;
    has_task_ = place.thread < all;
  }

  __host__ __device__ __forceinline__ Tasks begin() const { return *this; }
  __host__ __device__ __forceinline__ EndOfTasks end() const { return {}; }

  __host__ __device__ __forceinline__ Count operator*() const { return static_cast<Count>(task_); }
  __host__ __device__ __forceinline__ bool operator!=(EndOfTasks) const { return has_task_; }

  __host__ __device__ __forceinline__ Tasks& operator++() {
    const Index ticket = draw_ticket_(task_);
    has_task_ = ticket < later_tasks_;
    task_ = first_round_ + ticket;
    return *this;
  }

 private:
  DrawTicket draw_ticket_;
  Index task_;
  Index first_round_;
  Index later_tasks_;
  bool has_task_;
};

}  // namespace detail

/// This thread's share of the tasks from 0 to `count` - 1: its number in the grid, and then every
/// grid's size further.
template <class Count>
__host__ __device__ __forceinline__ detail::Tasks<Count, detail::ByStride> tasks(Count count) {
  return {count, {}};
}

/// The same, but after its first task a thread takes whichever is next. `counter` is in global
/// memory and is 0 at the launch. It ends as the number of tasks done.
template <class Count, class Counter>
__host__ __device__ __forceinline__ detail::Tasks<Count, detail::OnDemand<Counter>> tasks(
    Count count, Counter* counter) {
  static_assert(std::is_integral_v<Counter> && sizeof(Counter) == sizeof(detail::Word<Counter>) &&
                    sizeof(Counter) >= sizeof(Count),
                "the counter must be an integer of 32 or 64 bits, and as wide as the count");
  return {count, {counter}};
}

/// The blocks that fill the current GPU once, or fewer if `count` tasks need fewer. It is at least
/// 1, so that the launch is what reports a bad kernel or block size.
template <class Kernel, class Count>
int blocks_for(Kernel kernel, int threads_per_block, Count count,
               std::size_t dynamic_shared_bytes = 0) {
  int device = 0;
  int multiprocessors = 0;
  int blocks_on_each = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_on_each, kernel, threads_per_block,
                                                dynamic_shared_bytes);
  const int resident = multiprocessors * blocks_on_each;
  if (resident < 1 || threads_per_block < 1 || count < 1) return 1;
  const detail::Wide needed =
      (static_cast<detail::Wide>(count) - 1) / static_cast<unsigned>(threads_per_block) + 1;
  return needed < static_cast<unsigned>(resident) ? static_cast<int>(needed) : resident;
}

}  // namespace warpwise
