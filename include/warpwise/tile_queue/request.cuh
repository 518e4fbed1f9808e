// From a launch's matrices and options to the request that QuCo answers.

#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "options.h"
#include "plan.cuh"

namespace warpwise::detail {

/// A queue's kind and its matrix, without their types.
struct Operand {
  template <class Kind>
  static Operand of(const Matrix<typename Kind::Element>& matrix) {
    return {reinterpret_cast<const char*>(matrix.data),
            matrix.rows,
            matrix.columns,
            matrix.pitch,
            Kind::kFollows,
            Kind::kGoesDown,
            Kind::kUsesTensor,
            Kind::kElementBytes,
            Kind::kLines,
            Kind::kHaloRows,
            Kind::kHaloBytes,
            Kind::kPadBytes,
            Kind::kLargestTile};
  }

  int64_t length() const { return goes_down ? rows : columns; }
  int64_t breadth() const { return goes_down ? columns : rows; }

  const char* data;
  int64_t rows;
  int64_t columns;
  int64_t pitch;
  Follows follows;
  bool goes_down;
  bool uses_tensor;
  uint32_t element_bytes;
  uint32_t lines;
  uint32_t halo_rows;
  uint32_t halo_bytes;
  uint32_t pad_bytes;
  uint32_t largest_tile;
};

/// With these, no index of a tile or a row overflows, even just outside the matrix.
constexpr int64_t kMaxLength = UINT32_MAX - kMaxTile;
constexpr int64_t kMaxRows = INT32_MAX - kMaxTile;
constexpr int64_t kMaxPitch = int64_t{1} << 36;
constexpr int64_t kMaxJobs = INT32_MAX;

/// What is wrong with it, or nothing.
inline std::string fault_of(const Operand& operand, int64_t length) {
  using std::to_string;
  if (operand.rows < 0 || operand.rows > kMaxRows || operand.columns < 0 ||
      operand.columns > kMaxLength) {
    return "has " + to_string(operand.rows) + " rows and " + to_string(operand.columns) +
           " columns, and the limits are 0 to " + to_string(kMaxRows) + " and 0 to " +
           to_string(kMaxLength);
  }
  if (operand.pitch < operand.columns || operand.pitch > kMaxPitch) {
    return "has a pitch of " + to_string(operand.pitch) + ", which must be from its " +
           to_string(operand.columns) + " columns to " + to_string(kMaxPitch);
  }
  if (operand.length() != length) {
    return "has a length of " + to_string(operand.length()) + ", but queue 0 has " +
           to_string(length);
  }
  if (operand.follows == Follows::kNothing && operand.rows > operand.lines) {
    return "is stationary and holds " + to_string(operand.lines) + " rows, but its matrix has " +
           to_string(operand.rows);
  }
  if (operand.data == nullptr && operand.rows > 0 && operand.columns > 0)
    return "has a null pointer";
  if (reinterpret_cast<uintptr_t>(operand.data) % operand.element_bytes != 0) {
    return "has a pointer that is not aligned to its elements of " +
           to_string(operand.element_bytes) + " bytes";
  }
  return {};
}

/// A launch's operands, and the grid of jobs that covers them.
struct Problem {
  Problem(std::vector<Operand> queues, bool single_tiles, uint32_t warps)
      : operands(std::move(queues)), deals_tiles(single_tiles), consumer_warps(warps) {}

  int64_t length() const { return operands.front().length(); }

  /// Along one side of the grid. It is 1 if no queue follows that coordinate.
  int64_t jobs_along(Follows coordinate) const {
    int64_t count = -1;
    for (const Operand& operand : operands) {
      if (operand.follows != coordinate) continue;
      count = std::max(count, (operand.breadth() + operand.lines - 1) / operand.lines);
    }
    return count < 0 ? 1 : count;
  }
  int64_t jobs() const { return jobs_along(Follows::kJobRow) * jobs_along(Follows::kJobColumn); }
  bool is_empty() const { return jobs() == 0 || (deals_tiles && length() == 0); }

