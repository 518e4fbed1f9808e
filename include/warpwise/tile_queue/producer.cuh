// The producer warps: one way of filling the slots for each transport.

#pragma once

#include "copy.cuh"
#include "ring.cuh"

namespace warpwise::detail {

template <class Shape, class Indices = typename Shape::Indices>
class Producer;

template <class Shape, size_t... kIndex>
class Producer<Shape, std::index_sequence<kIndex...>> {
 public:
  WARPWISE_DEVICE_ explicit Producer(const Plan<Shape>& plan)
      : plan_(plan),
        ring_(plan.schedule),
        place_(place_of<Shape>(blockIdx.x, plan.schedule.end)),
        thread_(threadIdx.x - Shape::kConsumers) {}

  WARPWISE_DEVICE_ void run() {
    const Schedule& schedule = plan_.schedule;
#pragma unroll 1
    for (; place_.row < schedule.end.row; next_turn<Shape>(place_, schedule)) {
      if constexpr (Shape::kDealsTiles) {
        fill();
      } else {
#pragma unroll 1
        for (; place_.tile < schedule.end.tile; ++place_.tile) fill();
        first_job_ = false;
      }
    }
    ring_.retire_producer();
  }

 private:
  template <size_t kQueue>
  using Kind = typename Shape::template Kind<kQueue>;

  template <size_t kQueue>
  WARPWISE_DEVICE_ Window<Kind<kQueue>> window() const {
    return {plan_.sources[kQueue], plan_.schedule, place_, ring_.slot()};
  }

  template <size_t kQueue>
  WARPWISE_DEVICE_ bool is_due() const {
    if constexpr (Kind<kQueue>::kFollows != Follows::kNothing) {
      return true;
    } else {
      return first_job_ | !plan_.sources[kQueue].resident;
    }
  }

  WARPWISE_DEVICE_ void fill() {
    if constexpr (kTransport == quco::Transport::kTma) {
      fill_by_tma();
    } else if constexpr (kTransport == quco::Transport::kAsyncCopy) {
      fill_by_async_copies();
    } else {
      fill_by_loads();
    }
    ring_.advance();
  }

  // From sm_90.

  WARPWISE_DEVICE_ void fill_by_tma() {
    uint32_t bytes = 0;
    if ((unfenced_slots_ == 0) & (... & is_direct<kIndex>())) {  // No branch for each queue.
      ring_.wait_until_empty();
      ((bytes += copy_directly<kIndex>()), ...);
    } else {
      ring_.wait_until_empty();
      if (unfenced_slots_ > 0) {
        fence_before_tma();
        __syncwarp();
        --unfenced_slots_;
      }
      ((bytes += is_direct<kIndex>() ? copy_directly<kIndex>() : copy_edge(window<kIndex>())), ...);
    }
    ring_.publish_when_landed(bytes, thread_ == 0);
  }

  template <size_t kQueue>
  WARPWISE_DEVICE_ const TensorMap* map() const {
    return &plan_.maps[Shape::tensors_before(kQueue)];
  }

  /// Whether TMA alone does all that the queue needs.
  template <size_t kQueue>
  WARPWISE_DEVICE_ bool is_direct() const {
    const auto part = window<kQueue>();
    if constexpr (Kind<kQueue>::kUsesTensor) {
      // Without __grid_constant__ the map is a copy in local memory, which TMA cannot read.
      return !is_due<kQueue>() |
             ((part.index_across() < part.source.boxes.count) & !__isLocal(map<kQueue>()));
    } else {
      return !is_due<kQueue>() | part.is_inner();
    }
  }

  /// Returns the bytes that TMA will bring, as does copy_edge.
  template <size_t kQueue>
  WARPWISE_DEVICE_ uint32_t copy_directly() const {
    const auto part = window<kQueue>();
    const bool starts = is_due<kQueue>() & (thread_ == 0);
    if constexpr (Kind<kQueue>::kUsesTensor) {
      copy_box(part, map<kQueue>(), starts);
    } else {
      copy_rows(part, part.rows(), part.source.window_bytes, starts);
    }
    const uint32_t row_bytes =
        Kind<kQueue>::kUsesTensor ? part.source.stride : part.source.window_bytes;
    return is_due<kQueue>() ? part.rows() * row_bytes : 0;
  }

  template <class Part>
  WARPWISE_DEVICE_ void copy_box(const Part& part, const TensorMap* tensor, bool starts) const {
    const Boxes& boxes = part.source.boxes;
    asm volatile(
        WARPWISE_IF_("%6",
                     "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%0], [%1, {%2, %3, %4}], [%5]")::"r"(shared_address(part.offset)),
        "l"(tensor), "r"(part.index_across() * boxes.element_step - boxes.halo_elements),
        "r"(part.index_across() * boxes.piece_step), "r"(part.top()), "r"(ring_.full_barrier()),
        "r"(int{starts})
        : "memory");
  }

