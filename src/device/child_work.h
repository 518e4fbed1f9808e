#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "device/timeline.h"

namespace warpwise::device {

/// The streams and events of one running grid, and the work that its threads have put in them.
/// None of it starts until the grid has ended, which CUDA allows: a grid cannot wait for its own.
class ChildWork {
 public:
  using End = std::shared_ptr<const Mark>;
  using Schedule = std::function<End(Work, const std::shared_ptr<Stream>& lane, Frontier after)>;

  /// A handle, as a thread of that block passed it.
  struct StreamName {
    uint64_t handle;
    uint64_t block;
  };

  // These throw a Refusal for a handle that this grid did not make.
  uint64_t create_stream();
  void destroy_stream(uint64_t handle);
  uint64_t create_event();
  void destroy_event(uint64_t handle);
  void add(Work work, StreamName stream);
  void record(uint64_t event, StreamName stream);
  void await(uint64_t event, StreamName stream);

  /// Hands all of it on, to start after `start_ns`. Gives what ends it.
  Frontier schedule(uint32_t device, double start_ns, const Schedule& schedule) &&;

 private:
  /// Streams beyond so many share lanes, as they share a GPU's queues.
  static constexpr uint32_t kLanes = 32;
  static constexpr uint32_t kTailLane = kLanes;

  struct Step {
    Work work;
    uint32_t lane;
    std::optional<size_t> awaited;  // An earlier step.
  };

  uint32_t lane_of(StreamName stream);
  uint32_t next_lane() { return lanes_given_++ % kLanes; }
  void add_for_event(Work work, StreamName stream, std::optional<size_t> awaited);
  std::optional<size_t>& last_record(uint64_t event);

  std::vector<Step> steps_;
  std::map<uint64_t, uint32_t> stream_lanes_;
  std::map<uint64_t, uint32_t> block_lanes_;  // Of each block's default stream.
  std::map<uint64_t, std::optional<size_t>> events_;
  uint32_t lanes_given_ = 0;
  uint64_t next_handle_ = 0x100;
};

}  // namespace warpwise::device