  std::vector<Operand> operands;
  bool deals_tiles;
  uint32_t consumer_warps;
};

inline bool check_problem(const Problem& problem, QueueLaunch& launch) {
  for (size_t index = 0; index < problem.operands.size(); ++index) {
    const std::string fault = fault_of(problem.operands[index], problem.length());
    if (!fault.empty()) return refuse(launch, "queue " + std::to_string(index) + " " + fault);
  }
  return problem.jobs() <= kMaxJobs ||
         refuse(launch, "there are " + std::to_string(problem.jobs()) + " jobs, and the limit is " +
                            std::to_string(kMaxJobs));
}

inline quco::QueueRequest queue_request(const Operand& operand, const Problem& problem) {
  // A block that is dealt single tiles would seldom meet the same one again.
  const bool stays = operand.follows == Follows::kNothing && !problem.deals_tiles;
  const int64_t parts =
      operand.follows == Follows::kNothing ? 1 : problem.jobs_along(operand.follows);
  quco::QueueRequest queue = {};
  queue.kind = stays ? quco::QueueKind::kStationary : quco::QueueKind::kStreaming;
  // A RightPanel's rows lie end to end in a slot, so each is like one large element.
  queue.element_bytes = operand.element_bytes * (operand.goes_down ? operand.lines : 1);
  queue.rows = operand.goes_down ? 1 : operand.lines + 2 * operand.halo_rows;
  queue.halo = (2 * operand.halo_bytes + operand.pad_bytes) / operand.element_bytes;
  queue.readers = static_cast<uint32_t>(problem.jobs() / parts);
  queue.copies = operand.uses_tensor ? 1 : queue.rows;
  return queue;
}

inline bool check_tile(const char* name, uint32_t tile, const quco::Request& request,
                       QueueLaunch& launch) {
  return (tile >= request.min_tile && tile <= request.max_tile && (tile & (tile - 1)) == 0) ||
         refuse(launch,
                name + (" is " + std::to_string(tile)) + ", and must be a power of two from " +
                    std::to_string(request.min_tile) + " to " + std::to_string(request.max_tile));
}

inline bool request_options(const QueueOptions& options, QueueLaunch& launch) {
  quco::Request& request = launch.request;
  request.policy = options.policy;
  request.intensity = options.intensity;
  if (options.min_tile != 0) {
    if (!check_tile("min_tile", options.min_tile, request, launch)) return false;
    request.min_tile = options.min_tile;
  }
  if (options.max_tile != 0) {
    if (!check_tile("max_tile", options.max_tile, request, launch)) return false;
    request.max_tile = options.max_tile;
  }
  if (options.policy != quco::Policy::kFixed) return true;

  request.fixed_tile = options.tile;
  request.fixed_slots = options.slots;
  request.fixed_stationary_slots = options.stationary_slots;
  if (options.slots == 0 || std::max(options.slots, options.stationary_slots) > quco::kMaxSlots) {
    return refuse(launch, "a queue can have 1 to " + std::to_string(quco::kMaxSlots) +
                              " slots, but slots is " + std::to_string(options.slots) +
                              " and stationary_slots is " +
                              std::to_string(options.stationary_slots));
  }
  return check_tile("the fixed tile", options.tile, request, launch);
}

inline quco::Request request_for(const Problem& problem, const cudaFuncAttributes& kernel) {
  quco::Request request = {};
  request.version = quco::kInterfaceVersion;
  request.transport = transport_of(kernel.ptxVersion);
  request.jobs = static_cast<uint32_t>(problem.jobs());
  request.length = static_cast<uint32_t>(problem.length());
  request.splits = problem.deals_tiles ? 1 : 0;
  request.min_tile = kMinTile;
  request.max_tile = kMaxTile;
  request.consumer_warps = problem.consumer_warps;
  request.producer_warps = producer_warps(request.transport);
  request.registers = kernel.numRegs;
  request.shared_bytes = static_cast<uint32_t>(kernel.sharedSizeBytes);
  for (const Operand& operand : problem.operands) {
    request.max_tile = std::min(request.max_tile, operand.largest_tile);
    request.queues[request.queue_count++] = queue_request(operand, problem);
  }
  return request;
}

}  // namespace warpwise::detail