  template <class Part>
  WARPWISE_DEVICE_ void copy_rows(const Part& part, uint32_t rows, uint32_t bytes,
                                  bool starts) const {
    for (uint32_t row = 0; row < rows; ++row) {
      asm volatile(WARPWISE_IF_("%4",
                                "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                                " [%0], [%1], %2, [%3]")::"r"(shared_address(part.to({row, 0}))),
                   "l"(__cvta_generic_to_global(part.from({row, 0}))), "r"(bytes),
                   "r"(ring_.full_barrier()), "r"(int{starts})
                   : "memory");
    }
  }

  /// TMA takes the whole chunks of rows that begin inside the matrix, and the lanes all the rest.
  template <class Part>
  WARPWISE_DEVICE_ uint32_t copy_edge(const Part& part) {
    const Inside rows = part.inside_rows();
    const Inside bytes = part.inside_bytes();
    const bool all_rows = rows.first == 0 && rows.end == part.needed_rows();
    const uint32_t bulk = part.source.aligned && all_rows && bytes.first == 0
                              ? bytes.end / kChunkBytes * kChunkBytes
                              : 0;
    if (bulk > 0) copy_rows(part, part.needed_rows(), bulk, thread_ == 0);
    if (bulk < part.needed_bytes()) {
      if (part.source.aligned && bulk == 0) {
        copy_chunks<Clip>(part, thread_);
      } else {
        copy_elements(part, thread_, bulk, part.needed_bytes());
      }
      // Holds the phase open until this lane's copies have landed.
      asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(ring_.full_barrier())
                   : "memory");
      unfenced_slots_ = plan_.schedule.slots;
    }
    return part.needed_rows() * bulk;
  }

  // From sm_80.

  WARPWISE_DEVICE_ void fill_by_async_copies() {
    ring_.wait_until_empty();
    ((is_due<kIndex>() ? start_async_copies(window<kIndex>()) : void()), ...);
    if ((... || (Kind<kIndex>::kElementBytes < 4 && !plan_.sources[kIndex].aligned))) {
      // Only an ordinary arrival releases the ordinary stores of such a queue.
      asm volatile("cp.async.wait_all;" ::: "memory");
      ring_.publish();
    } else {
      asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(ring_.full_barrier())
                   : "memory");
    }
  }

  template <class Part>
  WARPWISE_DEVICE_ void start_async_copies(const Part& part) const {
    if (part.is_inner()) {
      copy_chunks<NoClip>(part, thread_);
    } else if (part.source.aligned) {
      copy_chunks<Clip>(part, thread_);
    } else {
      copy_elements(part, thread_, 0, part.needed_bytes());
    }
  }

  // Before sm_80.

  /// The chunks of one queue that a thread holds in registers: its share of kLoadsInFlight.
  template <size_t kQueue>
  struct Batch {
    static constexpr int kLoadsInFlight = 8;
    static constexpr int kSize =
        (kLoadsInFlight * Kind<kQueue>::kSlotLines * Kind<kQueue>::kElementBytes +
         Shape::kColumnBytes - 1) /
        Shape::kColumnBytes;
    uint4 chunks[kSize];
    uint32_t split;  // A bit for each chunk that is left to load_rest.
  };
  struct Batches : Batch<kIndex>... {};

  /// Calls `move(chunk, clip, batch, held)` for this thread's chunks. Returns whether more rounds
  /// follow.
  template <size_t kQueue, class Clipping, class Move>
  WARPWISE_DEVICE_ bool visit(Batch<kQueue>& batch, uint32_t round, Move move) const {
    constexpr int kSize = Batch<kQueue>::kSize;
    const auto part = window<kQueue>();
    const Clipping clip(part);
    const uint32_t count = is_due<kQueue>() && part.source.aligned ? clip.chunks() : 0;
    const uint32_t first = round * kSize * kProducerThreads + thread_;
    const int left = static_cast<int>(count - first);
#pragma unroll
    for (int held = 0; held < kSize; ++held) {
      const int further = held * kProducerThreads;
      if (further < left) move(part.chunk(first, further), clip, batch, held);
    }
    return (round + 1) * kSize * kProducerThreads < count;
  }

  /// The loads of all queues fly together, and the first of them while the slot is still in use.
  template <class Clipping>
  WARPWISE_DEVICE_ void load_chunks() {
    const auto load = [](const Chunk& chunk, const Clipping& clip, auto& batch, int held) {
      const uint32_t valid = clip.valid_bytes(chunk.at);
      if (valid == kChunkBytes) batch.chunks[held] = load_unit<kChunkBytes>(chunk.from);
      if (clip.splits(chunk.at)) batch.split |= 1U << held;
    };
    const auto store = [](const Chunk& chunk, const Clipping&, const auto& batch, int held) {
      if ((batch.split >> held & 1) == 0) store_unit<kChunkBytes>(chunk.to, batch.chunks[held]);
    };
    bool more = true;
#pragma unroll 1
    for (uint32_t round = 0; more; ++round) {
      Batches batches = {};
      (visit<kIndex, Clipping>(batches, round, load), ...);
      if (round == 0) ring_.wait_until_empty();
      more = false;
      ((more |= visit<kIndex, Clipping>(batches, round, store)), ...);
    }
  }

  /// What load_chunks leaves: a chunk within which the rows end, or all of an unaligned window.
  template <class Part>
  WARPWISE_DEVICE_ void load_rest(const Part& part) const {
    const uint32_t first = part.source.aligned ? Clip(part).split() : 0;
    if (first == Clip::kNone) return;
    copy_elements(part, thread_, first,
                  part.source.aligned ? first + kChunkBytes : part.needed_bytes());
  }

  WARPWISE_DEVICE_ void fill_by_loads() {
    if ((... & window<kIndex>().is_inner())) {
      load_chunks<NoClip>();
    } else {
      load_chunks<Clip>();
      ((is_due<kIndex>() ? load_rest(window<kIndex>()) : void()), ...);
    }
    ring_.publish();
  }

  const Plan<Shape>& plan_;
  Ring<Shape::kWarps> ring_;
  Place place_;
  uint32_t thread_;
  bool first_job_ = true;
  uint32_t unfenced_slots_ = 0;  // Of those to come, how many the lanes may have written last.
};

}  // namespace warpwise::detail
